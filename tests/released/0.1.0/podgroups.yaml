apiVersion: muster.dev/v1alpha1
kind: PodGroup
metadata:
  creationTimestamp: '2026-12-29T06:49:07Z'
  generation: 1
  name: cut
  namespace: default
  uid: c8b23b6e-b124-4174-a382-b34f268ed048
spec:
  minMember: 4
  queue: batch
status:
  bound: 0
  conditions:
  - lastTransitionTime: '2026-12-29T06:49:07Z'
    message: needs 4 pods of 1 nvidia.com/gpu + 1500m cpu + 3Gi memory, 0 fit; of 7 nodes 6 do not match the nodeSelector, 1 is cordoned; even if the cluster were empty, 0 would fit
    observedGeneration: 1
    reason: InsufficientCapacity
    status: 'False'
    type: Admitted
  - lastTransitionTime: '2026-12-29T06:49:07Z'
    message: ''
    observedGeneration: 1
    reason: NotAdmitted
    status: 'False'
    type: Scheduled
  - lastTransitionTime: '2026-12-29T06:49:07Z'
    message: ''
    observedGeneration: 1
    reason: NotAdmitted
    status: 'False'
    type: Ready
  failed: 0
  message: needs 4 pods of 1 nvidia.com/gpu + 1500m cpu + 3Gi memory, 0 fit; of 7 nodes 6 do not match the nodeSelector, 1 is cordoned; even if the cluster were empty, 0 would fit
  phase: Pending
  position: 1
  queue: batch
  ready: 0
  reason: InsufficientCapacity
  run:
    id: '3ae558d45abde32e'
    owners:
    - ddeb07c9-de7e-44b7-9d21-e479f941192e
    queuedAt: '2026-12-29T06:49:07.608000Z'
  running: 0
  succeeded: 0
  waiting: 4
---
apiVersion: muster.dev/v1alpha1
kind: PodGroup
metadata:
  creationTimestamp: '2026-12-29T06:49:05Z'
  generation: 1
  name: failed
  namespace: default
  uid: '3e4d2ffc-9979-4edc-869f-3ffef15efb43'
spec:
  maxRuntimeSeconds: 1
  minMember: 1
status:
  bound: 0
  conditions:
  - lastTransitionTime: '2026-12-29T06:49:05Z'
    message: admitted to queue default
    observedGeneration: 1
    reason: Admitted
    status: 'True'
    type: Admitted
  - lastTransitionTime: '2026-12-29T06:49:05Z'
    message: the minimum was bound
    observedGeneration: 1
    reason: Scheduled
    status: 'True'
    type: Scheduled
  - lastTransitionTime: '2026-12-29T06:49:05Z'
    message: ''
    observedGeneration: 1
    reason: Finished
    status: 'False'
    type: Ready
  failed: 0
  message: the group ran longer than maxRuntimeSeconds; no pod is bound until the spec or the pods' owner changes
  phase: Failed
  queue: default
  ready: 0
  reason: TimedOut
  run:
    admittedAt: '2026-12-29T06:49:05.596000Z'
    failure:
      reason: MaxRuntimeExceeded
      specHash: '146481f699ba6bd4'
    id: d46599aab0221fdb
    minMember: 1
    minimumsHash: '07f89607b4ba0f70'
    queue: default
    queuedAt: '2026-12-29T06:49:05.595000Z'
    started: true
  running: 0
  succeeded: 0
  waiting: 1
---
apiVersion: muster.dev/v1alpha1
kind: PodGroup
metadata:
  creationTimestamp: '2026-12-29T06:49:03Z'
  generation: 1
  name: large
  namespace: default
  uid: dd3597f8-8361-4bf1-aafa-a74c66b1e751
spec:
  minMember: 2
  queue: speech
