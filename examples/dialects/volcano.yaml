# A Volcano PodGroup in a Volcano Queue. Muster writes the status of both.
# Needs Volcano's CRDs, and volcano in the chart's schedulerNames.
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: speech
spec:
  weight: 2
  deserved: {nvidia.com/gpu: 2}
  capability: {nvidia.com/gpu: 4}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata:
  name: whisper
spec:
  minMember: 3
  queue: speech
---
apiVersion: batch/v1
kind: Job
metadata:
  name: whisper
spec:
  completions: 3
  parallelism: 3
  template:
    metadata:
      annotations:
        scheduling.k8s.io/group-name: whisper
    spec:
      schedulerName: volcano
      restartPolicy: Never
      containers:
        - name: main
          image: registry.example.com/whisper:1
          resources:
            limits: {nvidia.com/gpu: 1}
