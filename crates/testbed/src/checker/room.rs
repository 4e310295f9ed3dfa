//! Whether pods fit, by trying every node for each in turn.
//!
//! The statuses do not tell exactly what is held or reserved, so the question is put in one of two ways. For
//! [`Room::surely_holds`] every doubt counts against the pods, and for [`Room::may_hold`] every doubt counts for them.

use std::collections::BTreeMap;

use muster_engine::*;

use super::cluster::*;
use super::devices::{self, LEAST_SHARE};
use super::layouts::{self, Tie};
use crate::hardware::{SHAREABLE, driver_of, gpu};

/// A search that has tried so many nodes gives no answer.
const BUDGET: u32 = 20_000;

/// Pods to be placed together.
#[derive(Clone)]
pub struct Gang {
    pub id: GroupId,
    pub pods: Vec<Pod>,
    pub layout: Layout,
    /// What its queue is charged beside them, on no node.
    pub min_resources: Resources,
}

impl Gang {
    pub fn requests(&self) -> Resources {
        requests_of(&self.pods)
    }

    pub fn is_of_like_pods(&self) -> bool {
        self.pods.iter().all(|pod| pod.template.shape == self.pods[0].template.shape)
    }
}

#[derive(Clone)]
pub struct Site<'a> {
    pub node: &'a Node,
    pub free: Resources,
    pub cards: Vec<[i64; 2]>,
    pub pods: Vec<&'a Pod>,
}

impl Site<'_> {
    /// Takes room on cards that are not known.
    pub fn take(&mut self, requests: &Resources) {
        self.free.add(requests, -1);
        if self.node.cards.as_ref().is_some_and(|cards| requests.iter().any(|(it, _)| is_of_cards(it, cards)))
        {
            self.cards.clear();
        }
    }
}

fn is_of_cards(resource: &Resource, cards: &Cards) -> bool {
    *resource == cards.kind || resource.name().ends_with("cgpu_memory")
}

#[derive(Clone)]
pub struct Room<'a> {
    cluster: &'a Cluster<'a>,
    pub sites: BTreeMap<&'a Name, Site<'a>>,
    /// What each limit on the gang's queue leaves.
    pub quota: Vec<(Item, Amount)>,
    /// What is promised on no node in particular.
    pub unplaced: Resources,
}

