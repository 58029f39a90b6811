kafka: {brokers: ["${BROKER:-kafka:9094}"]}
elasticsearch: {urls: ["${ELASTICSEARCH:-http://elasticsearch:9200}"]}
archive:
  url: s3://tailrace/logs
  endpoint: ${S3:-http://seaweedfs:8333}
  region: us-east-1
  access_key_id: tailrace
  secret_access_key: tailrace-trial
  wait: 30s # so that a trial soon has objects; leave it out otherwise
pipelines:
  # A line that begins with white space or "Caused by" continues the event before it.
  - match: {source: apps}
    multiline: {continue: '^(\s|Caused by: )'}
