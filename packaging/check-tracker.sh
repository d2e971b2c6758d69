#!/usr/bin/env bash
# Usage: check-tracker.sh BINARY
# Prints the oldest glibc that BINARY runs on. Fails if it would not start on
# EL8, or with a driver that lacks one of NVML's symbols.
set -euo pipefail
export LC_ALL=C

el8_glibc=2.28

refuse() { echo "$*" >&2 && exit 1; }

dynamic=$(readelf --wide --dynamic "$1")
[[ $dynamic == *libc.so.6* ]] || refuse "$1 is not linked to a shared glibc, so it cannot load NVML"
if grep -Eq 'BIND_NOW|Flags:.* NOW' <<<"$dynamic"; then
	refuse "$1 binds its symbols at the start (-z now), so it would die before main"
fi

# Packed relocations are a feature of glibc 2.36 that goes by a name.
floor=$(readelf --wide --version-info "$1" |
	sed -n 's/GLIBC_ABI_DT_RELR/GLIBC_2.36/; s/.*Name: GLIBC_\([0-9.]\+\) .*/\1/p' | sort -V | tail -n 1)
[[ $floor ]] || refuse "$1 names no version of glibc"
printf '%s\n' "$floor" "$el8_glibc" | sort -VC || refuse "$1 needs glibc $floor, and EL8 has $el8_glibc"
echo "$floor"
