# Two workers start together, and the other two are bound as room allows.
# Needs the Kubeflow training operator.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: imagenet
spec:
  elasticPolicy:
    rdzvBackend: c10d
    minReplicas: 2
    maxReplicas: 4
  pytorchReplicaSpecs:
    Worker:
      replicas: 4
      restartPolicy: OnFailure
      template:
        spec:
          schedulerName: muster
          containers:
            - name: pytorch
              image: registry.example.com/imagenet:1
              resources:
                limits: {nvidia.com/gpu: 1}
