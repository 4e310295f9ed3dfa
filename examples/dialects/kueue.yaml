# Two plain pods that Kueue's label and count make a gang of.
# Kueue itself is not needed. If it stays in front, Muster waits until it lifts its gates.
apiVersion: v1
kind: Pod
metadata:
  name: selfplay-actor
  labels:
    kueue.x-k8s.io/pod-group-name: selfplay
  annotations:
    kueue.x-k8s.io/pod-group-total-count: "2"
spec:
  schedulerName: muster
  restartPolicy: Never
  containers:
    - name: actor
      image: registry.example.com/selfplay:1
      resources:
        requests: {cpu: 4, memory: 8Gi}
---
apiVersion: v1
kind: Pod
metadata:
  name: selfplay-learner
  labels:
    kueue.x-k8s.io/pod-group-name: selfplay
  annotations:
    kueue.x-k8s.io/pod-group-total-count: "2"
spec:
  schedulerName: muster
  restartPolicy: Never
  containers:
    - name: learner
      image: registry.example.com/selfplay:1
      resources:
        limits: {nvidia.com/gpu: 1}
