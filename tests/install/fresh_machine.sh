#!/bin/sh
# Usage: fresh_machine.sh FOLDER COMMAND...
# Runs COMMAND as the owner of FOLDER, who is not root, on this machine as if it had never had the servers or apt's lists.
# The checkout is then at FOLDER/checkout, which can be reached even if its own parent folders are private.
set -eu
PATH=/usr/bin:/bin:/usr/sbin:/sbin
folder=$1
shift
if [ "$(id -u)" = 0 ]; then
  chown -hR 65534:65534 "$folder"
  enter="" demote="setpriv --reuid=65534 --regid=65534 --clear-groups"
else
  enter="--map-root-user" demote="unshare --map-user=$(id -u) --map-group=$(id -g)"
fi
exec unshare $enter --mount sh -euc '
  checkout=$1 folder=$2 demote=$3
  shift 3
  for hidden in /usr/share/prometheus /usr/share/javascript /usr/share/nodejs /etc/prometheus /var/lib/apt/lists; do
    [ ! -d $hidden ] || mount -t tmpfs -o ro tmpfs $hidden
  done
  mount --bind "$checkout" "$folder/checkout"
  exec $demote env PATH="$folder/bin" PYTHONPATH="$folder/checkout/exporter" PYTHONDONTWRITEBYTECODE=1 "$@"
' fresh_machine "$(dirname "$0")/../.." "$folder" "$demote" "$@"
