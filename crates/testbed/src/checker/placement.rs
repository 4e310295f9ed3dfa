//! Every placement is legal: nodes, neighbours, volumes, shared cards and DRA devices.

use std::collections::BTreeSet;

use muster_engine::*;

use super::changes::Changes;
use super::cluster::*;
use super::devices;
use super::history::GroupHistory;
use super::layouts::{self, Tie};
use super::verdicts::Promise::{LegalPlacement, QuotaHolds, WholeOrNothing};
use super::verdicts::Verdicts;
use crate::hardware::{PARTITIONED, SHAREABLE, driver_of};

/// A pod that has just been bound.
pub struct Binding<'a> {
    pub cluster: &'a Cluster<'a>,
    pub pod: &'a Pod,
    pub id: &'a GroupId,
    pub history: &'a GroupHistory,
    pub changes: &'a Changes,
    pub verdicts: &'a Verdicts,
}

impl Binding<'_> {
    pub fn judge(&self) {
        let Self { cluster, pod, id, changes, .. } = self;
        self.require("gates", !pod.gated, "is gated");
        self.judge_claims();
        if pod.node.as_ref().is_some_and(|node| changes.nodes.contains(node)) {
            return;
        }
        self.require("placements", cluster.node_of(pod).is_some(), "is on a node that does not exist");
        let Some(node) = cluster.node_of(pod) else { return };
        self.require("placements", allows(node, &pod.template.shape), "may not use its node");
        let used = requests_of(cluster.on(&node.name));
        let served = cluster.served_on(node);
        let fits = |(resource, _): (&Resource, _)| {
            resource.name().contains("deviceclass")
                || served.iter().any(|(it, _)| *it == resource)
                || used.get(resource) <= node.allocatable.get(resource)
        };
        self.require("placements", pod.template.shape.requests.iter().all(fits), "overcommits its node");
        self.judge_cards(node);
        if !changes.hardware {
            self.judge_extended_resources(node);
            if cluster.objects.nodes.values().any(|it| cluster.is_surely_unhealthy(it)) {
                self.require(
                    "unhealthy nodes",
                    !cluster.is_surely_unhealthy(node),
                    "is on a node that is broken",
                );
            }
        }
        if !changes.hardware && !changes.undermined.contains(*id) {
            self.judge_neighbours(node);
            self.judge_layout(node);
        }
    }

    fn require(&self, check: &'static str, is_kept: bool, words: &str) {
        let Pod { name, node, .. } = self.pod;
        self.verdicts.require(LegalPlacement, check, is_kept, || format!("{name} on {node:?} {words}"));
    }

    fn judge_cards(&self, node: &Node) {
        let Some(asked) = &self.pod.template.shape.cards else { return };
        let free = free_cards(node, self.cluster.on(&node.name));
        let is_sound = |index: usize| free.get(index).is_some_and(|free| free[0] >= 0 && free[1] >= 0);
        self.require(
            "cards",
            self.pod.cards.indexes().count() == asked.count as usize,
            "has other cards than it asks for",
        );
        self.require("cards", self.pod.cards.indexes().all(is_sound), "overcommits a card");
    }

    /// The pod has a claim with exactly the devices that its requests need beyond its other claims, or needs none and names none.
    fn judge_extended_resources(&self, node: &Node) {
        let Self { cluster, pod, .. } = self;
        let Shape { requests, .. } = &*pod.template.shape;
        let needs = cluster
            .served_on(node)
            .into_iter()
            .map(|(alias, class)| (class.clone(), requests.get(alias) - requests.get(&class)));
        let (needs, claim) = (Resources::from_iter(needs), pod.identity.extended_claim());
        if !needs.is_empty() || claim.is_some() {
            let got =
                claim.iter().flat_map(|it| cluster.picks(it)).map(|it| (Resource::of_class(&it.class), 1));
            let is_reserved = |key| {
                cluster.objects.device_claims.get(key).is_some_and(|it| it.consumers.contains(&pod.uid))
            };
            let is_met = !needs.is_empty()
                && claim.as_ref().is_some_and(is_reserved)
                && Resources::from_iter(got) == needs;
            self.require("extended resources", is_met, "has other devices than its extended resources need");
        }
    }

    fn judge_neighbours(&self, node: &Node) {
        let Self { cluster, pod, .. } = self;
        let has_relations = |pod: &Pod| *pod.template.shape.relations != Relations::default();
        let others =
            cluster.on_nodes().filter(|it| it.uid != pod.uid && (has_relations(it) || has_relations(pod)));
        let mut others = others.filter_map(|other| Some((other, cluster.node_of(other)?))).peekable();
        if others.peek().is_some() {
            let is_apart = !others.any(|other| clash((pod, node), other));
            self.require("neighbours", is_apart, "shares a port, or breaks an anti-affinity");
        }
        for volume in cluster.volumes_of(pod) {
            self.require(
                "volumes",
                volume.is_some_and(|it| is_in_reach(it, node)),
                "has no volume within reach",
            );
        }
        for pick in pod.identity.device_claims().flat_map(|claim| cluster.picks(&claim)) {
            let slice = cluster.objects.slices.get(&pick.device.pool);
            self.require(
                "devices",
                slice.is_none_or(|slice| reaches(node, slice)),
                "cannot reach its device",
            );
        }
    }

    fn judge_layout(&self, node: &Node) {
        let Self { cluster, pod, id, history, .. } = self;
        let Some(layout) = cluster.spec(id).map(|spec| &spec.layout) else { return };
        if let Some(limit) = layout.pods_per_node {
            let members = cluster.on(&node.name).filter(|other| group_of(other).as_ref() == Some(id)).count();
            self.require("pods per node", members <= limit as usize, "is one too many on its node");
        }
        let siblings = || {
            cluster.live(id).filter(|it| it.uid != pod.uid).filter_map(|it| Some((it, cluster.node_of(it)?)))
        };
        for (keys, tie) in layouts::ties(layout, pod) {
            let is_steady = |key: &&Name| {
                let has_key = |(keys, own): &(&[Name], Tie)| *own == tie && keys.contains(key);
                history.written.iter().all(|it| layouts::ties(&it.layout, pod).iter().any(has_key))
                    && (tie != Tie::Segment || layouts::steady_spec(cluster, id, history).is_some())
            };
            for key in keys.iter().filter(is_steady) {
                let tied = siblings().filter(|(other, _)| tie.joins(layout, pod, other));
                let mut domains = tied.filter_map(|(_, node)| node.labels.get(key)).peekable();
                let is_home =
                    domains.peek().is_none() || domains.any(|domain| Some(domain) == node.labels.get(key));
                let check = match tie {
                    Tie::Gang => "domains",
                    Tie::Role => "roles' domains",
                    Tie::Segment => "segments' domains",
                };
                self.require(check, is_home && node.labels.get(key).is_some(), "has left its domain");
            }
        }
        // A segment that has a domain stays there, whoever has been relabelled into that since.
        let is_first = !siblings().any(|(other, _)| Tie::Segment.joins(layout, pod, other));
        let is_exclusive = layouts::rule_of(layout, pod).is_some_and(|rule| rule.is_exclusive);
        if is_exclusive && is_first && layouts::steady_spec(cluster, id, history).is_some() {
            let is_alone = !siblings().any(|other| layouts::intrude(layout, (pod, node), other));
            self.require("exclusive segments", is_alone, "is in another segment's domain");
        }
    }

    /// The claims of the whole minimum are reserved before its first pod is bound.
    fn judge_claims(&self) {
        let Self { cluster, pod, id, history, changes, verdicts } = self;
        if pod.identity.device_claims.is_none() {
            return;
        }
        let is_ready = |pod: &&Pod| {
            let is_reserved = |key| {
                cluster
                    .objects
                    .device_claims
                    .get(&key)
                    .is_some_and(|it| it.consumers.contains(&pod.uid) && it.unready.is_none())
            };
            pod.phase.has_ended() || pod.identity.device_claims().all(is_reserved)
        };
        self.require("devices", is_ready(pod), "was bound before its claims were reserved");
        if history.start(pod).is_some_and(|start| start.pods_bound == 1) && !changes.undermined.contains(*id)
        {
            let size = pod.stamp.as_ref().map_or(0, |stamp| stamp.size as usize);
            verdicts.require(
                WholeOrNothing,
                "gangs' claims",
                cluster.members(id).filter(is_ready).count() >= size,
                || format!("{} was bound before its gang's claims were reserved", pod.name),
            );
        }
    }
}

