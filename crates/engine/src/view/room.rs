//! What has become of each node's GPUs, by the ledger.
//!
//! Invariant: the parts of a node's GPUs add up to their total, so each GPU is counted once.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::View;
use super::gpu_devices::{self, GpuDevices};
use crate::ledger::{Charge, ChargeState, Hold, NodeId, Purpose};
use crate::model::{BookingSpec, CardShare, Effect, GroupId, Health, Name, Node, Resource, Taint};

/// Where two apply to one GPU, it is in the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GpuState {
    Used,
    /// For a member that a running gang expects, or as its spare.
    Held,
    /// For a group that waits.
    Reserved,
    /// It is idle on a node whose Booking has begun.
    Booked,
    Unusable,
    Free,
}

impl GpuState {
    pub const ALL: [Self; 6] =
        [Self::Used, Self::Held, Self::Reserved, Self::Booked, Self::Unusable, Self::Free];
}

#[derive(Clone, Debug)]
pub struct NodeView<'a> {
    pub node: &'a Node,
    pub outage: Option<Outage<'a>>,
    /// Those that have not ended, the earliest first.
    pub bookings: Vec<(&'a Name, &'a BookingSpec)>,
    pub gpus: Vec<Gpus>,
    /// Muster's groups that have a pod or a hold there, with GPUs or without.
    pub groups: BTreeSet<GroupId>,
}

