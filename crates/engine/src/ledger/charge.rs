use super::NodeId;
use crate::model::{
    Allocation, CardSet, GroupId, Identity, Name, ObjectKey, Provision, Resources, Shape, Shared, Time, Uid,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChargeId(pub(super) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChargeKind {
    /// A pod is on the node.
    Bound,
    /// A pod is being bound to the node.
    Assumed,
    /// Kept for a member that a running group expects.
    Held,
    /// Idle, and kept for a group that waits. It is no part of its queue's use.
    Reserved,
}

#[derive(Clone, Debug)]
pub struct Charge {
    pub shape: Shared<Shape>,
    /// `None` when only quota is taken.
    pub node: Option<NodeId>,
    /// `None` for another scheduler's pod.
    pub queue: Option<Name>,
    pub kind: ChargeKind,
    pub occupant: Occupant,
    /// The volumes that its pod's claims are to get, until they have them.
    pub provisions: Box<[Provision]>,
    pub cards: CardSet,
    pub allotments: Box<[Allotment]>,
}

/// The devices of one claim.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allotment {
    /// The claim, if other pods may name it too.
    pub shared: Option<ObjectKey>,
    pub allocation: Shared<Allocation>,
}

impl Charge {
    /// It has no node yet.
    pub fn new(shape: Shared<Shape>, queue: Option<Name>, kind: ChargeKind, occupant: Occupant) -> Self {
        Self {
            shape,
            node: None,
            queue,
            kind,
            occupant,
            provisions: Box::default(),
            cards: CardSet::default(),
            allotments: Box::default(),
        }
    }

    /// Its requests, with the devices that its own claims got beyond their least.
    pub(super) fn own_use(&self) -> Resources {
        let (mut amounts, mut devices) = (self.shape.requests.clone(), Resources::default());
        self.allotments
            .iter()
            .filter(|it| it.shared.is_none())
            .for_each(|it| devices.add(&it.allocation.by_class(), 1));
        amounts.raise_to(&devices);
        amounts
    }

    pub(super) fn shared_allocations(&self) -> impl Iterator<Item = &Allocation> {
        self.allotments.iter().filter(|it| it.shared.is_some()).map(|it| &*it.allocation)
    }

    /// Its pod exists, as opposed to being expected.
    pub fn is_pod(&self) -> bool {
        matches!(self.kind, ChargeKind::Bound | ChargeKind::Assumed)
    }
}

/// Whom a charge is for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Occupant {
    pub group: Option<GroupId>,
    pub role: Option<Name>,
    pub identity: Shared<Identity>,
    pub pod: Option<Uid>,
    pub terminating: bool,
    /// Set while its pod is being evicted or is terminating. [`Time::NEVER`] until its grace period is known.
    pub gone_by: Option<Time>,
}

impl Occupant {
    /// Whoever takes its place, who may bring other claims.
    pub fn successor(&self) -> Self {
        let mut identity = Identity { mounts: Vec::new(), ..(*self.identity).clone() };
        identity.device_claims.iter_mut().for_each(|claims| claims.own.clear());
        Self {
            group: self.group.clone(),
            role: self.role.clone(),
            identity: Shared::new(identity),
            ..Self::default()
        }
    }

    /// A member that does not exist yet, so that only Muster's own labels are known.
    pub fn expected(group: &GroupId, role: Option<Name>) -> Self {
        let labels = [("muster.dev/pod-group", Some(&group.name)), ("muster.dev/role", role.as_ref())];
        let labels = labels.into_iter().filter_map(|(key, value)| Some((key, value?.clone()))).collect();
        let identity = Identity { namespace: group.namespace.clone(), labels, ..Identity::default() };
        Self { group: Some(group.clone()), role, identity: Shared::new(identity), ..Self::default() }
    }
}
