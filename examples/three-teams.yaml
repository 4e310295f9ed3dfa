# Three teams that share 32 GPUs. docs/queues.md tells what happens as their work comes and goes.
apiVersion: muster.dev/v1alpha1
kind: Queue
metadata:
  name: lab
spec:
  quota:
    nvidia.com/gpu: 32
---
apiVersion: muster.dev/v1alpha1
kind: Queue
metadata:
  name: language
spec:
  parent: lab
  weight: 3
  guaranteed:
    nvidia.com/gpu: 16
  preemption:
    withinQueue: LowerPriority
---
apiVersion: muster.dev/v1alpha1
kind: Queue
metadata:
  name: vision
spec:
  parent: lab
  guaranteed:
    nvidia.com/gpu: 8
  quota:
    nvidia.com/gpu: 24
---
# A guarantee of 0: all that it uses is borrowed, and can be taken back.
apiVersion: muster.dev/v1alpha1
kind: Queue
metadata:
  name: interns
spec:
  parent: lab
  guaranteed:
    nvidia.com/gpu: 0
