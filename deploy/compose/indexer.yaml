kafka: {brokers: ["${BROKER:-kafka:9094}"]}
elasticsearch: {urls: ["${ELASTICSEARCH:-http://elasticsearch:9200}"]}
pipelines:
  # A line that begins with white space or "Caused by" continues the event before it.
  - match: {source: apps}
    multiline: {continue: '^(\s|Caused by: )'}