status:
  bound: 0
  conditions:
  - lastTransitionTime: '2026-12-29T06:49:03Z'
    message: needs 2 pods of 4 nvidia.com/gpu + 1500m cpu + 3Gi memory, 0 fit; of 7 nodes 3 lack nvidia.com/gpu (at most 2 free on one, 4 in all), 4 do not match the nodeSelector
    observedGeneration: 1
    reason: InsufficientCapacity
    status: 'False'
    type: Admitted
  - lastTransitionTime: '2026-12-29T06:49:03Z'
    message: ''
    observedGeneration: 1
    reason: NotAdmitted
    status: 'False'
    type: Scheduled
  - lastTransitionTime: '2026-12-29T06:49:03Z'
    message: ''
    observedGeneration: 1
    reason: NotAdmitted
    status: 'False'
    type: Ready
  estimatedStart: '2036-12-26T06:49:03Z'
  failed: 0
  message: needs 2 pods of 4 nvidia.com/gpu + 1500m cpu + 3Gi memory, 0 fit; of 7 nodes 3 lack nvidia.com/gpu (at most 2 free on one, 4 in all), 4 do not match the nodeSelector
  phase: Pending
  position: 1
  queue: speech
  ready: 0
  reason: InsufficientCapacity
  reservation:
    nodes:
    - n1
    - n2
    resources:
      cpu: '3'
      memory: '6Gi'
      nvidia.com/gpu: '8'
      pods: '2'
  run:
    id: d7fc4160e05450c2
    queuedAt: '2026-12-29T06:49:03.255000Z'
  running: 0
  succeeded: 0
  waiting: 2
---
apiVersion: muster.dev/v1alpha1
kind: PodGroup
metadata:
  creationTimestamp: '2026-12-29T06:49:04Z'
  generation: 1
  name: late
  namespace: default
  uid: '042278d1-3b2f-48a6-9b40-89b19a2d9445'
spec:
  minMember: 3
  queue: vision
  roles:
  - minMember: 1
    name: driver
  - late:
      holdSeconds: 315360000
      nodeSelector:
        kubernetes.io/hostname: n6
      resources:
        cpu: '1500m'
        memory: '3Gi'
        nvidia.com/gpu: 1
    minMember: 2
    name: executor
status:
  bound: 1
  charged:
    cpu: '4500m'
    memory: '9Gi'
    nvidia.com/gpu: '2'
    pods: '3'
  conditions:
  - lastTransitionTime: '2026-12-29T06:49:04Z'
    message: admitted to queue vision
    observedGeneration: 1
    reason: Admitted
    status: 'True'
    type: Admitted
  - lastTransitionTime: '2026-12-29T06:49:04Z'
    message: the minimum was bound
    observedGeneration: 1
    reason: Scheduled
    status: 'True'
    type: Scheduled
  - lastTransitionTime: '2026-12-29T06:49:04Z'
    message: '1 of 3 members are Ready or have succeeded'
    observedGeneration: 1
    reason: MembersNotReady
    status: 'False'
    type: Ready
  failed: 0
  holds:
  - count: 2
    node: n6
    resources:
      cpu: '1500m'
      memory: '3Gi'
      nvidia.com/gpu: '1'
      pods: '1'
    role: executor
  phase: Running
  queue: vision
  ready: 1
  run:
    admittedAt: '2026-12-29T06:49:04.792000Z'
    id: '66f18d24b6f66882'
    minMember: 3
    minimumsHash: a272e3dd522cb148
    queue: vision
    queuedAt: '2026-12-29T06:49:04.791000Z'
    readyAt: '2026-12-29T06:49:04.842000Z'
    runningAt: '2026-12-29T06:49:04.842000Z'
    started: true
  running: 1
  succeeded: 0
  waiting: 0
---
apiVersion: muster.dev/v1alpha1
kind: PodGroup
metadata:
  creationTimestamp: '2026-12-29T06:49:04Z'
  generation: 1
  name: lost
  namespace: default
  uid: '69adbe25-e238-4373-9657-26cfdfde9b24'
