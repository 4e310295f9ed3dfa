# Four workers on four nodes, though one node could hold them all.
apiVersion: muster.dev/v1alpha1
kind: PodGroup
metadata:
  name: one-per-node
spec:
  minMember: 4
  maxPodsPerNode: 1
---
apiVersion: batch/v1
kind: Job
metadata:
  name: one-per-node
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  # Without this, a drained or evicted pod counts toward backoffLimit.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
  template:
    metadata:
      labels:
        muster.dev/pod-group: one-per-node
    spec:
      schedulerName: muster
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, "120"]
          resources:
            limits:
              nvidia.com/gpu: 1
