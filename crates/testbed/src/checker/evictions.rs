//! Running work is safe: each eviction has a cause from the manual's table, and takes a whole gang or its surplus.
//!
//! An eviction is judged when Muster chooses its victims, on the cluster as its watches had shown it by then. Each mark and
//! each deletion must then belong to such an eviction.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_engine::*;

use super::booked::{Booked, LONGEST_GRACE};
use super::cluster::*;
use super::gangs::is_whole_as_granted;
use super::history::{STAMP_LEAD, has_passed, start_of};
use super::moment::Moment;
use super::verdicts::Promise::{RunningWorkIsSafe, TrueReasons};
use super::verdicts::Verdicts;
use super::{bookings, segments};

/// A group that is evicted more often than this, while nothing else happens, is caught in a loop.
const MOST_IN_A_ROW: u32 = 3;

/// One group's pods that Muster has announced that it will delete.
pub struct Eviction<'a> {
    pub id: &'a GroupId,
    pub cause: Cause,
    pub pods: Vec<&'a Pod>,
    pub claimant: Option<&'a GroupId>,
}

#[derive(Clone, Default)]
pub struct Evictions {
    /// The cause of each victim that has not been deleted yet, and the other victims of its eviction.
    announced: BTreeMap<Uid, (Cause, Vec<Uid>)>,
    /// The victims that a plan has chosen, and whose eviction has not begun.
    chosen: BTreeMap<Uid, Choice>,
    /// How often each group has been evicted for others since a tenant or an admin last did anything.
    pub in_a_row: BTreeMap<GroupId, u32>,
    /// The pods to which Muster has sent a deletion that may have landed.
    deleted: std::collections::BTreeSet<Uid>,
}

#[derive(Clone)]
struct Choice {
    cause: Cause,
    /// A victim group that the plan could do without. That is a fault once the plan is carried out.
    spare: Option<GroupId>,
}

impl Evictions {
    pub fn note_chosen(&mut self, eviction: &Eviction, spare: Option<GroupId>) {
        let choice = Choice { cause: eviction.cause, spare };
        self.chosen.extend(eviction.pods.iter().map(|pod| (pod.uid, choice.clone())));
    }

    pub fn note_restart(&mut self) {
        self.chosen.clear();
    }

    /// Returns whether the victims were chosen earlier, and so have been judged.
    pub fn note_begun(
        &mut self,
        (id, members): (&GroupId, usize),
        victims: &[Uid],
        cause: Cause,
        verdicts: &Verdicts,
    ) -> bool {
        self.announced.extend(victims.iter().map(|uid| (*uid, (cause, victims.to_vec()))));
        let choices = Vec::from_iter(victims.iter().filter_map(|uid| self.chosen.remove(uid)));
        let were_chosen = choices.len() == victims.len() && choices.iter().all(|it| it.cause == cause);
        if were_chosen {
            let spare = choices.iter().find_map(|it| it.spare.as_ref());
            verdicts.require(RunningWorkIsSafe, "needed victims", spare.is_none(), || {
                format!("{} is evicted by a plan that could spare {spare:?}", id.name)
            });
            let count = self.in_a_row.entry(id.clone()).or_default();
            *count += 1;
            verdicts.require(RunningWorkIsSafe, "loops", *count <= MOST_IN_A_ROW + members as u32, || {
                format!("{} is evicted again and again", id.name)
            });
        }
        were_chosen
    }