spec:
  minMember: 2
  queue: vision
  recovery:
    holdSeconds: 315360000
status:
  bound: 1
  charged:
    cpu: '3'
    memory: '6Gi'
    nvidia.com/gpu: '4'
    pods: '2'
  conditions:
  - lastTransitionTime: '2026-12-29T06:49:04Z'
    message: admitted to queue vision
    observedGeneration: 1
    reason: Admitted
    status: 'True'
    type: Admitted
  - lastTransitionTime: '2026-12-29T06:49:04Z'
    message: 'below its minimum: 1 of 2 pods exist; if no more come, see their controller''s events and any ResourceQuota'
    observedGeneration: 1
    reason: MemberLost
    status: 'False'
    type: Scheduled
  - lastTransitionTime: '2026-12-29T06:49:04Z'
    message: '1 of 2 members are Ready or have succeeded'
    observedGeneration: 1
    reason: MembersNotReady
    status: 'False'
    type: Ready
  failed: 0
  holds:
  - count: 1
    node: n5
    resources:
      cpu: '1500m'
      memory: '3Gi'
      nvidia.com/gpu: '2'
      pods: '1'
    until: '2036-12-26T06:49:04.622000Z'
  message: 'below its minimum: 1 of 2 pods exist; if no more come, see their controller''s events and any ResourceQuota'
  phase: Running
  queue: vision
  ready: 1
  reason: WaitingForMembers
  run:
    admittedAt: '2026-12-29T06:49:04.439000Z'
    id: f31ba8cfc88c80bc
    lostAt: '2026-12-29T06:49:04.610000Z'
    minMember: 2
    minimumsHash: '08031807b4c340db'
    owners:
    - c1cecd79-9f83-48aa-bbf8-c9e9c23da0e3
    queue: vision
    queuedAt: '2026-12-29T06:49:04.438000Z'
    runningAt: '2026-12-29T06:49:04.529000Z'
    started: true
  running: 1
  succeeded: 0
  waiting: 0
---
apiVersion: muster.dev/v1alpha1
kind: PodGroup
metadata:
  creationTimestamp: '2026-12-29T06:49:04Z'
  generation: 1
  name: owed
  namespace: default
  uid: eb5e5cfc-ad08-4d7e-a6b6-8a72dd0354bc
spec:
  minMember: 1
  queue: language
status:
  bound: 0
  conditions:
  - lastTransitionTime: '2026-12-29T06:49:04Z'
    message: needs 1 pod of 4 nvidia.com/gpu + 1500m cpu + 3Gi memory, 0 fit; of 7 nodes 1 lacks nvidia.com/gpu (at most 0 free), 6 do not match the nodeSelector
    observedGeneration: 1
    reason: InsufficientCapacity
    status: 'False'
    type: Admitted
  - lastTransitionTime: '2026-12-29T06:49:04Z'
    message: ''
    observedGeneration: 1
    reason: NotAdmitted
    status: 'False'
    type: Scheduled
  - lastTransitionTime: '2026-12-29T06:49:04Z'
    message: ''
    observedGeneration: 1
    reason: NotAdmitted
    status: 'False'
    type: Ready
  failed: 0
  message: needs 1 pod of 4 nvidia.com/gpu + 1500m cpu + 3Gi memory, 0 fit; of 7 nodes 1 lacks nvidia.com/gpu (at most 0 free), 6 do not match the nodeSelector
  phase: Pending
  position: 1
  queue: language
  ready: 0
  reason: InsufficientCapacity
  reservation:
    nodes:
    - n4
    resources:
      cpu: '1500m'
      memory: '3Gi'
      nvidia.com/gpu: '4'
      pods: '1'
  run:
    id: '8db82f49e50a7874'
    queuedAt: '2026-12-29T06:49:04.197000Z'
  running: 0
  succeeded: 0
  waiting: 1
