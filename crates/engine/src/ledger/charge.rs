//! A charge: the room, quota and devices that one pod or one hold takes.

use std::sync::Arc;

use super::hold::{Hold, HoldScope, Purpose};
use crate::inventory::NodeId;
use crate::model::{
    Allocation, CardSet, GroupId, Identity, Name, ObjectKey, Payer, Provision, Resources, Segment, Shape,
    Shared, Time, Uid,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChargeId(pub(super) u32);

impl ChargeId {
    /// Numbers are used again, so they stay below the most charges that there have been.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ChargeState {
    /// A pod is on the node.
    Bound,
    /// A pod is being bound to the node.
    Assumed,
    Held(Arc<Hold>),
}

impl ChargeState {
    /// Whether the charge's pod exists, as opposed to being expected.
    pub fn is_pod(&self) -> bool {
        !matches!(self, Self::Held(_))
    }
}

impl From<Hold> for ChargeState {
    fn from(hold: Hold) -> Self {
        Self::Held(Arc::new(hold))
    }
}

#[derive(Clone, Debug)]
pub struct Charge {
    pub shape: Shared<Shape>,
    pub node: Option<NodeId>,
    /// `None` if no queue pays, as for another scheduler's pod.
    pub queue: Option<Name>,
    /// Whose account in that queue pays.
    pub user: Name,
    pub state: ChargeState,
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
    /// The charge has no node yet.
    pub fn new(shape: Shared<Shape>, payer: Option<Payer>, state: ChargeState, occupant: Occupant) -> Self {
        Self {
            shape,
            node: None,
            queue: payer.map(|it| it.queue.clone()),
            user: payer.map(|it| it.user.clone()).unwrap_or_default(),
            state,
            occupant,
            provisions: Box::default(),
            cards: CardSet::default(),
            allotments: Box::default(),
        }
    }

    /// A hold that is on no node, and for no pod in particular.
    pub fn unplaced(requests: Resources, payer: Option<Payer>, hold: Hold) -> Self {
        let shape = Shared::new(Shape { requests, ..Shape::default() });
        Self::new(shape, payer, hold.into(), Occupant::default())
    }

    /// A hold on devices that no pod's charge has.
    pub fn of_devices(allocation: Shared<Allocation>, gone_by: Option<Time>) -> Self {
        let hold = Hold {
            holder: None,
            purpose: Purpose::DeviceClaim,
            scope: HoldScope::Anywhere,
            from: None,
            until: None,
        };
        Self {
            occupant: Occupant { gone_by, ..Occupant::default() },
            allotments: Box::new([Allotment { shared: None, allocation }]),
            ..Self::unplaced(Resources::default(), None, hold)
        }
    }

    pub fn payer(&self) -> Option<Payer<'_>> {
        Some(Payer { queue: self.queue.as_ref()?, user: &self.user })
    }

    pub fn hold(&self) -> Option<&Hold> {
        if let ChargeState::Held(hold) = &self.state { Some(hold) } else { None }
    }

    pub fn is_spare(&self) -> bool {
        self.hold().is_some_and(|hold| hold.purpose == Purpose::Spare)
    }

    pub fn is_pod(&self) -> bool {
        self.state.is_pod()
    }

    /// Whether its pod is on its node, and is not terminating.
    pub fn is_live(&self) -> bool {
        self.state == ChargeState::Bound && !self.occupant.terminating
    }

    pub fn is_reserved(&self) -> bool {
        self.hold().is_some_and(Hold::is_reserved)
    }
}

/// Whom a charge is for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Occupant {
    pub group: Option<GroupId>,
    pub role: Option<Name>,
    pub segment: Option<Segment>,
    pub identity: Shared<Identity>,
    pub pod: Option<Uid>,
    pub terminating: bool,
    /// Set while its pod is being evicted or is terminating. [`Time::NEVER`] until its grace period is known.
    pub gone_by: Option<Time>,
}

impl Occupant {
    /// Whether it differs from `old` in a way that could spoil a placement.
    pub fn is_news_after(&self, old: &Self) -> bool {
        let Self { group, role, identity, pod, terminating, gone_by, segment: _ } = self;
        (group, role, pod, terminating, gone_by)
            != (&old.group, &old.role, &old.pod, &old.terminating, &old.gone_by)
            || (*identity != old.identity && !identity.has_only_prepared(&old.identity))
    }

    /// The occupant's replacement, which may bring other claims.
    pub fn successor(&self) -> Self {
        let mut identity = Identity { mounts: Vec::new(), ..(*self.identity).clone() };
        identity
            .device_claims
            .iter_mut()
            .for_each(|claims| (claims.own, claims.named, claims.unnamed) = Default::default());
        Self {
            group: self.group.clone(),
            role: self.role.clone(),
            segment: self.segment.clone(),
            identity: Shared::new(identity),
            ..Self::default()
        }
    }

    /// A member that does not exist yet. It has Muster's own labels, and what its late role `says`.
    pub fn expected(group: &GroupId, role: Option<Name>, says: &Identity) -> Self {
        let labels = [("muster.dev/pod-group", Some(&group.name)), ("muster.dev/role", role.as_ref())];
        let labels = labels.into_iter().filter(|(key, _)| says.labels.get(key).is_none());
        let labels = labels.filter_map(|(key, value)| Some(Shared::new((key.into(), value?.clone()))));
        let labels = labels.chain(says.labels.iter().cloned()).collect();
        let identity = Identity { namespace: group.namespace.clone(), labels, ..says.clone() };
        Self { group: Some(group.clone()), role, identity: Shared::new(identity), ..Self::default() }
    }
}