impl<'a> Room<'a> {
    /// The nodes, with only the pods that stay on them. Devices that are reached over the network are left out.
    pub fn new(cluster: &'a Cluster<'a>, stays: impl Fn(&Pod) -> bool) -> Self {
        let objects = cluster.objects;
        let is_kept = |claim: &&DeviceClaim| {
            let is_gone = |uid: &Uid| objects.pods.get(uid).is_some_and(|pod| takes_room(pod) && !stays(pod));
            claim.consumers.is_empty() || !claim.consumers.iter().all(is_gone)
        };
        let claims = objects.device_claims.values().map(Box::as_ref).filter(is_kept);
        let picks = claims.flat_map(|claim| &claim.allocation).flat_map(|it| &it.picks);
        let taken = Vec::from_iter(picks);

        let site = |node: &'a Node| {
            let pods = Vec::from_iter(cluster.on(&node.name).filter(|pod| stays(pod)));
            let mut free = node.allocatable.clone();
            free.add(&requests_of(pods.iter().copied()), -1);
            let mut unclaimed = Resources::default();
            for slice in objects.slices.values().filter(|slice| slice.reach.node.as_ref() == Some(&node.name))
            {
                let class = Resource::of_class(&slice.pool.0);
                free.add_one(&class, devices::places_left(slice, &[]));
                unclaimed.add_one(&class, devices::places_left(slice, &taken));
            }
            for (alias, class) in cluster.served_on(node) {
                let all = free.get(&class) + requests_of(pods.iter().copied()).get(&class);
                free.set(alias, (all + free.get(alias)).min(unclaimed.get(&class)));
            }
            for class in objects.device_classes.keys().map(|class| Resource::of_class(class)) {
                free.set(&class, free.get(&class).min(unclaimed.get(&class)));
            }
            let mut cards = free_cards(node, pods.iter().copied());
            let is_lost =
                |pod: &&Pod| pod.cards.is_empty() || pod.cards.indexes().any(|it| it >= cards.len());
            if pods.iter().filter(|pod| pod.template.shape.cards.is_some()).any(is_lost) {
                cards.clear();
            }
            Site { node, free, cards, pods }
        };
        let sites = objects.nodes.iter().map(|(name, node)| (name, site(node))).collect();
        Self { cluster, sites, quota: Vec::new(), unplaced: Resources::default() }
    }

    /// Leaves no room on these nodes. Their pods still repel others.
    pub fn close(&mut self, is_closed: impl Fn(&Node) -> bool) {
        self.sites
            .values_mut()
            .filter(|site| is_closed(site.node))
            .for_each(|site| site.free = Resources::default());
    }

    /// Whether a placement has been found that breaks no rule. False too if the gang has a rule that is not known here.
    pub fn surely_holds(&self, gang: &Gang) -> bool {
        let is_simple = |ask: &Shared<ClaimSpec>| {
            // Two shares of one request must be of different devices, which a count does not show.
            let is_least = |it: &DeviceChoice| {
                &*it.class != SHAREABLE
                    || (it.count == Some(1) && matches!(it.capacity[..], [(_, ..=LEAST_SHARE)]))
            };
            let is_exact = |it: &DeviceChoice| {
                it.count.is_some() && it.selectors.is_empty() && !it.is_admin && is_least(it)
            };
            ask.matches.is_empty()
                && ask.requests.iter().all(|choices| matches!(&choices[..], [it] if is_exact(it)))
        };
        let shares = self.cluster.objects.device_classes.get(SHAREABLE).and_then(|it| it.alias.as_ref());
        let is_understood = |pod: &Pod| {
            let Shape { requests, relations, devices, .. } = &*pod.template.shape;
            shares.is_none_or(|alias| requests.get(alias) <= 1)
                && relations.affinity.is_empty()
                && relations.spread.is_empty()
                && devices.iter().all(is_simple)
                && pod.identity.device_claims.as_ref().is_none_or(|claims| claims.shared.is_empty())
                && self.cluster.objects.device_claims_of(pod).all(|(_, claim)| claim.allocation.is_none())
                && self.cluster.volumes_of(pod).all(|volume| volume.is_some())
        };
        let is_exclusive = |pod: &Pod| {
            let claims =
                pod.identity.mounts.iter().map(|it| (pod.identity.namespace.clone(), it.claim.clone()));
            claims
                .filter_map(|key| self.cluster.objects.claims.get(&key))
                .any(|it| it.asks.access.contains(&Access::OnePod))
        };
        let mut total = gang.requests();
        total.add(&gang.min_resources, 1);
        let is_spare = |(resource, needed): (&Resource, Amount)| {
            let open = self.sites.values().filter(|site| !site.node.cordoned);
            needed + self.unplaced.get(resource) <= open.map(|site| site.free.get(resource).max(0)).sum()
        };
        gang.pods.iter().all(|pod| is_understood(pod) && !is_exclusive(pod))
            && total.iter().all(is_spare)
            && self.search(gang, false) == Some(true)
    }

    /// False only if no placement can exist, even were cards and devices all alike.
    pub fn may_hold(&self, gang: &Gang) -> bool {
        self.search(gang, true) != Some(false)
    }

    fn search(&self, gang: &Gang, is_lenient: bool) -> Option<bool> {
        let mut pods = Vec::from_iter(&gang.pods);
        pods.sort_by_key(|pod| std::cmp::Reverse(&pod.template.shape.requests));
        let mut quota = self.quota.clone();
        for ((pool, resource), left) in &mut quota {
            *left -= if pool.is_none() { gang.min_resources.get(resource) } else { 0 };
            if *left < 0 && pool.is_none() && gang.min_resources.get(resource) > 0 {
                return Some(false);
            }
        }
        let sites = self.sites.values().cloned().collect();
        Search { cluster: self.cluster, gang, sites, quota, is_lenient, budget: BUDGET }.place(&pods, None)
    }
}

struct Search<'a> {
    cluster: &'a Cluster<'a>,
    gang: &'a Gang,
    sites: Vec<Site<'a>>,
    quota: Vec<(Item, Amount)>,
    is_lenient: bool,
    budget: u32,
}

