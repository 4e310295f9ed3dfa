# A scheduler-plugins PodGroup, in a namespace whose ElasticQuota becomes the queue vision.gpus.
# Needs their CRDs, and scheduler-plugins-scheduler in the chart's schedulerNames.
apiVersion: v1
kind: Namespace
metadata:
  name: vision
---
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: gpus
  namespace: vision
spec:
  min: {nvidia.com/gpu: 2}
  max: {nvidia.com/gpu: 4}
---
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata:
  name: detector
  namespace: vision
spec:
  minMember: 3
---
apiVersion: batch/v1
kind: Job
metadata:
  name: detector
  namespace: vision
spec:
  completions: 3
  parallelism: 3
  template:
    metadata:
      labels:
        scheduling.x-k8s.io/pod-group: detector
    spec:
      schedulerName: scheduler-plugins-scheduler
      restartPolicy: Never
      containers:
        - name: main
          image: registry.example.com/detector:1
          resources:
            limits: {nvidia.com/gpu: 1}
