# The annotation makes a gang of all three replicas, deployment-ensemble.
# Without it they are placed one by one.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ensemble
  annotations:
    muster.dev/gang: "true"
spec:
  replicas: 3
  selector:
    matchLabels: {app: ensemble}
  template:
    metadata:
      labels: {app: ensemble}
    spec:
      schedulerName: muster
      containers:
        - name: main
          image: registry.example.com/ensemble:1
          resources:
            limits: {nvidia.com/gpu: 1}
