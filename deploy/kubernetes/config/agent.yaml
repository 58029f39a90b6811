kafka:
  brokers: ["${BROKER}"]
  # From the Secret named agent:
  # tls: {ca_file: /etc/tailrace-secrets/ca.pem}
  # sasl: {mechanism: scram-sha-512, username: agent, password_file: /etc/tailrace-secrets/password}
host: ${NODE_NAME}
state_dir: /var/lib/tailrace
http: :9701
sources:
  - name: pods
    paths: [/var/log/pods/*/*/*.log]
    exclude: [/var/log/pods/tailrace_*/**] # or a complaint about a line would be a line itself
    kubernetes: true # or, to ship some annotations too: {annotations: ['example.com/*']}
