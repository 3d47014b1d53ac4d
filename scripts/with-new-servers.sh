#!/bin/sh
# Usage: with-new-servers.sh COMMAND...
# Runs COMMAND with the servers that unpack-new-servers.sh left in place of the system's.
set -eu
new="$(cd "$(dirname "$0")/.." && pwd)/.tools/new-servers"

# These mounts are COMMAND's alone. They let no test reach an old program, whatever PATH it sets.
set -- -- "$@"
for program in "$new"/bin/*; do
  old=$(command -v "${program##*/}") && set -- --ro-bind "$program" "$(realpath "$old")" "$@"
done
# Debian's Alertmanager reads its default templates from this folder, and the old ones lack some that it needs.
shared=/usr/share/prometheus
exec bwrap --dev-bind / / --ro-bind "$new/root$shared" "$shared" --setenv PATH "$new/bin:$PATH" "$@"
