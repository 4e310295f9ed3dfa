//! The views of groups and their pods.

use super::View;
use super::types::*;
use crate::group::{Group, MemberState, pods, spares};
use crate::model::*;

impl<'a> View<'a> {
    /// `None` if the group is unknown, or about to be decided: it is then reported as changed again.
    pub fn group(self, id: &GroupId) -> Option<GroupView> {
        let group = self.groups.get(id).filter(|group| !self.is_undecided(group))?;
        let (members, catalog, ledger) = (group.members(), self.world.catalog(), self.world.ledger());
        let spec = group.declaration().ok().and_then(|declaration| declaration.spec.as_ref().ok());
        let on_nodes = members.pods(|state| state.is_placed() || state == MemberState::Leaving);
        let charges = on_nodes.filter_map(|pod| catalog.charge_of(pod, ledger));
        let refusal = group
            .refused_eviction()
            .and_then(|(pod, words)| Some((catalog.pod(pod)?.name.clone(), words.clone())));
        Some(GroupView {
            phase: group.phase(),
            queue: group.queue().clone(),
            user: group.terms().user.clone(),
            progress: self.progress(group),
            blocker: if self.admissions.awaits_victims(id) && group.demand().is_none() {
                Some(Blocker::Preempting)
            } else {
                group.blocker().cloned()
            },
            overdue: group.phase() == Phase::Pending && group.is_overdue(),
            position: self.shown.positions.of(id),
            reservation: self.reservation(id),
            forecast: self
                .shown
                .forecasts
                .of(group, &self.shown.run_times)
                .filter(|_| self.shown.is_accounting()),
            last_eviction: group.last_eviction().cloned(),
            stuck_victim: self.stuck_victim(id),
            refused_eviction: if matches!(group.blocker(), Some(Blocker::EvictionRefused { .. })) {
                None
            } else {
                refusal
            },
            trouble: trouble(group),
            booking: self.booking_note(group),
            spares_lacking: spares::wanted(group).saturating_sub(ledger.spares_of(id).count() as u32),
            end: group.end().cloned(),
            min_member: spec.map_or(0, |spec| spec.min_member),
            counts: Counts {
                waiting: members.count(|state| state.is_pending() || state == MemberState::Assumed),
                bound: members.count(MemberState::is_live),
                running: members.count(MemberState::is_running),
                ready: members.count(|state| state == MemberState::Ready),
                succeeded: group.successes().total(),
                failed: group.failures().map(|set| set.size()).sum(),
            },
            charged: ledger
                .bill(
                    charges
                        .chain(ledger.held_for(id).map(|(_, charge, _)| charge))
                        .chain(ledger.spares_of(id).map(|(_, charge, _)| charge)),
                )
                .part(None),
            run: self.record(group),
            generated: generated(group),
        })
    }

