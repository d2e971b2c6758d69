#!/usr/bin/env bash
# Usage: manual.sh COMMAND PREFIX
# Writes the man page and the completion of bin/COMMAND where man and bash look.
set -euo pipefail

mkdir -p -- "$2/share/man/man1" "$2/share/bash-completion/completions"
"bin/$1" --generate man >"$2/share/man/man1/$1.1"
"bin/$1" --generate bash >"$2/share/bash-completion/completions/$1"
