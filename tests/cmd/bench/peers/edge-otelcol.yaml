extensions:
  file_storage: {directory: $DIR}
receivers:
  filelog:
    include: ["<%.Logs%>/*.log"]
    start_at: beginning
    storage: file_storage
    poll_interval: 500ms
    encoding: utf-8-raw
    include_file_name: false
    include_file_path: true
    max_concurrent_files: 20000
    retry_on_failure: {enabled: true}
exporters:
  kafka:
    brokers: ["$BROKER"]
    logs: {topic: $TOPIC}
    producer: {compression: <%.Codec%>, <%if eq .Codec "zstd"%>compression_params: {level: 1}, <%end%>required_acks: -1}
    sending_queue: {block_on_overflow: true, sizer: items, queue_size: 20000, batch: {min_size: 1500, max_size: 2000, flush_timeout: 200ms}}
service:
  extensions: [file_storage]
  telemetry: {metrics: {level: none}, logs: {level: warn}}
  pipelines:
    logs: {receivers: [filelog], exporters: [kafka]}
