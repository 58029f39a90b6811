# docs/agent.md lists every key. Try it with: edge-agent check -c agent.yaml
kafka:
  brokers: ["${BROKER:-127.0.0.1:9092}"]
  # tls: {ca_file: /etc/tailrace/ca.pem}
  # sasl: {mechanism: scram-sha-512, username: agent, password_file: /etc/tailrace/agent-password}

labels: {env: "${ENV:-dev}"}

sources:
  - name: apps
    paths: ["${LOG_DIR:-/var/log/apps}/**/*.log"]
    exclude: ["*-debug.log"]

  - name: nginx
    paths: [/var/log/nginx/*.log]
    rotated: [/var/log/nginx/archive]   # logrotate's olddir
    rate: 5MB/s

  - name: legacy
    paths: [/home/log/visualops/*.log]
    encoding: gb2312
    timezone: Asia/Shanghai
    ignore_older: 168h
