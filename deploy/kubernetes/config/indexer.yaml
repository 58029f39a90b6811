kafka:
  brokers: ["${BROKER}"]
  # From the Secret named indexer:
  # tls: {ca_file: /etc/tailrace-secrets/ca.pem}
  # sasl: {mechanism: scram-sha-512, username: indexer, password_file: /etc/tailrace-secrets/password}
elasticsearch:
  urls: ["${ELASTICSEARCH}"]
http: :9702
pipelines:
  - match: {source: pods}
    steps: [auto] # finds times, levels and stack traces
