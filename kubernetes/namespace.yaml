apiVersion: v1
kind: Namespace
metadata:
  name: trawl
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
# Coordinators and workers run as this account, so that a cloud role can be bound to it. They never call Kubernetes.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: trawl
automountServiceAccountToken: false
