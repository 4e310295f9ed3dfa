apiVersion: batch/v1
kind: Job
metadata:
  creationTimestamp: '2026-12-29T06:49:07Z'
  generation: 1
  labels:
    batch.kubernetes.io/controller-uid: ddeb07c9-de7e-44b7-9d21-e479f941192e
    batch.kubernetes.io/job-name: cut
    controller-uid: ddeb07c9-de7e-44b7-9d21-e479f941192e
    job-name: cut
    muster.dev/pod-group: cut
  name: cut
  namespace: default
  uid: ddeb07c9-de7e-44b7-9d21-e479f941192e
spec:
  backoffLimit: 6
  completionMode: NonIndexed
  completions: 4
  manualSelector: false
  parallelism: 4
  podFailurePolicy:
    rules:
    - action: Ignore
      onPodConditions:
      - status: 'True'
        type: DisruptionTarget
  podReplacementPolicy: Failed
  selector:
    matchLabels:
      batch.kubernetes.io/controller-uid: ddeb07c9-de7e-44b7-9d21-e479f941192e
  suspend: false
  template:
    metadata:
      labels:
        batch.kubernetes.io/controller-uid: ddeb07c9-de7e-44b7-9d21-e479f941192e
        batch.kubernetes.io/job-name: cut
        controller-uid: ddeb07c9-de7e-44b7-9d21-e479f941192e
        job-name: cut
        muster.dev/pod-group: cut
    spec:
      containers:
      - image: busybox
        imagePullPolicy: Always
        name: main
        resources:
          limits:
            nvidia.com/gpu: '1'
          requests:
            cpu: '1500m'
            memory: '3Gi'
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      nodeSelector:
        kubernetes.io/hostname: n7
      restartPolicy: Never
      schedulerName: muster
      securityContext: {}
      terminationGracePeriodSeconds: 30
status: {}
---
apiVersion: batch/v1
kind: Job
metadata:
  creationTimestamp: '2026-12-29T06:49:04Z'
  generation: 1
  labels:
    batch.kubernetes.io/controller-uid: c1cecd79-9f83-48aa-bbf8-c9e9c23da0e3
    batch.kubernetes.io/job-name: lost
    controller-uid: c1cecd79-9f83-48aa-bbf8-c9e9c23da0e3
    job-name: lost
    muster.dev/pod-group: lost
  name: lost
  namespace: default
  uid: c1cecd79-9f83-48aa-bbf8-c9e9c23da0e3
spec:
  backoffLimit: 6
  completionMode: NonIndexed
  completions: 2
  manualSelector: false
  parallelism: 2
  podFailurePolicy:
    rules:
    - action: Ignore
      onPodConditions:
      - status: 'True'
        type: DisruptionTarget
  podReplacementPolicy: Failed
  selector:
    matchLabels:
      batch.kubernetes.io/controller-uid: c1cecd79-9f83-48aa-bbf8-c9e9c23da0e3
  suspend: false
  template:
    metadata:
      labels:
        batch.kubernetes.io/controller-uid: c1cecd79-9f83-48aa-bbf8-c9e9c23da0e3
        batch.kubernetes.io/job-name: lost
        controller-uid: c1cecd79-9f83-48aa-bbf8-c9e9c23da0e3
        job-name: lost
        muster.dev/pod-group: lost
    spec:
      containers:
      - image: busybox
        imagePullPolicy: Always
        name: main
        resources:
          limits:
            nvidia.com/gpu: '2'
          requests:
            cpu: '1500m'
            memory: '3Gi'
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      nodeSelector:
        kubernetes.io/hostname: n5
      restartPolicy: Never
      schedulerName: muster
      securityContext: {}
      terminationGracePeriodSeconds: 30
status: {}
---
apiVersion: batch/v1
kind: Job
metadata:
  creationTimestamp: '2026-12-29T06:49:02Z'
  generation: 1
  labels:
    batch.kubernetes.io/controller-uid: '82f1afb9-dcb6-4bdc-923a-4794c0dde847'
    batch.kubernetes.io/job-name: generated
    controller-uid: '82f1afb9-dcb6-4bdc-923a-4794c0dde847'
    job-name: generated
  name: generated
  namespace: speech
  uid: '82f1afb9-dcb6-4bdc-923a-4794c0dde847'
spec:
  backoffLimit: 6
  completionMode: Indexed
  completions: 2
  manualSelector: false
  parallelism: 2
  podFailurePolicy:
    rules:
    - action: Ignore
      onPodConditions:
      - status: 'True'
        type: DisruptionTarget
  podReplacementPolicy: Failed
  selector:
    matchLabels:
      batch.kubernetes.io/controller-uid: '82f1afb9-dcb6-4bdc-923a-4794c0dde847'
  suspend: false
  template:
    metadata:
      labels:
        batch.kubernetes.io/controller-uid: '82f1afb9-dcb6-4bdc-923a-4794c0dde847'
        batch.kubernetes.io/job-name: generated
        controller-uid: '82f1afb9-dcb6-4bdc-923a-4794c0dde847'
        job-name: generated
    spec:
      containers:
      - image: busybox
        imagePullPolicy: Always
        name: main
        resources:
          limits:
            nvidia.com/gpu: '2'
          requests:
            cpu: '1500m'
            memory: '3Gi'
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      nodeSelector:
        kubernetes.io/hostname: n3
      restartPolicy: Never
      schedulerName: muster
      securityContext: {}
      terminationGracePeriodSeconds: 30
status: {}
