# A team that may use 24 GPUs: up to 8 H100s, of which 4 are guaranteed, and up to 16 A100s.
# A gang that selects no model goes where the queue has quota, and stays on one model if it can.
apiVersion: muster.dev/v1alpha1
kind: Queue
metadata:
  name: speech
spec:
  quota:
    nvidia.com/gpu: 24
  pools:
    - name: h100
      nodeSelector:
        nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3
      quota:
        nvidia.com/gpu: 8
      guaranteed:
        nvidia.com/gpu: 4
    - name: a100
      nodeSelector:
        nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB
      quota:
        nvidia.com/gpu: 16
