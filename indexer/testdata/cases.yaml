# One pipeline for each sample in cases/. After a change: indexer check -c cases.yaml --cases cases --update
pipelines:
  - match: layout-log4j
    steps:
      - layout: '%d{yyyy-MM-dd HH:mm:ss,SSS} %-5p [%t] %c{1}:%L - %m%n'
  - match: layout-log4j2
    steps:
      - layout: '%style{%date{ISO8601_OFFSET_DATE_TIME_HHCMM}}{dim} %highlight{%5level} %pid [%15.15thread] %X{traceId} %notEmpty{<%marker> }%logger{36} %X: %msg%n%xEx'
  - match: layout-logback
    steps:
      - layout: '%d{"HH:mm:ss.SSS", Europe/Paris} [%thread] %-5level %cyan(%logger{15}) %class.%method\(%file:%line\) - %msg %n'
  - match: layout-trailing
    steps:
      - layout: '[%d] %p %m (%c)%n'
  - match: layout-python
    steps:
      - layout:
          pattern: '%(asctime)s.%(msecs)03d %(levelname)-8s %(name)s %(filename)s:%(lineno)d %(message)s'
          date_format: '%d/%m/%Y %H:%M:%S'
  - match: layout-nginx
    steps:
      - layout: >-
          log_format timed '$remote_addr - $remote_user [$time_local] "$request" '
          '$status $body_bytes_sent $request_time $upstream_response_time $http_x_tenant';
  - match: regex
    steps:
      - regex:
          - '^(?P<@timestamp>\S+) (?P<client.ip:ip>\S+) took (?P<took:double>\S+)s in (?P<tries:long>\d+) tries, ok=(?P<ok:boolean>\w+)'
          - '^# (?P<message>.*)'
  - match: grok
    steps:
      - grok:
          pattern:
            - '^%{TIMESTAMP_ISO8601:@timestamp} %{LOGLEVEL:log.level} %{IP:[client][ip]} %{ORDER:order.id} %{NUMBER:price:float} %{GREEDYDATA:message}'
            - '^%{COMBINEDAPACHELOG}'
            - '^%{SYSLOGBASE} %{GREEDYDATA:message}'
          definitions: {ORDER: 'A-%{INT}'}
  - match: json
    steps: [json]
  - match: json-keys
    steps: [json]
  - match: json-target
    steps:
      - layout: '%d %p %m%n'
      - {if: 'message startsWith "{"', json: {target: payload, flatten: true}}
  - match: logfmt
    steps: [logfmt]
  - match: syslog
    steps: [syslog]
  - match: csv
    steps:
      - csv: {columns: ['@timestamp', user.name, '-', 'bytes:long', message], header: true}
  - match: nginx-access
    steps: [nginx_access]
  - match: nginx-error
    steps: [nginx_error]
  - match: apache-access
    steps: [apache_access]
  - match: apache-error
    steps: [apache_error]
  - match: spring-boot
    steps: [spring_boot]
  - match: timestamp
    steps:
      - regex: '^(?P<kind>\w+) (?P<when>.+)'
      - {if: kind == "usual", timestamp: when}
      - {if: kind == "java", timestamp: {field: when, format: 'dd.MM.yy h:mm a', timezone: America/New_York, keep: true}}
      - {if: kind == "strftime", timestamp: {field: when, format: '%Y%m%d %H%M%S.%f %z'}}
      - {if: kind == "go", timestamp: {field: when, format: 'Jan _2 2006 15:04:05 MST'}}
      - {if: kind == "millis", timestamp: {field: when, format: unix_ms}}
      - remove: kind
  - match: level
    steps:
      - logfmt
      - level: {map: {'30': INFO}}
  - match: edit
    path_fields: '/(?P<app>[^/]+)/[^/]+$'
    steps:
      - logfmt
      - set: {version: 1.10, code: 007, checked: true, who: '{user}@{host.name} {{x}', labels.env: 'not-{labels.env}'}
      - rename: {user: user.name, req: http.request}
      - convert: {bytes: long, ratio: double, cached: boolean}
      - lowercase: [user.name, app]
      - remove: [junk, message]
  - match: filter
    keep: 'log.level in ["ERROR", "WARN"] or (took >= 100 and not (path matches "^/health"))'
    drop: {contains: noisy, regex: 'retry \d+'}
    steps:
      - logfmt
      - drop: user == "robot"
  - match: geoip
    steps:
      - regex: '(?P<source.ip>.+)'
      - geoip: places.mmdb
  - match: user-agent
    steps:
      - user_agent: message
  - match: lookup
    steps:
      - lookup: {file: teams.csv, field: message, key: host}
      - lookup: {file: teams.csv, field: team, key: pager, columns: {host: backup.host}}
  - match: redact
    steps:
      - redact: {preset: [card, email, token], pattern: 'ssn=(?P<number>\d{3}-\d\d-\d{4})'}
      - {if: 'message startsWith "{"', json: {}}
      - {if: {contains: ssn=}, logfmt: {}}
  - match: route
    steps: [logfmt]
    routes:
      - {if: log.level == "ERROR", index: 'errors-{yyyy.MM.dd}'}
    index: 'app-{team}-{yyyy.MM}'
    max_index_values: 5
  - match: correlate
    correlate: {key: 'order=(?P<order.id>\w+)', end: 'paid|cancelled', timeout: 30s, max_events: 3}
    steps:
      - layout: '%d %p %m%n'
  - match: container-cri
    multiline: java
  - match: container-docker
    steps: [json]
  - match: multiline-start
    multiline: {start: '^BEGIN'}
  - match: multiline-continue
    multiline: {continue: '^\+'}
  - match: multiline-end
    multiline: {end: ';$'}
  - match: multiline-timestamp
    multiline: timestamp
  - match: multiline-java
    multiline: java
  - match: multiline-python
    multiline: python
  - match: multiline-go
    multiline: go
  - match: multiline-dotnet
    multiline: dotnet
  - match: multiline-node
    multiline: node
  - match: parts
    max_event_size: 1KiB
    keep: {contains: ERROR}
    steps:
      - layout: '%d %p %m%n'
  - match: bytes
    multiline: none
  - match: utf16
    steps: [json]
  - match: gbk
    multiline: {start: '^誠'}
  - name: mail
    match: kv
    steps:
      - kv: {exclude_keys: session}
      - if: client in ["10.0.0.0/8", "fd00::/8"]
        steps:
          - append: {tags: inside}
          - remove: client
        else:
          - append: {tags: [outside, 'via-{relay}']}
      - urldecode: subject
      - replace: {field: subject, pattern: '(order) \d+', replacement: '$1 N'}
      - uppercase: status
