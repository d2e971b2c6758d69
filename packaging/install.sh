#!/usr/bin/env bash
# Usage: install.sh install|uninstall
# Puts the commands in bin/, their man pages, their completions and the Score-P
# plugins in lib/ under $DESTDIR$PREFIX, or removes them.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

# expand does what sh and zsh leave undone in PREFIX=~/.local.
expand() {
	case $1 in
	\~ | \~/*) echo "$HOME${1#\~}" ;;
	\~*) echo "install: cannot expand $1; give the full path" >&2 && return 1 ;;
	*) echo "$1" ;;
	esac
}

prefix=$(expand "${PREFIX:-~/.local}")
[[ $prefix == /* ]] || prefix=$PWD/$prefix
destdir=$(expand "${DESTDIR:-}")
root=$destdir$prefix

for name in tracker reader; do
	command=$root/bin/$name
	page=$root/share/man/man1/$name.1
	completion=$root/share/bash-completion/completions/$name
	if [[ $1 == uninstall ]]; then
		rm -fv -- "$command" "$page" "$completion"
		continue
	fi
	# install replaces the file, so a tracker that is running goes on.
	install -D -- "bin/$name" "$command"
	packaging/manual.sh "$name" "$root"
	echo "installed $command, its man page and its completion"
done

for name in nvml_plugin nvml_sampling_plugin nvml_sync_plugin; do
	library=lib/lib$name.so
	if [[ $1 == uninstall ]]; then
		rm -fv -- "$root/$library"
	else
		install -D -- "$library" "$root/$library"
		echo "installed $root/$library"
	fi
done

if [[ $1 == install && ! $destdir && ! $(command -v tracker) -ef $prefix/bin/tracker ]]; then
	echo "to run them by name: export PATH=\"$prefix/bin:\$PATH\""
fi
