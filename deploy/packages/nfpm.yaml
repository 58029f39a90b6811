# dist.sh fills in each @NAME@, here and in the scripts, once for each program.
name: tailrace-@ROLE@
arch: "@ARCH@"
version: "@VERSION@"
version_schema: none
section: admin
maintainer: The Tailrace project
license: Apache-2.0
description: |-
  The @ROLE@ of Tailrace, a log pipeline
  Tailrace moves log files into Elasticsearch through Kafka, each line exactly once.
umask: 0o022
overrides:
  deb: {depends: [passwd], recommends: [ca-certificates, procps]}
  rpm: {depends: [shadow-utils], recommends: [ca-certificates]}
contents:
  - {src: bin/@PROGRAM@, dst: /usr/bin/@PROGRAM@}
  - {src: systemd/tailrace-@ROLE@.service, dst: /usr/lib/systemd/system/tailrace-@ROLE@.service}
  - {src: config/@ROLE@.yaml, dst: /etc/tailrace/@ROLE@.yaml, type: config|noreplace, file_info: {mode: 0o640, group: tailrace-@ROLE@}}
  - {dst: "@STATE@", type: dir, file_info: {mode: 0o700, owner: tailrace-@ROLE@, group: tailrace-@ROLE@}}
  - {src: schemas/@ROLE@.schema.json, dst: /usr/share/tailrace/@ROLE@.schema.json}
  - {src: completion/@PROGRAM@.bash, dst: /usr/share/bash-completion/completions/@PROGRAM@}
  - {src: completion/@PROGRAM@.fish, dst: /usr/share/fish/vendor_completions.d/@PROGRAM@.fish}
  - {src: docs, dst: /usr/share/doc/tailrace-@ROLE@/docs, type: tree}
  - {src: CHANGELOG.md, dst: /usr/share/doc/tailrace-@ROLE@/CHANGELOG.md}
  - {src: LICENSE, dst: /usr/share/doc/tailrace-@ROLE@/copyright}
  - {src: THIRD-PARTY-LICENSES, dst: /usr/share/doc/tailrace-@ROLE@/THIRD-PARTY-LICENSES}
scripts:
  preinstall: ../preinstall.sh
  postinstall: ../postinstall.sh
  preremove: ../preremove.sh
