{{- $server := .Values.server }}
{{- if and $server.enabled $server.autoscaling.enabled }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ include "deg.name" . }}
  labels: {{- include "deg.serverLabels" . | nindent 4 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "deg.name" . }}}
  minReplicas: {{ int $server.autoscaling.minReplicas }}
  maxReplicas: {{ int $server.autoscaling.maxReplicas }}
  # CPU use says little: the threads spin between steps, and a GPU's work does not show in it.
  metrics:
    - type: Pods
      pods:
        metric: {name: deg_queue_tokens}
        target: {type: AverageValue, averageValue: {{ int $server.autoscaling.queuedTokens | quote }}}
{{- end }}
{{- if and $server.enabled $server.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "deg.name" . }}
  labels: {{ merge (include "deg.serverLabels" . | fromYaml) $server.podMonitor.labels | toJson }}
spec:
  selector:
    matchLabels: {{- include "deg.serverLabels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      path: /metrics
      interval: 10s
      {{- with $server.apiKeySecret }}
      authorization:
        credentials: {name: {{ quote . }}, key: api-key}
      {{- end }}
{{- end }}
