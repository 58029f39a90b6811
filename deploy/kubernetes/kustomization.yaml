# Set the images and the servers, then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tailrace
resources:
  - namespace.yaml
  - rbac.yaml
  - agent.yaml
  - indexer.yaml
# With KEDA and Prometheus, this scales the indexers:
# components: [keda]

# No images are published. Build them with deploy/Dockerfile.
images:
  - {name: tailrace/edge-agent, newName: registry.example.com/tailrace/edge-agent, newTag: dev}
  - {name: tailrace/indexer, newName: registry.example.com/tailrace/indexer, newTag: dev}

# A changed config gets a new name, and so restarts its pods.
configMapGenerator:
  - {name: agent, files: [config/agent.yaml]}
  - {name: indexer, files: [config/indexer.yaml]}
  - name: servers
    literals:
      - BROKER=kafka.kafka.svc:9092
      - ELASTICSEARCH=http://elasticsearch.elasticsearch.svc:9200
