//! Takes in facts, and works out which groups they concern.

use std::collections::BTreeSet;

use super::Engine;
use crate::lifecycle::pods::{self, Exit};
use crate::lifecycle::{Group, Standing};
use crate::model::{
    Fact, GroupId, GroupObject, Name, Notice, Pod, QueueSpec, QueueState, Shared, Template, Uid, put,
};
use crate::share::Groups;

const MAX_QUEUES: usize = 20_000;

/// Changes that concern many groups, gathered so that one pass serves them all.
#[derive(Default)]
pub struct Shifts {
    queues: BTreeSet<Name>,
    namespaces: BTreeSet<Name>,
    priorities: bool,
    pub nodes: bool,
    /// Nodes whose devices must be counted again. `None` stands for all.
    pub device_nodes: BTreeSet<Option<Name>>,
    /// Classes that have been edited, or have gained or lost a free volume.
    pub storage_classes: BTreeSet<Name>,
}

impl Engine {
    /// Records a fact. Nothing is decided until [`Engine::decide`].
    pub fn apply(&mut self, fact: Fact) {
        match fact {
            Fact::Namespace(name, namespace) => {
                if put(&mut self.world.namespaces, &name, namespace) {
                    self.world.ledger.note_external_change();
                    self.shifts.namespaces.insert(name);
                }
            }
            Fact::PriorityClass(name, value) => {
                self.shifts.priorities |= put(&mut self.world.priorities, &name, value)
            }
            Fact::Budget(key, budget) => {
                self.world.budgets.remove(&key);
                self.world.budgets.extend(budget.map(|budget| (key, budget)));
            }
            Fact::Queue(name, spec) => self.put_queue_within_limit(name, spec),
            Fact::Node(name, node) => self.put_node(&name, node),
            Fact::Storage(fact) => self.put_storage(fact),
            Fact::Devices(fact) => self.put_devices(fact),
            Fact::Group(id, object) => self.put_group(&id, object),
            Fact::Pod(uid, Some(pod)) => {
                self.deferred.remove(&uid);
                self.note_rejection(&pod);
                self.put_pod(*pod);
            }
            Fact::Template(uid, template) => {
                let known = || self.world.pods.get(&uid).map(|entry| entry.pod.clone());
                if let Some(pod) = self.deferred.remove(&uid).or_else(known) {
                    self.put_pod(Pod { template, ..pod });
                }
            }
            Fact::Pod(uid, None) => {
                self.deferred.remove(&uid);
                self.remove_pod(uid, Exit::Deleted);
            }
        }
    }

    fn put_queue_within_limit(&mut self, name: Name, spec: Option<QueueSpec>) {
        let in_use = self.world.queues.specs.len() - self.surplus_queues.len();
        let is_surplus = self.surplus_queues.remove(&name).is_some()
            || (in_use >= MAX_QUEUES && !self.world.queues.specs.contains_key(&name));
        match spec {
            Some(spec) if is_surplus => {
                self.surplus_queues.insert(name.clone(), spec);
                let state = QueueState::Invalid(
                    format!("the cluster already has {MAX_QUEUES} Queues, which is the limit").into(),
                );
                self.put_queue(name, Some(QueueSpec { state, ..QueueSpec::default() }));
            }
            spec => self.put_queue(name, spec),
        }
        if self.world.queues.specs.len() - self.surplus_queues.len() < MAX_QUEUES
            && let Some((name, spec)) = self.surplus_queues.pop_first()
        {
            self.put_queue(name, Some(spec));
        }
    }

    fn put_queue(&mut self, name: Name, mut spec: Option<QueueSpec>) {
        // The time in the queue's status may be from an earlier closing.
        if let Some(QueueSpec { state: QueueState::Closed(since), .. }) = &mut spec {
            match self.world.queues.get(&name).map(|known| &known.state) {
                Some(QueueState::Closed(known)) => *since = *known,
                Some(_) => *since = None,
                None => {}
            }
        }
        if put(&mut self.world.queues.specs, &name, spec) {
            self.shifts.queues.insert(name.clone());
        }
        self.changed_queues.insert(name);
    }

    fn put_group(&mut self, id: &GroupId, mut object: Option<GroupObject>) {
        let group = entry(&mut self.groups, id);
        if let Some(object) = &mut object {
            let earlier = || group.object.as_mut()?.record.take();
            object.record = object.record.take().or_else(earlier).filter(|_| !self.world.loaded);
        }
        if group.object != object || object.is_none() {
            group.object = object;
            self.to_review.insert(group.id.clone());
        }
        self.changed_groups.insert(group.id.clone());
        self.forget_run_if_void(id);
    }

    /// A PodGroup made again under the same name starts afresh, however soon it comes.
    fn forget_run_if_void(&mut self, id: &GroupId) {
        if let Some(group) = self.groups.get_mut(id).filter(|group| group.is_void()) {
            (group.run, group.backoff) = (None, None);
        }
    }

