# Set the images and the servers, then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tailrace
resources:
  - namespace.yaml
  - agent.yaml
  - indexer.yaml
  - scaling.yaml # needs KEDA and Prometheus; without them, remove this line and set replicas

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
