apiVersion: apps/v1
kind: Deployment
metadata:
  name: trawl-worker
spec:
  # It has no replicas, which would undo the autoscaler's work at each apply.
  selector:
    matchLabels: { app.kubernetes.io/name: trawl-worker }
  template:
    metadata:
      labels: { app.kubernetes.io/name: trawl-worker }
    spec:
      serviceAccountName: trawl
      # Kubernetes would otherwise set TRAWL_* variables for each service, and trawl reads its flags from such names.
      enableServiceLinks: false
      # A stopping worker hands its units back at once, and gives stock clients' streams eight seconds to end.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: trawl-worker }
      containers:
        - name: worker
          image: trawl
          args: [worker, --listen, "0.0.0.0:7070", --http, "0.0.0.0:8080"]
          envFrom:
            - configMapRef: { name: trawl }
            - secretRef: { name: trawl }
          env:
            - name: TRAWL_NATS
              value: nats://trawl:$(NATS_PASSWORD)@trawl-nats-0.trawl-nats:4222,trawl-nats-1.trawl-nats:4222,trawl-nats-2.trawl-nats:4222
            # Readers reach a worker by its address, since the name of a deployment's pod does not resolve.
            - name: POD_IP
              valueFrom: { fieldRef: { fieldPath: status.podIP } }
            - { name: TRAWL_ADVERTISE, value: "$(POD_IP):7070" }
            - { name: TRAWL_SLOTS, value: "2" }
            - { name: TRAWL_MEMORY, value: 512MB }
            - { name: TRAWL_SQL_MEMORY, value: 512mb }
          ports:
            - { name: grpc, containerPort: 7070 }
            - { name: http, containerPort: 8080 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          # A busy server answers late, and is restarted only after a minute of silence.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 10
            failureThreshold: 6
          # A core for each slot. The memory follows from the last three variables; docs/kubernetes.md has the sum.
          resources:
            requests: { cpu: "2", memory: 4Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: scratch, mountPath: /tmp }
      volumes:
        - name: scratch
          emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: trawl-worker
spec:
  maxUnavailable: 25%
  selector:
    matchLabels: { app.kubernetes.io/name: trawl-worker }
---
# A job that could use more slots keeps at least one attempt in the queue. So the workers double each minute while the
# queue is never empty, and leave one by one once it has been mostly empty for ten minutes.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: trawl-worker
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: trawl-worker }
  minReplicas: 2
  maxReplicas: 16
  metrics:
    - type: External
      external:
        metric: { name: trawl_queue_depth }
        target: { type: Value, value: 500m }
  behavior:
    scaleUp:
      policies:
        - { type: Percent, value: 100, periodSeconds: 60 }
    scaleDown:
      stabilizationWindowSeconds: 600
      policies:
        - { type: Pods, value: 1, periodSeconds: 60 }
