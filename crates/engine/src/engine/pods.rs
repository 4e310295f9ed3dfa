//! Takes in pods, and routes each to its group.

use super::Engine;
use super::facts::entry;
use crate::group::MemberState;
use crate::group::pods::{self, Exit};
use crate::model::{Checkpointer, GroupId, Notice, Pod, Shared, Template, Uid};

impl Engine {
    pub(super) fn take_in_pod(&mut self, uid: Uid, pod: Option<Pod>) {
        self.deferred.remove(&uid);
        let Some(pod) = pod else { return self.remove_pod(uid, Exit::Deleted) };
        // Only pods that this engine placed count, so tenants cannot frame a node with pods of their own binding.
        if pod.rejected {
            self.shifts.rejections.extend(pod.node.clone().zip(pods::take_placement(&mut self.world, uid)));
        }
        if self.world.catalog().pod(uid).and_then(|it| it.checkpoint.as_ref()) != pod.checkpoint.as_ref() {
            pod.group().inspect(|id| self.preemptor.note_checkpoint(id));
            let new = pod.checkpoint.clone().map(|new| (Checkpointer::Pod(pod.reference()), new));
            self.shifts.checkpoints.extend(new);
        }
        self.put_pod(pod);
    }

    pub(super) fn take_in_template(&mut self, uid: Uid, template: Shared<Template>) {
        if let Some(pod) = self.deferred.remove(&uid).or_else(|| self.world.catalog().pod(uid).cloned()) {
            self.put_pod(Pod { template, ..pod });
        }
    }

    fn put_pod(&mut self, fact: Pod) {
        let uid = fact.uid;
        let Some(known) = self.world.catalog().pods.get(&uid) else {
            if let (Some(scheduler), Some(_), true) =
                (&fact.template.other_scheduler, &fact.template.group, self.world.is_loaded())
            {
                self.world
                    .announce(Notice::WrongScheduler { pod: fact.reference(), scheduler: scheduler.clone() });
            }
            return self.insert_pod(fact.group(), fact);
        };
        let fact = pods::merge(&self.world, &known.pod, fact);
        let (old_group, group) = (known.pod.group(), fact.group());
        let is_edited = known.state == MemberState::Assumed
            && (known.pod.index != fact.index || is_placed_otherwise(&known.pod.template, &fact.template));
        if is_edited && old_group.as_ref().is_some_and(|id| self.admissions.is_binding(id)) {
            // The Binding is settled under the old template first, so that its room is never let go early.
            // A new spec for the same group does not wait, or its members would disagree.
            let mut meanwhile = (*known.pod.template).clone();
            if meanwhile.group == fact.template.group {
                meanwhile.declaration.clone_from(&fact.template.declaration);
            }
            self.put_pod(Pod { template: Shared::new(meanwhile), index: known.pod.index, ..fact.clone() });
            self.deferred.insert(uid, fact);
        } else if is_edited || old_group != group {
            let is_for_good = old_group != group && fact.template.unresolved.is_none();
            self.remove_pod(uid, if is_for_good { Exit::Regrouped } else { Exit::Displaced });
            self.insert_pod(group, fact);
        } else {
            self.update_pod(group, uid, |pod| *pod = fact);
        }
    }

    fn insert_pod(&mut self, id: Option<GroupId>, pod: Pod) {
        let group = id.map(|id| entry(&mut self.groups, &id));
        self.to_review.extend(group.as_ref().map(|group| group.id().clone()));
        pods::insert(&mut self.world, group, pod);
    }

    fn update_pod(&mut self, id: Option<GroupId>, uid: Uid, change: impl FnOnce(&mut Pod)) {
        let group = id.as_ref().and_then(|id| self.groups.get_mut(id)).map(Box::as_mut);
        if pods::update(&mut self.world, group, uid, change) {
            self.to_review.extend(id);
        }
    }

    fn remove_pod(&mut self, uid: Uid, exit: Exit) {
        let id = self.world.catalog().pod(uid).and_then(Pod::group);
        let group = id.as_ref().and_then(|id| self.groups.get_mut(id)).map(Box::as_mut);
        pods::remove(&mut self.world, group, uid, exit);
        self.to_review.extend(id);
    }

    pub(super) fn reevaluate_pods_of_changed_claims(&mut self) {
        self.world.take_pods_of_changed_claims().into_iter().for_each(|uid| self.reevaluate_pod(uid));
    }

    pub(super) fn reevaluate_pod(&mut self, uid: Uid) {
        let id = self.world.catalog().pod(uid).and_then(Pod::group);
        self.to_review.extend(id.clone());
        self.update_pod(id, uid, |_| {});
    }

    /// Applies the edits to pods whose Bindings have been settled.
    pub(super) fn apply_deferred(&mut self) {
        let pods = &self.world.catalog().pods;
        let is_settled =
            |uid: &Uid, _: &mut Pod| pods.get(uid).is_none_or(|entry| entry.state != MemberState::Assumed);
        let settled = Vec::from_iter(self.deferred.extract_if(.., is_settled));
        settled.into_iter().for_each(|(_, pod)| self.put_pod(pod));
    }
}

/// Whether the edit undoes the grounds on which the pod was given its node.
fn is_placed_otherwise(old: &Template, new: &Template) -> bool {
    // A role's offset is left out, as it moves whenever an earlier role is scaled.
    let is_recut = (&old.numbering.segment, old.numbering.first_rank)
        != (&new.numbering.segment, new.numbering.first_rank);
    is_recut || (&old.group, &old.role, &old.shape) != (&new.group, &new.role, &new.shape)
}
