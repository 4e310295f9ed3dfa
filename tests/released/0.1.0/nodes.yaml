apiVersion: v1
kind: Node
metadata:
  creationTimestamp: '2026-12-29T06:48:58Z'
  labels:
    kubernetes.io/hostname: n1
    kubernetes.io/os: linux
    nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3
  name: n1
  uid: '784a0cac-55c5-4358-8d8c-727758a64378'
spec: {}
status:
  allocatable:
    cpu: '96'
    memory: '768Gi'
    nvidia.com/gpu: '4'
    pods: '110'
  capacity:
    cpu: '96'
    memory: '768Gi'
    nvidia.com/gpu: '4'
    pods: '110'
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: 'True'
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ''
    bootID: ''
    containerRuntimeVersion: ''
    kernelVersion: ''
    kubeProxyVersion: ''
    kubeletVersion: ''
    machineID: ''
    operatingSystem: ''
    osImage: ''
    systemUUID: ''
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: '2026-12-29T06:48:58Z'
  labels:
    kubernetes.io/hostname: n2
    kubernetes.io/os: linux
    nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3
  name: n2
  uid: f129d934-e713-498c-8774-cd9935274f43
spec: {}
status:
  allocatable:
    cpu: '96'
    memory: '768Gi'
    nvidia.com/gpu: '4'
    pods: '110'
  capacity:
    cpu: '96'
    memory: '768Gi'
    nvidia.com/gpu: '4'
    pods: '110'
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: 'True'
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ''
    bootID: ''
    containerRuntimeVersion: ''
    kernelVersion: ''
    kubeProxyVersion: ''
    kubeletVersion: ''
    machineID: ''
    operatingSystem: ''
    osImage: ''
    systemUUID: ''
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: '2026-12-29T06:48:58Z'
  labels:
    kubernetes.io/hostname: n3
    kubernetes.io/os: linux
    nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3
  name: n3
  uid: '53a895f9-0b83-4834-8b39-5c3c677c0d31'
spec: {}
status:
  allocatable:
    cpu: '96'
    memory: '768Gi'
    nvidia.com/gpu: '4'
    pods: '110'
  capacity:
    cpu: '96'
    memory: '768Gi'
    nvidia.com/gpu: '4'
    pods: '110'
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: 'True'
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ''
    bootID: ''
    containerRuntimeVersion: ''
    kernelVersion: ''
    kubeProxyVersion: ''
    kubeletVersion: ''
    machineID: ''
    operatingSystem: ''
    osImage: ''
    systemUUID: ''
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: '2026-12-29T06:48:58Z'
  labels:
    kubernetes.io/hostname: n4
    kubernetes.io/os: linux
  name: n4
  uid: '55d97f75-333c-497d-a913-0b7931a1d2d7'
spec: {}
status:
  allocatable:
    cpu: '96'
    memory: '768Gi'
    nvidia.com/gpu: '4'
    pods: '110'
  capacity:
    cpu: '96'
    memory: '768Gi'
    nvidia.com/gpu: '4'
    pods: '110'
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: 'True'
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ''
    bootID: ''
    containerRuntimeVersion: ''
    kernelVersion: ''
    kubeProxyVersion: ''
    kubeletVersion: ''
    machineID: ''
    operatingSystem: ''
    osImage: ''
    systemUUID: ''
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: '2026-12-29T06:48:58Z'
  labels:
    kubernetes.io/hostname: n5
    kubernetes.io/os: linux
  name: n5
  uid: '23e12ca1-71bd-4bac-9b18-a032c2c68b82'
spec: {}
status:
  allocatable:
    cpu: '96'
    memory: '768Gi'
    nvidia.com/gpu: '4'
    pods: '110'
  capacity:
    cpu: '96'
    memory: '768Gi'
    nvidia.com/gpu: '4'
    pods: '110'
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: 'True'
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ''
    bootID: ''
    containerRuntimeVersion: ''
    kernelVersion: ''
    kubeProxyVersion: ''
    kubeletVersion: ''
    machineID: ''
    operatingSystem: ''
    osImage: ''
    systemUUID: ''
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: '2026-12-29T06:48:58Z'
  labels:
    kubernetes.io/hostname: n6
    kubernetes.io/os: linux
  name: n6
  uid: '7f3135aa-16fd-4202-921c-6f0c7d83ea44'
spec: {}
status:
  allocatable:
    cpu: '96'
    memory: '768Gi'
    nvidia.com/gpu: '8'
    pods: '110'
  capacity:
    cpu: '96'
    memory: '768Gi'
    nvidia.com/gpu: '8'
    pods: '110'
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: 'True'
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ''
    bootID: ''
    containerRuntimeVersion: ''
    kernelVersion: ''
    kubeProxyVersion: ''
    kubeletVersion: ''
    machineID: ''
    operatingSystem: ''
    osImage: ''
    systemUUID: ''
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: '2026-12-29T06:48:58Z'
  labels:
    kubernetes.io/hostname: n7
    kubernetes.io/os: linux
  name: n7
  uid: bf08bdb4-0aa2-427f-82e8-000bbad7fc52
spec: {}
status:
  allocatable:
    cpu: '96'
    memory: '768Gi'
    nvidia.com/gpu: '4'
    pods: '110'
  capacity:
    cpu: '96'
    memory: '768Gi'
    nvidia.com/gpu: '4'
    pods: '110'
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: 'True'
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ''
    bootID: ''
    containerRuntimeVersion: ''
    kernelVersion: ''
    kubeProxyVersion: ''
    kubeletVersion: ''
    machineID: ''
    operatingSystem: ''
    osImage: ''
    systemUUID: ''
