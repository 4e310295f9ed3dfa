# The head and two workers start together, as the gang raycluster-notebooks.
# Needs KubeRay.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: notebooks
spec:
  headGroupSpec:
    rayStartParams: {}
    template:
      spec:
        schedulerName: muster
        containers:
          - name: ray-head
            image: registry.example.com/notebooks:1
            resources:
              requests: {cpu: 2, memory: 4Gi}
  workerGroupSpecs:
    - groupName: gpu
      replicas: 2
      minReplicas: 1
      maxReplicas: 4
      rayStartParams: {}
      template:
        spec:
          schedulerName: muster
          containers:
            - name: ray-worker
              image: registry.example.com/notebooks:1
              resources:
                limits: {nvidia.com/gpu: 1}
