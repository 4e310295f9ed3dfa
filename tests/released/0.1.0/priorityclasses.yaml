apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  creationTimestamp: '2026-12-29T06:48:58Z'
  generation: 1
  name: high
  uid: '6b1818b2-8ecf-4397-a02e-19ba52ed1969'
preemptionPolicy: PreemptLowerPriority
value: 1000
