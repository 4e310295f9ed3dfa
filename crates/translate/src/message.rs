//! A blocker as a reason and a sentence with numbers.

use muster_api::{keys, reasons};
use muster_engine::{
    Blocker, Cause, Census, Denial, Lack, QueueState, Rejection, Resource, Resources, Shortage,
};

use crate::amounts::readable;

/// An Event's note may have 1,024 bytes.
const MAX_BYTES: usize = 1000;
const MAX_REJECTIONS_NAMED: usize = 5;

pub fn reason(blocker: &Blocker) -> &'static str {
    match blocker {
        Blocker::GroupNotFound { .. } => reasons::POD_GROUP_NOT_FOUND,
        Blocker::InvalidSpec { .. }
        | Blocker::Disagreement { .. }
        | Blocker::PriorityClassNotFound { .. } => reasons::INVALID_SPEC,
        Blocker::Members { .. } | Blocker::EarlierJob { .. } => reasons::WAITING_FOR_MEMBERS,
        Blocker::WrongScheduler { .. } => reasons::WRONG_SCHEDULER,
        Blocker::Unsupported { .. } | Blocker::Repelled { .. } => reasons::UNSUPPORTED,
        Blocker::QueueNotFound { .. } => reasons::QUEUE_NOT_FOUND,
        Blocker::QueueNotOpen { .. } => reasons::QUEUE_NOT_OPEN,
        Blocker::QueueNotAllowed { .. } => reasons::QUEUE_NOT_ALLOWED,
        Blocker::Quota { .. } => reasons::QUOTA_EXCEEDED,
        Blocker::Capacity(_) | Blocker::MinResources { .. } => reasons::INSUFFICIENT_CAPACITY,
        Blocker::TimedOut(_) => reasons::TIMED_OUT,
        Blocker::BindRefused { .. } => reasons::BIND_REFUSED,
    }
}

/// Autoscalers act on `Unschedulable`, so it is kept for what more nodes can cure.
pub fn pod_reason(blocker: &Blocker) -> &'static str {
    match reason(blocker) {
        reasons::INSUFFICIENT_CAPACITY => reasons::UNSCHEDULABLE,
        other => other,
    }
}

pub fn explain(blocker: &Blocker) -> String {
    one_line(&match blocker {
        Blocker::GroupNotFound { group } => {
            format!(
                "PodGroup {group} does not exist; create it, or annotate the pods with {}",
                keys::MIN_MEMBER
            )
        }
        Blocker::InvalidSpec { problem } => problem.to_string(),
        Blocker::Disagreement { pods: [a, b], specs: [spec_a, spec_b] } => {
            format!(
                "members disagree about the spec: pod {a} declares {spec_a}, and pod {b} declares {spec_b}"
            )
        }
        Blocker::PriorityClassNotFound { class } => {
            format!("spec.priorityClassName: PriorityClass {class} does not exist")
        }
        Blocker::Members { role, present, needed, gated } => {
            let role = role.as_ref().map(|role| format!(" of role {role}")).unwrap_or_default();
            let hint = match (present, gated) {
                (0, 0) => String::new(),
                (_, 0) => "; if no more come, see their controller's events and any ResourceQuota".into(),
                _ => format!(", not counting {gated} behind a scheduling gate"),
            };
            format!("{present} of {needed} pods{role} exist{hint}")
        }
        Blocker::EarlierJob { kind, name } => format!("pods of an earlier {kind} {name} are still running"),
        Blocker::WrongScheduler { pod, scheduler } => {
            format!(
                "pod {pod} has the label {} but names scheduler {scheduler}; set its spec.schedulerName to Muster's",
                keys::POD_GROUP
            )
        }
        Blocker::Unsupported { pod, field } => format!("pod {pod} uses {field}, which Muster cannot check"),
        Blocker::Repelled { pod } => {
            format!(
                "the required podAntiAffinity of a running pod selects pod {pod}, and Muster cannot check it"
            )
        }
        Blocker::QueueNotFound { queue } => format!("Queue {queue} does not exist"),
        Blocker::QueueNotOpen { queue, state } => format!("queue {queue} {}", queue_state(state)),
        Blocker::QueueNotAllowed { queue, namespace, denial } => {
            let why = match denial {
                Denial::NamespaceUnknown => "Muster has not seen the namespace yet".into(),
                Denial::NotSelected => "the queue's namespaceSelector does not pick it".into(),
                Denial::TiedTo(own) => format!("its label {} ties it to queue {own}", keys::QUEUE),
            };
            format!("namespace {namespace} may not use queue {queue}: {why}")
        }
        Blocker::Quota { queue, resource, needed, used, quota } => {
            let never = if needed > quota { ", so it cannot start unless the quota is raised" } else { "" };
            let [needed, used, quota] = [needed, used, quota].map(|amount| readable(resource, *amount));
            format!("needs {needed} {}; queue {queue} uses {used} of {quota}{never}", resource.name())
        }
        Blocker::Capacity(shortage) => capacity(shortage),
        Blocker::MinResources { resource, needed, free } => {
            let [needed, free] = [needed, free].map(|amount| readable(resource, *amount));
            format!(
                "minResources needs {needed} {} beyond its pods; {free} would be free and not promised to others",
                resource.name()
            )
        }
        Blocker::TimedOut(cause) => {
            format!("{}; no pod is bound until the spec or the pods' owner changes", eviction(*cause))
        }
        Blocker::BindRefused { pod, message } => format!("the Binding of pod {pod} was refused: {message}"),
    })
}

