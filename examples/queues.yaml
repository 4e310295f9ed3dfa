# Two teams. A quota is a ceiling on what a queue's pods request together;
# a resource that it does not name, such as cpu here, has none.
apiVersion: muster.dev/v1alpha1
kind: Queue
metadata:
  name: research
spec:
  quota:
    nvidia.com/gpu: 16
---
apiVersion: muster.dev/v1alpha1
kind: Queue
metadata:
  name: production
spec:
  quota:
    nvidia.com/gpu: 32
    memory: 2Ti
