apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: trawl-nats
spec:
  serviceName: trawl-nats
  replicas: 3
  # No node is healthy until a majority has elected a leader, so they must start together.
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app.kubernetes.io/name: trawl-nats }
  template:
    metadata:
      labels: { app.kubernetes.io/name: trawl-nats }
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: trawl-nats }
      containers:
        - name: nats
          image: nats:2.15-alpine
          args: [--config, /etc/trawl-nats/nats.conf]
          env:
            - name: POD_NAME
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            - name: NATS_PASSWORD
              valueFrom: { secretKeyRef: { name: trawl, key: NATS_PASSWORD } }
            # NATS parses a variable as configuration, and would take a password that starts with a digit for a number.
            - name: QUOTED_PASSWORD
              value: '"$(NATS_PASSWORD)"'
            - name: ROUTES
              value: >-
                ["nats://trawl:$(NATS_PASSWORD)@trawl-nats-0.trawl-nats:6222",
                "nats://trawl:$(NATS_PASSWORD)@trawl-nats-1.trawl-nats:6222",
                "nats://trawl:$(NATS_PASSWORD)@trawl-nats-2.trawl-nats:6222"]
            - name: GOMEMLIMIT
              value: 900MiB
          ports:
            - { name: client, containerPort: 4222 }
            - { name: routes, containerPort: 6222 }
            - { name: monitor, containerPort: 8222 }
          # The whole check waits until the node's streams have caught up, so an update goes on only after that.
          startupProbe:
            httpGet: { path: /healthz, port: monitor }
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 120
          readinessProbe:
            httpGet: { path: "/healthz?js-server-only=true", port: monitor }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: "/healthz?js-enabled-only=true", port: monitor }
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: { cpu: 250m, memory: 1Gi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/trawl-nats }
            - { name: data, mountPath: /data }
      volumes:
        - name: config
          configMap: { name: trawl-nats }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: trawl-nats
spec:
  clusterIP: None
  # The nodes must find each other before any of them is ready.
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: trawl-nats }
  ports:
    - { name: client, port: 4222, targetPort: client }
    - { name: routes, port: 6222, targetPort: routes }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: trawl-nats
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: trawl-nats }
---
# The monitoring port has no password, so other pods may not reach it. Probes come from the pod's own node, and pass.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: trawl-nats
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: trawl-nats }
  ingress:
    - from:
        - podSelector: {}
      ports:
        - port: client
        - port: routes
