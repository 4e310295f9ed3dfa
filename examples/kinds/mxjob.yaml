# MXNet's scheduler, a server and two workers start together, as the gang mxjob-cifar.
# Needs the Kubeflow training operator, 1.8 or older.
apiVersion: kubeflow.org/v1
kind: MXJob
metadata:
  name: cifar
spec:
  jobMode: MXTrain
  mxReplicaSpecs:
    Scheduler:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          schedulerName: muster
          containers:
            - name: mxnet
              image: registry.example.com/cifar:1
              resources:
                requests: {cpu: 1, memory: 2Gi}
    Server:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          schedulerName: muster
          containers:
            - name: mxnet
              image: registry.example.com/cifar:1
              resources:
                requests: {cpu: 2, memory: 4Gi}
    Worker:
      replicas: 2
      restartPolicy: Never
      template:
        spec:
          schedulerName: muster
          containers:
            - name: mxnet
              image: registry.example.com/cifar:1
              resources:
                limits: {nvidia.com/gpu: 1}