/// A write to a ResourceClaim that is about to land.
pub fn judge_claim_write(
    cluster: &Cluster,
    ClaimWrite { claim: key, change, .. }: &ClaimWrite,
    verdicts: &Verdicts,
) {
    let Some(claim) = cluster.objects.device_claims.get(key) else { return };
    let require = |check, is_kept, words: &str| {
        verdicts.require(LegalPlacement, check, is_kept, || format!("claim {} {words}: {change:?}", key.1))
    };
    match change {
        ClaimChange::Create(_) | ClaimChange::Protect => {}
        ClaimChange::Unprotect | ClaimChange::Delete => require(
            "releases",
            claim.allocation.is_none() && claim.consumers.is_empty(),
            "is removed while in use",
        ),
        ClaimChange::Reserve { allocation: None, .. } => {
            require("allocations", claim.allocation.is_some(), "is reserved with no allocation")
        }
        ClaimChange::Reserve { allocation: Some(new), .. } => {
            let picks = &new.allocation.picks;
            require("allocations", claim.is_protected && claim.allocation.is_none(), "may not be allocated");
            let others = cluster.objects.device_claims.keys().flat_map(|other| cluster.picks(other));
            let all = Vec::from_iter(others.chain(picks));
            let check = match picks.first().map(|it| &*it.class) {
                Some(PARTITIONED) => "partitions",
                Some(SHAREABLE) => "shares",
                _ => "allocations",
            };
            let is_selected = picks.iter().all(|pick| cluster.may_be_of_its_class(pick));
            require("allocations", is_selected, "gets a device of another class");
            require(check, devices::can_carry(&all), "gets more of a device than others have left");
            require(
                "allocations",
                is_what_it_asks(&claim.spec, picks),
                "gets other devices than it asks for",
            );
        }
        ClaimChange::Release { pods, deallocate } => {
            let runs = |uid: &Uid| cluster.objects.pods.get(uid).is_some_and(|pod| takes_room(pod));
            let mut dropped = claim.consumers.iter().filter(|uid| *deallocate || pods.contains(uid));
            require("releases", !dropped.any(runs), "is taken from a pod that runs");
        }
    }
}

