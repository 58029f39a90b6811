pipelines:
  - match: {source: a, host: 'web-*', path: '*.log', labels: {env: [dev, test]}}
    path_fields: '(?P<tag>[^/]+)\.log$'
    container: true
    multiline: {preset: [java, go], start: '^\d', continue: '^\+', end: ';$'}
    correlate: {key: 'order=(?P<order.id>\w+)', end: paid, timeout: 1m30s, max_events: 7}
    max_event_size: 2MiB
    keep: {contains: a, regex: b, expr: 'message != "c"'}
    drop: message == "d"
    steps:
      - layout: {pattern: '%(asctime)s %(message)s', field: message, syntax: python, date_format: '%H:%M:%S'}
      - regex: {pattern: '(?P<a>.)', field: message, time_format: iso8601}
      - grok: {pattern: '%{A:b}', field: a, time_format: epoch, definitions: {A: '%{WORD}'}}
      - json: {field: a, target: j, flatten: true, as_is: true}
      - logfmt: {field: a, target: l}
      - syslog: a
      - csv: {columns: [c, d], field: a, separator: ';', header: true, time_format: unix}
      - {if: a == "x", preset: nginx_access}
      - timestamp: {field: c, format: unix_ms, timezone: Europe/Paris, keep: true}
      - level: {field: d, map: {'30': INFO}}
      - set: {e: '{a}'}
      - rename: {e: f}
      - remove: f
      - convert: {c: long}
      - lowercase: d
      - drop: {contains: x}
      - geoip: {file: places.mmdb, field: a, target: g}
      - user_agent: {field: a, target: u}
      - lookup: {file: teams.csv, field: a, key: host, columns: {team: owner}, separator: ','}
      - redact: {preset: email, pattern: 'pin-\d+', replacement: '***'}
    routes:
      - {if: a == "y", index: 'y-{yyyy.MM.dd}'}
    index: 'a-{tag}-{yyyy.MM}'
    fallback_index: 'a-none-{yyyy}'
    max_index_values: 9
