//! The keys of the annotations and labels that Muster reads or writes, other than its own, which are in `muster_api::keys`.
//!
//! Invariant: every annotation that is read is listed in [`KEPT`], and every label of a job in [`OF_JOBS`]. All others are dropped.

use muster_api::keys as muster;

/// Marks the ResourceClaim that a scheduler has made for a pod's extended resources.
pub const EXTENDED_CLAIM: &str = "resource.kubernetes.io/extended-resource-claim";

pub mod storage {
    pub const BIND_COMPLETED: &str = "pv.kubernetes.io/bind-completed";
    pub const BOUND_BY_CONTROLLER: &str = "pv.kubernetes.io/bound-by-controller";
    pub const IS_DEFAULT_CLASS: &str = "storageclass.kubernetes.io/is-default-class";
    pub const OLD_CLASS: &str = "volume.beta.kubernetes.io/storage-class";
    pub const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
}

pub mod autoscalers {
    pub const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";
    pub const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";
}

/// On a node whose GPUs HAMi's device plugin offers.
pub const HAMI_CARDS: &str = "hami.io/node-nvidia-register";

pub mod cgpu {
    pub const INDEXES: &str = "GPU_IDX";
    pub const COMPUTE: &str = "GPU_CORE_POD";
    pub const MEMORY: &str = "GPU_MEM_POD";
}

/// The annotations of a GPU-sharing protocol that Muster does not support.
pub const GPU_FRACTION: [&str; 2] = ["gpu-fraction", "gpu-memory"];

pub mod kai {
    pub const GROUP_NAME: &str = "pod-group-name";
    pub const TOPOLOGY: &str = "kai.scheduler/topology";
    pub const REQUIRED: &str = "kai.scheduler/topology-required-placement";
    pub const PREFERRED: &str = "kai.scheduler/topology-preferred-placement";
    pub const SEGMENT_REQUIRED: &str = "kai.scheduler/segment-topology-required-placement";
    pub const NODE_POOL: &str = "kai.scheduler/node-pool";
    pub const PREEMPTIBILITY: &str = "kai.scheduler/preemptibility";
    pub const PRIORITY_CLASS: &str = "priorityClassName";
    pub const PROJECT: &str = "project";
    pub const QUEUES: [&str; 2] = ["kai.scheduler/queue", "runai/queue"];
}

pub mod kube_batch {
    pub const GROUP_NAME: &str = "scheduling.k8s.io/group-name";
    pub const MIN_MEMBER: &str = "scheduling.k8s.io/group-min-member";
}

pub mod kueue {
    pub const GROUP: &str = "kueue.x-k8s.io/pod-group-name";
    pub const MAX_RUNTIME: &str = "kueue.x-k8s.io/max-exec-time-seconds";
    pub const COUNT: &str = "kueue.x-k8s.io/pod-group-total-count";
    pub const INDEX_LABEL: &str = "kueue.x-k8s.io/pod-group-pod-index-label";
    pub const INDEX_OFFSET: &str = "kueue.x-k8s.io/pod-index-offset";
    pub const ROLE_HASH: &str = "kueue.x-k8s.io/role-hash";
    pub const REQUIRED: &str = "kueue.x-k8s.io/podset-required-topology";
    pub const PREFERRED: &str = "kueue.x-k8s.io/podset-preferred-topology";
    pub const SLICE_REQUIRED: &str = "kueue.x-k8s.io/podset-slice-required-topology";
    pub const SLICE_SIZE: &str = "kueue.x-k8s.io/podset-slice-size";
    pub const SLICE_LAYERS: &str = "kueue.x-k8s.io/podset-slice-required-topology-constraints";
    pub const POD_SET_GROUP: &str = "kueue.x-k8s.io/podset-group-name";
    /// The label that asks Kueue to manage a job, and the one that Kueue puts on its pod templates.
    pub const QUEUE: &str = "kueue.x-k8s.io/queue-name";
    pub const POD_SET: &str = "kueue.x-k8s.io/podset";
    /// Kueue puts this on what it has admitted.
    pub const WORKLOAD: &str = "kueue.x-k8s.io/workload";
}

pub mod volcano {
    pub const MIN_MEMBER: &str = "scheduling.volcano.sh/group-min-member";
    pub const QUEUE: &str = "scheduling.volcano.sh/queue-name";
    pub const TASK: &str = "volcano.sh/task-spec";
    pub const PREEMPTABLE: &str = "volcano.sh/preemptable";
    pub const COOLDOWN: &str = "volcano.sh/cooldown-time";
    pub const NUMA_POLICY: &str = "volcano.sh/numa-topology-policy";
    pub const NODE_GROUP_LIMITS: &str = "volcano.sh/nodegroup-resource-limits";
    /// KubeRay's label for [`HIGHEST_TIER`].
    pub const HIGHEST_TIER_ALLOWED: &str = "volcano.sh/network-topology-highest-tier-allowed";
    pub const TOPOLOGY_MODE: &str = "volcano.sh/network-topology-mode";
    pub const HIGHEST_TIER: &str = "volcano.sh/network-topology-highest-tier";
}

