# A plain gang: both pods are bound, or neither. Apply queues.yaml first.
apiVersion: muster.dev/v1alpha1
kind: PodGroup
metadata:
  name: bert
spec:
  minMember: 2
  queue: research
---
apiVersion: batch/v1
kind: Job
metadata:
  name: bert
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  # Without this, a drained or evicted pod counts toward backoffLimit.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
  template:
    metadata:
      labels:
        muster.dev/pod-group: bert
    spec:
      schedulerName: muster
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, "120"]
          resources:
            limits:
              nvidia.com/gpu: 8
