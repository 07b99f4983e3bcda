{{- if .Values.batch.enabled }}
{{- $batch := .Values.batch }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "deg.name" . }}-batch
  labels: {{- include "deg.batchLabels" . | nindent 4 }}
spec:
  completionMode: Indexed
  completions: {{ int $batch.shards }}
  parallelism: {{ int ($batch.parallelism | default $batch.shards) }}
  backoffLimitPerIndex: {{ int $batch.retries }}
  # A pod that loses its node has not failed, and its successor resumes.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
  template:
    metadata:
      labels: {{- include "deg.batchLabels" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      {{- include "deg.pod" . | nindent 6 }}
        - name: data
          persistentVolumeClaim:
            claimName: {{ required "set batch.dataClaim to the volume claim that holds the input" $batch.dataClaim | quote }}
      restartPolicy: Never
      containers:
        - {{ include "deg.container" . | indent 10 | trim }}
            - {name: data, mountPath: /data}
          workingDir: /data
          args:
            - batch
            - {{ required "set batch.schema to a file on the volume" $batch.schema | printf "--schema=%s" | quote }}
            # Indexes start at 0, which deg takes as the last shard.
            - --shard=$(SHARD)/{{ int $batch.shards }}
            - {{ printf "--out=%v-$(SHARD).%s" $batch.output $batch.extension | quote }}
            {{- range $batch.args }}
            - {{ include "deg.argument" . }}
            {{- end }}
            - {{ required "set batch.input to a file or folder on the volume" $batch.input | quote }}
          env:
            {{- include "deg.env" . | nindent 12 }}
            - name: SHARD
              valueFrom:
                fieldRef: {fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"}
{{- end }}
