#!/usr/bin/env bash
# Tries what users get, outside the checkout: the archives that make dist wrote,
# and make install from a clone of the last commit.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
commit=$(git rev-parse HEAD | cut -c 1-7)
sysroots=$(realpath "${SYSROOTS:-build/sysroots}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
set -o errtrace
trap 'echo "FAIL: $0:$LINENO" >&2' ERR

# main_job NAME PREFIX [LAUNCHER...] records a run, reads it and checks the results.
main_job() (
	local name=$1 bin=$2/bin
	shift 2
	mkdir "$work/$name"
	cd "$work/$name"
	"$@" "$bin/tracker" --version | grep "^gputrack tracker [0-9].* (commit $commit"
	"$@" "$bin/tracker" -q --simulate -d 2h -o run.csv
	"$@" "$bin/reader" -q run.csv --scope gpu >table.txt
	grep -q 'used_power_W.*used_gpu_memory_MiB' table.txt
	# Every GPU in the log has a row of figures, and nothing else has.
	diff <(tail -n +2 run.csv | cut -d, -f2 | grep GPU- | sort -u) <(grep -E '^GPU-\S+ +\S+:[0-9]+( +([0-9.]+|unused)){8}$' table.txt | cut -d' ' -f1 | sort)
	grep -q '^GPU-hours: *[1-9]' table.txt
	for plot in run.mem.png run.pow.png; do
		file "$plot" | grep -Eq 'PNG image data, [0-9]{3,} x [0-9]{3,}'
		(($(wc -c <"$plot") > 20000)) # a blank one is far smaller
	done
	echo "ok: the main job, $name"
)

# manuals PREFIX checks the man pages and the completions.
manuals() {
	for name in tracker reader; do
		MANPATH='' PATH=$1/bin:$PATH man --warnings "$name" 2>"$work/warnings" | grep -- --strict >/dev/null
		diff /dev/null "$work/warnings"
		bash -c 'source "$1"; COMP_WORDS=("$0" --stri) COMP_CWORD=1; "_gputrack_$0" "$0" --stri; [[ $COMPREPLY == --strict ]]' \
			"$name" "$1/share/bash-completion/completions/$name"
	done
}

# plugins PREFIX takes a value through each, which needs the tracker beside them.
plugins() {
	for name in nvml_plugin nvml_sampling_plugin nvml_sync_plugin; do
		printf 'start\nevent\ncollect\n' | env LD_LIBRARY_PATH="$1/lib" SCOREP_ENABLE_TRACING=true SCOREP_ENABLE_PROFILING=false \
			SCOREP_METRIC_PLUGINS="$name" "SCOREP_METRIC_${name^^}=cpu_allowed" "$work/host" | grep '^value.cpu_allowed on host'
	done
}

# unpack GOARCH prints where it unpacked that Linux archive.
unpack() {
	tar -C "$work" -xzf dist/gputrack-*-linux-"$1".tar.gz && echo "$work"/gputrack-*-linux-"$1"
}

# refused MESSAGE COMMAND... expects COMMAND to fail and say why.
refused() {
	local output
	if output=$("${@:2}" 2>&1); then return 1; fi
	grep -- "$1" <<<"$output"
}

(cd dist && sha256sum --check SHA256SUMS)
ls dist/gputrack-*-{darwin-amd64.tar.gz,darwin-arm64.tar.gz,windows-amd64.zip} >/dev/null

amd64=$(unpack amd64)
main_job archive "$amd64"
manuals "$amd64"
gcc -o "$work/host" plugin/test/host.c -ldl
plugins "$amd64"
ls "$amd64"/{README.md,LICENSE,docs/install.md,examples/*.sbatch} >/dev/null
python3 -B "$amd64/scripts/gpu_check.py" --help >/dev/null
for notice in 'The Go Authors' 'SIL OPEN FONT LICENSE' 'NVIDIA MAKES NO REPRESENTATION'; do
	grep -q "$notice" "$amd64/NOTICES"
done
go version -m "$amd64"/bin/* | grep -w dep | while read -r _ module version _; do
	grep -qF "= $module $version: " "$amd64/NOTICES"
done

glibc=$sysroots/amd64/x86_64-conda-linux-gnu/sysroot/lib64
mkdir -p "$work/old/bin"
printf '#!/bin/sh\nexec "%s" --library-path "%s" "%s" "$@"\n' "$glibc/ld-2.17.so" "$glibc" "$amd64/bin/tracker" >"$work/old/bin/tracker"
chmod +x "$work/old/bin/tracker"
cp "$amd64/bin/reader" "$work/old/bin"
main_job glibc-2.17 "$work/old"

main_job qemu-arm64 "$(unpack arm64)" qemu-aarch64 -L "$sysroots/arm64/aarch64-conda-linux-gnu/sysroot"
main_job qemu-ppc64le "$(unpack ppc64le)" qemu-ppc64le -L "$sysroots/ppc64le/powerpc64le-conda-linux-gnu/sysroot"

# Each archive's plugins are for its processor, and need nothing that glibc 2.17 lacks.
for archive in "$work"/gputrack-*-linux-*; do
	for library in "$archive"/lib/libnvml_{,sampling_,sync_}plugin.so; do
		diff <(readelf -h "$archive/bin/tracker" | grep Machine) <(readelf -h "$library" | grep Machine)
		{ readelf -V "$library" | grep -o 'GLIBC_[0-9.]*' | sort -V; echo GLIBC_2.17; } | sort -VC
	done
done

# The clone is built by a toolchain whose default is -z now, as on hardened systems.
printf '#!/bin/sh\nexec gcc -Wl,-z,now "$@"\n' >"$work/hardened-gcc"
chmod +x "$work/hardened-gcc"
git clone -q "file://$checkout" "$work/clone"
eval "$(go env | grep -E '^(GOCACHE|GOPATH|GOMODCACHE|GOENV)=' | sed 's/^/export /')" # they follow HOME
in_clone() { HOME="$work/a home" CC=$work/hardened-gcc make -s -C "$work/clone" "$@"; }
# shellcheck disable=SC2088 # the tilde is for make install to expand
prefix='~/.local' installed="$work/a home/.local"
in_clone install PREFIX="$prefix"
main_job installed-clone "$installed"
manuals "$installed"
plugins "$installed"
in_clone install DESTDIR="$work/staged here" PREFIX=/opt/gputrack
diff -r "$installed" "$work/staged here/opt/gputrack"
in_clone uninstall PREFIX="$prefix"
diff /dev/null <(find "$installed" -type f)

# What must not ship does not, and what cannot be built is named.
echo 'int main(void) { return 0; }' | "$work/hardened-gcc" -xc - -o "$work/eager"
refused 'z now' packaging/check-tracker.sh "$work/eager"
# A micromamba that fetches nothing leaves this machine's own, newer glibc.
mkdir -p "$work/no sysroot/bin"
printf '#!/bin/sh\n' >"$work/no sysroot/bin/micromamba"
chmod +x "$work/no sysroot/bin/micromamba"
PATH="$work/no sysroot/bin:$PATH" refused 'EL8 has' in_clone dist TARGETS=linux/amd64 CC_amd64="$work/hardened-gcc" SYSROOTS="$work/no sysroot"
diff /dev/null <(ls "$work/clone/dist")
refused 'NOT BUILT linux/arm64: absent-gcc' in_clone dist TARGETS=linux/arm64 CC_arm64=absent-gcc
echo "ok: packaging"
