# Early kube-batch read a gang from a budget with the pods' controller. Needs kube-batch in the chart's schedulerNames.
# Operators write such budgets. By hand: create the Job, create the budget with the Job's UID, then resume the Job.
apiVersion: batch/v1
kind: Job
metadata:
  name: embedder
spec:
  suspend: true
  completions: 3
  parallelism: 3
  template:
    spec:
      schedulerName: kube-batch
      restartPolicy: Never
      containers:
        - name: main
          image: registry.example.com/embedder:1
          resources:
            limits: {nvidia.com/gpu: 1}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: embedder
  ownerReferences:
    - {apiVersion: batch/v1, kind: Job, name: embedder, uid: THE-JOBS-UID, controller: true}
spec:
  minAvailable: 3
  selector:
    matchLabels: {batch.kubernetes.io/job-name: embedder}
