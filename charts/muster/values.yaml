image:
  # Build the image from the Dockerfile, push it, and name it here.
  repository: muster
  # Default: the chart's appVersion.
  tag: ""
  # Such as sha256:…; it is used in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One replica schedules, and the others stand by.
replicaCount: 2

# The values of spec.schedulerName that Muster answers to.
schedulerNames: [muster]
# Further kinds of job to infer gangs from. See docs/workloads.md.
workloadKinds: []
# Keep a Queue named default, with no ceiling unless you give it one.
defaultQueue: true
# Annotate bound gang members so that Karpenter and cluster-autoscaler leave their nodes alone.
autoscalerMarks: true
# The right to patch jobs. With it Muster suspends a job that would not survive the eviction of its pods, and ends
# one at a time limit. Without it, it only deletes pods. See docs/failures.md.
patchJobs: true
# How long past use takes to count half in fair share, such as 36h or 7d. With 0, only present use counts.
fairShareHalfLife: 168h
# A node that has one of these conditions or labels gets no pods. See docs/hardware.md.
unhealthyConditions:
  # NVSentinel
  - GpuMemWatch=True
  - GpuNvlinkWatch=True
  - GpuPcieWatch=True
  - GpuThermalWatch=True
  - GpuDriverWatch=True
  - GpuInforomWatch=True
  - GpuPowerWatch=True
  - GpuSmWatch=True
  - GpuMcuWatch=True
  - GpuPmuWatch=True
  - SysLogsXIDError=True
  - SysLogsSXIDError=True
  - SysLogsGPUFallenOff=True
  # node-problem-detector
  - KernelDeadlock=True
  - ReadonlyFilesystem=True
  - XfsShutdown=True
  # EKS
  - AcceleratedHardwareReady=False
  - KernelReady=False
  - NetworkingReady=False
  - StorageReady=False
  - ContainerRuntimeReady=False
  # A kubelet that has stopped reporting
  - Ready=Unknown
unhealthyLabels:
  # HyperPod
  - sagemaker.amazonaws.com/node-health-status=Unschedulable
  - sagemaker.amazonaws.com/node-health-status=UnschedulablePendingReboot
  - sagemaker.amazonaws.com/node-health-status=UnschedulablePendingReplacement
# For how long after a node's fault gangs of several nodes go there last. Muster keeps this in an annotation on the
# node. With 0 there is no probation, and Muster gets no right to patch nodes.
probation: 14d
# How long a standby waits for a silent leader.
leaseSeconds: 15
# text or json.
logFormat: text
# error, warn, info or debug.
logLevel: info
extraArgs: []

# Enough for 5,000 nodes, 40,000 pods in gangs and 110,000 others; see Sizing in docs/performance.md.
resources:
  requests:
    cpu: 300m
    memory: 256Mi
nodeSelector: {}
tolerations: []
# Default: prefer a different node for each replica.
affinity: {}
# No job starts without Muster, so its pods must not be the first to go from a full node.
priorityClassName: system-cluster-critical
podAnnotations: {}
podLabels: {}

metrics:
  port: 8080
  # Needs the Prometheus Operator's CRDs.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  # A PrometheusRule, which needs the same CRDs.
  alerts:
    enabled: false
    longWaitSeconds: 86400
    evictionsPerHour: 100
    labels: {}
  # A ConfigMap, with the label that Grafana's sidecar looks for.
  grafanaDashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}

crds:
  # Turn off only if the CRDs are applied in another way.
  install: true

rbac:
  # Add PodGroups to the built-in view, edit and admin roles.
  aggregate: true
  # Groups of users who may read Queues.
  queueReaders: ["system:authenticated"]
  # On GKE, system:authenticated is anyone with a Google account. It is left out unless this is true.
  allowAnyGoogleAccount: false

# Where the cluster has MutatingAdmissionPolicy, send every pod that has the
# label muster.dev/pod-group to Muster, unless it names another scheduler.
schedulerNamePolicy:
  enabled: true

# Stamp muster.dev/user on jobs and on Muster's pods with the name of whoever creates them, and refuse a forged or
# edited name. It needs MutatingAdmissionPolicy. See docs/users.md.
userPolicy:
  enabled: false
  # These may name any user, as pipelines and GitOps tools must. A service account is system:serviceaccount:NAMESPACE:NAME.
  trustedUsers: []
  trustedGroups: ["system:masters"]

podDisruptionBudget:
  enabled: true

# Keeps Lease renewals from queueing behind Muster's own binds.
flowSchema:
  enabled: true
