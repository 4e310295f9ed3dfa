apiVersion: v1
kind: Pod
metadata:
  annotations:
    muster.dev/run: '{"id":"3ae558d45abde32e","group":"cut","admittedAt":"2026-12-29T06:49:14.237Z","size":4,"queue":"batch","next":"c29648b7-af67-4ebf-a10a-d49b2c19fb33","seal":"411789ae3e4cdc796a4da0aa5b23f64773f89e3063bc7c5670a3a850d124a644"}'
  creationTimestamp: '2026-12-29T06:49:07Z'
  generation: 1
  labels:
    batch.kubernetes.io/controller-uid: ddeb07c9-de7e-44b7-9d21-e479f941192e
    batch.kubernetes.io/job-name: cut
    controller-uid: ddeb07c9-de7e-44b7-9d21-e479f941192e
    job-name: cut
    muster.dev/pod-group: cut
  name: cut-0
  namespace: default
  ownerReferences:
  - apiVersion: batch/v1
    controller: true
    kind: Job
    name: cut
    uid: ddeb07c9-de7e-44b7-9d21-e479f941192e
  uid: fb53677b-da0f-40d5-9aad-f7bbd54c6160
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
        nvidia.com/gpu: '1'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: n7
  nodeSelector:
    kubernetes.io/hostname: n7
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: muster
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: '2026-12-29T06:49:14Z'
    status: 'True'
    type: PodScheduled
  phase: Pending
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    muster.dev/run: '{"id":"3ae558d45abde32e","group":"cut","admittedAt":"2026-12-29T06:49:14.237Z","size":4,"queue":"batch","next":"e63eb4c5-57ea-46b0-acd5-933fc8287a4a","seal":"aeeeda2d14b71868ecce89974726ad7b4c5065a83fba5ed45550e3054b3df62e"}'
  creationTimestamp: '2026-12-29T06:49:07Z'
  generation: 1
  labels:
    batch.kubernetes.io/controller-uid: ddeb07c9-de7e-44b7-9d21-e479f941192e
    batch.kubernetes.io/job-name: cut
    controller-uid: ddeb07c9-de7e-44b7-9d21-e479f941192e
    job-name: cut
    muster.dev/pod-group: cut
  name: cut-1
  namespace: default
  ownerReferences:
  - apiVersion: batch/v1
    controller: true
    kind: Job
    name: cut
    uid: ddeb07c9-de7e-44b7-9d21-e479f941192e
  uid: c29648b7-af67-4ebf-a10a-d49b2c19fb33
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
        nvidia.com/gpu: '1'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: n7
  nodeSelector:
    kubernetes.io/hostname: n7
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: muster
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: '2026-12-29T06:49:14Z'
    status: 'True'
    type: PodScheduled
  phase: Pending
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: '2026-12-29T06:49:07Z'
  generation: 1
  labels:
    batch.kubernetes.io/controller-uid: ddeb07c9-de7e-44b7-9d21-e479f941192e
    batch.kubernetes.io/job-name: cut
    controller-uid: ddeb07c9-de7e-44b7-9d21-e479f941192e
    job-name: cut
    muster.dev/pod-group: cut
  name: cut-2
  namespace: default
  ownerReferences:
  - apiVersion: batch/v1
    controller: true
    kind: Job
    name: cut
    uid: ddeb07c9-de7e-44b7-9d21-e479f941192e
  uid: e63eb4c5-57ea-46b0-acd5-933fc8287a4a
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
        nvidia.com/gpu: '1'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeSelector:
    kubernetes.io/hostname: n7
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: muster
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: '2026-12-29T06:49:08Z'
    message: needs 4 pods of 1 nvidia.com/gpu + 1500m cpu + 3Gi memory, 0 fit; of 7 nodes 6 do not match the nodeSelector, 1 is cordoned; even if the cluster were empty, 0 would fit
    reason: Unschedulable
    status: 'False'
    type: PodScheduled
  phase: Pending
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: '2026-12-29T06:49:07Z'
  generation: 1
  labels:
    batch.kubernetes.io/controller-uid: ddeb07c9-de7e-44b7-9d21-e479f941192e
    batch.kubernetes.io/job-name: cut
    controller-uid: ddeb07c9-de7e-44b7-9d21-e479f941192e
    job-name: cut
    muster.dev/pod-group: cut
  name: cut-3
  namespace: default
  ownerReferences:
  - apiVersion: batch/v1
    controller: true
    kind: Job
    name: cut
    uid: ddeb07c9-de7e-44b7-9d21-e479f941192e
  uid: df1cb476-5f93-4136-b553-d5e265ba0521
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
        nvidia.com/gpu: '1'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeSelector:
    kubernetes.io/hostname: n7
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: muster
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: '2026-12-29T06:49:08Z'
    message: needs 4 pods of 1 nvidia.com/gpu + 1500m cpu + 3Gi memory, 0 fit; of 7 nodes 6 do not match the nodeSelector, 1 is cordoned; even if the cluster were empty, 0 would fit
    reason: Unschedulable
    status: 'False'
    type: PodScheduled
  phase: Pending
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: '2026-12-29T06:49:06Z'
  generation: 1
  labels:
    muster.dev/pod-group: failed
  name: failed-1
  namespace: default
  uid: bd16fefd-afe9-4b27-a83e-09b72bc4e5a1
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
        nvidia.com/gpu: '1'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeSelector:
    kubernetes.io/hostname: n6
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: muster
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: '2026-12-29T06:49:07Z'
    message: the group ran longer than maxRuntimeSeconds; no pod is bound until the spec or the pods' owner changes
    reason: TimedOut
    status: 'False'
    type: PodScheduled
  phase: Pending
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: '2026-12-29T06:49:03Z'
  generation: 1
  labels:
    muster.dev/pod-group: large
  name: large-0
  namespace: default
  uid: dfac5e4c-2a53-4ab6-b6a9-c202e0080066
