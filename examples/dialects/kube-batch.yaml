# A kube-batch PodGroup, which the pods name in an annotation.
# Needs its CRD, and kube-batch in the chart's schedulerNames.
apiVersion: scheduling.incubator.k8s.io/v1alpha1
kind: PodGroup
metadata:
  name: ranker
spec:
  minMember: 3
---
apiVersion: batch/v1
kind: Job
metadata:
  name: ranker
spec:
  completions: 3
  parallelism: 3
  template:
    metadata:
      annotations:
        scheduling.k8s.io/group-name: ranker
    spec:
      schedulerName: kube-batch
      restartPolicy: Never
      containers:
        - name: main
          image: registry.example.com/ranker:1
          resources:
            limits: {nvidia.com/gpu: 1}
