#!/bin/sh
# Makes the secrets and the example's folders for docker-compose.yml, and keeps those
# that are there. Usage: setup.sh SECRETS DATA
set -eu
secrets=$1 data=$2

# Each server reads these as a user of its own, so the volume is what guards them.
umask 022
for name in token redis-password postgres-password; do
  if [ ! -s "$secrets/$name" ]; then
    od -An -N24 -tx1 /dev/urandom | tr -d ' \n' >"$secrets/$name"
  fi
done
echo "requirepass $(cat "$secrets/redis-password")" >"$secrets/redis.conf"

for folder in "$data/in" "$data/out"; do
  if [ ! -d "$folder" ]; then
    mkdir "$folder"
    # Docker makes a mounted folder root's. Share it between whoever owns this
    # checkout and the group that the Dockerfile gives weir.
    if [ "$(id -u)" = 0 ]; then
      chown "$(ls -ln "$0" | awk '{ print $3 }'):10001" "$folder"
    fi
    chmod 2775 "$folder"
  fi
done