---
apiVersion: muster.dev/v1alpha1
kind: PodGroup
metadata:
  creationTimestamp: '2026-12-29T06:49:04Z'
  generation: 1
  name: promised
  namespace: default
  uid: a06acadb-6bb7-419b-be7a-1670f76a24f0
spec:
  minMember: 1
  minResources:
    nvidia.com/gpu: 3
  queue: vision
status:
  bound: 1
  charged:
    cpu: '1500m'
    memory: '3Gi'
    nvidia.com/gpu: '3'
    pods: '1'
  conditions:
  - lastTransitionTime: '2026-12-29T06:49:05Z'
    message: admitted to queue vision
    observedGeneration: 1
    reason: Admitted
    status: 'True'
    type: Admitted
  - lastTransitionTime: '2026-12-29T06:49:05Z'
    message: the minimum was bound
    observedGeneration: 1
    reason: Scheduled
    status: 'True'
    type: Scheduled
  - lastTransitionTime: '2026-12-29T06:49:05Z'
    message: '0 of 1 members are Ready or have succeeded'
    observedGeneration: 1
    reason: MembersNotReady
    status: 'False'
    type: Ready
  failed: 0
  heldQuota:
    nvidia.com/gpu: '2'
  phase: Scheduled
  queue: vision
  ready: 0
  run:
    admittedAt: '2026-12-29T06:49:05.027000Z'
    id: '97c1a72e59ebb586'
    minMember: 1
    minimumsHash: '07f89607b4ba0f70'
    queue: vision
    queuedAt: '2026-12-29T06:49:05.026000Z'
    started: true
  running: 0
  succeeded: 0
  waiting: 0
---
apiVersion: muster.dev/v1alpha1
kind: PodGroup
metadata:
  creationTimestamp: '2026-12-29T06:49:03Z'
  generation: 1
  name: protected
  namespace: default
  uid: '27e1c8c8-b645-4c1c-9f15-696249b2cc3d'
spec:
  minMember: 2
  preemptible: false
  queue: serving
status:
  bound: 2
  charged:
    cpu: '3'
    memory: '6Gi'
    nvidia.com/gpu: '4'
    pods: '2'
  conditions:
  - lastTransitionTime: '2026-12-29T06:49:03Z'
    message: admitted to queue serving
    observedGeneration: 1
    reason: Admitted
    status: 'True'
    type: Admitted
  - lastTransitionTime: '2026-12-29T06:49:03Z'
    message: the minimum was bound
    observedGeneration: 1
    reason: Scheduled
    status: 'True'
    type: Scheduled
  - lastTransitionTime: '2026-12-29T06:49:03Z'
    message: '2 of 2 members are Ready or have succeeded'
    observedGeneration: 1
    reason: Ready
    status: 'True'
    type: Ready
  failed: 0
  phase: Running
  queue: serving
  ready: 2
  run:
    admittedAt: '2026-12-29T06:49:03.657000Z'
    id: '6f257a82ca74d897'
    minMember: 2
    minimumsHash: '08031807b4c340db'
    queue: serving
    queuedAt: '2026-12-29T06:49:03.656000Z'
    runningAt: '2026-12-29T06:49:03.781000Z'
    started: true
  running: 2
  succeeded: 0
  waiting: 0
---
apiVersion: muster.dev/v1alpha1
kind: PodGroup
metadata:
  creationTimestamp: '2026-12-29T06:49:14Z'
  generation: 1
  name: rival
  namespace: default
  uid: '0d2478b1-0287-496f-b6ce-6a55af09cff0'
spec:
  minMember: 1
  priorityClassName: high
  queue: batch