pub fn eviction(cause: Cause) -> &'static str {
    match cause {
        Cause::BindUndone => "the rest of the gang could not be bound",
        Cause::Requeued => "replacements found no room within recovery.timeoutSeconds",
        Cause::WaitLimit => "the group waited longer than maxWaitSeconds",
        Cause::RuntimeLimit => "the group ran longer than maxRuntimeSeconds",
    }
}

pub(crate) fn queue_state(state: &QueueState) -> String {
    match state {
        QueueState::Open => "is open".into(),
        QueueState::Paused => "is paused".into(),
        QueueState::Closed(_) => "is closed, and takes no new groups".into(),
        QueueState::Invalid(problem) => format!("is invalid: {problem}"),
    }
}

fn capacity(Shortage { shape, needed, fit, beside_others, census }: &Shortage) -> String {
    let pods = if *needed == 1 { "pod" } else { "pods" };
    let beside = if *beside_others { " beside the other members" } else { "" };
    let (size, verb) = (size(&shape.requests), agree(*fit, "fits", "fit"));
    format!("needs {needed} {pods}{size}, {fit} {verb}{beside}{}", causes(census, &shape.requests))
}

fn size(requests: &Resources) -> String {
    let asked = requests.iter().filter(|(resource, _)| **resource != Resource::Pods);
    let parts: Vec<_> = asked
        .map(|(resource, amount)| format!("{} {}", readable(resource, amount), resource.name()))
        .collect();
    if parts.is_empty() { String::new() } else { format!(" of {}", parts.join(" + ")) }
}

fn causes(census: &Census, requests: &Resources) -> String {
    let mut parts: Vec<_> = census.lacking.iter().map(|lack| lacking(lack, requests)).collect();
    let mut rejected: Vec<_> = census.rejected.iter().collect();
    rejected.sort_by_key(|(_, nodes)| std::cmp::Reverse(*nodes));
    let (named, others) = rejected.split_at(rejected.len().min(MAX_REJECTIONS_NAMED));
    parts.extend(named.iter().map(|(rejection, nodes)| format!("{nodes} {}", closed(rejection, *nodes))));
    if !others.is_empty() {
        parts.push(format!("{} closed for other causes", others.iter().map(|(_, nodes)| nodes).sum::<u32>()));
    }
    let nodes = format!("{} {}", census.nodes, agree(census.nodes, "node", "nodes"));
    match (census.nodes, parts.is_empty()) {
        (0, _) => "; the cluster has no nodes".into(),
        (_, true) => format!("; the cluster has {nodes}"),
        _ => format!("; of {nodes} {}", parts.join(", ")),
    }
}

