# Two workers in collective mode start together, as the gang paddlejob-ernie.
# Needs the Kubeflow training operator.
apiVersion: kubeflow.org/v1
kind: PaddleJob
metadata:
  name: ernie
spec:
  paddleReplicaSpecs:
    Worker:
      replicas: 2
      restartPolicy: OnFailure
      template:
        spec:
          schedulerName: muster
          containers:
            - name: paddle
              image: registry.example.com/ernie:1
              resources:
                limits: {nvidia.com/gpu: 2}