    pub fn judge_announcement(&self, moment: &Moment, eviction: &Eviction, verdicts: &Verdicts) {
        let Eviction { id, cause, pods, claimant } = eviction;
        let uids = Vec::from_iter(pods.iter().map(|pod| pod.uid));
        let require = |check, is_kept| {
            verdicts.require(RunningWorkIsSafe, check, is_kept, || {
                format!("{cause:?} is no cause to delete {uids:?} of {}", id.name)
            })
        };
        require("victims", pods.iter().all(|pod| group_of(pod).as_ref() == Some(id)));
        let (history, now) = (&moment.histories[*id], moment.now);
        let admitted_at =
            pods.iter().filter_map(|pod| start_of(pod)).map(|(_, at)| at).max().unwrap_or(Time::NEVER);
        let mut specs = history.specs_since(admitted_at);
        let makes_room =
            matches!(cause, Cause::Preempted | Cause::Reclaimed | Cause::SpareTaken | Cause::Booked);

        let is_of_cut_segments =
            || segments::are_of_broken_segments(moment, (eviction.id, &eviction.pods), |it| !it.was_whole);
        segments::judge_eviction(moment, (eviction.id, &eviction.pods), verdicts);

        // An eviction that has begun is finished, by the next leader too, whatever has become of the spec.
        let has_begun =
            moment.cluster.members(id).any(|pod| pod.eviction_mark == Some(*cause) && !pod.terminating);
        match cause {
            _ if has_begun && claimant.is_none() => {}
            Cause::BindUndone => {
                let is_of_cut_gang =
                    pods.iter().all(|pod| history.start(pod).is_some_and(|it| !it.was_whole));
                require("undone", is_of_cut_gang || is_of_cut_segments())
            }
            Cause::Requeued => {
                let lacks_members = moment.cluster.waiting(id).next().is_some();
                let earliest_loss = Time(admitted_at.0 - STAMP_LEAD);
                require(
                    "requeued",
                    lacks_members
                        && specs.any(|it| has_passed(earliest_loss, it.recovery.requeue_after, now)),
                )
            }
            Cause::RuntimeLimit => {
                // A restart has what was left of its limit.
                let is_spent = |pod: &&Pod| {
                    pod.stamp.as_ref().is_some_and(|it| has_passed(it.admitted_at, it.terms.max_runtime, now))
                        && history.earliest_start(pod).is_some_and(|since| {
                            history
                                .specs_since(since)
                                .any(|it| has_passed(since, history.shortest_limit(it), now))
                        })
                };
                let since =
                    pods.iter().filter_map(|pod| moment.running_since(id, pod)).max().unwrap_or(admitted_at);
                require(
                    "over runtime",
                    specs.any(|it| has_passed(since, it.max_runtime, now)) || pods.iter().any(is_spent),
                )
            }
            Cause::WaitLimit => {
                let is_overdue =
                    history.written.iter().any(|spec| history.may_be_overdue(spec, OnMaxWait::Fail, now));
                require("over wait", is_overdue && pods.iter().all(|pod| pod.node.is_none()))
            }
            Cause::Preempted | Cause::Reclaimed | Cause::SpareTaken => {
                require("claimants", claimant.is_some())
            }
            Cause::Booked => {
                require("booked out", bookings::is_cause_of(eviction.id, &eviction.pods, moment))
            }
            Cause::NotReady => {
                let was_ready = pods.iter().any(|pod| history.start(pod).is_some_and(|it| it.seen_ready));
                let since =
                    pods.iter().filter_map(|pod| history.earliest_start(pod)).min().unwrap_or(Time(0));
                require(
                    "never ready",
                    !was_ready && specs.any(|it| has_passed(since, it.recovery.ready_within, now)),
                )
            }
        }

        let is_left = |pod: &&Pod| {
            !uids.contains(&pod.uid) && pods.iter().any(|victim| start_of(victim) == start_of(pod))
        };
        let left = Vec::from_iter(moment.cluster.live(id).filter(is_left));
        if !left.is_empty() {
            // What a new leader finds may be the rest of a surplus, or of a gang that it will plan for again.
            let is_spare = || has_begun || is_whole_as_granted(moment.cluster.spec(id), history, &left, now);
            let is_surplus = match cause {
                Cause::BindUndone => {
                    is_of_cut_segments()
                        || (has_begun
                            && segments::are_of_broken_segments(
                                moment,
                                (eviction.id, &eviction.pods),
                                |_| true,
                            ))
                }
                Cause::Requeued => {
                    is_spare()
                        && segments::are_of_broken_segments(moment, (eviction.id, &eviction.pods), |_| true)
                }
                _ => makes_room && is_spare(),
            };
            verdicts.require(RunningWorkIsSafe, "surplus evicted", is_surplus, || {
                format!("half of {} is evicted: {uids:?}", id.name)
            });
        }
    }

    /// A mark or a deletion is about to land on the pod.
    pub fn judge_write(&mut self, cluster: &Cluster, pod: &Pod, verb: &Verb, verdicts: &Verdicts) {
        let (Verb::MarkForEviction(_, cause) | Verb::Delete(_, cause, _)) = verb else { return };
        let announced = self.announced.get(&pod.uid);
        // A pod that its own tenant has deleted may only be hurried.
        if pod.terminating && matches!(verb, Verb::Delete(.., Some(_))) {
            self.deleted.extend(announced.map(|_| pod.uid));
            return;
        }
        verdicts.require(TrueReasons, "announced", announced.is_some_and(|(it, _)| it == cause), || {
            format!("{} got {verb:?}, and no Event said so", pod.name)
        });
        if let (Verb::Delete(..), Some((_, victims))) = (verb, announced) {
            let victims = victims.iter().filter_map(|uid| cluster.objects.pods.get(uid));
            let mut present = victims.filter(|pod| is_live(pod) || is_waiting(pod));
            verdicts.require(
                RunningWorkIsSafe,
                "marked first",
                present.all(|pod| pod.eviction_mark.is_some()),
                || format!("{} was deleted before all of its gang was marked", pod.name),
            );
            self.deleted.insert(pod.uid);
        }
    }