fn lacking(Lack { resource, nodes, most_free, total_free }: &Lack, requests: &Resources) -> String {
    let scattered = match *total_free >= requests.get(resource) {
        true => format!(" on one, {} in all", readable(resource, *total_free)),
        false => String::new(),
    };
    let (verb, most) = (agree(*nodes, "lacks", "lack"), readable(resource, *most_free));
    format!("{nodes} {verb} {} (at most {most} free{scattered})", resource.name())
}

fn closed(rejection: &Rejection, nodes: u32) -> String {
    match rejection {
        Rejection::Cordoned => format!("{} cordoned", agree(nodes, "is", "are")),
        Rejection::Taint(key) => format!("{} taint {key}", agree(nodes, "has", "have")),
        Rejection::Avoided => format!("{} avoided for rejecting pods", agree(nodes, "is", "are")),
        Rejection::NodeSelector => format!("{} not match the nodeSelector", agree(nodes, "does", "do")),
        Rejection::NodeAffinity => format!("{} not match the node affinity", agree(nodes, "does", "do")),
    }
}

fn agree(count: u32, one: &'static str, many: &'static str) -> &'static str {
    if count == 1 { one } else { many }
}

/// Users' text ends up in terminals and logs, so it may hold no control characters.
pub fn one_line(text: &str) -> String {
    let mut line: String = text.chars().map(|c| if c.is_control() { ' ' } else { c }).collect();
    if line.len() > MAX_BYTES {
        line.truncate(line.floor_char_boundary(MAX_BYTES - 3));
        line.push_str("...");
    }
    line
}

#[cfg(test)]
mod tests {
    use muster_engine::{Shape, Shared};

    use super::*;

    fn shortage(asked: i128, needed: u32, fit: u32, census: Census) -> String {
        let requests =
            [(Resource::named("nvidia.com/gpu"), asked), (Resource::Pods, 1)].into_iter().collect();
        let shape = Shared::new(Shape { requests, ..Shape::default() });
        explain(&Blocker::Capacity(Box::new(Shortage { shape, needed, fit, beside_others: false, census })))
    }

    fn lack(nodes: u32, most_free: i128, total_free: i128) -> Vec<Lack> {
        vec![Lack { resource: Resource::named("nvidia.com/gpu"), nodes, most_free, total_free }]
    }

    #[test]
    fn a_shortage_counts_nodes_by_cause() {
        let census = Census {
            nodes: 12,
            lacking: lack(7, 4, 6),
            rejected: vec![(Rejection::Taint("maintenance".into()), 3)],
        };
        assert_eq!(
            shortage(8, 4, 2, census),
            "needs 4 pods of 8 nvidia.com/gpu, 2 fit; of 12 nodes 7 lack nvidia.com/gpu (at most 4 free), 3 have taint maintenance"
        );
    }

    #[test]
    fn scattered_room_is_told_apart_from_none() {
        assert_eq!(
            shortage(4, 1, 0, Census { nodes: 3, lacking: lack(3, 2, 4), rejected: vec![] }),
            "needs 1 pod of 4 nvidia.com/gpu, 0 fit; of 3 nodes 3 lack nvidia.com/gpu (at most 2 free on one, 4 in all)"
        );
    }

    #[test]
    fn text_from_users_stays_one_bounded_line() {
        let message = explain(&Blocker::InvalidSpec { problem: "é\n\u{1b}[2J".repeat(500).into() });
        assert!(message.len() <= MAX_BYTES && !message.contains(char::is_control));
    }
}
