# Each replica is a gang of a leader and two workers: leaderworkerset-llm-0 and leaderworkerset-llm-1.
# Needs the LeaderWorkerSet controller.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: llm
spec:
  replicas: 2
  leaderWorkerTemplate:
    size: 3
    leaderTemplate:
      spec:
        schedulerName: muster
        containers:
          - name: leader
            image: registry.example.com/llm:1
            resources:
              limits: {nvidia.com/gpu: 1}
    workerTemplate:
      spec:
        schedulerName: muster
        containers:
          - name: worker
            image: registry.example.com/llm:1
            resources:
              limits: {nvidia.com/gpu: 1}
