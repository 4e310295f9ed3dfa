# A master and two workers start together, as the gang xgboostjob-churn.
# Needs the Kubeflow training operator.
apiVersion: kubeflow.org/v1
kind: XGBoostJob
metadata:
  name: churn
spec:
  xgbReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          schedulerName: muster
          containers:
            - name: xgboost
              image: registry.example.com/churn:1
              resources:
                requests: {cpu: 2, memory: 4Gi}
    Worker:
      replicas: 2
      restartPolicy: Never
      template:
        spec:
          schedulerName: muster
          containers:
            - name: xgboost
              image: registry.example.com/churn:1
              resources:
                requests: {cpu: 4, memory: 8Gi}
