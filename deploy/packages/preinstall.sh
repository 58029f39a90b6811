#!/bin/sh
set -e
user=tailrace-@ROLE@
if ! getent passwd $user >/dev/null; then
  useradd --system --user-group --no-create-home --home-dir @STATE@ --shell /usr/sbin/nologin $user
  # Members of adm may read most of /var/log.
  if [ $user = tailrace-agent ] && getent group adm >/dev/null; then
    usermod --append --groups adm $user
  fi
fi
