//! What the engine shows of its state. Status, metrics and messages are pure functions of these views.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::{Engine, Tally};
use crate::ledger::ChargeKind;
use crate::lifecycle::{Group, Member, Standing, pods};
use crate::model::*;
use crate::policy::{access, guarantee};

#[derive(Clone, Debug)]
pub struct GroupView {
    pub phase: Phase,
    pub queue: Name,
    pub progress: Progress,
    /// Why the minimum, or else the members beyond it, wait.
    pub blocker: Option<Blocker>,
    /// It has waited longer than `maxWaitSeconds`, and still waits.
    pub overdue: bool,
    /// Its place among the groups of its queue that wait for room or quota, from 1.
    pub position: Option<u32>,
    pub reservation: Option<ReservationView>,
    /// The name, if it is in the group's namespace, and the node of a pod that was evicted for it and is stuck.
    pub stuck_victim: Option<(Option<Name>, Name)>,
    /// A member that has failed or does not start, and why.
    pub trouble: Option<(Name, Name)>,
    pub end: Option<End>,
    pub min_member: u32,
    pub counts: Counts,
    pub charged: Resources,
    pub run: Option<RunRecord>,
    /// Present when the group is declared by its pods, so that its PodGroup is Muster's to write.
    pub generated: Option<Generated>,
}

#[derive(Clone, Debug)]
pub struct ReservationView {
    /// Empty if only quota is reserved.
    pub nodes: BTreeSet<Name>,
    pub demand: Resources,
    pub start: Option<Time>,
}

/// How far the group's minimum has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    NotAdmitted,
    Binding,
    Whole,
    /// It started whole, and is now below its minimum.
    Short,
    Over,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub waiting: u32,
    pub bound: u32,
    pub running: u32,
    pub ready: u32,
    pub succeeded: u32,
    pub failed: u32,
}

#[derive(Clone, Debug)]
pub struct Generated {
    /// [`Declaration::source`].
    pub spec: Name,
    pub owners: BTreeSet<Owner>,
    /// Some member has not ended.
    pub active: bool,
    /// Some member, ended or not, still exists.
    pub has_pods: bool,
}

#[derive(Clone, Debug)]
pub struct QueueView<'a> {
    /// Unlike the spec's, it tells of a missing parent or a cycle.
    pub state: &'a QueueState,
    pub is_inner: bool,
    pub overall: Account,
    pub pools: Vec<(Name, Account)>,
    pub groups: Tally,
    /// Since when its longest waiting group has had all its members.
    pub oldest_wait: Option<Time>,
    /// What is held or reserved on nodes for its own groups.
    pub idle: Resources,
}

/// A queue's limits and use, with the queues below it.
#[derive(Clone, Debug)]
pub struct Account {
    pub quota: Vec<(Resource, Amount)>,
    pub guaranteed: Vec<(Resource, Amount)>,
    pub used: Resources,
    pub borrowed: Resources,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ChargeView {
    pub node: Option<Name>,
    pub queue: Option<Name>,
    pub kind: ChargeKind,
    pub requests: Resources,
    pub cards: CardSet,
    pub devices: Vec<Shared<DeviceId>>,
}

impl Engine {
    /// `None` if the group is unknown, or about to be decided: it is then reported as changed again.
    pub fn group(&self, id: &GroupId) -> Option<GroupView> {
        let group = self.groups.get(id).filter(|group| !is_undecided(group))?;
        let members = &group.members;
        let run = group.current_run();
        let declaration = group.declaration().ok();
        let spec = declaration.and_then(|declaration| declaration.spec.as_ref().ok());
        let failed =
            members.with(Standing::Failed).filter(|cohort| run.is_some_and(|run| run.includes(cohort)));
        Some(GroupView {
            phase: group.phase,
            queue: group.queue.clone(),
            progress: progress(group),
            blocker: group.blocker.as_deref().cloned(),
            overdue: group.phase == Phase::Pending && run.is_some_and(|run| run.overdue && !run.has_started),
            position: group.position,
            reservation: self.world.reservations.of(id).map(|it| ReservationView {
                nodes: it.nodes().filter_map(|node| self.world.ledger.nodes().name(node)).cloned().collect(),
                demand: it
                    .demand
                    .iter()
                    .filter(|(it, _)| it.pool().is_none())
                    .map(|(it, amount)| (it.clone(), amount))
                    .collect(),
                start: it.start,
            }),
            stuck_victim: group.stuck_victim.and_then(|uid| {
                let pod = &self.world.pods.get(&uid)?.pod;
                Some(((pod.template.namespace == id.namespace).then(|| pod.name.clone()), pod.node.clone()?))
            }),
            trouble: trouble(group),
            end: group.end().cloned(),
            min_member: spec.map_or(0, |spec| spec.min_member),
            counts: Counts {
                waiting: members.count(|standing| standing.is_pending() || standing == Standing::Assumed),
                bound: members.count(Standing::is_live),
                running: members.count(Standing::is_running),
                ready: members.count(|standing| standing == Standing::Ready),
                succeeded: run.map_or(0, |run| run.successes(members).total()),
                failed: failed.map(|cohort| cohort.size()).sum(),
            },
            charged: self.charged(group),
            run: self.record(group),
            generated: generated(group),
        })
    }

