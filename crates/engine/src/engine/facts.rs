//! Takes in facts, and works out which groups they concern.

use std::collections::BTreeSet;

use super::Engine;
use crate::group::{Group, Groups, checkpoints};
use crate::model::{Caps, Checkpoint, Checkpointer, Fact, GroupId, GroupObject, Job, Name};

/// Changes that concern many groups, gathered so that one pass serves them all.
#[derive(Clone, Default)]
pub struct Shifts {
    pub queues: BTreeSet<Name>,
    namespaces: BTreeSet<Name>,
    priorities: bool,
    pub nodes: bool,
    /// The nodes that have rejected a pod, and the ledger's version when that pod was placed.
    pub rejections: Vec<(Name, u64)>,
    /// The nodes whose devices must be counted again. `None` stands for all.
    pub device_nodes: BTreeSet<Option<Name>>,
    /// The StorageClasses that have been edited, or have gained or lost a free volume.
    pub storage_classes: BTreeSet<Name>,
    /// The new ones. Only a decision knows the time, and so which are in the future.
    pub checkpoints: Vec<(Checkpointer, Checkpoint)>,
}

impl Engine {
    /// Records a fact. Nothing is decided until [`Engine::decide`].
    pub fn apply(&mut self, fact: Fact) {
        match fact {
            Fact::Namespace(name, namespace) => {
                if self.world.put_namespace(&name, namespace) {
                    self.world.ledger_mut().note_external_change();
                    self.shifts.namespaces.insert(name);
                }
            }
            Fact::PriorityClass(name, class) => {
                self.shifts.priorities |= self.world.put_priority_class(&name, class)
            }
            Fact::Budget(key, budget) => self.world.put_budget(key, budget),
            Fact::Queue(name, spec) => self.put_queue_within_limit(name, spec),
            Fact::Usage(name, record) => self.put_usage(name, record),
            Fact::Node(name, node) => self.take_in_node(&name, node),
            Fact::Booking(name, object) => {
                self.booker.put(&name, object.map(|it| *it));
                self.shown.changed_bookings.insert(name);
            }
            Fact::Storage(fact) => self.put_storage(fact),
            Fact::Devices(fact) => self.put_devices(fact),
            Fact::Job(uid, job) => self.put_job(&uid, job),
            Fact::Group(id, object) => self.put_group(id, object),
            Fact::Pod(uid, pod) => self.take_in_pod(uid, pod.map(|pod| *pod)),
            Fact::Template(uid, template) => self.take_in_template(uid, template),
        }
    }

    fn put_job(&mut self, uid: &Name, job: Option<Box<Job>>) {
        let known = self.world.catalog().jobs.get(uid).and_then(|it| it.checkpoint.as_ref());
        if let Some(Job { itself, namespace, checkpoint: Some(new), .. }) = job.as_deref()
            && Some(new) != known
        {
            self.shifts
                .checkpoints
                .push((Checkpointer::Job { job: itself.clone(), namespace: namespace.clone() }, new.clone()));
        }
        if job.as_ref().and_then(|it| it.checkpoint.as_ref()) != known {
            self.world
                .catalog()
                .jobs
                .followers_of(uid)
                .iter()
                .for_each(|id| self.preemptor.note_checkpoint(id));
        }
        self.to_review.extend(self.world.put_job(uid, job));
    }

    fn put_group(&mut self, id: GroupId, object: Option<GroupObject>) {
        if entry(&mut self.groups, &id).put_object(object, !self.world.is_loaded()) {
            self.to_review.insert(id.clone());
        }
        self.shown.changed_groups.insert(id);
    }

    pub(super) fn spread_shifts(&mut self) {
        self.recount_devices();
        self.judge_nodes();
        self.end_backoffs_of_changed_classes();
        let Shifts { queues, namespaces, priorities, nodes, checkpoints, .. } =
            std::mem::take(&mut self.shifts);
        for (object, checkpoint) in checkpoints {
            checkpoints::judge(object, checkpoint, &mut self.world);
        }
        let is_reshaped = self.rebuild_queues(&queues);
        let nodes = self.judge_bookings(nodes || !queues.is_empty()) || nodes;
        if nodes {
            self.unpark();
            self.to_review.extend(self.world.ledger().spare_holders().cloned());
        }
        if !queues.is_empty() {
            self.meter_afresh(&queues);
        }
        if nodes || !queues.is_empty() {
            self.shown.forecasts.outdate(self.world.now());
            self.line.forget_turns();
            self.reserver.forget_turns();
            self.shown.outdate_warnings();
            self.refresh_soon();
        }
        // Groups that keep room on which no pod is bound yet must learn whether it is still there.
        if self.world.ledger_mut().take_squeezed() || nodes {
            self.to_review
                .extend(self.world.ledger().running_holders().chain(self.admissions.stalled()).cloned());
        }
        if !priorities && queues.is_empty() && namespaces.is_empty() {
            return;
        }
        let concerned = self.groups.values().filter(|group| {
            let is_edited = || self.world.ledger().lineage(group.queue()).any(|name| queues.contains(name));
            // A queue's caps bear on its running groups too.
            priorities
                || is_edited()
                || (is_reshaped && self.world.catalog().queues.caps(group.queue()) != Caps::default())
                || (group.waits() && (is_reshaped || namespaces.contains(&group.id().namespace)))
        });
        self.to_review.extend(concerned.map(|group| group.id().clone()));
    }
}

pub fn entry<'a>(groups: &'a mut Groups, id: &GroupId) -> &'a mut Group {
    groups.entry(id.clone()).or_insert_with(|| Box::new(Group::new(id.clone())))
}