status:
  bound: 0
  conditions:
  - lastTransitionTime: '2026-12-29T06:49:14Z'
    message: needs 1 pod of 2 nvidia.com/gpu + 1500m cpu + 3Gi memory, 0 fit; of 7 nodes 1 lacks nvidia.com/gpu (at most 0 free), 6 do not match the nodeSelector
    observedGeneration: 1
    reason: InsufficientCapacity
    status: 'False'
    type: Admitted
  - lastTransitionTime: '2026-12-29T06:49:14Z'
    message: ''
    observedGeneration: 1
    reason: NotAdmitted
    status: 'False'
    type: Scheduled
  - lastTransitionTime: '2026-12-29T06:49:14Z'
    message: ''
    observedGeneration: 1
    reason: NotAdmitted
    status: 'False'
    type: Ready
  failed: 0
  message: needs 1 pod of 2 nvidia.com/gpu + 1500m cpu + 3Gi memory, 0 fit; of 7 nodes 1 lacks nvidia.com/gpu (at most 0 free), 6 do not match the nodeSelector
  phase: Pending
  position: 1
  queue: batch
  ready: 0
  reason: InsufficientCapacity
  reservation:
    nodes:
    - n7
    resources:
      cpu: '1500m'
      memory: '3Gi'
      nvidia.com/gpu: '2'
      pods: '1'
  run:
    id: '166d31495208265d'
    queuedAt: '2026-12-29T06:49:14.295000Z'
  running: 0
  succeeded: 0
  waiting: 1
---
apiVersion: muster.dev/v1alpha1
kind: PodGroup
metadata:
  creationTimestamp: '2026-12-29T06:49:02Z'
  generation: 1
  name: running
  namespace: default
  uid: '993defd3-bf9e-44e3-a8e4-b603b22f2b36'
spec:
  maxPodsPerNode: 1
  maxRuntimeSeconds: 315360000
  minMember: 2
  priorityClassName: high
  queue: speech
status:
  bound: 2
  charged:
    cpu: '3'
    memory: '6Gi'
    nvidia.com/gpu: '4'
    pods: '2'
  conditions:
  - lastTransitionTime: '2026-12-29T06:49:03Z'
    message: admitted to queue speech
    observedGeneration: 1
    reason: Admitted
    status: 'True'
    type: Admitted
  - lastTransitionTime: '2026-12-29T06:49:03Z'
    message: the minimum was bound
    observedGeneration: 1
    reason: Scheduled
    status: 'True'
    type: Scheduled
  - lastTransitionTime: '2026-12-29T06:49:03Z'
    message: '2 of 2 members are Ready or have succeeded'
    observedGeneration: 1
    reason: Ready
    status: 'True'
    type: Ready
  failed: 0
  phase: Running
  queue: speech
  ready: 2
  run:
    admittedAt: '2026-12-29T06:49:03.079000Z'
    id: '841146c34fa66739'
    minMember: 2
    minimumsHash: '08031807b4c340db'
    queue: speech
    queuedAt: '2026-12-29T06:49:03.078000Z'
    runningAt: '2026-12-29T06:49:03.166000Z'
    started: true
  running: 2
  succeeded: 0
  waiting: 0
---
apiVersion: muster.dev/v1alpha1
kind: PodGroup
metadata:
  creationTimestamp: '2026-12-29T06:49:03Z'
  generation: 1
  name: small
  namespace: default
  uid: c44e3a9a-d133-4657-a714-fe24b60b4132
spec:
  minMember: 1
  queue: speech
status:
  bound: 0
  conditions:
  - lastTransitionTime: '2026-12-29T06:49:03Z'
    message: it would fit, but the free room is reserved for group large of queue speech, which is ahead of it; it may go first if its maxRuntimeSeconds ends it by 2036-12-26T06:49:03Z
    observedGeneration: 1
    reason: BehindReservation
    status: 'False'
    type: Admitted
  - lastTransitionTime: '2026-12-29T06:49:03Z'
    message: ''
    observedGeneration: 1
    reason: NotAdmitted
    status: 'False'
    type: Scheduled
  - lastTransitionTime: '2026-12-29T06:49:03Z'
    message: ''
    observedGeneration: 1
    reason: NotAdmitted
    status: 'False'
    type: Ready
  failed: 0
  leeway:
    endBy: '2036-12-26T06:49:03Z'
  message: it would fit, but the free room is reserved for group large of queue speech, which is ahead of it; it may go first if its maxRuntimeSeconds ends it by 2036-12-26T06:49:03Z
  phase: Pending
  position: 2
  queue: speech
  ready: 0
  reason: BehindReservation
  run:
    id: da7b8b21471b06be
    queuedAt: '2026-12-29T06:49:03.426000Z'
  running: 0
  succeeded: 0
  waiting: 1
