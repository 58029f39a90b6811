# nginx in front of services that log JSON. The agent's sources are named nginx and services.
kafka:
  brokers: ["${BROKER:-127.0.0.1:9092}"]
elasticsearch:
  urls: ["${ELASTICSEARCH:-http://127.0.0.1:9200}"]
state_key: ${TAILRACE_STATE_KEY} # at least 16 random characters; redact needs it
pipelines:
  - match: {source: nginx, path: '*error.log'}
    steps: [nginx_error, level]

  - match: {source: nginx}
    drop: url.original startsWith "/health"
    steps:
      - nginx_access
      - user_agent
      - redact: [email, token]
    index: 'web-access-{yyyy.MM.dd}'

  - match: {source: services}
    steps:
      - json
      - level
      - redact: [card, email, token]
    routes:
      - {if: audit == true, index: 'audit-{yyyy}'}
    index: 'services-{service.name}-{yyyy.MM}'
