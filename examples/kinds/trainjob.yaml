# Three nodes start together, as the gang trainjob-qwen. The runtime's template names Muster.
# Needs Kubeflow Trainer 2 and the JobSet controller.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: torch-muster
spec:
  mlPolicy:
    numNodes: 1
    torch: {}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata:
              labels:
                trainer.kubeflow.org/trainjob-ancestor-step: trainer
            spec:
              template:
                spec:
                  schedulerName: muster
                  restartPolicy: Never
                  containers:
                    - name: node
                      image: registry.example.com/qwen:1
                      resources:
                        limits: {nvidia.com/gpu: 2}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: qwen
spec:
  runtimeRef:
    kind: TrainingRuntime
    name: torch-muster
  trainer:
    numNodes: 3