spec:
  containers:
  - image: busybox
    imagePullPolicy: Always
    name: main
    resources:
      limits:
        nvidia.com/gpu: '4'
      requests:
        cpu: '1500m'
        memory: '3Gi'
        nvidia.com/gpu: '4'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeSelector:
    nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: muster
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: '2026-12-29T06:49:03Z'
    message: needs 2 pods of 4 nvidia.com/gpu + 1500m cpu + 3Gi memory, 0 fit; of 7 nodes 3 lack nvidia.com/gpu (at most 2 free on one, 4 in all), 3 do not match the nodeSelector, 1 is cordoned
    reason: Unschedulable
    status: 'False'
    type: PodScheduled
  phase: Pending
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: '2026-12-29T06:49:03Z'
  generation: 1
  labels:
    muster.dev/pod-group: large
  name: large-1
  namespace: default
  uid: ac83bb99-4453-44fa-af0f-945bfc5bd0d7
spec:
  containers:
  - image: busybox
    imagePullPolicy: Always
    name: main
    resources:
      limits:
        nvidia.com/gpu: '4'
      requests:
        cpu: '1500m'
        memory: '3Gi'
        nvidia.com/gpu: '4'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeSelector:
    nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: muster
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: '2026-12-29T06:49:03Z'
    message: needs 2 pods of 4 nvidia.com/gpu + 1500m cpu + 3Gi memory, 0 fit; of 7 nodes 3 lack nvidia.com/gpu (at most 2 free on one, 4 in all), 3 do not match the nodeSelector, 1 is cordoned
    reason: Unschedulable
    status: 'False'
    type: PodScheduled
  phase: Pending
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    muster.dev/run: '{"id":"66f18d24b6f66882","group":"late","admittedAt":"2026-12-29T06:49:04.792Z","size":1,"queue":"vision","next":"c108df05-985f-4cf7-befe-7473685e91b2","seal":"fd1498b413cdb7ab299de2b1831dd3692411905904908685bf1d985925726b2e"}'
  creationTimestamp: '2026-12-29T06:49:04Z'
  generation: 1
  labels:
    muster.dev/pod-group: late
    muster.dev/role: driver
  name: late-0
  namespace: default
  uid: c108df05-985f-4cf7-befe-7473685e91b2
