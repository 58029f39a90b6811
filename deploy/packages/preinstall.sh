#!/bin/sh
set -e
user=tailrace-@ROLE@
if ! getent passwd $user >/dev/null; then
  useradd --system --user-group --no-create-home --home-dir @STATE@ --shell /usr/sbin/nologin $user
  # Members of these may read most of /var/log, and the journal.
  for group in adm systemd-journal; do
    if [ $user = tailrace-agent ] && getent group $group >/dev/null; then
      usermod --append --groups $group $user
    fi
  done
fi
