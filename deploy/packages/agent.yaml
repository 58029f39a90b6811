# yaml-language-server: $schema=/usr/share/tailrace/agent.schema.json
# /usr/share/doc/tailrace-agent/docs/agent.md lists every key. After a change:
#   sudo -u tailrace-agent edge-agent check --connect -c /etc/tailrace/agent.yaml
#   sudo systemctl reload-or-restart tailrace-agent
kafka:
  brokers: ["${BROKER:-127.0.0.1:9092}"]
  # tls: {ca_file: /etc/tailrace/ca.pem}
  # sasl: {mechanism: scram-sha-512, username: agent, password_file: /etc/tailrace/agent-password}

state_dir: /var/lib/tailrace

sources:
  - name: apps
    paths: [/var/log/apps/**/*.log]
  # - {name: system, journal: true}
