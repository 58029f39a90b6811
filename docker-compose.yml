# A trial on one machine: `docker compose up --build`, then open Kibana at
# http://localhost:5601 and make a data view for tailrace-*. The agent ships
# *.log under deploy/compose/logs, or under LOG_DIR if that is set.
# Nothing here has a secret password, so every port is bound to loopback.
name: tailrace

services:
  kafka:
    image: apache/kafka:4.4.0
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,CONTROLLER://:9093,COMPOSE://:9094
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,COMPOSE://kafka:9094
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,CONTROLLER:PLAINTEXT,COMPOSE:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: COMPOSE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]

  elasticsearch:
    image: docker.elastic.co/elasticsearch/elasticsearch:8.19.7
    ports: ["127.0.0.1:9200:9200"]
    environment:
      discovery.type: single-node
      xpack.security.enabled: "false"
      ES_JAVA_OPTS: -Xms1g -Xmx1g
    volumes: ["elasticsearch:/usr/share/elasticsearch/data"]

  kibana:
    image: docker.elastic.co/kibana/kibana:8.19.7
    ports: ["127.0.0.1:5601:5601"]
    environment:
      ELASTICSEARCH_HOSTS: http://elasticsearch:9200
    depends_on: [elasticsearch]

  # The archive.
  seaweedfs:
    image: chrislusf/seaweedfs:4.18
    command: server -dir=/data -s3 -master.telemetry=false -master.volumeSizeLimitMB=1024 -volume.max=100
    ports: ["127.0.0.1:8333:8333"]
    environment:
      AWS_ACCESS_KEY_ID: tailrace
      AWS_SECRET_ACCESS_KEY: tailrace-trial
    volumes: ["seaweedfs:/data"]

  bucket:
    image: chrislusf/seaweedfs:4.18
    entrypoint: [sh, -c, "until echo 's3.bucket.list' | weed shell -master=seaweedfs:9333 | grep -q tailrace; do echo 's3.bucket.create -name tailrace' | weed shell -master=seaweedfs:9333; sleep 1; done"]
    depends_on: [seaweedfs]

  # Both programs wait for their servers, so they need no health checks to start after.
  agent:
    build: {context: ., dockerfile: deploy/Dockerfile, target: edge-agent}
    # Streams are bound to the host name, which must outlive the container.
    hostname: compose-agent
    restart: unless-stopped
    depends_on: [kafka]
    read_only: true
    cap_drop: [ALL]
    cap_add: [DAC_READ_SEARCH]
    volumes:
      - ./deploy/compose/agent.yaml:/etc/tailrace/agent.yaml:ro
      - ${LOG_DIR:-./deploy/compose/logs}:/logs:ro
      - agent:/var/lib/tailrace

  indexer:
    build: {context: ., dockerfile: deploy/Dockerfile, target: indexer}
    deploy: {replicas: 2}
    restart: unless-stopped
    stop_grace_period: 40s
    depends_on: [kafka, elasticsearch, seaweedfs]
    read_only: true
    cap_drop: [ALL]
    tmpfs: [/tmp]
    volumes: ["./deploy/compose/indexer.yaml:/etc/tailrace/indexer.yaml:ro"]

volumes:
  kafka:
  elasticsearch:
  seaweedfs:
  agent:
