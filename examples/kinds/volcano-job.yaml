# Two workers start together, and room is held for the launcher, which depends on them.
# Needs Volcano's controller. The gang has the name of the PodGroup that it makes.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: lammps
spec:
  schedulerName: muster
  minAvailable: 3
  tasks:
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: worker
              image: registry.example.com/lammps:1
              resources:
                limits: {nvidia.com/gpu: 2}
    - name: launcher
      replicas: 1
      dependsOn:
        name: [worker]
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: launcher
              image: registry.example.com/lammps:1
              resources:
                requests: {cpu: 1, memory: 2Gi}
