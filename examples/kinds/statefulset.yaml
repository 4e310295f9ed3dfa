# The annotation makes a gang of all three replicas, statefulset-shards.
# They are created in order, so room for the other two is held when the first starts.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: shards
  annotations:
    muster.dev/gang: "true"
spec:
  replicas: 3
  serviceName: shards
  selector:
    matchLabels: {app: shards}
  template:
    metadata:
      labels: {app: shards}
    spec:
      schedulerName: muster
      containers:
        - name: main
          image: registry.example.com/shards:1
          resources:
            limits: {nvidia.com/gpu: 1}
