image:
  # Required. Build Dockerfile, or Dockerfile.cuda for GPUs, and push it to a registry of yours.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# A Hugging Face name, or a folder under /models. The default is deg's own.
model: ""
# A commit keeps pods that start on different days on the same weights.
revision: ""
# A Secret whose key `token` is a Hugging Face token, for a private model.
hubTokenSecret: ""

# NVIDIA GPUs for each pod. Above 0 it needs the CUDA image.
gpus: 0
# deg runs as many threads as the CPU limit, and they work in lockstep, so the request is the same.
resources:
  requests: {cpu: 4, memory: 6Gi}
  limits: {cpu: 4, memory: 6Gi}

# /models. With neither a claim nor a class, each pod downloads a copy of its own.
modelCache:
  existingClaim: ""
  # Makes a claim that all pods share. The class must offer ReadWriteMany.
  storageClass: ""
  size: 10Gi

# More variables for every container, as in a pod's spec.
env: []
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}

server:
  enabled: true
  replicas: 2
  # A Secret whose key `api-key` is the bearer key. Required, unless allowNoKey is set.
  apiKeySecret: ""
  allowNoKey: false
  # More flags for deg serve.
  args: []
  service: {type: ClusterIP, port: 8790}
  drain:
    # How long a stopping pod still takes requests, while the cluster's proxies learn that it is going.
    delaySeconds: 10
    # How long running requests then have.
    timeoutSeconds: 30
  # Where no GPU is spare, swap these.
  rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  autoscaling:
    # Needs an adapter that serves deg_queue_tokens as a custom metric of pods.
    enabled: false
    minReplicas: 2
    maxReplicas: 8
    # The admitted work for each pod above which pods are added. Over a pod's tokens a second, it is a request's wait.
    queuedTokens: 2000
  # Lets the Prometheus Operator scrape /metrics, with the key.
  podMonitor:
    enabled: false
    labels: {}

batch:
  enabled: false
  # Required. It is mounted at /data, and shards on several nodes need ReadWriteMany.
  dataClaim: ""
  # Required, and relative to /data.
  schema: ""
  input: ""
  # Shard i writes OUTPUT-i.jsonl, or with the extension csv a table. Its folder must exist.
  output: filled
  extension: jsonl
  # More flags for deg batch, such as [--column, body].
  args: []
  shards: 4
  # How many shards run at once. The default is all.
  parallelism: 0
  # How often a shard may fail. Each try resumes where the last ended.
  retries: 3