    /// The members that have no node and should show why.
    pub fn waiting_pods(self, id: &GroupId) -> impl Iterator<Item = Uid> + use<'a> {
        let test: fn(MemberState) -> bool = match self.admissions.stall(id) {
            Some(_) => |state| state.is_pending() || state == MemberState::Assumed,
            None => MemberState::is_pending,
        };
        self.groups.get(id).into_iter().flat_map(move |group| group.members().pods(test))
    }

    /// The pod, and why it has no node. `None` for any other pod, and while that is being decided.
    pub fn why_waiting(self, uid: Uid) -> Option<(&'a Pod, Blocker)> {
        let entry = self.world.catalog().pods.get(&uid).filter(|entry| entry.pod.eviction_mark.is_none())?;
        let blocker = match entry.state {
            MemberState::Waiting => self
                .shown
                .scale_up
                .blocker_of(entry, self.groups.get(&entry.pod.group()?)?, self.world.catalog())?
                .clone(),
            MemberState::Assumed => self.admissions.stall(&entry.pod.group()?)?.blocker.clone(),
            MemberState::Hindered => pods::blocker(self.world, uid)?,
            _ => return None,
        };
        Some((&entry.pod, blocker))
    }

    /// The node of each member that has one, bound yet or not.
    pub fn nodes_of(self, id: &GroupId) -> impl Iterator<Item = &'a Name> + use<'a> {
        let placed =
            self.groups.get(id).into_iter().flat_map(|group| group.members().pods(MemberState::is_placed));
        placed.filter_map(move |pod| {
            self.world.ledger().node_name(self.world.catalog().pods.get(&pod)?.charge?)
        })
    }

    pub fn queue_of(self, id: &GroupId) -> Option<&'a Name> {
        self.groups.get(id).map(|group| group.queue())
    }

    fn reservation(self, id: &GroupId) -> Option<ReservationView> {
        let earmark = self
            .preemptor
            .nomination_of(id)
            .map(|nomination| &nomination.earmark)
            .or_else(|| self.reserver.earmark(id))?;
        let nodes =
            earmark.nodes().filter_map(|node| self.world.ledger().nodes().name(node)).cloned().collect();
        Some(ReservationView { nodes, demand: earmark.bill.part(None), start: earmark.start })
    }

    fn stuck_victim(self, id: &GroupId) -> Option<StuckVictim> {
        let pod = self.world.catalog().pod(self.preemptor.stuck_victim(id)?)?;
        let refusal =
            self.groups.get(&pod.group()?).and_then(|group| Some(group.refused_eviction()?.1.clone()));
        let (node, is_refused) = (pod.node.clone()?, refusal.is_some() && !pod.terminating);
        let (pod, refusal) = if pod.template.namespace == id.namespace {
            (Some(pod.name.clone()), refusal)
        } else {
            (None, None)
        };
        Some(StuckVictim { node, is_refused, pod, refusal })
    }

    fn record(self, group: &Group) -> Option<RunRecord> {
        let nomination = self.preemptor.nomination_of(group.id());
        Some(RunRecord {
            seniority: self.reserver.seniority(group.id()),
            preempted_at: nomination.map(|nomination| nomination.since),
            planned_nodes: nomination.map(|nomination| nomination.nodes.clone()).unwrap_or_default(),
            ..group.record(self.world.ledger())?
        })
    }

    fn is_binding(self, group: &Group) -> bool {
        group.is_being_admitted() && self.admissions.stall(group.id()).is_none()
    }

    /// A retry after a refusal is not shown, or the status would flap with each one.
    fn is_undecided(self, group: &Group) -> bool {
        let is_untried = group.demand().is_some() && group.blocker().is_none();
        let is_on_trial =
            self.admissions.is_on_trial(group.id()) || (self.is_binding(group) && group.is_backing_off());
        group.phase() == Phase::Pending && (is_untried || is_on_trial)
    }

    fn progress(self, group: &Group) -> Progress {
        match group.phase() {
            Phase::Failed if group.has_unstarted_run() => Progress::NotAdmitted,
            Phase::Succeeded | Phase::Failed => Progress::Over,
            Phase::Pending if self.is_binding(group) => Progress::Binding,
            Phase::Pending => Progress::NotAdmitted,
            _ if group.is_short() => Progress::Short,
            Phase::Scheduled | Phase::Running => Progress::Whole,
        }
    }
}

/// A member's failure matters only until it is made good.
fn trouble(group: &Group) -> Option<(Name, Name)> {
    let failures = match group.phase() {
        Phase::Succeeded => return None,
        phase => (phase == Phase::Failed || group.is_short()).then(|| group.failures()),
    };
    let mut sets = failures.into_iter().flatten().chain(group.members().that(MemberState::is_live));
    sets.find_map(|set| Some((set.pods.first()?.name.clone(), set.trouble.clone()?)))
}

fn generated(group: &Group) -> Option<Generated> {
    if group.id().lone.is_some() || group.object().is_some_and(|object| !object.generated) {
        return None;
    }
    // Members that disagree still get a PodGroup, which is where they learn of it.
    let declaration = group.declaration().ok().or_else(|| Some(group.declaring().next()?.1))?;
    let active = group.members().that(|state| !state.is_over());
    Some(Generated {
        spec: declaration.source.clone(),
        owners: active
            .clone()
            .filter_map(|set| set.template.workload.clone().or(set.template.owner.clone()))
            .collect(),
        active: active.count() > 0,
        lingering: match group.blocker() {
            _ if !group.members().is_empty() || group.is_restarting() => Lingering::Needed,
            Some(Blocker::Suspended { cause: Some(_), .. } | Blocker::ResumeRefused { .. }) => {
                Lingering::Needed
            }
            _ if group.is_deserted() => Lingering::Deserted,
            _ => Lingering::Empty,
        },
    })
}
