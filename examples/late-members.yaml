# A driver that creates its own executors, as Spark's does. Waiting for all five
# pods would deadlock, so room for the executors is held when the driver starts.
# They must carry the group's label and the role `executor`.
apiVersion: muster.dev/v1alpha1
kind: PodGroup
metadata:
  name: etl
spec:
  minMember: 5
  roles:
    - {name: driver, minMember: 1}
    - name: executor
      minMember: 4
      late:
        resources: {cpu: 4, memory: 16Gi, nvidia.com/gpu: 2}
        holdSeconds: 300
---
apiVersion: v1
kind: Pod
metadata:
  name: etl-driver
  labels:
    muster.dev/pod-group: etl
    spark-role: driver
spec:
  schedulerName: muster
  restartPolicy: Never
  containers:
    - name: driver
      image: busybox:1.37
      command: [sleep, "120"]
      resources:
        requests: {cpu: 1, memory: 2Gi}
