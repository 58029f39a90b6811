# yaml-language-server: $schema=/usr/share/tailrace/indexer.schema.json
# The manual is in /usr/share/doc/tailrace-indexer/docs. After a change:
#   sudo -u tailrace-indexer indexer check --connect -c /etc/tailrace/indexer.yaml
#   sudo systemctl restart tailrace-indexer    # reload is enough for pipelines
kafka:
  brokers: ["${BROKER:-127.0.0.1:9092}"]
  # tls: {ca_file: /etc/tailrace/ca.pem}
  # sasl: {mechanism: scram-sha-512, username: indexer, password_file: /etc/tailrace/indexer-password}

elasticsearch:
  urls: ["${ELASTICSEARCH:-http://127.0.0.1:9200}"]
  # ca_file: /etc/tailrace/es-ca.pem
  # username: indexer
  # password_file: /etc/tailrace/es-password

pipelines:
  - match: {source: apps}
    steps: [auto] # finds times, levels and stack traces
