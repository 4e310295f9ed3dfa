//! Decides which of other schedulers' PodGroups get their status from Muster.

use std::sync::Arc;

use muster_engine::{GroupKey, Name, Owner};

use super::Translator;
use super::observed::{Observed, Stored};
use crate::convert::group_names;
use crate::dialects::mirror::{Mirror, Reflected, Wording};
use crate::directory::{Key, Reader, Reading};
use crate::lookup::Lookup;

impl Translator {
    pub(super) fn claim_foreign_group(&mut self, namespace: &Name, group: &Owner) {
        let Some(kind) = self.directory.catalog.index_of(&group.api_version, &group.kind) else { return };
        let key = (kind, (namespace.clone(), group.name.clone()));
        if self
            .directory
            .groups
            .get_mut(&key)
            .is_some_and(|group| !std::mem::replace(&mut group.is_claimed, true))
        {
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
            let is_ours = group.is_claimed
                || self.directory.answers_to_any(dialect.schedulers)
                || schedulers.any(|name| known.answers_to(name));
            let last = group_names::of_stage(name, job.map_or(0, |job| job.last_stage()));
            is_ours.then(|| Mirror {
                uid: group.itself.uid.clone(),
                of: Reflected::Group(GroupKey::named(namespace.clone(), last)),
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
