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
    pub priority: i32,
    pub preemptible: bool,
    pub max_runtime: Option<Duration>,
    pub layout: Layout,
    pub size: GangSize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GangSize {
    pub min_member: u32,
    /// A fingerprint of the minimums, the roles' included, that the gang has met.
    pub minimums: u64,
    /// What its members asked for when it was last whole. Empty if that is not known.
    pub requests: Resources,
}

/// Edit after edit must not make a layout grow without end. This is more than any one spec may have.
const MAX_RULES: usize = 128;
/// No PriorityClass can have this value.
const UNRECORDED_PRIORITY: i32 = i32::MAX;

impl Terms {
    /// The first release stored only the queue and the size. These terms are the loosest, so the spec settles them.
    pub fn unrecorded(queue: Name, size: GangSize) -> Self {
        Self { queue, size, priority: UNRECORDED_PRIORITY, ..Self::default() }
    }

    pub fn is_unrecorded(&self) -> bool {
        self.priority == UNRECORDED_PRIORITY
    }

    /// These terms, with each one that `asked` makes tighter. The queue and the size stay.
    pub(crate) fn tightened(&self, asked: &Terms) -> Self {
        Self {
            queue: self.queue.clone(),
            priority: self.priority.min(asked.priority),
            preemptible: self.preemptible || asked.preemptible,
            max_runtime: self.max_runtime.into_iter().chain(asked.max_runtime).min(),
            layout: asked.layout.also_within(&self.layout),
            size: self.size.clone(),
        }
    }
}

impl Layout {
    /// This layout, with the other's hard rules added. It equals this one unless the other is tighter somewhere.
    pub(crate) fn also_within(&self, other: &Layout) -> Layout {
        let mut both = self.clone();
        both.pods_per_node = self.pods_per_node.into_iter().chain(other.pods_per_node).min();
        both.required.extend(other.required.iter().filter(|key| !self.required.contains(key)).cloned());
        for (role, limit) in &other.role_pods_per_node {
            match both.role_pods_per_node.iter_mut().find(|(own, _)| own == role) {
                Some((_, own)) => *own = (*own).min(*limit),
                None => both.role_pods_per_node.push((role.clone(), *limit)),
            }
        }
        both.required.truncate(MAX_RULES);
        both.role_pods_per_node.truncate(MAX_RULES);
        both
    }
}
