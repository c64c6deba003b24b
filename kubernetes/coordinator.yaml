apiVersion: apps/v1
kind: Deployment
metadata:
  name: trawl-coordinator
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app.kubernetes.io/name: trawl-coordinator }
  template:
    metadata:
      labels: { app.kubernetes.io/name: trawl-coordinator }
    spec:
      serviceAccountName: trawl
      # Kubernetes would otherwise set TRAWL_* variables for each service, and trawl reads its flags from such names.
      enableServiceLinks: false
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
            matchLabels: { app.kubernetes.io/name: trawl-coordinator }
      containers:
        - name: coordinator
          image: trawl
          args: [coordinator, --listen, "0.0.0.0:7070", --http, "0.0.0.0:8080"]
          envFrom:
            - configMapRef: { name: trawl }
            - secretRef: { name: trawl }
          env:
            - name: TRAWL_NATS
              value: nats://trawl:$(NATS_PASSWORD)@trawl-nats-0.trawl-nats:4222,trawl-nats-1.trawl-nats:4222,trawl-nats-2.trawl-nats:4222
            - { name: TRAWL_MEMORY, value: 512MB }
            - { name: TRAWL_SQL_MEMORY, value: 256mb }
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
          # The memory follows from TRAWL_MEMORY and TRAWL_SQL_MEMORY. docs/kubernetes.md has the sum.
          resources:
            requests: { cpu: 500m, memory: 1536Mi }
            limits: { memory: 1536Mi }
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
apiVersion: v1
kind: Service
metadata:
  name: trawl-coordinator
spec:
  selector: { app.kubernetes.io/name: trawl-coordinator }
  ports:
    - { name: grpc, port: 7070, targetPort: grpc, appProtocol: grpc }
    - { name: http, port: 8080, targetPort: http, appProtocol: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: trawl-coordinator
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: trawl-coordinator }
