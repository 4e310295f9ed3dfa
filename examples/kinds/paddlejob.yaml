# Two parameter servers and two workers start together, as the gang paddlejob-wide-deep.
# Needs PaddlePaddle's paddle-operator.
apiVersion: batch.paddlepaddle.org/v1
kind: PaddleJob
metadata:
  name: wide-deep
spec:
  ps:
    replicas: 2
    template:
      spec:
        schedulerName: muster
        containers:
          - name: paddle
            image: registry.example.com/wide-deep:1
            resources:
              requests: {cpu: 2, memory: 4Gi}
  worker:
    replicas: 2
    template:
      spec:
        schedulerName: muster
        containers:
          - name: paddle
            image: registry.example.com/wide-deep:1
            resources:
              limits: {nvidia.com/gpu: 1}