    /// The members that have no node and should show why.
    pub fn waiting_pods(&self, id: &GroupId) -> impl Iterator<Item = Uid> {
        let cohorts = self.groups.get(id).into_iter().flat_map(|group| {
            group.members.cohorts().filter(|it| {
                it.standing.is_pending() || it.standing == Standing::Assumed && group.awaits_volumes()
            })
        });
        cohorts.flat_map(|cohort| &cohort.pods).map(|member| member.uid)
    }

    /// The pod, and why it has no node. `None` for any other pod, and while that is being decided.
    pub fn why_waiting(&self, uid: Uid) -> Option<(&Pod, Blocker)> {
        let entry = self.world.pods.get(&uid)?;
        let blocker = match entry.standing {
            _ if entry.pod.eviction_mark.is_some() => None,
            Standing::Waiting => self.blocker_of_member(self.groups.get(&entry.pod.group()?)?, &entry.pod),
            Standing::Assumed => {
                self.groups.get(&entry.pod.group()?)?.admission.as_ref()?.awaited_volume().cloned()
            }
            Standing::Hindered => pods::blocker(&self.world, entry),
            _ => None,
        };
        Some((&entry.pod, blocker?))
    }

    /// The group's, unless that would call for nodes that the pod's queue could not use.
    fn blocker_of_member(&self, group: &Group, pod: &Pod) -> Option<Blocker> {
        if !group.lacks_nodes() || !self.world.queues.has_quota(&group.queue) {
            return group.blocker.as_deref().cloned();
        }
        let beyond = group.beyond_quota.as_ref()?;
        match beyond
            .first
            .iter()
            .any(|(template, first)| *template == pod.template && *first <= Member::of(pod))
        {
            true => beyond.blocker.clone(),
            false => group.blocker.as_deref().cloned(),
        }
    }

    pub fn queue(&self, name: &str) -> Option<QueueView<'_>> {
        let spec = self.world.queues.get(name)?;
        let (queues, used) = (&self.world.queues, self.world.ledger.used(name));
        let borrowed = guarantee::borrowed(spec, used);
        let account = |pool: Option<&Shared<Selector>>| {
            let part = |(it, amount): (&Resource, Amount)| {
                (it.pool() == pool).then(|| (it.anywhere().clone(), amount))
            };
            let limits = |list: &[(Resource, Amount)]| {
                list.iter().filter_map(|(it, amount)| part((it, *amount))).collect()
            };
            let [used, borrowed] = [used, &borrowed].map(|amounts| amounts.iter().filter_map(part).collect());
            Account { quota: limits(&spec.quota), guaranteed: limits(&spec.guaranteed), used, borrowed }
        };
        let (ledger, mut idle) = (&self.world.ledger, self.world.ledger.held(name).clone());
        let reserved = self
            .world
            .reservations
            .all
            .iter()
            .filter(|it| *it.class.queue == *name)
            .flat_map(|it| &it.charges);
        reserved
            .map(|id| ledger.get(*id))
            .filter(|it| it.node.is_some())
            .for_each(|it| idle.add(&it.shape.requests, 1));
        Some(QueueView {
            idle,
            oldest_wait: self.tallies.oldest_wait(name),
            state: queues.state(name, spec),
            is_inner: queues.is_inner(name),
            overall: account(None),
            pools: spec.pools.iter().map(|(name, pool)| (name.clone(), account(Some(pool)))).collect(),
            groups: self.tallies.of(name),
        })
    }

    /// The node of each member that has one, bound yet or not.
    pub fn nodes_of(&self, id: &GroupId) -> impl Iterator<Item = &Name> {
        let placed =
            self.groups.get(id).into_iter().flat_map(|group| group.members.that(Standing::is_placed));
        placed
            .flat_map(|cohort| &cohort.pods)
            .filter_map(|it| self.world.ledger.node_name(self.world.pods.get(&it.uid)?.charge?))
    }

    pub fn queue_of(&self, id: &GroupId) -> Option<&Name> {
        self.groups.get(id).map(|group| &group.queue)
    }

    /// The queue of a group of the namespace that names this one, or none.
    pub fn queue_for(&self, namespace: &str, named: Option<&Name>) -> Name {
        access::queue_for(named, self.world.namespaces.get(namespace))
    }

    /// Whether the queue is open to new groups of the namespace.
    pub fn takes_groups(&self, queue: &Name, namespace: &str) -> bool {
        let queues = &self.world.queues;
        access::may_use(queues, queue, self.world.namespaces.get(namespace)).is_ok()
            && access::is_open(queues, queue, self.world.now).is_ok()
    }

