#!/bin/sh
# dpkg says "remove", and rpm 0, unless this is an upgrade.
set -e
if { [ "$1" = remove ] || [ "$1" = 0 ]; } && [ -d /run/systemd/system ]; then
  systemctl disable --now tailrace-@ROLE@.service || true
fi
