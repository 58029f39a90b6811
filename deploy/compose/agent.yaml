kafka: {brokers: ["${BROKER:-kafka:9094}"]}
state_dir: ${STATE_DIR:-/var/lib/tailrace}
sources:
  - name: apps
    paths: ["${LOGS:-/logs}/**/*.log"]
