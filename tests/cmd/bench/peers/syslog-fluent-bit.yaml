service: {flush: 0.25, log_level: warn}
# Its syslog input needs a parser. This one does the least, since the others pass messages on unparsed too.
parsers:
  - {name: whole, format: regex, regex: '^(?<message>.*)'}
pipeline:
  inputs:
    - name: syslog
      mode: <%.Transport%>
      listen: <%.Address.Addr%>
      port: <%.Address.Port%>
      parser: whole
      source_address_key: sender
      buffer_chunk_size: 256k
      buffer_max_size: 1m
      receive_buffer_size: 16m
      mem_buf_limit: 64m
  outputs:
    - name: kafka
      match: '*'
      brokers: $BROKER
      topics: $TOPIC
      format: msgpack
      queue_full_retries: 0
      rdkafka.compression.codec: zstd
      rdkafka.compression.level: 1
      rdkafka.request.required.acks: -1
      rdkafka.linger.ms: 100
      rdkafka.queue.buffering.max.messages: 1000000
