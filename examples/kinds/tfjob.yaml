# A parameter server and two workers start together, as the gang tfjob-mnist.
# Needs the Kubeflow training operator.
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
        spec:
          schedulerName: muster
          containers:
            - name: tensorflow
              image: registry.example.com/mnist:1
              resources:
                limits: {nvidia.com/gpu: 1}