---
apiVersion: muster.dev/v1alpha1
kind: PodGroup
metadata:
  creationTimestamp: '2026-12-29T06:49:05Z'
  generation: 1
  name: success
  namespace: default
  uid: '57d43ef7-861c-4584-a567-f1b32d7b8baf'
spec:
  minMember: 2
status:
  bound: 1
  charged:
    cpu: '1500m'
    memory: '3Gi'
    nvidia.com/gpu: '1'
    pods: '1'
  conditions:
  - lastTransitionTime: '2026-12-29T06:49:05Z'
    message: admitted to queue default
    observedGeneration: 1
    reason: Admitted
    status: 'True'
    type: Admitted
  - lastTransitionTime: '2026-12-29T06:49:05Z'
    message: the minimum was bound
    observedGeneration: 1
    reason: Scheduled
    status: 'True'
    type: Scheduled
  - lastTransitionTime: '2026-12-29T06:49:05Z'
    message: '2 of 2 members are Ready or have succeeded'
    observedGeneration: 1
    reason: Ready
    status: 'True'
    type: Ready
  failed: 0
  phase: Running
  queue: default
  ready: 1
  run:
    admittedAt: '2026-12-29T06:49:05.222000Z'
    id: '22650de714273fcd'
    minMember: 2
    minimumsHash: '08031807b4c340db'
    queue: default
    queuedAt: '2026-12-29T06:49:05.221000Z'
    runningAt: '2026-12-29T06:49:05.314000Z'
    started: true
    successes:
    - count: 1
      deleted: 1
  running: 1
  succeeded: 1
  waiting: 0
---
apiVersion: muster.dev/v1alpha1
kind: PodGroup
metadata:
  creationTimestamp: '2026-12-29T06:49:02Z'
  generation: 1
  labels:
    muster.dev/generated: 'true'
  name: job-generated
  namespace: speech
  ownerReferences:
  - apiVersion: batch/v1
    kind: Job
    name: generated
    uid: '82f1afb9-dcb6-4bdc-923a-4794c0dde847'
  uid: e858b56d-b674-404a-9ead-b18b5c30b843
spec:
  minMember: 2
status:
  bound: 2
  charged:
    cpu: '3'
    memory: '6Gi'
    nvidia.com/gpu: '4'
    pods: '2'
  conditions:
  - lastTransitionTime: '2026-12-29T06:49:02Z'
    message: admitted to queue speech
    observedGeneration: 1
    reason: Admitted
    status: 'True'
    type: Admitted
  - lastTransitionTime: '2026-12-29T06:49:02Z'
    message: the minimum was bound
    observedGeneration: 1
    reason: Scheduled
    status: 'True'
    type: Scheduled
  - lastTransitionTime: '2026-12-29T06:49:02Z'
    message: '2 of 2 members are Ready or have succeeded'
    observedGeneration: 1
    reason: Ready
    status: 'True'
    type: Ready
  failed: 0
  phase: Running
  queue: speech
  ready: 2
  run:
    admittedAt: '2026-12-29T06:49:02.601000Z'
    id: b8fa3840ae54c5ae
    minMember: 2
    minimumsHash: '08031807b4c340db'
    owners:
    - '82f1afb9-dcb6-4bdc-923a-4794c0dde847'
    queue: speech
    queuedAt: '2026-12-29T06:49:02.600000Z'
    runningAt: '2026-12-29T06:49:02.698000Z'
    started: true
  running: 2
  succeeded: 0
  waiting: 0