    /// Only a pod that is really on its way out is counted as evicted, and only once.
    pub fn judge_count(&mut self, cluster: &Cluster, pod: &PodRef, verdicts: &Verdicts) {
        let is_going =
            cluster.objects.pods.get(&pod.uid).is_none_or(|pod| pod.terminating || pod.phase.has_ended());
        verdicts.require(TrueReasons, "counted", self.deleted.remove(&pod.uid) || is_going, || {
            format!("{} is counted as evicted, and was not deleted", pod.name)
        });
    }
}

/// A pod that Muster deletes gets the grace period that it asks for, or its queue's cap if that is shorter.
/// On a booked node it gets no more than the time until the start.
pub fn judge_grace(
    cluster: &Cluster,
    (pod, verb): (&Pod, &Verb),
    bookings: &[Booked],
    (quiet_at, now): (Time, Time),
    verdicts: &Verdicts,
) {
    let (Verb::Delete(_, cause, given), Some(queue)) = (verb, queue_of(pod)) else { return };
    let (asked, cap) = (pod.template.grace, cluster.caps(queue).grace);
    let ahead = bookings
        .iter()
        .filter(|it| it.spec.evicts && it.has(pod) && quiet_at < it.spec.start)
        .map(|it| it.spec.start);
    let [least, most] = [now + Duration::from_secs(1), quiet_at]
        .map(|from| ahead.clone().map(|start| start.since(from)).min());
    let longest = (*cause == Cause::Booked).then_some(LONGEST_GRACE);
    let shortest = |more: Option<Duration>| {
        [cap, longest, more].into_iter().flatten().fold(Duration::MAX, Duration::min)
    };
    let most =
        most.filter(|_| ahead.clone().all(|start| now < start)).map(|it| it.max(Duration::from_secs(1)));
    let is_right =
        given.map_or(asked <= shortest(most), |given| (shortest(least)..=shortest(most)).contains(&given));
    verdicts.require(RunningWorkIsSafe, "grace periods", is_right, || {
        format!("{} asks for {asked:?}, its queue allows {cap:?}, and it gets {given:?}", pod.name)
    });
}

/// No pod outlives the time limit that it was admitted on, or a shorter one that its spec now has.
pub fn judge_time_limits(moment: &Moment, verdicts: &Verdicts) {
    for (id, history) in
        moment.histories.iter().filter(|(_, history)| history.eviction_rests_until <= moment.now)
    {
        let starts = moment.cluster.live(id).filter_map(start_of);
        let Some(admitted_at) = starts.map(|(_, at)| at).max() else { continue };
        let stamps = moment.cluster.live(id).filter_map(|pod| pod.stamp.as_ref());
        for limit in stamps.filter(|it| it.admitted_at == admitted_at).filter_map(|it| it.terms.max_runtime) {
            verdicts.require(RunningWorkIsSafe, "time limits", moment.now < admitted_at + limit, || {
                format!("{} has outrun the limit on its stamp", id.name)
            });
        }
        let ready_by = history
            .written
            .iter()
            .map(|it| Some(admitted_at + it.recovery.ready_within?))
            .collect::<Option<Vec<_>>>();
        let is_settled = !moment.is_being_admitted(id)
            && moment.cluster.spec(id).is_some_and(|it| it.late_members() < it.min_member);
        if let Some(deadline) =
            ready_by.into_iter().flatten().max().filter(|_| !history.has_been_ready && is_settled)
        {
            verdicts.require(RunningWorkIsSafe, "ready timeouts", moment.now < deadline, || {
                format!("{} has never been Ready, and keeps its room", id.name)
            });
        }
        let has_run_out = |spec: &GroupSpec| has_passed(admitted_at, spec.max_runtime, moment.now);
        if history.specs_since(admitted_at).any(|spec| spec.max_runtime.is_some()) {
            let is_over = history.specs_at(admitted_at).all(has_run_out)
                || moment.cluster.spec(id).is_some_and(has_run_out);
            verdicts.require(RunningWorkIsSafe, "time limits", !is_over, || {
                format!("{} has outrun its limit", id.name)
            });
        }
    }
}