/// Why a node takes no pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outage<'a> {
    /// Holds the signal.
    Unhealthy(&'a Name),
    Cordoned,
    Avoided,
    /// Holds the key of a taint that Kubernetes has set, or that no pod of Muster's tolerates by name.
    Tainted(&'a Name),
}

/// A node's GPUs of one kind. Shared cards and devices count as fractions.
#[derive(Clone, Debug, PartialEq)]
pub struct Gpus {
    pub kind: Resource,
    pub total: f64,
    pub parts: Vec<GpuPart>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GpuPart {
    pub state: GpuState,
    pub group: Option<GroupId>,
    /// `None` for what is idle, or is another scheduler's.
    pub queue: Option<Name>,
    pub amount: f64,
}

/// What is asked of one kind on one node, which may be more than it has.
type Claims = BTreeMap<(GpuState, Option<GroupId>, Option<Name>), f64>;

impl<'a> View<'a> {
    /// Every node, in no order. Pods whose Binding is not yet sent take nothing.
    pub fn nodes(self) -> Vec<NodeView<'a>> {
        let ledger = self.world.ledger();
        let nodes = Vec::from_iter(ledger.nodes().ids().filter_map(|id| {
            let node = ledger.nodes().get(id).node.as_ref()?;
            Some((id, node, GpuDevices::of(node, ledger.devices())))
        }));
        let (mut claims, tolerated) = (self.claims_on_devices(&nodes), self.tolerated_keys());
        let view = |(id, node, devices): &(NodeId, &'a Node, GpuDevices)| {
            let charges = Vec::from_iter(ledger.nodes().get(*id).charges.iter().map(|id| ledger.get(*id)));
            let (outage, bookings) = (outage(node, &tolerated), self.bookings_of(*id));
            let idle = match bookings.first() {
                Some((_, booking)) if booking.start <= self.world.now() => GpuState::Booked,
                _ if outage.is_some() => GpuState::Unusable,
                _ => GpuState::Free,
            };
            let of_kubelet = of_kubelet(node).map(|(kind, total, unit)| (kind, total, unit, false));
            let of_devices = devices.totals.iter().map(|(kind, total)| (kind, *total, 1.0, true));
            // A node may have GPUs of one kind from both a device plugin and a DRA driver.
            let mut by_kind = BTreeMap::<_, Gpus>::new();
            for (kind, total, unit, are_devices) in of_kubelet.chain(of_devices) {
                let on_devices = if are_devices { claims.remove(&(id.0, kind.clone())) } else { None };
                let (mut claims, has_plugin) = (on_devices.unwrap_or_default(), by_kind.contains_key(kind));
                // What a pod has of devices is in the allocations, but a hold may have none yet.
                let lacks_devices = |it: &Charge| !it.is_pod() && it.allotments.is_empty() && !has_plugin;
                for charge in charges.iter().filter(|it| !are_devices || lacks_devices(it)) {
                    let shape = charge.hold().and_then(Hold::lent_shape).unwrap_or(&charge.shape);
                    let amount =
                        if are_devices { shape.requests.get(kind) } else { shape.as_asked().get(kind) };
                    self.claim(&mut claims, charge, amount as f64 / unit);
                }
                let gpus = by_kind.entry(kind).or_insert_with(|| Gpus {
                    kind: kind.clone(),
                    total: 0.0,
                    parts: Vec::new(),
                });
                gpus.total += total;
                gpus.parts.extend(share_out(total, claims, idle));
            }
            let own = charges.iter().filter(|it| self.queue_behind(it).is_some() && state_of(it).is_some());
            let groups = own.filter_map(|it| self.holder_of(it)).collect();
            NodeView { node, outage, gpus: by_kind.into_values().collect(), bookings, groups }
        };
        nodes.iter().map(view).collect()
    }

    /// `None` if the charge is not for a group of Muster's. No queue pays for a reservation's room.
    fn queue_behind(self, charge: &'a Charge) -> Option<&'a Name> {
        charge.queue.as_ref().or_else(|| self.queue_of(charge.hold()?.holder.as_ref()?))
    }

    fn claim(self, claims: &mut Claims, charge: &'a Charge, amount: f64) {
        if let Some(state) = state_of(charge).filter(|_| amount > 0.0) {
            *claims
                .entry((state, self.holder_of(charge), self.queue_behind(charge).cloned()))
                .or_default() += amount;
        }
    }

    /// A ResourceClaim's own hold is on no node, so the devices tell where each allocation is.
    fn claims_on_devices(self, nodes: &[(NodeId, &Node, GpuDevices)]) -> BTreeMap<(usize, Resource), Claims> {
        let (ledger, mut all) = (self.world.ledger(), BTreeMap::<_, Claims>::new());
        let devices =
            nodes.iter().flat_map(|(id, _, gpus)| gpus.devices.iter().map(|it| (&it.id, (id.0, it))));
        let (places, mut counted) = (FxHashMap::from_iter(devices.clone()), FxHashSet::default());
        for charge in ledger.ids().map(|id| ledger.get(id)) {
            let allotments = charge.allotments.iter().filter(|it| {
                it.shared
                    .as_ref()
                    .is_none_or(|claim| counted.insert((claim, state_of(charge).map(|it| it as u8))))
            });
            for pick in allotments.flat_map(|it| &it.allocation.picks) {
                if let Some((node, device)) = places.get(&pick.device) {
                    let amount = device.size * gpu_devices::fraction(pick, ledger.devices());
                    self.claim(all.entry((*node, device.kind.clone())).or_default(), charge, amount);
                }
            }
        }
        for (id, (node, device)) in devices {
            if device.is_closed && ledger.devices().account(id).is_none() {
                let claims = all.entry((node, device.kind.clone())).or_default();
                *claims.entry((GpuState::Unusable, None, None)).or_default() += device.size;
            }
        }
        all
    }

    fn tolerated_keys(self) -> BTreeSet<&'a Name> {
        let sets = self.groups.values().flat_map(|group| group.members().that(|state| !state.is_over()));
        sets.flat_map(|set| &set.template.shape.constraints.tolerations)
            .filter_map(|it| it.key.as_ref())
            .collect()
    }

    fn bookings_of(self, node: NodeId) -> Vec<(&'a Name, &'a BookingSpec)> {
        let booked = self.world.catalog().bookings.iter().filter(|(_, it)| it.nodes.contains(node.0));
        let mut bookings = Vec::from_iter(booked.map(|(name, it)| (name, &it.spec)));
        bookings.sort_by_key(|(_, spec)| spec.start);
        bookings
    }
}

fn state_of(charge: &Charge) -> Option<GpuState> {
    match &charge.state {
        ChargeState::Assumed => None,
        ChargeState::Held(hold) if hold.is_reserved() => Some(GpuState::Reserved),
        ChargeState::Held(hold) if hold.purpose != Purpose::DeviceClaim => Some(GpuState::Held),
        ChargeState::Bound | ChargeState::Held(_) => Some(GpuState::Used),
    }
}

/// Each kind that a device plugin offers, with its number of GPUs and the amount that stands for one.
fn of_kubelet(node: &Node) -> impl Iterator<Item = (&Resource, f64, f64)> {
    let is_served = |kind: &Resource| kind.is_of_class() || node.served.iter().any(|it| it.resource == *kind);
    node.allocatable.iter().filter_map(move |(kind, amount)| {
        let unit = match &node.cards {
            Some(cards) => (cards.kind == *kind).then_some(CardShare::FULL as f64),
            None => (kind.is_accelerator() && !is_served(kind)).then_some(1.0),
        };
        unit.map(|unit| (kind, amount as f64 / unit, unit))
    })
}

fn share_out(total: f64, claims: Claims, idle: GpuState) -> Vec<GpuPart> {
    let (mut left, mut parts) = (total, Vec::new());
    for ((state, group, queue), asked) in claims.into_iter().chain([((idle, None, None), total)]) {
        let amount = asked.min(left);
        left -= amount;
        // Sums of fractions leave crumbs.
        parts.extend((amount > 1e-6).then_some(GpuPart { state, group, queue, amount }));
    }
    parts
}

fn outage<'a>(node: &'a Node, tolerated: &BTreeSet<&Name>) -> Option<Outage<'a>> {
    // Kubernetes can give every pod that asks for a resource the toleration for a taint of that name.
    let is_open = |key: &Name| tolerated.contains(key) || node.allocatable.get(&Resource::named(key)) > 0;
    let closes = |Taint { key, effect, .. }: &&Taint| {
        *effect != Effect::PreferNoSchedule && (key.starts_with("node.kubernetes.io/") || !is_open(key))
    };
    match &node.health {
        Health::Unhealthy(signal) => Some(Outage::Unhealthy(signal)),
        _ if node.cordoned => Some(Outage::Cordoned),
        Health::Avoided => Some(Outage::Avoided),
        Health::Sound | Health::OnProbation => {
            node.taints.iter().find(closes).map(|it| Outage::Tainted(&it.key))
        }
    }
}
