//! Decides which of other schedulers' PodGroups get their status from Muster.

use std::sync::Arc;

use muster_engine::{GroupKey, Owner};

use super::Translator;
use super::observed::{Observed, Stored};
use crate::convert::group_names;
use crate::dialects::mirror::{Mirror, Reflected, Wording};
use crate::dialects::native::is_native;
use crate::directory::{Key, Reader, Reading};
use crate::lookup::{Claimer, Lookup};

impl Translator {
    /// Only a native PodGroup follows its pods, which may be in any group. It keeps to the first that is bound.
    pub(super) fn claim_foreign_group(&mut self, group: &Owner, claimer: Claimer) {
        let Some(kind) = self.directory.catalog.index_of(&group.api_version, &group.kind) else { return };
        let key = (kind, (claimer.group.namespace.clone(), group.name.clone()));
        let follows_pods =
            matches!(self.directory.catalog.kinds()[kind].reading, Reading::Group(it) if is_native(it));
        let Some(known) = self.directory.groups.get_mut(&key) else { return };
        if known.claimed_by.as_ref().is_none_or(|old| follows_pods && !old.is_bound && *old != claimer) {
            known.claimed_by = Some(claimer);
            self.mirror_group(&key);
        }
    }

    /// Before a PodGroup has pods, only its job's templates tell which scheduler it is for.
    pub(super) fn mirror_group(&mut self, key: &Key) {
        let (kind, (namespace, name)) = key;
        let Reading::Group(dialect) = self.directory.catalog.kinds()[*kind].reading else { return };
        let known = self.directory.lookup(namespace);
        let mirror = self.directory.groups.get(key).and_then(|group| {
            let job = group.controller.as_ref().and_then(|owner| known.owner(owner));
            let mut schedulers =
                job.iter().flat_map(|job| &job.parts).filter_map(|part| part.scheduler.as_deref());
            let is_ours = group.claimed_by.is_some()
                || self.directory.answers_to_any(dialect.schedulers)
                || schedulers.any(|name| known.answers_to(name));
            let last = group_names::of_stage(name, job.map_or(0, |job| job.last_stage()));
            let shown = match &group.claimed_by {
                Some(claimer) if is_native(dialect) => claimer.group.clone(),
                _ => GroupKey::named(namespace.clone(), last),
            };
            is_ours.then(|| Mirror {
                uid: group.itself.uid.clone(),
                of: Reflected::Group(shown),
                status: group.status.clone(),
                wording: Wording::Group(dialect),
            })
        });
        let topics = known.topics.take();
        self.set_topics(Reader::Mirror(Arc::new(key.clone())), topics);
        self.emit_mirror(key, mirror);
    }

    pub(super) fn emit_mirror(&mut self, (kind, (namespace, name)): &Key, mirror: Option<Mirror>) {
        let path = format!("{}/{name}", self.directory.catalog.kinds()[*kind].path(namespace));
        self.effects.push(Observed::Stored(Stored::Mirror(path.into(), mirror.map(Box::new))));
    }
}