    fn put_pod(&mut self, fact: Pod) {
        let (uid, id) = (fact.uid, fact.group());
        let Some(known) = self.world.pods.get(&uid) else {
            self.notice_wrong_scheduler(&fact);
            return self.insert_pod(id, fact);
        };
        let fact = pods::merge(&self.world, &known.pod, fact);
        // Settle the Binding under the old template first, so that its room is never let go early.
        // A new spec for the same group does not wait, or its members would disagree.
        let meanwhile =
            (known.standing == Standing::Assumed && known.pod.template != fact.template).then(|| {
                let spec_of = if known.pod.group() == id { &fact.template } else { &known.pod.template };
                Shared::new(Template {
                    declaration: spec_of.declaration.clone(),
                    ..(*known.pod.template).clone()
                })
            });
        if let Some(template) = meanwhile.filter(|template| *template != fact.template) {
            self.put_pod(Pod { template, ..fact.clone() });
            self.deferred.insert(uid, fact);
        } else if known.pod.group() != id {
            self.remove_pod(uid, Exit::Relabelled);
            self.insert_pod(id, fact);
        } else {
            self.update_pod(id, uid, |pod| *pod = fact);
        }
    }

    fn notice_wrong_scheduler(&mut self, pod: &Pod) {
        if let (Some(scheduler), Some(_)) = (&pod.template.other_scheduler, &pod.template.group)
            && self.world.loaded
        {
            self.world
                .notices
                .push(Notice::WrongScheduler { pod: pod.reference(), scheduler: scheduler.clone() });
        }
    }

    fn insert_pod(&mut self, id: Option<GroupId>, pod: Pod) {
        let group = id.map(|id| entry(&mut self.groups, &id));
        self.to_review.extend(group.as_ref().map(|group| group.id.clone()));
        pods::insert(&mut self.world, group, pod);
    }

    fn update_pod(&mut self, id: Option<GroupId>, uid: Uid, change: impl FnOnce(&mut Pod)) {
        let mut group = id.and_then(|id| self.groups.get_mut(&id)).map(|group| &mut **group);
        if pods::update(&mut self.world, group.as_deref_mut(), uid, |entry| change(&mut entry.pod)) {
            self.to_review.extend(group.map(|group| group.id.clone()));
        }
    }

    /// Something other than the pod has changed what it may do.
    pub(super) fn reevaluate_pod(&mut self, uid: Uid) {
        let id = self.world.pods.get(&uid).and_then(|entry| entry.pod.group());
        self.to_review.extend(id.clone());
        self.update_pod(id, uid, |_| {});
    }

    fn remove_pod(&mut self, uid: Uid, exit: Exit) {
        let id = self.world.pods.get(&uid).and_then(|entry| entry.pod.group());
        let group = id.as_ref().and_then(|id| self.groups.get_mut(id)).map(|group| &mut **group);
        pods::remove(&mut self.world, group, uid, exit);
        if let Some(id) = id {
            self.forget_run_if_void(&id);
            self.to_review.insert(id);
        }
    }

    /// Returns whether there were any that could be applied.
    pub(super) fn apply_deferred(&mut self) -> bool {
        let pods = &self.world.pods;
        let is_settled =
            |uid: &Uid, _: &mut Pod| pods.get(uid).is_none_or(|entry| entry.standing != Standing::Assumed);
        let settled: Vec<Pod> = self.deferred.extract_if(.., is_settled).map(|(_, pod)| pod).collect();
        let any = !settled.is_empty();
        settled.into_iter().for_each(|pod| self.put_pod(pod));
        any
    }

    pub(super) fn spread_shifts(&mut self) {
        self.recount_devices();
        self.reevaluate_claimants();
        self.reevaluate_device_users();
        let Shifts { queues, namespaces, priorities, nodes, .. } = std::mem::take(&mut self.shifts);
        for name in &queues {
            if let Some(QueueSpec { state: QueueState::Closed(since), .. }) =
                self.world.queues.specs.get_mut(name)
            {
                since.get_or_insert(self.world.now);
            }
        }
        let reshaped = !queues.is_empty() && self.world.queues.rebuild();
        if reshaped {
            self.world.ledger.set_tree(self.world.queues.parents().clone(), self.world.queues.pools());
            self.changed_queues.extend(self.world.queues.specs.keys().cloned());
        }
        if !queues.is_empty() {
            self.world.reservations.stale = true;
            self.refresh_soon();
        }
        if nodes {
            self.unpark();
        }
        if self.world.ledger.take_squeezed() || nodes {
            self.to_review.extend(self.holding.iter().cloned());
        }

        if !priorities && queues.is_empty() && namespaces.is_empty() {
            return;
        }
        let ledger = &self.world.ledger;
        let concerned = self.groups.values().filter(|group| {
            let waits = group.ask.is_some() || group.blocker.is_some();
            let is_edited = || ledger.lineage(&group.queue).any(|name| queues.contains(name));
            priorities || waits && (reshaped || namespaces.contains(&group.id.namespace) || is_edited())
        });
        self.to_review.extend(concerned.map(|group| group.id.clone()));
    }
}

fn entry<'a>(groups: &'a mut Groups, id: &GroupId) -> &'a mut Group {
    groups.entry(id.clone()).or_insert_with(|| Box::new(Group::new(id.clone())))
}
