//! What the nodes lack, in words.

use muster_engine::{
    Census, Lack, MAX_CONSUMERS, MAX_DEVICES, Never, PoolFault, Rejection, Resource, Resources,
    SegmentShortage, Shape, Shortage,
};

use crate::convert::amounts::readable;

const MAX_REJECTIONS_NAMED: usize = 5;

pub fn explain(shortage: &Shortage) -> String {
    let Shortage { shape, needed, fit, beside_others, domain, census, .. } = shortage;
    let pods = if *needed == 1 { "pod" } else { "pods" };
    let beside = if *beside_others { " beside the other members" } else { "" };
    let (size, verb) = (size(shape), agree(*fit, "fits", "fit"));
    let never = match &shortage.why_never() {
        Some(never) if census.nodes > 0 => {
            format!("; {}, so it can never fit these nodes", why_never(never, Some(&shape.requests)))
        }
        _ => String::new(),
    };
    let labels: Vec<_> = domain.iter().map(|(key, value)| format!("{key}={value}")).collect();
    let inside = if labels.is_empty() { String::new() } else { format!(" in {}", labels.join(",")) };
    let causes = causes(census, &shape.requests);
    let of_role = shortage.role.as_ref().map(|role| format!(" of role {role}")).unwrap_or_default();
    let Some(SegmentShortage { needed: segments, fit: whole, tied, has_no_domain_left }) = &shortage.segments
    else {
        return format!("needs {needed} {pods}{size}{of_role}, {fit} {verb}{inside}{beside}{causes}{never}");
    };
    let (noun, verb_of_whole) = (agree(*segments, "segment", "segments"), agree(*whole, "fits", "fit"));
    let next = match tied {
        Some(segment) => format!(
            "segment {segment} needs {needed} {pods}{size} beside its other members, and {fit} {verb}{inside}{causes}"
        ),
        None if *has_no_domain_left => "other exclusive segments have every domain".into(),
        None if domain.is_empty() => {
            format!("the next needs {needed} {pods}{size}, and {fit} {verb}{causes}")
        }
        None => format!(
            "the next needs {needed} {pods}{size}, and the best remaining domain, {}, holds {fit}{beside}{causes}",
            labels.join(",")
        ),
    };
    format!("needs {segments} {noun}{of_role}, {whole} {verb_of_whole}; {next}{never}")
}

/// The message has already named pods with these `requests`.
pub(super) fn why_never(never: &Never, requests: Option<&Resources>) -> String {
    match never {
        Never::Room { shape, capacity, .. } if Some(&shape.requests) == requests => {
            format!("even if the cluster were empty, {capacity} would fit")
        }
        Never::Room { shape, needed, capacity } => {
            format!(
                "even if the cluster were empty, {capacity} of its {needed} pods{} would fit",
                size(shape)
            )
        }
        Never::Domains { keys, pods, needed, capacity } => {
            let (keys, pods) = (keys.join(" and "), format!("{pods} {}", agree(*pods, "pod", "pods")));
            match needed {
                1 => format!("even if the cluster were empty, no domain of {keys} would hold {pods}"),
                _ => format!(
                    "even if the cluster were empty, the domains of {keys} would hold {capacity} of {needed} segments of {pods}"
                ),
            }
        }
        Never::Sum { resource, needed, allocatable } => {
            let [needed, allocatable] = [needed, allocatable].map(|amount| readable(resource, *amount));
            format!("its pods need {needed} {} together, and their nodes have {allocatable}", resource.name())
        }
        Never::Apart { key, needed, domains } => {
            format!("its anti-affinity needs {needed} values of {key}, and its nodes have {domains}")
        }
        Never::Consumers { claim } => {
            format!(
                "Kubernetes reserves ResourceClaim {claim} for {MAX_CONSUMERS} pods at most; use a claim template"
            )
        }
        Never::Devices => "none has devices that meet a pod's claims, free or not".into(),
    }
}

