# Needs the Kubeflow training operator and your own image. The operator's label
# training.kubeflow.org/replica-type gives each pod its role.
apiVersion: muster.dev/v1alpha1
kind: PodGroup
metadata:
  name: mnist
spec:
  minMember: 3
  roles:
    - {name: ps, minMember: 1}
    - {name: worker, minMember: 2}
---
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: mnist
spec:
  tfReplicaSpecs:
    PS:
      replicas: 1
      restartPolicy: ExitCode
      template:
        metadata:
          labels:
            muster.dev/pod-group: mnist
        spec:
          schedulerName: muster
          containers:
            - name: tensorflow
              image: registry.example.com/mnist:1
              resources:
                requests: {cpu: 4, memory: 8Gi}
    Worker:
      replicas: 2
      restartPolicy: ExitCode
      template:
        metadata:
          labels:
            muster.dev/pod-group: mnist
        spec:
          schedulerName: muster
          containers:
            - name: tensorflow
              image: registry.example.com/mnist:1
              resources:
                limits: {nvidia.com/gpu: 1}
