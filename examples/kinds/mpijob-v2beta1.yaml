# The launcher is created once the workers are Ready, so its room is held from the start.
# Needs the Kubeflow MPI operator.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: allreduce
spec:
  slotsPerWorker: 2
  launcherCreationPolicy: WaitForWorkersReady
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec:
          schedulerName: muster
          containers:
            - name: mpi
              image: registry.example.com/allreduce:1
              resources:
                requests: {cpu: 1, memory: 2Gi}
    Worker:
      replicas: 2
      template:
        spec:
          schedulerName: muster
          containers:
            - name: mpi
              image: registry.example.com/allreduce:1
              resources:
                limits: {nvidia.com/gpu: 2}
