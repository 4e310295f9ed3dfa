# Needs the Kubeflow training operator and your own image. The operator's label
# training.kubeflow.org/replica-type gives each pod its role.
apiVersion: muster.dev/v1alpha1
kind: PodGroup
metadata:
  name: resnet
spec:
  minMember: 4
  roles:
    - {name: master, minMember: 1}
    - {name: worker, minMember: 3}
---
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
        metadata:
          labels:
            muster.dev/pod-group: resnet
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
        metadata:
          labels:
            muster.dev/pod-group: resnet
        spec:
          schedulerName: muster
          containers:
            - name: pytorch
              image: registry.example.com/resnet:1
              resources:
                limits: {nvidia.com/gpu: 2}
