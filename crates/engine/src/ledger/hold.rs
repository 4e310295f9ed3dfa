//! Room or quota that is kept for someone, and that no pod uses yet.
//!
//! Invariant: [`Hold::is_open_to`] alone says whether another group may use room that a hold takes. A running gang
//! trades its own holds for the pods that they are for.

use crate::model::{Bill, GroupId, Name, Node, Pool, Rank, Resources, Shape, Shared, Time};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hold {
    /// `None` for a ResourceClaim's own hold, and for unseen pods.
    pub holder: Option<GroupId>,
    pub purpose: Purpose,
    pub scope: HoldScope,
    /// The holder has no use for it before this time. `None` if it may need it at any moment.
    pub from: Option<Time>,
    /// `None` while its end is not known.
    pub until: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// For a member that a running gang lacks: one that it has lost, or one that follows its segment's first.
    LostMember,
    /// For a member that is created only once the others run.
    LateMember,
    /// For the part of `minResources` that a running gang's pods do not cover yet.
    MinResources,
    /// For a member that a running gang may yet lose.
    Spare,
    /// For a waiting group, so that smaller ones cannot starve it.
    Reservation(Seat),
    /// For a waiting group that has had pods evicted.
    Preemption,
    /// For a ResourceClaim that has devices, or may get them, and no pod on a node.
    DeviceClaim,
    /// For pods that a command's user may not read. The scheduler itself has none.
    Unseen,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HoldScope {
    /// The charge's requests and devices, on its node. A running gang's hold may have lost its node.
    Node,
    /// The charge's requests and devices, wherever they are.
    Anywhere,
    /// Quota for a pod of this shape, and a claim to its room on the charge's node. The charge requests nothing, so that
    /// room counts as free, and [`Hold::kept_from`] says who must leave it.
    Lent(Shared<Shape>),
    /// No room, but this much of the charge's queue's quota.
    Quota(Bill),
    /// The same, of its user's quota alone.
    UserQuota(Bill),
}

/// Where a reservation's holder stands among the groups that wait.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seat {
    /// Its place among all reservations. The least comes first.
    pub place: usize,
    pub queue: Name,
    pub rank: Rank,
}

/// A group that would like to use holds.
pub struct Applicant<'a> {
    pub queue: &'a Name,
    pub rank: &'a Rank,
    /// When its time limit would end it, were it to start now.
    pub ends: Option<Time>,
    pub precedence: Precedence,
    /// It is a claimant, and no more room is coming free.
    pub has_waited: bool,
    /// For a claimant, the waiting groups of other queues that no guarantee covers, while one covers the claimant.
    pub outranked: Vec<GroupId>,
    /// If only the guarantees of these pools cover it, it outranks nobody on other nodes.
    pub owed_in: Vec<Pool>,
}

/// What puts a group ahead of reservations, besides its rank in its own queue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Precedence {
    None,
    /// It has a reservation itself, in this place.
    Holder(usize),
    /// It evicts pods to make its room.
    Claimant,
    /// It takes only what it was admitted with earlier.
    Completion,
    /// It adds only the pods that its held `minResources` cover, which were admitted with the gang.
    MinResources,
}

impl Hold {
    pub fn new(holder: &GroupId, purpose: Purpose, scope: HoldScope) -> Self {
        Self { holder: Some(holder.clone()), purpose, scope, from: None, until: None }
    }

    /// Whether the holder still waits to be admitted. Such a hold is no part of its queue's use.
    pub fn is_reserved(&self) -> bool {
        matches!(self.purpose, Purpose::Reservation(_) | Purpose::Preemption)
    }

    /// The shape that it is for, if it is a spare.
    pub fn lent_shape(&self) -> Option<&Shared<Shape>> {
        if let HoldScope::Lent(shape) = &self.scope { Some(shape) } else { None }
    }

    /// The room that a group which borrows no spares must leave free on the hold's node.
    pub fn kept_from(&self, group: Option<&GroupId>) -> Option<&Resources> {
        self.lent_shape().filter(|_| self.holder.as_ref() != group).map(|shape| &shape.requests)
    }

    /// `node` is the only one that the hold bears on, if there is such a one.
    pub fn is_open_to(&self, applicant: &Applicant, node: Option<&Node>) -> bool {
        let will_be_back = applicant.ends.zip(self.from).is_some_and(|(end, from)| end <= from);
        will_be_back || self.yields_to(applicant, node)
    }

    /// Whether the applicant may take it for good, as opposed to borrowing it as backfill.
    pub fn yields_to(&self, applicant: &Applicant, node: Option<&Node>) -> bool {
        let is_own = self.holder.as_ref() == Some(&applicant.rank.group);
        let is_owed_on = |node: &Node| {
            applicant.owed_in.is_empty() || applicant.owed_in.iter().any(|it| it.matches(&node.labels))
        };
        let is_outranked = |holder| applicant.outranked.contains(holder) && node.is_none_or(is_owed_on);
        if is_own || self.holder.as_ref().is_some_and(is_outranked) {
            return true;
        }
        let Purpose::Reservation(seat) = &self.purpose else { return false };
        (seat.queue == *applicant.queue && applicant.rank.is_ahead_of(&seat.rank))
            || match applicant.precedence {
                Precedence::None => false,
                Precedence::Holder(place) => place < seat.place,
                // What another queue waits for on no node in particular is no cause to evict more. What its own
                // queue does was left by the plan, and only later reservations can have made it short.
                Precedence::Claimant => {
                    (self.scope != HoldScope::Node && seat.queue != *applicant.queue)
                        || (self.scope == HoldScope::Anywhere && applicant.has_waited)
                }
                Precedence::Completion | Precedence::MinResources => true,
            }
    }
}
