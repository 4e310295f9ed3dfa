//! Labels, annotations and well-known names.

/// The scheduler name that Muster answers to by default.
pub const SCHEDULER_NAME: &str = "muster";
/// The queue of a group that names none, in a namespace that names none.
pub const DEFAULT_QUEUE: &str = "default";

/// Pod label: the PodGroup, in the pod's namespace, that the pod is a member of.
pub const POD_GROUP: &str = "muster.dev/pod-group";
/// Pod annotation: with [`POD_GROUP`], makes Muster create the PodGroup with this minimum.
pub const MIN_MEMBER: &str = "muster.dev/min-member";
/// Pod label: the pod's role in its group.
pub const ROLE: &str = "muster.dev/role";
/// Pod label: the pod's segment, in place of the one that its rank implies.
pub const SEGMENT: &str = "muster.dev/segment";
/// Label on a pod or its owner: the queue of a lone pod or a generated PodGroup. Namespace label: its own queue.
pub const QUEUE: &str = "muster.dev/queue";
/// Pod annotation: further PodGroup spec fields, as YAML or JSON, for a lone pod or a generated PodGroup.
pub const SPEC: &str = "muster.dev/spec";
/// Annotation on a pod or its owner, `"true"` or `"false"`: whether the owner's pods form a gang.
pub const GANG: &str = "muster.dev/gang";
/// Pod annotation, written by Muster with the Binding: the run that the pod was bound in.
pub const RUN: &str = "muster.dev/run";
/// PodGroup label, `"true"` on those that Muster generates from pods and later deletes.
pub const GENERATED: &str = "muster.dev/generated";
/// Job annotation, written by Muster: it has suspended the job for an eviction, and will resume it.
pub const SUSPENDED: &str = "muster.dev/suspended";
/// Job annotation, written by Muster: a time limit has ended the job, and its pods are not bound.
pub const ENDED: &str = "muster.dev/ended";
/// Annotation on a pod or its job: whose it is. The job's wins. Default: the name of the namespace.
pub const USER: &str = "muster.dev/user";
/// Annotation on a pod, its job or its PodGroup, `"true"`: it does not start, and keeps its place in line.
pub const HOLD: &str = "muster.dev/hold";
/// Node annotation, written by Muster: `"pending"` during a fault, and then when its probation ends, in RFC 3339.
pub const PROBATION: &str = "muster.dev/probation";
/// Annotation on a pod or its job: when it last saved its work, in RFC 3339.
pub const CHECKPOINTED_AT: &str = "muster.dev/checkpointed-at";
/// Pod annotation, written by Muster while a lone pod waits: the part of a PodGroup's status that tells of the wait, as JSON.
pub const STATUS: &str = "muster.dev/status";

/// Every label that Muster reads or writes.
pub const LABELS: &[&str] = &[POD_GROUP, ROLE, SEGMENT, QUEUE, GENERATED];
/// Every annotation that Muster reads or writes.
pub const ANNOTATIONS: &[&str] =
    &[MIN_MEMBER, SPEC, GANG, RUN, SUSPENDED, ENDED, USER, HOLD, PROBATION, CHECKPOINTED_AT, STATUS];
