apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: '2026-12-29T06:48:58Z'
  labels:
    kubernetes.io/metadata.name: speech
    muster.dev/queue: speech
  name: speech
  uid: '4bb877c9-95b9-4a8b-a60c-5d8bcd84c317'
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
