pipelines:
  central:
    settings: {decoder: <%if .Regex%>raw<%else%>json<%end%>, capacity: 16384, avg_log_size: 256}
    input: {type: kafka, brokers: ["$BROKER"], topics: [$TOPIC], consumer_group: $GROUP, offset: oldest}
<%- if .Regex%>
    actions:
      - {type: parse_re2, field: message, re2: '(?s)^<%.Regex%>'}
<%- end%>
<%- if .Container%>
      - {type: json_decode, field: log}
<%- end%>
    output: {type: elasticsearch, endpoints: ["$ENGINE"], index_format: $PREFIX-logs, connection_timeout: 120s, workers_count: 2}
