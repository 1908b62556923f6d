# Two servers with authentication. docs/deployment.md says what to do first.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tarn
  labels: {app.kubernetes.io/name: tarn}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: tarn}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tarn}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8181"}
    spec:
      automountServiceAccountToken: false
      # Kubernetes would add variables that start with TARN_ for the service below.
      enableServiceLinks: false
      # The pause before the signal, and the minute that running requests get.
      terminationGracePeriodSeconds: 75
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: tarn}
      containers:
        - name: tarn
          image: registry.example.com/tarn:v0.1.0
          args: [serve, --auth]
          envFrom:
            - secretRef: {name: tarn}
          ports:
            - {name: http, containerPort: 8181}
          # The port answers only once migrations are over.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 6
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            # Checks and exports read data files in child processes.
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
      volumes:
        # Merges spill here, so it is on the node's disk and not in memory.
        - {name: scratch, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: tarn
spec:
  selector: {app.kubernetes.io/name: tarn}
  ports:
    - {name: http, port: 8181, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tarn
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: tarn}
