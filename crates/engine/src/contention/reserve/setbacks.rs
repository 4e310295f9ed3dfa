//! Borrowers whose reserved nodes keep going to owed work.
//!
//! Such a group may wait for as long as that work comes, so the groups behind it must not wait for it to start.

use rustc_hash::FxHashMap;

use super::search::Found;
use crate::group::Catalog;
use crate::model::{GroupId, Uid};

/// The pods that each group was waiting for when owed work first took its room.
#[derive(Clone, Default)]
pub struct Setbacks(FxHashMap<GroupId, Vec<Uid>>);

impl Setbacks {
    /// Owed work takes room that was reserved as `lost`. Returns whether that has now gone on for as long as the pods
    /// ran that the group first waited for. The count then starts again.
    pub fn note(&mut self, group: &GroupId, lost: &Found, catalog: &Catalog) -> bool {
        let Some(awaited) = self.0.get(group) else {
            let awaited = Vec::from_iter(lost.awaited.iter().filter_map(|charge| charge.occupant.pod));
            self.0.extend((!awaited.is_empty()).then(|| (group.clone(), awaited)));
            return false;
        };
        let has_gone = |pod: &Uid| catalog.pods.get(pod).is_none_or(|it| it.charge.is_none());
        awaited.iter().all(has_gone) && self.0.remove(group).is_some()
    }

    pub fn forget(&mut self, group: &GroupId) {
        self.0.remove(group);
    }
}
