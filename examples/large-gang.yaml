# A gang with no PodGroup manifest: Muster makes one from the annotation, and
# it is deleted with the Job. Apply queues.yaml first.
apiVersion: batch/v1
kind: Job
metadata:
  name: llm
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
        muster.dev/pod-group: llm
        muster.dev/queue: production
      annotations:
        muster.dev/min-member: "4"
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
