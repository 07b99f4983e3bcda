{{- if .Values.server.enabled }}
{{- $server := .Values.server }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "deg.name" . }}
  labels: {{- include "deg.serverLabels" . | nindent 4 }}
spec:
  {{- if not $server.autoscaling.enabled }}
  replicas: {{ int $server.replicas }}
  {{- end }}
  # The first start downloads the model.
  progressDeadlineSeconds: 1800
  strategy:
    type: RollingUpdate
    rollingUpdate: {{ toJson $server.rollingUpdate }}
  selector:
    matchLabels: {{- include "deg.serverLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "deg.serverLabels" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      {{- include "deg.pod" . | nindent 6 }}
      terminationGracePeriodSeconds: {{ add $server.drain.delaySeconds $server.drain.timeoutSeconds 5 }}
      containers:
        - {{ include "deg.container" . | indent 10 | trim }}
          args:
            - serve
            - --host=0.0.0.0
            - --port=8790
            - --drain-delay={{ int $server.drain.delaySeconds }}s
            - --drain-timeout={{ int $server.drain.timeoutSeconds }}s
            {{- if not $server.apiKeySecret }}
            {{- if not $server.allowNoKey }}
            {{- fail "set server.apiKeySecret to a Secret with the key api-key, or set server.allowNoKey" }}
            {{- end }}
            - --allow-no-key
            {{- end }}
            {{- range $server.args }}
            - {{ include "deg.argument" . }}
            {{- end }}
          env:
            {{- include "deg.env" . | nindent 12 }}
            {{- with $server.apiKeySecret }}
            - name: DEG_API_KEY
              valueFrom:
                secretKeyRef: {name: {{ quote . }}, key: api-key}
            {{- end }}
          ports:
            - {name: http, containerPort: 8790}
          # deg is live while it loads, so no startup probe has to guess how long a download takes.
          livenessProbe:
            httpGet: {path: /health/live, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "deg.name" . }}
  labels: {{- include "deg.serverLabels" . | nindent 4 }}
spec:
  type: {{ $server.service.type }}
  selector: {{- include "deg.serverLabels" . | nindent 4 }}
  ports:
    - {name: http, port: {{ int $server.service.port }}, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "deg.name" . }}
  labels: {{- include "deg.serverLabels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "deg.serverLabels" . | nindent 6 }}
{{- end }}
