# A notebook on part of one V100: 30% of its compute, and 8 of the device plugin's units of memory.
# Muster picks the card. The nodes need a plugin that speaks PaddleFlow's protocol; see docs/gpus.md.
apiVersion: v1
kind: Pod
metadata:
  name: notebook
spec:
  schedulerName: muster
  containers:
    - name: main
      image: registry.example.com/notebook:1.0
      resources:
        limits:
          baidu.com/v100_cgpu: 1
          baidu.com/v100_cgpu_core: 30
          baidu.com/v100_cgpu_memory: 8
