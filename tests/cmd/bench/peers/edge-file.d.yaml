# Polling is cheaper than a wake-up for each write.
pipelines:
  edge:
    settings: {decoder: raw, capacity: 16384, avg_log_size: 256}
    input:
      type: file
      paths: {include: ["<%.Logs%>/*.log"]}
      offsets_file: $DIR/offsets.yaml
      maintenance_interval: 500ms
      meta: {file: "{{ .filename }}"}
    output:
      type: kafka
      brokers: ["$BROKER"]
      default_topic: $TOPIC
      compression: <%.Codec%>
      ack: all-isr
      workers_count: 2
