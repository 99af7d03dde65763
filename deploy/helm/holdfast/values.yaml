# docs/kubernetes.md explains these.

image:
  # Build deploy/docker/Dockerfile, push it to your registry, and name it here.
  repository: holdfast
  # Empty for the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Pods in each group: 3 or 5.
members: 3
cluster:
  # Redis Cluster mode. It cannot be changed after the install.
  enabled: false
  groups: 3
# An upgrade to fewer groups or members is refused unless this names the new size, as in "2x3" for
# two groups of three. Take them out of service first.
shrinkTo: ""
# An upgrade is also refused if its rollout would stop a pod while another of that group is down.
upgradeWhileUnready: false

auth:
  # A Secret with the keys `password` and `peer-secret`. Empty to have one generated, which takes
  # `helm install`: a tool that runs `helm template` would get new values each time.
  existingSecret: ""

tls:
  # A Secret with tls.crt, tls.key and ca.crt. Naming one puts clients, Sentinel clients and peers
  # on TLS alone.
  existingSecret: ""
  # Whether clients must show a certificate too.
  authClients: false

# Any of docs/settings.md that the chart does not set itself, such as
# `maxmemory-policy: allkeys-lru`. A list makes one line for each item.
settings:
  threads: 2

# `maxmemory` defaults to 60% of the memory limit.
resources:
  requests: {cpu: 500m, memory: 1Gi}
  limits: {memory: 1Gi}

storage:
  # For a snapshot, the next one and the log: at least three times `maxmemory`.
  size: 8Gi
  # Empty for the cluster's default.
  className: ""

# `required` puts a group's pods on different nodes. With `preferred` they may share one.
antiAffinity: required
nodeSelector: {}
tolerations: []
priorityClassName: ""
podAnnotations: {}
podLabels: {}
# The user and group of the processes. Null leaves them to the platform.
runAs: 999

# The pause after each pod of a rollout, in which its old IP address leaves DNS caches.
minReadySeconds: 30
terminationGracePeriodSeconds: 90
clusterDomain: cluster.local

# HAProxy, which takes plain clients to the primary. A cluster has none.
proxy:
  enabled: true
  image: haproxy:lts
  replicas: 2
  maxConnections: 10000
  resources:
    requests: {cpu: 100m, memory: 64Mi}
    limits: {memory: 512Mi}

# The Service for clients.
service:
  type: ClusterIP
  annotations: {}

# For the Prometheus Operator.
podMonitor:
  enabled: false
  labels: {}
