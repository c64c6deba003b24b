# A cluster of three NATS nodes, two coordinators and autoscaled workers. See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: trawl

resources:
  - namespace.yaml
  - nats.yaml
  - coordinator.yaml
  - worker.yaml

images:
  # Build the Dockerfile, push the image, and name it here.
  - name: trawl
    newName: registry.example.com/trawl
    newTag: 0.2.0

configMapGenerator:
  - name: trawl
    literals:
      # What requests may reach, separated by spaces.
      - TRAWL_ALLOW=s3://lake
      - AWS_REGION=us-east-1
  - name: trawl-nats
    files: [nats.conf]

secretGenerator:
  # scripts/make-secrets.sh writes this file. Every server gets all of it, so S3 keys may go there too.
  - name: trawl
    envs: [secrets.env]