impl<'a> Search<'a> {
    /// Pods that are alike take the nodes in order, so `last` is the pod before these and the index of its node.
    fn place(&mut self, pods: &[&'a Pod], last: Option<(&Pod, usize)>) -> Option<bool> {
        let Some((&pod, rest)) = pods.split_first() else { return Some(true) };
        let is_alike = |other: &Pod| {
            other.template == pod.template
                && other.identity.mounts == pod.identity.mounts
                && Tie::Segment.joins(&self.gang.layout, pod, other)
        };
        let first = last.filter(|(other, _)| is_alike(other)).map_or(0, |(_, index)| index);
        for index in first..self.sites.len() {
            self.budget = self.budget.checked_sub(1)?;
            if !self.has_room(pod, index) || !self.obeys_rules(pod, index) {
                continue;
            }
            let before = (self.sites[index].clone(), self.quota.clone());
            if self.take(pod, index) && self.place(rest, Some((pod, index)))? {
                return Some(true);
            }
            (self.sites[index], self.quota) = before;
        }
        Some(false)
    }

    fn has_room(&self, pod: &Pod, index: usize) -> bool {
        let (site, shape) = (&self.sites[index], &pod.template.shape);
        let is_free = |(resource, amount): (&Resource, Amount)| {
            amount <= site.free.get(resource) || (self.is_lenient && self.offers_class(site.node, resource))
        };
        // One claim has only so many devices, and a kubelet gives a pod whose status names one no GPU of a plugin.
        let is_possible = match site.node.allocatable.get(&gpu()) {
            0 => shape.as_asked().get(&gpu()) <= MAX_DEVICES as Amount,
            _ => pod.identity.named_claim().is_none(),
        };
        is_possible && allows(site.node, shape) && shape.requests.iter().all(is_free)
    }

    fn obeys_rules(&self, pod: &Pod, index: usize) -> bool {
        let (node, layout @ Layout { pods_per_node, role_pods_per_node, .. }) =
            (self.sites[index].node, &self.gang.layout);
        let is_member = |other: &&&Pod| group_of(other).as_ref() == Some(&self.gang.id);
        let siblings = || self.sites[index].pods.iter().filter(is_member);
        let role_limit = role_pods_per_node.iter().find(|(role, _)| Some(role) == pod.template.role.as_ref());
        let of_role = || siblings().filter(|other| other.template.role == pod.template.role).count();
        let in_one_domain = |key: &Name, tie: Tie| {
            let is_tied = |other: &&Pod| !other.terminating && tie.joins(layout, pod, other);
            let has_members = |site: &&Site| site.pods.iter().filter(is_member).any(is_tied);
            let mut domains = self.sites.iter().filter(has_members).map(|site| site.node.labels.get(key));
            let own = node.labels.get(key);
            own.is_some()
                && match self.is_lenient {
                    true => domains.clone().next().is_none() || domains.any(|domain| domain == own),
                    false => domains.all(|domain| domain == own),
                }
        };
        let mut others = self.sites.iter().flat_map(|site| site.pods.iter().map(|other| (*other, site.node)));
        let intrudes =
            |other: (&Pod, &Node)| is_member(&&other.0) && layouts::intrude(layout, (pod, node), other);
        pods_per_node.is_none_or(|limit| siblings().count() < limit as usize)
            && role_limit.is_none_or(|(_, limit)| of_role() < *limit as usize)
            && layouts::ties(layout, pod)
                .iter()
                .all(|(keys, tie)| keys.iter().all(|key| in_one_domain(key, *tie)))
            && (self.is_lenient || !others.clone().any(intrudes))
            && self.cluster.volumes_of(pod).flatten().all(|volume| is_in_reach(volume, node))
            && !others.any(|other| clash((pod, node), other))
    }

    /// Returns false if the pod lacks cards or quota there.
    fn take(&mut self, pod: &'a Pod, index: usize) -> bool {
        let (site, shape) = (&mut self.sites[index], &pod.template.shape);
        site.free.add(&shape.requests, -1);
        site.pods.push(pod);
        for (item, left) in self.quota.iter_mut().filter(|(item, _)| is_in_pool(Some(site.node), item)) {
            let served = self.cluster.served_on(site.node).into_iter().find(|(_, class)| *class == item.1);
            let amount =
                shape.requests.get(&item.1).max(served.map_or(0, |(alias, _)| shape.requests.get(alias)));
            *left -= amount;
            if amount > 0 && *left < 0 {
                return false;
            }
        }
        let Some(asked) = &shape.cards else { return true };
        let Some(all) = &site.node.cards else { return false };
        let each = per_card(shape, all);
        let mut roomy =
            Vec::from_iter(site.cards.iter_mut().filter(|free| free[0] >= each[0] && free[1] >= each[1]));
        roomy.truncate(asked.count as usize);
        roomy.iter_mut().for_each(|free| **free = [free[0] - each[0], free[1] - each[1]]);
        self.is_lenient || roomy.len() == asked.count as usize
    }

    /// Whether the resource is a class of devices of which the node reaches any.
    fn offers_class(&self, node: &Node, resource: &Resource) -> bool {
        let Objects { slices, device_classes, .. } = self.cluster.objects;
        let class = device_classes.keys().find(|class| Resource::of_class(class) == *resource);
        class.is_some_and(|class| {
            slices.values().any(|it| reaches(node, it) && *it.pool.0 == *driver_of(class))
        })
    }
}
