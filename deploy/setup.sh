#!/bin/sh
# Makes the secrets and the folders for docker-compose.yml, and keeps those that are
# there. Usage: setup.sh SECRETS DATA
set -eu
secrets=$1 data=$2

# Each server reads these as a user of its own, so the volume is what guards them.
umask 022
for name in token redis-password keys-password postgres-password; do
  if [ ! -s "$secrets/$name" ]; then
    od -An -N24 -tx1 /dev/urandom | tr -d ' \n' >"$secrets/$name"
  fi
done
echo "requirepass $(cat "$secrets/redis-password")" >"$secrets/redis.conf"
printf 'requirepass %s\nrocksdb.write_options.sync yes\n' "$(cat "$secrets/keys-password")" >"$secrets/kvrocks.conf"

# Docker makes a mounted folder root's, and the user may have made these. The services run as this user and group.
weir=10001

# share FOLDER RIGHTS gives weir's group those rights, unless weir has them already.
share() {
  case $(ls -ldn "$1/." | awk '{ print substr($1, 8, 3), $3 }') in
    rw[xt]\ * | *\ $weir) return ;;
    r-[xt]\ *) [ "$2" != rx ] || return 0 ;;
  esac
  if [ "$(id -u)" = 0 ]; then
    chgrp $weir "$1/."
  fi
  chmod "g+$2" "$1/."
}

share "$data" rx
for folder in "$data/in" "$data/out" "$data/backups"; do
  if [ ! -d "$folder" ]; then
    mkdir "$folder"
    if [ "$(id -u)" = 0 ]; then # it goes to whoever owns this checkout
      chown "$(ls -ln "$0" | awk '{ print $3 }')" "$folder"
    fi
  fi
  share "$folder" rwxs
done