pub mod yunikorn {
    pub const ALLOW_PREEMPTION: &str = "yunikorn.apache.org/allow-preemption";
    pub const QUOTA: &str = "yunikorn.apache.org/namespace.quota";
    pub const GUARANTEED: &str = "yunikorn.apache.org/namespace.guaranteed";
    pub const MAX_CPU: &str = "yunikorn.apache.org/namespace.max.cpu";
    pub const MAX_MEMORY: &str = "yunikorn.apache.org/namespace.max.memory";
    pub const APP_ID: &str = "yunikorn.apache.org/app-id";
    pub const POLICY: &str = "yunikorn.apache.org/schedulingPolicyParameters";
    pub const QUEUE: &str = "yunikorn.apache.org/queue";
    pub const TASK_GROUP: &str = "yunikorn.apache.org/task-group-name";
    pub const TASK_GROUPS: &str = "yunikorn.apache.org/task-groups";
}

pub mod job_set {
    pub const EXCLUSIVE: &str = "alpha.jobset.sigs.k8s.io/exclusive-topology";
    /// With this annotation, nodes were labelled beforehand, and no pod waits for another.
    pub const BY_NODE_SELECTOR: &str = "alpha.jobset.sigs.k8s.io/node-selector";
}

pub mod leader_worker_set {
    pub const EXCLUSIVE: &str = "leaderworkerset.sigs.k8s.io/exclusive-topology";
    /// On each pod: the size of its own replica.
    pub const SIZE: &str = "leaderworkerset.sigs.k8s.io/size";
    pub const SUBGROUP_EXCLUSIVE: &str = "leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology";
}

/// The annotations that are kept when an object is parsed.
pub const KEPT: &[&str] = &[
    muster::MIN_MEMBER,
    muster::SPEC,
    muster::GANG,
    muster::USER,
    muster::HOLD,
    muster::CHECKPOINTED_AT,
    muster::PROBATION,
    muster::STATUS,
    autoscalers::DO_NOT_DISRUPT,
    autoscalers::SAFE_TO_EVICT,
    muster::RUN,
    muster::SUSPENDED,
    muster::ENDED,
    EXTENDED_CLAIM,
    storage::SELECTED_NODE,
    storage::BIND_COMPLETED,
    storage::IS_DEFAULT_CLASS,
    storage::OLD_CLASS,
    cgpu::INDEXES,
    cgpu::COMPUTE,
    cgpu::MEMORY,
    GPU_FRACTION[0],
    GPU_FRACTION[1],
    HAMI_CARDS,
    kai::GROUP_NAME,
    kai::TOPOLOGY,
    kai::REQUIRED,
    kai::PREFERRED,
    kai::SEGMENT_REQUIRED,
    kube_batch::GROUP_NAME,
    kube_batch::MIN_MEMBER,
    kueue::GROUP,
    kueue::COUNT,
    kueue::INDEX_LABEL,
    kueue::INDEX_OFFSET,
    kueue::ROLE_HASH,
    kueue::REQUIRED,
    kueue::PREFERRED,
    kueue::SLICE_REQUIRED,
    kueue::SLICE_SIZE,
    kueue::SLICE_LAYERS,
    kueue::POD_SET_GROUP,
    kueue::WORKLOAD,
    volcano::MIN_MEMBER,
    volcano::QUEUE,
    volcano::TASK,
    volcano::PREEMPTABLE,
    volcano::COOLDOWN,
    volcano::NUMA_POLICY,
    volcano::NODE_GROUP_LIMITS,
    volcano::TOPOLOGY_MODE,
    volcano::HIGHEST_TIER,
    yunikorn::ALLOW_PREEMPTION,
    yunikorn::QUOTA,
    yunikorn::GUARANTEED,
    yunikorn::MAX_CPU,
    yunikorn::MAX_MEMORY,
    yunikorn::APP_ID,
    yunikorn::POLICY,
    yunikorn::QUEUE,
    yunikorn::TASK_GROUP,
    yunikorn::TASK_GROUPS,
    job_set::EXCLUSIVE,
    job_set::BY_NODE_SELECTOR,
    leader_worker_set::EXCLUSIVE,
    leader_worker_set::SIZE,
    leader_worker_set::SUBGROUP_EXCLUSIVE,
];

/// The labels of other schedulers that are kept of a job.
pub const OF_JOBS: &[&str] = &[
    kai::NODE_POOL,
    kai::PREEMPTIBILITY,
    kai::PRIORITY_CLASS,
    kai::PROJECT,
    kai::QUEUES[0],
    kai::QUEUES[1],
    kueue::MAX_RUNTIME,
    volcano::COOLDOWN,
    volcano::HIGHEST_TIER_ALLOWED,
    volcano::PREEMPTABLE,
    volcano::TOPOLOGY_MODE,
];
