# The first step is a lone pod. The second's three pods are a gang, whose size must be given.
# Needs Argo Workflows.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  name: nightly
spec:
  entrypoint: main
  schedulerName: muster
  templates:
    - name: main
      steps:
        - - {name: prepare, template: prepare}
        - - {name: train, template: train, withSequence: {count: "3"}}
    - name: prepare
      container:
        image: registry.example.com/nightly:1
        command: [/app/prepare]
        resources:
          requests: {cpu: 1, memory: 2Gi}
    - name: train
      metadata:
        annotations:
          muster.dev/gang: "true"
          muster.dev/min-member: "3"
      container:
        image: registry.example.com/nightly:1
        command: [/app/train]
        resources:
          limits: {nvidia.com/gpu: 1}
