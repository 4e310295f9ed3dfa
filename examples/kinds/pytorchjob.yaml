# A master and three workers start together, as the gang pytorchjob-resnet.
# Needs the Kubeflow training operator.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: resnet
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: ExitCode
      template:
        spec:
          schedulerName: muster
          containers:
            - name: pytorch
              image: registry.example.com/resnet:1
              resources:
                limits: {nvidia.com/gpu: 2}
    Worker:
      replicas: 3
      restartPolicy: ExitCode
      template:
        spec:
          schedulerName: muster
          containers:
            - name: pytorch
              image: registry.example.com/resnet:1
              resources:
                limits: {nvidia.com/gpu: 2}