fn size(shape: &Shape) -> String {
    let requests = shape.as_asked();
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
    let [is, has, does] =
        [("is", "are"), ("has", "have"), ("does", "do")].map(|(one, many)| agree(nodes, one, many));
    match rejection {
        Rejection::Cordoned => format!("{is} cordoned"),
        Rejection::Taint(key) => format!("{has} taint {key}"),
        Rejection::Avoided => format!("{is} avoided for rejecting pods"),
        Rejection::Unhealthy(signal) => format!("{is} unhealthy ({signal})"),
        Rejection::NodeSelector => format!("{does} not match the nodeSelector"),
        Rejection::NodeAffinity => format!("{does} not match the node affinity"),
        Rejection::Feature(feature) => format!("{does} not declare the feature {feature}"),
        Rejection::Withheld(cause) => format!("{has} GPUs that {cause}"),
        Rejection::NoDriver(driver) => format!("{does} not have the CSI driver {driver}"),
        Rejection::NoDomain(key) => format!("{has} no label {key}, which topology.required names"),
        Rejection::OtherDomain => format!("{is} in another domain of topology.required"),
        Rejection::HostPort(port) => format!("{has} host port {port} taken"),
        Rejection::PodsPerNode => format!("{is} at maxPodsPerNode"),
        Rejection::Affinity(key) => format!("{does} not meet the pod affinity by {key}"),
        Rejection::AntiAffinity(key) => format!("{is} closed by the pod anti-affinity by {key}"),
        Rejection::OthersAntiAffinity(key) => format!("{is} closed by another pod's anti-affinity by {key}"),
        Rejection::Spread(key) => format!("{does} not meet the topology spread over {key}"),
        Rejection::ClaimInUse(claim) => {
            format!("{is} closed as another pod has the ReadWriteOncePod claim {claim}")
        }
        Rejection::VolumeOutOfReach(claim) => format!("cannot reach the volume of claim {claim}"),
        Rejection::NoVolume(claim) => format!("can get no volume for claim {claim}"),
        Rejection::Cards => format!("{has} no shared card with that much free"),
        Rejection::CardsInDoubt => format!("{has} a pod whose card is not known"),
        Rejection::Devices => format!("{has} no free devices that meet the claims"),
        Rejection::DeviceTaint(key) => format!("{has} devices with taint {key}"),
        Rejection::DevicePool(fault) => {
            let flaw = match fault {
                PoolFault::Incomplete => "that its driver has not published whole",
                PoolFault::DuplicateName => "in which two devices or counter sets have one name",
                PoolFault::UnknownCounter => "that lacks a counter which one of them consumes",
            };
            format!("{has} devices in a pool {flaw}")
        }
        Rejection::DeviceClaimFull(claim) => format!(
            "{is} closed as Kubernetes reserves ResourceClaim {claim} for {MAX_CONSUMERS} pods at most; use a claim template"
        ),
        Rejection::DevicesTooCostly => format!(
            "{has} devices that are too costly to choose among; give the claims fewer requests and constraints"
        ),
        Rejection::DevicesOutOfReach => "cannot reach the devices that a claim already has".into(),
        Rejection::NeedsNoClaim(claim) => {
            format!(
                "{does} not use DRA, to which an earlier try has tied the pod whose status names {claim} (delete that pod)"
            )
        }
        Rejection::TooManyDevices => {
            format!("would need a ResourceClaim of more devices than Kubernetes' {MAX_DEVICES}")
        }
        Rejection::DeviceSelector { class, error } => {
            let whose = class.as_ref().map(|name| format!(" of DeviceClass {name}")).unwrap_or_default();
            format!("{has} a device on which a CEL selector{whose} fails: {error}")
        }
        Rejection::DeviceUnsupported(field) => {
            format!("{has} devices that use {field}, which Muster cannot check")
        }
        Rejection::Booked => format!("{is} booked"),
        Rejection::Spare => format!("{has} only another gang's spare free"),
        Rejection::Pool => format!("{is} in a pool whose quota is used up"),
        Rejection::AttachLimit(driver) => format!("can attach no more volumes of {driver}"),
    }
}

fn agree(count: u32, one: &'static str, many: &'static str) -> &'static str {
    if count == 1 { one } else { many }
}

#[cfg(test)]
mod tests {
    use muster_engine::{Aliases, ClaimSpec, DeviceChoice, Shared};

    use super::*;

    fn shortage(asked: i128, needed: u32, fit: u32, census: Census) -> String {
        let requests =
            [(Resource::named("nvidia.com/gpu"), asked), (Resource::Pods, 1)].into_iter().collect();
        let shape = Shared::new(Shape { requests, ..Shape::default() });
        explain(&Shortage { shape, needed, fit, census, ..Shortage::default() })
    }

    fn lack(nodes: u32, most_free: i128, total_free: i128) -> Vec<Lack> {
        vec![Lack { resource: Resource::named("nvidia.com/gpu"), nodes, most_free, total_free }]
    }

    #[test]
    fn a_shortage_counts_nodes_by_cause() {
        let census = Census {
            nodes: 12,
            capacity: 9,
            lacking: lack(7, 4, 6),
            rejected: vec![(Rejection::Taint("maintenance".into()), 3)],
        };
        assert_eq!(
            shortage(8, 4, 2, census),
            "needs 4 pods of 8 nvidia.com/gpu, 2 fit; of 12 nodes 7 lack nvidia.com/gpu (at most 4 free), 3 have taint maintenance"
        );
    }

    #[test]
    fn a_claims_devices_are_named_once() {
        let choice = DeviceChoice { class: "gpu".into(), count: Some(8), ..DeviceChoice::default() };
        let claim = Shared::new(ClaimSpec { requests: vec![vec![choice]], ..ClaimSpec::default() });
        let aliases = Aliases([(Resource::of_class("gpu"), Resource::named("nvidia.com/gpu"))].into());
        let shape = Shape::default().with_devices(vec![claim], &aliases);
        assert_eq!(size(&shape), " of 8 gpu.deviceclass.resource.k8s.io/devices");
    }

    #[test]
    fn scattered_room_is_told_apart_from_none() {
        assert_eq!(
            shortage(4, 1, 0, Census { nodes: 3, capacity: 6, lacking: lack(3, 2, 4), rejected: vec![] }),
            "needs 1 pod of 4 nvidia.com/gpu, 0 fit; of 3 nodes 3 lack nvidia.com/gpu (at most 2 free on one, 4 in all)"
        );
    }
}
