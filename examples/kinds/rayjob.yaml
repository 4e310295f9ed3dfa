# The head and two workers start together, and room is held for the submitter, which comes once they are ready.
# Needs KubeRay.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: rollout
spec:
  entrypoint: python /app/rollout.py
  shutdownAfterJobFinishes: true
  submitterPodTemplate:
    spec:
      schedulerName: muster
      restartPolicy: Never
      containers:
        - name: submitter
          image: registry.example.com/rollout:1
          resources:
            requests: {cpu: 1, memory: 2Gi}
  rayClusterSpec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          schedulerName: muster
          containers:
            - name: ray-head
              image: registry.example.com/rollout:1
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
                image: registry.example.com/rollout:1
                resources:
                  limits: {nvidia.com/gpu: 1}
