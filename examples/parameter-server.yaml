# Two Jobs as one gang: a CPU parameter server and two GPU workers.
# Apply queues.yaml first.
apiVersion: muster.dev/v1alpha1
kind: PodGroup
metadata:
  name: recommender
spec:
  minMember: 3
  queue: research
  roles:
    - {name: ps, minMember: 1}
    - {name: worker, minMember: 2}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: recommender-ps
spec:
  completionMode: Indexed
  completions: 1
  parallelism: 1
  # Without this, a drained or evicted pod counts toward backoffLimit.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
  template:
    metadata:
      labels:
        muster.dev/pod-group: recommender
        muster.dev/role: ps
    spec:
      schedulerName: muster
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, "120"]
          resources:
            requests:
              cpu: 8
              memory: 32Gi
---
apiVersion: batch/v1
kind: Job
metadata:
  name: recommender-worker
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
  template:
    metadata:
      labels:
        muster.dev/pod-group: recommender
        muster.dev/role: worker
    spec:
      schedulerName: muster
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, "120"]
          resources:
            limits:
              nvidia.com/gpu: 4
