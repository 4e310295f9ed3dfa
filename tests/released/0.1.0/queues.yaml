apiVersion: muster.dev/v1alpha1
kind: Queue
metadata:
  creationTimestamp: '2026-12-29T06:49:00Z'
  generation: 1
  name: batch
  uid: '6df6fa90-680d-424f-8906-b6f7354d2775'
spec:
  state: Open
status:
  conditions:
  - lastTransitionTime: '2026-12-29T06:49:02Z'
    message: the queue is open
    observedGeneration: 1
    reason: Open
    status: 'True'
    type: Ready
  running: 0
  summary: nvidia.com/gpu 4
  used:
    cpu: '6'
    memory: '12Gi'
    nvidia.com/gpu: '4'
    pods: '4'
  waiting: 1
---
apiVersion: muster.dev/v1alpha1
kind: Queue
metadata:
  creationTimestamp: '2026-12-29T06:49:02Z'
  generation: 1
  name: default
  uid: '2c360451-b5fd-4945-bdf4-97627b047f17'
spec:
  state: Open
status:
  conditions:
  - lastTransitionTime: '2026-12-29T06:49:02Z'
    message: the queue is open
    observedGeneration: 1
    reason: Open
    status: 'True'
    type: Ready
  running: 1
  summary: nvidia.com/gpu 1
  used:
    cpu: '1500m'
    memory: '3Gi'
    nvidia.com/gpu: '1'
    pods: '1'
  waiting: 0
---
apiVersion: muster.dev/v1alpha1
kind: Queue
metadata:
  creationTimestamp: '2026-12-29T06:49:00Z'
  generation: 1
  name: lab
  uid: '200f6bc9-1386-40f2-9db6-1de86a4339a7'
spec:
  pools:
  - name: h100
    nodeSelector:
      nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3
    quota:
      nvidia.com/gpu: 24
  quota:
    nvidia.com/gpu: 32
  state: Open
status:
  conditions:
  - lastTransitionTime: '2026-12-29T06:49:02Z'
    message: the queue is open; it has queues below it, which take its groups
    observedGeneration: 1
    reason: Open
    status: 'True'
    type: Ready
  pools:
  - name: h100
    used:
      nvidia.com/gpu: '8'
  running: 0
  summary: nvidia.com/gpu 18/32, nvidia.com/gpu 8/24 in h100
  used:
    cpu: '16500m'
    memory: '33Gi'
    nvidia.com/gpu: '18'
    pods: '11'
  waiting: 0
---
apiVersion: muster.dev/v1alpha1
kind: Queue
metadata:
  creationTimestamp: '2026-12-29T06:49:00Z'
  generation: 1
  name: language
  uid: '5c37be8b-8c43-4751-bef3-222a63e4ed29'
spec:
  guaranteed:
    nvidia.com/gpu: 4
  state: Open
status:
  conditions:
  - lastTransitionTime: '2026-12-29T06:49:02Z'
    message: the queue is open
    observedGeneration: 1
    reason: Open
    status: 'True'
    type: Ready
  running: 0
  used: {}
  waiting: 1
---
apiVersion: muster.dev/v1alpha1
kind: Queue
metadata:
  creationTimestamp: '2026-12-29T06:49:00Z'
  generation: 2
  name: serving
  uid: '1ec5c501-4465-4902-80a4-55c60a4db913'
spec:
  guaranteed:
    nvidia.com/gpu: 0
  state: Open
status:
  borrowed:
    nvidia.com/gpu: '4'
  conditions:
  - lastTransitionTime: '2026-12-29T06:49:02Z'
    message: the queue is open
    observedGeneration: 2
    reason: Open
    status: 'True'
    type: Ready
  running: 1
  summary: nvidia.com/gpu 4, 4 nvidia.com/gpu borrowed
  used:
    cpu: '3'
    memory: '6Gi'
    nvidia.com/gpu: '4'
    pods: '2'
  waiting: 0
---
apiVersion: muster.dev/v1alpha1
kind: Queue
metadata:
  creationTimestamp: '2026-12-29T06:49:00Z'
  generation: 1
  name: speech
  uid: '30a46864-5793-464e-8845-2d53c7518f99'
spec:
  parent: lab
  pools:
  - guaranteed:
      nvidia.com/gpu: 4
    name: h100
    nodeSelector:
      nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3
    quota:
      nvidia.com/gpu: 20
  quota:
    nvidia.com/gpu: 24
  state: Open
  weight: 3
status:
  conditions:
  - lastTransitionTime: '2026-12-29T06:49:02Z'
    message: the queue is open
    observedGeneration: 1
    reason: Open
    status: 'True'
    type: Ready
  pools:
  - borrowed:
      nvidia.com/gpu: '4'
    name: h100
    used:
      nvidia.com/gpu: '8'
  running: 2
  summary: nvidia.com/gpu 8/24, nvidia.com/gpu 8/20 in h100, 4 nvidia.com/gpu borrowed in h100
  used:
    cpu: '6'
    memory: '12Gi'
    nvidia.com/gpu: '8'
    pods: '4'
  waiting: 2
---
apiVersion: muster.dev/v1alpha1
kind: Queue
metadata:
  creationTimestamp: '2026-12-29T06:49:00Z'
  generation: 1
  name: vision
  uid: '8366b6ec-baad-45e7-9740-0a3913cef1d6'
spec:
  parent: lab
  quota:
    cpu: 64
    nvidia.com/gpu: 12
  state: Open
status:
  conditions:
  - lastTransitionTime: '2026-12-29T06:49:02Z'
    message: the queue is open
    observedGeneration: 1
    reason: Open
    status: 'True'
    type: Ready
  running: 4
  summary: nvidia.com/gpu 10/12, cpu 10500m/64
  used:
    cpu: '10500m'
    memory: '21Gi'
    nvidia.com/gpu: '10'
    pods: '7'
  waiting: 0
