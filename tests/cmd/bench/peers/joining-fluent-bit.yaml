# As edge-fluent-bit.conf, but it joins the traces of the app corpus, with the cheapest patterns that do so.
# It sends the bare text, with no host or path: that is the least to encode, store and decode.
service: {flush: 0.25, log_level: warn}
multiline_parsers:
  - name: trace
    type: regex
    flush_timeout: 500
    rules:
      - {state: start_state, regex: '/\A\[/', next_state: rest}
      - {state: rest, regex: '/\A[^\[]/', next_state: rest}
pipeline:
  inputs:
    - name: tail
      path: <%.%>
      multiline.parser: trace
      read_from_head: on
      inotify_watcher: off
      file_cache_advise: off
      db: $DIR/tail.db
      db.locking: on
      buffer_chunk_size: 512k
      buffer_max_size: 1m
      mem_buf_limit: 64m
  outputs:
    - name: kafka
      match: '*'
      brokers: $BROKER
      topics: $TOPIC
      format: raw
      raw_log_key: log
      queue_full_retries: 0
      rdkafka.compression.codec: zstd
      rdkafka.compression.level: 1
      rdkafka.request.required.acks: -1
      rdkafka.linger.ms: 100
      rdkafka.queue.buffering.max.messages: 1000000
