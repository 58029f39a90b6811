<%- /* For a container, a second parser filter costs as much as the decoder does. */ -%>
service: {flush: 0.2, log_level: warn}
<%- if .Regex%>
parsers:
  - {name: fields, format: regex, regex: '/\A<%.Regex%>/m'<%if .Container%>, decode_field_as: json log<%end%>}
<%- end%>
pipeline:
  inputs:
    - name: kafka
      brokers: "$BROKER"
      topics: $TOPIC
      group_id: $GROUP
      format: <%if .Regex%>none<%else%>json<%end%>
      poll_ms: 10
      enable_auto_commit: true
      rdkafka.auto.offset.reset: earliest
      mem_buf_limit: 64m
<%- if .Regex%>
  filters:
    - {name: parser, match: "*", key_name: payload, parser: fields}
<%- end%>
  outputs:
    - {name: es, match: "*", host: 127.0.0.1, port: <%.Port%>, index: $PREFIX-logs, suppress_type_name: on, buffer_size: false, retry_limit: false}