    /// The whole ledger, sorted.
    pub fn charges(&self) -> Vec<ChargeView> {
        let ledger = &self.world.ledger;
        let view = |id| ChargeView {
            node: ledger.node_name(id).cloned(),
            queue: ledger.get(id).queue.clone(),
            kind: ledger.get(id).kind,
            requests: ledger.get(id).shape.requests.clone(),
            cards: ledger.get(id).cards,
            devices: ledger
                .get(id)
                .allotments
                .iter()
                .flat_map(|it| &it.allocation.picks)
                .map(|it| it.device.clone())
                .collect(),
        };
        let mut charges: Vec<_> = ledger.ids().map(view).collect();
        charges.sort();
        charges
    }

    fn charged(&self, group: &Group) -> Resources {
        let mut sum = Resources::default();
        for cohort in group.members.that(|standing| standing.is_placed() || standing == Standing::Leaving) {
            sum.add(&cohort.template.shape.requests, cohort.size().into());
        }
        for charge in group.holds.iter().map(|hold| hold.charge).chain(group.reserve) {
            sum.add(&self.world.ledger.get(charge).shape.requests, 1);
        }
        sum
    }

    fn record(&self, group: &Group) -> Option<RunRecord> {
        let run = group.run.as_ref()?;
        let ledger = &self.world.ledger;
        let mut holds = BTreeMap::new();
        for hold in &group.holds {
            let key = (
                &hold.role,
                ledger.node_name(hold.charge),
                &ledger.get(hold.charge).shape.requests,
                hold.until,
            );
            *holds.entry(key).or_insert(0) += 1;
        }
        let holds = holds.into_iter().map(|((role, node, requests, until), count)| HoldRecord {
            role: role.clone(),
            node: node.cloned(),
            requests: requests.clone(),
            until,
            count,
        });
        let success = |(role, count): (&Option<Name>, u32)| Successes {
            role: role.clone(),
            count,
            deleted: run.deleted_successes.get(role),
        };
        Some(RunRecord {
            id: run.id.clone(),
            queued_at: run.queued_at,
            start: run.start.clone().filter(|_| run.whole),
            has_started: run.has_started,
            overdue: run.overdue,
            failure: run.failure,
            running_at: run.running_at,
            ready_at: run.ready_at,
            late_over: run.late_over.iter().cloned().collect(),
            reserve: group
                .reserve
                .map(|charge| ledger.get(charge).shape.requests.clone())
                .unwrap_or_default(),
            lost_at: run.lost_at,
            preempted_at: run.preempted_at,
            planned_nodes: run.preempted_at.map(|_| run.planned_nodes.clone()).unwrap_or_default(),
            owners: run.owners.iter().cloned().collect(),
            successes: run
                .successes(&group.members)
                .iter()
                .filter(|(_, count)| *count > 0)
                .map(success)
                .collect(),
            refused: run.refused,
            holds: holds.collect(),
            more_holds: false,
        })
    }
}

/// A retry after a refusal is not shown, or the status would flap with each one.
fn is_undecided(group: &Group) -> bool {
    let untried = group.ask.is_some() && group.blocker.is_none();
    let on_trial =
        group.admission.as_ref().is_some_and(|admission| admission.is_on_trial() || group.backoff.is_some());
    group.phase == Phase::Pending && (untried || on_trial) && !group.awaits_volumes()
}

fn progress(group: &Group) -> Progress {
    match group.phase {
        Phase::Failed if group.run.as_ref().is_some_and(|run| !run.whole) => Progress::NotAdmitted,
        Phase::Succeeded | Phase::Failed => Progress::Over,
        Phase::Pending if group.admission.is_some() && !group.awaits_volumes() => Progress::Binding,
        Phase::Pending => Progress::NotAdmitted,
        _ if group.is_short() => Progress::Short,
        Phase::Scheduled | Phase::Running => Progress::Whole,
    }
}

/// A failure matters only until it is made good.
fn trouble(group: &Group) -> Option<(Name, Name)> {
    let is_hurt = group.phase == Phase::Failed || group.is_short();
    let of_run = |cohort| group.current_run().is_some_and(|run| run.includes(cohort));
    let failed = group.members.with(Standing::Failed).filter(|cohort| is_hurt && of_run(cohort));
    let mut cohorts =
        failed.chain(group.members.that(Standing::is_live)).filter(|_| group.phase != Phase::Succeeded);
    cohorts.find_map(|cohort| Some((cohort.pods.first()?.name.clone(), cohort.trouble.clone()?)))
}

fn generated(group: &Group) -> Option<Generated> {
    if group.id.lone.is_some() || group.object.as_ref().is_some_and(|object| !object.generated) {
        return None;
    }
    let members = &group.members;
    // Members that disagree still get a PodGroup, which is where they learn of it.
    let any_declared = || members.cohorts().find_map(|cohort| cohort.template.declaration.as_ref());
    let active = members.that(|standing| !standing.is_over());
    Some(Generated {
        spec: group.declaration().ok().or_else(any_declared)?.source.clone(),
        owners: active
            .filter_map(|cohort| cohort.template.workload.clone().or(cohort.template.owner.clone()))
            .collect(),
        active: members.any(|standing| !standing.is_over()),
        has_pods: !members.is_empty(),
    })
}
