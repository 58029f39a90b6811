#!/bin/sh
# A first install starts nothing, since the config names no real server yet.
set -e
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
  systemctl try-restart tailrace-@ROLE@.service || true
fi