spec:
  containers:
  - image: busybox
    imagePullPolicy: Always
    name: main
    resources:
      limits:
        nvidia.com/gpu: '0'
      requests:
        cpu: '1500m'
        memory: '3Gi'
        nvidia.com/gpu: '0'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: n6
  nodeSelector:
    kubernetes.io/hostname: n6
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: muster
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: null
    status: 'True'
    type: Ready
  - lastProbeTime: null
    lastTransitionTime: '2026-12-29T06:49:04Z'
    status: 'True'
    type: PodScheduled
  phase: Running
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    muster.dev/run: '{"id":"1e96fbf2cf4511d7","group":"lone","admittedAt":"2026-12-29T06:49:07.409Z","size":1,"queue":"vision","next":"a05f53fd-43f0-42db-a116-b1954c00a67b","seal":"60183b54451b51bdde72edd9502b2a73b565f27343acd411da951bf965a3a54e"}'
  creationTimestamp: '2026-12-29T06:49:07Z'
  generation: 1
  labels:
    muster.dev/queue: default
  name: lone
  namespace: default
  uid: a05f53fd-43f0-42db-a116-b1954c00a67b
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
        nvidia.com/gpu: '1'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: n6
  nodeSelector:
    kubernetes.io/hostname: n6
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: muster
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: null
    status: 'True'
    type: Ready
  - lastProbeTime: null
    lastTransitionTime: '2026-12-29T06:49:07Z'
    status: 'True'
    type: PodScheduled
  phase: Running
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    muster.dev/run: '{"id":"f31ba8cfc88c80bc","group":"lost","admittedAt":"2026-12-29T06:49:04.439Z","size":2,"queue":"vision","next":"d50f4860-ea50-4b68-a29e-532b0fc6b458","seal":"17527dad594d920129c620233be9f10281517fddef6d30d3e5fd173915a65dc2"}'
  creationTimestamp: '2026-12-29T06:49:04Z'
  generation: 1
  labels:
    batch.kubernetes.io/controller-uid: c1cecd79-9f83-48aa-bbf8-c9e9c23da0e3
    batch.kubernetes.io/job-name: lost
    controller-uid: c1cecd79-9f83-48aa-bbf8-c9e9c23da0e3
    job-name: lost
    muster.dev/pod-group: lost
  name: lost-0
  namespace: default
  ownerReferences:
  - apiVersion: batch/v1
    controller: true
    kind: Job
    name: lost
    uid: c1cecd79-9f83-48aa-bbf8-c9e9c23da0e3
  uid: '4ae9f751-6f1b-40ac-a6ec-ac68b6c74333'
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
        nvidia.com/gpu: '2'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: n5
  nodeSelector:
    kubernetes.io/hostname: n5
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: muster
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: null
    status: 'True'
    type: Ready
  - lastProbeTime: null
    lastTransitionTime: '2026-12-29T06:49:04Z'
    status: 'True'
    type: PodScheduled
  phase: Running
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: '2026-12-29T06:49:04Z'
  generation: 1
  labels:
    muster.dev/pod-group: owed
  name: owed-0
  namespace: default
  uid: d01d3df6-5904-43f2-8c69-b48305dc7151
