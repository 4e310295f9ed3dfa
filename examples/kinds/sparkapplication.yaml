# The driver starts only when there is room for its three executors too, and that room is held for them.
# Needs the Kubeflow Spark operator with its webhook, and a service account that may create pods.
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata:
  name: clicks
spec:
  type: Scala
  mode: cluster
  sparkVersion: 3.5.3
  image: registry.example.com/clicks:1
  mainClass: com.example.Clicks
  mainApplicationFile: local:///app/clicks.jar
  driver:
    schedulerName: muster
    serviceAccount: spark
    cores: 1
    memory: 2g
  executor:
    schedulerName: muster
    instances: 3
    cores: 2
    memory: 4g