fn is_what_it_asks(ask: &ClaimSpec, picks: &[Pick]) -> bool {
    let got = |choice: &DeviceChoice| {
        picks.iter().filter(|pick| pick.request == choice.name && devices::suits(choice, pick)).count()
    };
    let is_met = |choices: &Vec<DeviceChoice>| {
        let made = Vec::from_iter(choices.iter().filter(|it| got(it) > 0));
        matches!(made[..], [it] if it.count.is_none_or(|count| count as usize == got(it)))
    };
    // In a scenario's slices, each pair of numbered devices has one value of the attribute.
    let values =
        BTreeSet::from_iter(picks.iter().map(|pick| pick.device.name.parse::<usize>().ok().map(|it| it / 2)));
    ask.requests.iter().all(is_met)
        && picks.iter().all(|pick| driver_of(&pick.class) == &*pick.device.driver)
        && (ask.matches.is_empty() || values.len() == 1)
}

/// Once all writes have settled and Kubernetes has cleaned up, only pods that run have devices.
pub fn judge_leaks(cluster: &Cluster, is_being_admitted: impl Fn(&GroupId) -> bool, verdicts: &Verdicts) {
    for pod in cluster.objects.pods.values().filter(|pod| is_waiting(pod)) {
        for (key, _) in cluster.objects.device_claims_of(pod).filter(|(_, claim)| claim.is_extended) {
            verdicts.require(
                QuotaHolds,
                "claims",
                group_of(pod).is_some_and(|id| is_being_admitted(&id)),
                || format!("claim {} of a failed try is left", key.1),
            );
        }
    }
    for ((_, name), claim) in &cluster.objects.device_claims {
        let needs_it = |uid: &Uid| {
            let pod = cluster.objects.pods.get(uid);
            pod.is_some_and(|pod| takes_room(pod) || group_of(pod).is_some_and(|id| is_being_admitted(&id)))
        };
        let is_used = claim.consumers.iter().all(needs_it)
            && (claim.allocation.is_none() || !claim.consumers.is_empty());
        verdicts.require(QuotaHolds, "claims", is_used, || {
            format!("claim {name} has leaked: {:?}", claim.consumers)
        });
    }
}
