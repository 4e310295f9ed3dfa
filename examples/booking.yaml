# Eight nodes for one team's launch, and the gang that is to run on them. See docs/hardware.md.
apiVersion: muster.dev/v1alpha1
kind: Queue
metadata: {name: language}
spec: {}
---
apiVersion: muster.dev/v1alpha1
kind: Booking
metadata: {name: launch}
spec:
  nodeSelector: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
  nodes: 8
  start: "2027-03-01T08:00:00Z"
  end: "2027-03-03T08:00:00Z"
  queues: [language]
---
apiVersion: muster.dev/v1alpha1
kind: PodGroup
metadata: {name: launch}
spec:
  minMember: 8
  queue: language
  booking: launch
