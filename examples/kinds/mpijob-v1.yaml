# A launcher and two workers start together, as the gang mpijob-horovod.
# Needs the Kubeflow training operator.
apiVersion: kubeflow.org/v1
kind: MPIJob
metadata:
  name: horovod
spec:
  slotsPerWorker: 2
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec:
          schedulerName: muster
          containers:
            - name: mpi
              image: registry.example.com/horovod:1
              resources:
                requests: {cpu: 1, memory: 2Gi}
    Worker:
      replicas: 2
      template:
        spec:
          schedulerName: muster
          containers:
            - name: mpi
              image: registry.example.com/horovod:1
              resources:
                limits: {nvidia.com/gpu: 2}