spec:
  containers:
  - image: busybox
    imagePullPolicy: Always
    name: main
    resources:
      limits:
        nvidia.com/gpu: '4'
      requests:
        cpu: '1500m'
        memory: '3Gi'
        nvidia.com/gpu: '4'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeSelector:
    kubernetes.io/hostname: n4
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: muster
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: '2026-12-29T06:49:04Z'
    message: needs 1 pod of 4 nvidia.com/gpu + 1500m cpu + 3Gi memory, 0 fit; of 7 nodes 1 lacks nvidia.com/gpu (at most 0 free), 5 do not match the nodeSelector, 1 is cordoned
    reason: Unschedulable
    status: 'False'
    type: PodScheduled
  phase: Pending
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    muster.dev/run: '{"id":"97c1a72e59ebb586","group":"promised","admittedAt":"2026-12-29T06:49:05.027Z","size":1,"queue":"vision","next":"88c2b952-7ff7-46c9-81d7-a9a08f977d02","seal":"1f85e41385857c4b79f01c31a154bc4c7f537c08084150a64fd7a301e5346508"}'
  creationTimestamp: '2026-12-29T06:49:05Z'
  generation: 1
  labels:
    muster.dev/pod-group: promised
  name: promised-0
  namespace: default
  uid: '88c2b952-7ff7-46c9-81d7-a9a08f977d02'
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
        nvidia.com/gpu: '1'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: n6
  nodeSelector:
    kubernetes.io/hostname: n6
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: muster
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: '2026-12-29T06:49:05Z'
    status: 'True'
    type: PodScheduled
  phase: Pending
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    muster.dev/run: '{"id":"6f257a82ca74d897","group":"protected","admittedAt":"2026-12-29T06:49:03.657Z","size":2,"queue":"serving","next":"d078f271-627f-491d-8f09-f3ba8e8104f4","seal":"98adeb79812542d949063cc45c0519517bd92755ffdcd0bc126ed21ed856240f"}'
  creationTimestamp: '2026-12-29T06:49:03Z'
  generation: 1
  labels:
    muster.dev/pod-group: protected
  name: protected-0
  namespace: default
  uid: '9cd42fea-52ef-44b5-9619-3866df5045bc'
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
        nvidia.com/gpu: '2'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: n4
  nodeSelector:
    kubernetes.io/hostname: n4
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: muster
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: null
    status: 'True'
    type: Ready
  - lastProbeTime: null
    lastTransitionTime: '2026-12-29T06:49:03Z'
    status: 'True'
    type: PodScheduled
  phase: Running
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    muster.dev/run: '{"id":"6f257a82ca74d897","group":"protected","admittedAt":"2026-12-29T06:49:03.657Z","size":2,"queue":"serving","next":"9cd42fea-52ef-44b5-9619-3866df5045bc","seal":"5a63404bd7d1d033141e9d299d8cbadb8fb3ee194ee5db9c584139c8f5a09f49"}'
  creationTimestamp: '2026-12-29T06:49:03Z'
  generation: 1
  labels:
    muster.dev/pod-group: protected
  name: protected-1
  namespace: default
  uid: d078f271-627f-491d-8f09-f3ba8e8104f4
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
        nvidia.com/gpu: '2'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: n4
  nodeSelector:
    kubernetes.io/hostname: n4
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: muster
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: null
    status: 'True'
    type: Ready
  - lastProbeTime: null
    lastTransitionTime: '2026-12-29T06:49:03Z'
    status: 'True'
    type: PodScheduled
  phase: Running
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: '2026-12-29T06:49:14Z'
  generation: 1
  labels:
    muster.dev/pod-group: rival
  name: rival-0
  namespace: default
  uid: '0cb697d5-ccd0-4533-a47d-b042afc4ad39'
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
        nvidia.com/gpu: '2'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeSelector:
    kubernetes.io/hostname: n7
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: muster
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: '2026-12-29T06:49:15Z'
    message: needs 1 pod of 2 nvidia.com/gpu + 1500m cpu + 3Gi memory, 0 fit; of 7 nodes 1 lacks nvidia.com/gpu (at most 0 free), 6 do not match the nodeSelector
    reason: Unschedulable
    status: 'False'
    type: PodScheduled
  phase: Pending
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    muster.dev/run: '{"id":"841146c34fa66739","group":"running","admittedAt":"2026-12-29T06:49:03.079Z","size":2,"queue":"speech","next":"31f3acea-10be-4fd5-8371-ee7c09ce8035","seal":"fce74e98c18105e6eae37588f0c85c4bd0add34b097c222f901bc96f577965d9"}'
  creationTimestamp: '2026-12-29T06:49:03Z'
  generation: 1
  labels:
    muster.dev/pod-group: running
  name: running-0
  namespace: default
  uid: '7489cb30-31d6-4dce-98df-0f0f363a763e'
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
        nvidia.com/gpu: '2'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: n1
  nodeSelector:
    nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: muster
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: null
    status: 'True'
    type: Ready
  - lastProbeTime: null
    lastTransitionTime: '2026-12-29T06:49:03Z'
    status: 'True'
    type: PodScheduled
  phase: Running
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    muster.dev/run: '{"id":"841146c34fa66739","group":"running","admittedAt":"2026-12-29T06:49:03.079Z","size":2,"queue":"speech","next":"7489cb30-31d6-4dce-98df-0f0f363a763e","seal":"6ac33d4ed75bac8ba2c539df257ccd8fd51747c0081276f887dafecc79968304"}'
  creationTimestamp: '2026-12-29T06:49:03Z'
  generation: 1
  labels:
    muster.dev/pod-group: running
  name: running-1
  namespace: default
  uid: '31f3acea-10be-4fd5-8371-ee7c09ce8035'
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
        nvidia.com/gpu: '2'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: n2
  nodeSelector:
    nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: muster
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: null
    status: 'True'
    type: Ready
  - lastProbeTime: null
    lastTransitionTime: '2026-12-29T06:49:03Z'
    status: 'True'
    type: PodScheduled
  phase: Running
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: '2026-12-29T06:49:03Z'
  generation: 1
  labels:
    muster.dev/pod-group: small
  name: small-0
  namespace: default
  uid: '0feef40b-c645-43e4-8ecd-25bd0d2699ba'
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
        nvidia.com/gpu: '1'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeSelector:
    nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: muster
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: '2026-12-29T06:49:04Z'
    message: it would fit, but the free room is reserved for group large of queue speech, which is ahead of it; it may go first if its maxRuntimeSeconds ends it by 2036-12-26T06:49:03Z
    reason: Unschedulable
    status: 'False'
    type: PodScheduled
  phase: Pending
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    muster.dev/run: '{"id":"22650de714273fcd","group":"success","admittedAt":"2026-12-29T06:49:05.222Z","size":2,"queue":"default","next":"7a20b92c-204f-4c2b-b5ec-e51dbca1156c","seal":"3ac559e5b245a943d94797344e8f3550c16f7f7edc77bc9816de9b11374e5727"}'
  creationTimestamp: '2026-12-29T06:49:05Z'
  generation: 1
  labels:
    muster.dev/pod-group: success
  name: success-0
  namespace: default
  uid: c7d6a160-c6f3-4930-a348-903c47b41667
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
        nvidia.com/gpu: '1'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: n6
  nodeSelector:
    kubernetes.io/hostname: n6
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: muster
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: null
    status: 'True'
    type: Ready
  - lastProbeTime: null
    lastTransitionTime: '2026-12-29T06:49:05Z'
    status: 'True'
    type: PodScheduled
  phase: Running
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    muster.dev/run: '{"id":"b8fa3840ae54c5ae","group":"job-generated","admittedAt":"2026-12-29T06:49:02.601Z","size":2,"queue":"speech","next":"fd95c70c-d462-416d-bb68-8206ec8310e3","seal":"562fb827c9eae5a4438b1c9d7bb375361dcbc6c7a9e0a4eabd46910124da9167"}'
  creationTimestamp: '2026-12-29T06:49:02Z'
  generation: 1
  labels:
    batch.kubernetes.io/controller-uid: '82f1afb9-dcb6-4bdc-923a-4794c0dde847'
    batch.kubernetes.io/job-completion-index: '0'
    batch.kubernetes.io/job-name: generated
    controller-uid: '82f1afb9-dcb6-4bdc-923a-4794c0dde847'
    job-name: generated
  name: generated-0
  namespace: speech
  ownerReferences:
  - apiVersion: batch/v1
    controller: true
    kind: Job
    name: generated
    uid: '82f1afb9-dcb6-4bdc-923a-4794c0dde847'
  uid: '9d688048-8472-4297-a882-fdaf3e5fb0cf'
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
        nvidia.com/gpu: '2'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: n3
  nodeSelector:
    kubernetes.io/hostname: n3
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: muster
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: null
    status: 'True'
    type: Ready
  - lastProbeTime: null
    lastTransitionTime: '2026-12-29T06:49:02Z'
    status: 'True'
    type: PodScheduled
  phase: Running
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    muster.dev/run: '{"id":"b8fa3840ae54c5ae","group":"job-generated","admittedAt":"2026-12-29T06:49:02.601Z","size":2,"queue":"speech","next":"9d688048-8472-4297-a882-fdaf3e5fb0cf","seal":"954d85d6b1673d00c0b6fcfd744d5e7405db00d229d645c5c43c44190e08f336"}'
  creationTimestamp: '2026-12-29T06:49:02Z'
  generation: 1
  labels:
    batch.kubernetes.io/controller-uid: '82f1afb9-dcb6-4bdc-923a-4794c0dde847'
    batch.kubernetes.io/job-completion-index: '1'
    batch.kubernetes.io/job-name: generated
    controller-uid: '82f1afb9-dcb6-4bdc-923a-4794c0dde847'
    job-name: generated
  name: generated-1
  namespace: speech
  ownerReferences:
  - apiVersion: batch/v1
    controller: true
    kind: Job
    name: generated
    uid: '82f1afb9-dcb6-4bdc-923a-4794c0dde847'
  uid: fd95c70c-d462-416d-bb68-8206ec8310e3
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
        nvidia.com/gpu: '2'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: n3
  nodeSelector:
    kubernetes.io/hostname: n3
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: muster
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: null
    status: 'True'
    type: Ready
  - lastProbeTime: null
    lastTransitionTime: '2026-12-29T06:49:02Z'
    status: 'True'
    type: PodScheduled
  phase: Running
  qosClass: Burstable
