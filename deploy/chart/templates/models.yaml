{{- if and .Values.modelCache.storageClass (not .Values.modelCache.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "deg.name" . }}-models
  labels: {{- include "deg.labels" . | nindent 4 }}
spec:
  accessModes: [ReadWriteMany]
  storageClassName: {{ quote .Values.modelCache.storageClass }}
  resources:
    requests: {storage: {{ quote .Values.modelCache.size }}}
{{- end }}
