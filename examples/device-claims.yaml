# A gang whose two workers each claim two GPUs of at least 40 GiB, in a queue that may hold 16.
# It needs Kubernetes 1.34, and a DRA driver that provides the DeviceClass gpu.nvidia.com.
apiVersion: muster.dev/v1alpha1
kind: Queue
metadata:
  name: vision
spec:
  quota:
    gpu.nvidia.com.deviceclass.resource.k8s.io/devices: 16
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: two-large-gpus
spec:
  spec:
    devices:
      requests:
        - name: gpus
          exactly:
            deviceClassName: gpu.nvidia.com
            count: 2
            selectors:
              - cel:
                  expression: device.capacity['gpu.nvidia.com'].memory.compareTo(quantity('40Gi')) >= 0
---
apiVersion: muster.dev/v1alpha1
kind: PodGroup
metadata:
  name: vit
spec:
  minMember: 2
  queue: vision
---
apiVersion: batch/v1
kind: Job
metadata:
  name: vit
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
  template:
    metadata:
      labels:
        muster.dev/pod-group: vit
    spec:
      schedulerName: muster
      restartPolicy: Never
      resourceClaims:
        - name: gpus
          resourceClaimTemplateName: two-large-gpus
      containers:
        - name: main
          image: registry.example.com/vit:1.0
          resources:
            claims:
              - name: gpus
