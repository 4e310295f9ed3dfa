# PaddleFlow's quota becomes the queue ocr, open to one namespace. A Volcano PodGroup names it.
# Needs the CRDs of both, and volcano in the chart's schedulerNames.
apiVersion: v1
kind: Namespace
metadata:
  name: documents
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: ElasticResourceQuota
metadata:
  name: ocr
spec:
  namespace: documents
  min: {nvidia.com/gpu: 1}
  max: {nvidia.com/gpu: 2}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata:
  name: receipts
  namespace: documents
spec:
  minMember: 2
  queue: ocr
---
apiVersion: batch/v1
kind: Job
metadata:
  name: receipts
  namespace: documents
spec:
  completions: 2
  parallelism: 2
  template:
    metadata:
      annotations:
        scheduling.k8s.io/group-name: receipts
    spec:
      schedulerName: volcano
      restartPolicy: Never
      containers:
        - name: main
          image: registry.example.com/receipts:1
          resources:
            limits: {nvidia.com/gpu: 1}
