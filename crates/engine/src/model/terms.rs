//! What an admission is granted on.
//!
//! Invariant: a start keeps its terms for as long as its pods run. An edit to the spec may tighten them, and only a
//! new request can loosen them: a new start or, for the layout, further pods that wait in line like a new group. So whatever
//! Muster promises to other groups rests on nothing that a tenant can edit.

use std::time::Duration;

use super::{Layout, Name, Resources};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Terms {
    /// The queue that pays.
    pub queue: Name,
    /// Whose group it is. Empty in terms that were stored without one.
    pub user: Name,
    pub priority: i32,
    pub preemptible: bool,
    pub max_runtime: Option<Duration>,
    /// The Booking whose nodes it may use, if that is for its queue.
    pub booking: Option<Name>,
    pub spares: u32,
    pub layout: Layout,
    pub size: GangSize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GangSize {
    pub min_member: u32,
    /// A fingerprint of the minimums, the roles' included, that the gang has met.
    pub minimums: u64,
    /// The roles' minimums, by name. Empty too if they were never stored.
    pub roles: Vec<(Name, u32)>,
    /// What its members asked for when it was last whole. Empty if that is not known.
    pub requests: Resources,
}

/// Whom a charge is billed to.
#[derive(Clone, Copy)]
pub struct Payer<'a> {
    pub queue: &'a Name,
    pub user: &'a Name,
}

/// No PriorityClass can have this value.
const UNRECORDED_PRIORITY: i32 = i32::MAX;

impl Terms {
    /// The first release stored only the queue and the size. These terms are the loosest, so the spec settles them.
    pub fn unrecorded(queue: Name, size: GangSize) -> Self {
        Self { queue, size, priority: UNRECORDED_PRIORITY, ..Self::default() }
    }

    pub fn payer(&self) -> Payer<'_> {
        Payer { queue: &self.queue, user: &self.user }
    }

    pub fn is_unrecorded(&self) -> bool {
        self.priority == UNRECORDED_PRIORITY
    }

    /// These terms, with each one that `asked` makes tighter. The queue, the user and the size stay.
    pub(crate) fn tightened(&self, asked: &Terms) -> Self {
        Self {
            queue: self.queue.clone(),
            user: if self.user.is_empty() { &asked.user } else { &self.user }.clone(),
            priority: self.priority.min(asked.priority),
            preemptible: self.preemptible || asked.preemptible,
            max_runtime: self.max_runtime.into_iter().chain(asked.max_runtime).min(),
            // Admins decide whom a Booking is for, so a gang that runs may come to name one.
            booking: asked.booking.clone().or(self.booking.clone()),
            spares: self.spares.min(asked.spares),
            layout: asked.layout.also_within(&self.layout),
            size: self.size.clone(),
        }
    }
}
