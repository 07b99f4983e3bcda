{{- define "deg.name" -}}
{{- ternary .Release.Name (printf "%s-deg" .Release.Name) (contains "deg" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "deg.labels" -}}
app.kubernetes.io/name: deg
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "deg.serverLabels" -}}
{{ include "deg.labels" . }}
app.kubernetes.io/component: server
{{- end -}}

{{- define "deg.batchLabels" -}}
{{ include "deg.labels" . }}
app.kubernetes.io/component: batch
{{- end -}}

{{/* What the server's pods and the batch's have in common. It ends with the list of volumes, for more to follow. */}}
{{- define "deg.pod" -}}
# A Service named deg would otherwise set DEG_PORT to a URL.
enableServiceLinks: false
automountServiceAccountToken: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
affinity: {{ toJson .Values.affinity }}
{{- $tolerations := .Values.tolerations }}
{{- if .Values.gpus }}
{{- $tolerations = append $tolerations (dict "key" "nvidia.com/gpu" "operator" "Exists" "effect" "NoSchedule") }}
{{- end }}
tolerations: {{ toJson $tolerations }}
volumes:
  - {name: tmp, emptyDir: {}}
  - name: models
    {{- if or .Values.modelCache.existingClaim .Values.modelCache.storageClass }}
    persistentVolumeClaim:
      claimName: {{ .Values.modelCache.existingClaim | default (printf "%s-models" (include "deg.name" .)) | quote }}
    {{- else }}
    emptyDir: {}
    {{- end }}
{{- end -}}

{{/* The same for their containers. It ends with the list of mounts. */}}
{{- define "deg.container" -}}
{{- $repository := required "set image.repository to where you pushed deg's image" .Values.image.repository -}}
name: deg
image: {{ printf "%s:%v" $repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- $resources := deepCopy (.Values.resources | default dict) }}
{{- if .Values.gpus }}
{{- $gpus := dict "nvidia.com/gpu" (int .Values.gpus) }}
{{- $resources = merge $resources (dict "requests" $gpus "limits" $gpus) }}
{{- end }}
resources: {{ toJson $resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
  - {name: models, mountPath: /models}
{{- end -}}

{{- define "deg.env" -}}
- {name: HF_HOME, value: /models}
- name: DEG_DEVICE
  value: {{ if .Values.gpus }}cuda:{{ until (int .Values.gpus) | join "," }}{{ else }}cpu{{ end }}
{{- with .Values.model }}
- {name: DEG_MODEL, value: {{ quote . }}}
{{- end }}
{{- with .Values.revision }}
- {name: DEG_REVISION, value: {{ quote . }}}
{{- end }}
{{- with .Values.hubTokenSecret }}
- name: HF_TOKEN
  valueFrom:
    secretKeyRef: {name: {{ quote . }}, key: token}
{{- end }}
{{- range .Values.env }}
- {{ toJson . }}
{{- end }}
{{- end -}}

{{/* YAML's numbers reach a template as floats, which quote would print as 1e+06. */}}
{{- define "deg.argument" -}}
{{- ternary . (toJson .) (kindIs "string" .) | quote -}}
{{- end -}}
