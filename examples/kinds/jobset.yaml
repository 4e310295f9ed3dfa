# A coordinator and two Jobs of two workers start together, as the gang jobset-tune.
# Needs the JobSet controller.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: tune
spec:
  replicatedJobs:
    - name: coordinator
      replicas: 1
      template:
        spec:
          completions: 1
          parallelism: 1
          template:
            spec:
              schedulerName: muster
              restartPolicy: Never
              containers:
                - name: main
                  image: registry.example.com/tune:1
                  resources:
                    requests: {cpu: 2, memory: 4Gi}
    - name: workers
      replicas: 2
      template:
        spec:
          completions: 2
          parallelism: 2
          template:
            spec:
              schedulerName: muster
              restartPolicy: Never
              containers:
                - name: main
                  image: registry.example.com/tune:1
                  resources:
                    limits: {nvidia.com/gpu: 1}
