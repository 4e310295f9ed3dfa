# Three workers in one rack, or none. Put the label that names your nodes' racks in place of example.com/rack.
apiVersion: muster.dev/v1alpha1
kind: PodGroup
metadata:
  name: same-rack
spec:
  minMember: 3
  topology:
    required: [example.com/rack]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: same-rack
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  # Without this, a drained or evicted pod counts toward backoffLimit.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
  template:
    metadata:
      labels:
        muster.dev/pod-group: same-rack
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
