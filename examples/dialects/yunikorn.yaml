# A YuniKorn task group that fails unless it starts within five minutes. Its queue is a Muster Queue.
# Needs yunikorn in the chart's schedulerNames.
apiVersion: muster.dev/v1alpha1
kind: Queue
metadata:
  name: research.nlp
spec:
  quota: {nvidia.com/gpu: 8}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: translator
spec:
  completions: 3
  parallelism: 3
  template:
    metadata:
      labels:
        applicationId: translator-1
        queue: root.research.nlp
      annotations:
        yunikorn.apache.org/task-group-name: trainers
        yunikorn.apache.org/task-groups: |
          [{"name": "trainers", "minMember": 3, "minResource": {"nvidia.com/gpu": "1"}}]
        yunikorn.apache.org/schedulingPolicyParameters: placeholderTimeoutInSeconds=300 gangSchedulingStyle=Hard
    spec:
      schedulerName: yunikorn
      restartPolicy: Never
      containers:
        - name: main
          image: registry.example.com/translator:1
          resources:
            limits: {nvidia.com/gpu: 1}
