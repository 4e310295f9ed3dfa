# An Indexed Job is a gang as it stands: its three pods start together, as job-pretrain.
# The podFailurePolicy keeps a drained or evicted pod from counting toward backoffLimit.
apiVersion: batch/v1
kind: Job
metadata:
  name: pretrain
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
  template:
    spec:
      schedulerName: muster
      restartPolicy: Never
      containers:
        - name: main
          image: registry.example.com/pretrain:1
          resources:
            limits: {nvidia.com/gpu: 2}
