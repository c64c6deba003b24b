#!/bin/sh
# Usage: make-secrets.sh FILE [NAME...]
# Adds a random secret to FILE for trawl's own names and each NAME. Those that FILE already has are kept.
set -eu
file=${1:?Name the file to write the secrets to.}
shift
umask 077
touch "$file"
# An editor may have left the last line without its end.
if [ -n "$(tail -c 1 "$file")" ]; then echo >> "$file"; fi
for name in TRAWL_TOKEN TRAWL_CLUSTER_KEY NATS_PASSWORD "$@"; do
  if ! grep -Eq "^(export +)?$name *=" "$file"; then
    echo "$name=$(od -An -N32 -tx1 -v /dev/urandom | tr -d ' \n')" >> "$file"
  fi
done
