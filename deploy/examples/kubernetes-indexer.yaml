# Container logs under /var/log/pods. The path alone turns on joining the runtime's
# pieces, and gives kubernetes.namespace, kubernetes.pod.name and kubernetes.container.name.
kafka:
  brokers: ["${BROKER:-127.0.0.1:9092}"]
elasticsearch:
  urls: ["${ELASTICSEARCH:-http://127.0.0.1:9200}"]
pipelines:
  - match: {path: 'pods/**'}
    multiline: [java, python, go, node, dotnet]
    steps:
      - if: message startsWith "{"
        json: {target: app, flatten: true} # any keys and types, at no cost in mapped fields
      - level: app.level
    index: 'k8s-{kubernetes.namespace}-{yyyy.MM}'
