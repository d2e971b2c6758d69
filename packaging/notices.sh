#!/usr/bin/env bash
# Usage: notices.sh PACKAGE...
# Prints the licences of all that the packages link, for the GOOS, GOARCH and
# CGO_ENABLED of the environment. Fails if a dependency has none.
set -euo pipefail
shopt -s nullglob
export LC_ALL=C

declare -A printed

# heading FILE names FILE within the current module, and fails the second time.
heading() {
	[[ ! ${printed[$1]:-} ]] || return 1
	printed[$1]=yes
	printf '\n======== %s: %s\n\n' "$module" "${1#"$root"/}"
}

print() {
	for file; do
		if heading "$file"; then cat "$file"; fi
	done
}

# Each line is a module's name, its directory and that of one linked package.
# go list's .Root is not always GOROOT for what the standard library vendors.
standard="$(go env GOVERSION)|$(go env GOROOT)"
packages=$(go list -deps -f "{{if .Standard}}$standard|{{.Dir}}
{{- else if not .Module.Main}}{{.Module.Path}} {{.Module.Version}}|{{.Module.Dir}}|{{.Dir}}{{end}}" "$@" | sort)

echo "gputrack is built with the following software and fonts, each under its own terms."
while IFS='|' read -r module root dir; do
	licences=("$root"/{LICEN[CS]E,COPYING}*)
	((${#licences[@]})) || { echo "notices: no licence in $root" >&2 && exit 1; }
	print "${licences[@]}" "$root"/{NOTICE,PATENTS,THIRD_PARTY_LICENSES/}*

	# Three notices are not in files that are named as such.
	case $dir in
	*/font/gofont/*) print "${dir%/*}/ttfs/README" ;;
	*/golang/freetype@*) print "$root/licenses/ftl.txt" ;; # of the two licences that it offers
	*/go-nvml@*/pkg/nvml) heading "$dir/nvml.h" && sed -n '/Copyright/,/\*\//p; /^ \*\//q' "$dir/nvml.h" ;;
	esac

	# Code that a module took from elsewhere keeps its licence beside it.
	while [[ $dir == "$root"/* ]]; do
		print "$dir"/{LICEN[CS]E,COPYING,NOTICE}*
		dir=${dir%/*}
	done
done <<<"$packages"
