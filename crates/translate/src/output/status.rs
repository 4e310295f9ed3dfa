//! Status as a pure function of the engine's view. The old status lends its transition times, and what only an earlier
//! leader knew: the last eviction, and a forecast until there is a new one.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{self as meta, Condition};
use muster_api::{self as api, PodGroupStatus, QueueStatus, reasons};
use muster_engine::{
    Account, Blocker, Forecast, GroupView, LastEviction, Limit, MIN_ENDED_RUNS, Phase, Progress, QueueState,
    QueueView, QuotaLimit, Resource, Time,
};

use super::message;
use super::stored::{StoredGroup, StoredQueue};
use crate::convert::terms::signed;
use crate::convert::{amounts, clock, pod, record};

pub fn of_group(
    view: &GroupView,
    (stored, earlier): (&StoredGroup, Option<&PodGroupStatus>),
    now: Time,
) -> PodGroupStatus {
    let forecast = view.forecast.map(|new| settled(new, earlier.and_then(|it| it.forecast.as_ref()), now));
    let eviction =
        last_eviction(view.last_eviction.as_ref(), earlier.and_then(|it| it.last_eviction.as_ref()));
    let mut status = of_wait(view, forecast, eviction);
    status.phase = Some(phase(view.phase));
    status.waiting = signed(view.counts.waiting);
    status.bound = signed(view.counts.bound);
    status.running = signed(view.counts.running);
    status.ready = signed(view.counts.ready);
    status.succeeded = signed(view.counts.succeeded);
    status.failed = signed(view.counts.failed);
    status.charged = amounts::to_list(&view.charged);
    if let Some(record) = &view.run {
        record::write(record, &mut status);
    }
    if let Some(reserved) = &view.reservation {
        let mut reservation = api::Reservation::default();
        reservation.resources = amounts::to_list(&reserved.demand);
        reservation.nodes =
            reserved.nodes.iter().take(record::MAX_LISTED).map(|node| node.to_string()).collect();
        status.reservation = Some(reservation);
    }

    let old = earlier.map_or(&[][..], |status| &status.conditions);
    let stamp = |(kind, verdict)| condition(kind, verdict, old, stored.generation, now);
    status.conditions = group_conditions(view, &status).into_iter().map(stamp).collect();
    status
}

/// The text of the annotation `muster.dev/status`, for a pod that has the `stored` forecast in it.
pub fn of_lone_pod(view: &GroupView, stored: Option<&api::Forecast>, now: Time) -> String {
    let mut status =
        serde_json::json!(of_wait(view, view.forecast.map(|new| settled(new, stored, now)), None));
    // The counts of members are always written, and are of no use for one pod.
    status.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| *value != 0));
    status.to_string()
}

/// The fields that tell where a group waits, why, and for how long.
fn of_wait(view: &GroupView, expected: Option<Forecast>, eviction: Option<api::Eviction>) -> PodGroupStatus {
    let mut status = PodGroupStatus::default();
    status.queue = Some(view.queue.to_string());
    status.user = (!view.user.is_empty()).then(|| view.user.to_string());
    if view.phase != Phase::Succeeded
        && let Some(blocker) = &view.blocker
    {
        let context = match view.progress {
            _ if matches!(
                blocker,
                Blocker::EvictionRefused { .. } | Blocker::Suspended { .. } | Blocker::ResumeRefused { .. }
            ) =>
            {
                ""
            }
            Progress::Whole => "some members wait: ",
            Progress::Short => "below its minimum: ",
            _ if view.overdue => "past maxWaitSeconds: ",
            _ => "",
        };
        status.reason = Some(message::reason(blocker).into());
        status.leeway = leeway(blocker, view);
        status.shortage = shortage(blocker);
        status.advice = message::advice::of(blocker, view, eviction.as_ref());
        let stuck = view.stuck_victim.as_ref().map(message::stuck_victim);
        status.message = Some(format!("{context}{}{}", message::explain(blocker), stuck.unwrap_or_default()));
    }
    let failure = match &view.end {
        Some(end) if view.phase == Phase::Failed => Some(end.words.to_string()),
        _ => None,
    };
    let trouble = view.trouble.as_ref().map(|(pod, trouble)| format!("pod {pod}: {trouble}"));
    let refusal = view.refused_eviction.as_ref().map(|(pod, words)| message::refused_eviction(pod, words));
    let words: Vec<_> = [status.message.take(), failure, refusal, trouble]
        .into_iter()
        .flatten()
        .chain(hardware_notes(view))
        .collect();
    status.message = (!words.is_empty()).then(|| message::one_line(&words.join("; ")));
    status.position = view.position.map(signed);
    status.estimated_start = view.reservation.as_ref().and_then(|it| it.start).map(whole_second);
    (status.forecast, status.last_eviction) = (expected.and_then(forecast), eviction);
    status
}

/// What a group's owner should know of Bookings and of its spares.
pub fn hardware_notes(view: &GroupView) -> Vec<String> {
    let spares = (view.spares_lacking > 0)
        .then(|| format!("there is no free room or quota for {} of its spares", view.spares_lacking));
    view.booking.iter().map(message::booking::note).chain(spares).collect()
}

/// A new leader keeps the stored times until its own differ much.
fn settled(new: Forecast, stored: Option<&api::Forecast>, now: Time) -> Forecast {
    let time = |time: &Option<meta::Time>| Some(clock::to_time(time.as_ref()?.0));
    let stored =
        stored.and_then(|it| Some(Forecast::Start { start: time(&it.start)?, latest: time(&it.latest)? }));
    stored.filter(|stored| new == Forecast::Awaited || !new.differs_much(*stored, now)).unwrap_or(new)
}

/// `None` while it is awaited.
pub fn forecast(forecast: Forecast) -> Option<api::Forecast> {
    let mut shown = api::Forecast::default();
    match forecast {
        Forecast::Start { start, latest } => {
            [shown.start, shown.latest] = [start, latest].map(|it| Some(whole_second(it)))
        }
        Forecast::TooLittleHistory => {
            shown.message =
                Some(format!("too little history; forecasts begin when {MIN_ENDED_RUNS} runs have ended"))
        }
        Forecast::Beyond => {
            shown.message = Some("it does not start in the time that Muster looks ahead".into())
        }
        Forecast::Awaited => return None,
    }
    Some(shown)
}

fn last_eviction(known: Option<&LastEviction>, stored: Option<&api::Eviction>) -> Option<api::Eviction> {
    let Some(LastEviction { at, cause, pods, claimant, .. }) = known else { return stored.cloned() };
    let mut eviction = api::Eviction::default();
    (eviction.time, eviction.reason) = (Some(whole_second(*at)), pod::eviction_reason(*cause).into());
    eviction.message = format!("{pods} of its pods: {}", message::eviction_for(*cause, claimant.as_ref()));
    // A leader that finishes another's eviction does not know whom it is for.
    let is_taken_over = claimant.is_none() && cause.makes_room();
    Some(stored.filter(|it| is_taken_over && it.reason == eviction.reason).cloned().unwrap_or(eviction))
}

fn leeway(blocker: &Blocker, view: &GroupView) -> Option<api::Leeway> {
    let mut leeway = api::Leeway::default();
    leeway.members = message::advice::members_that_fit(blocker, view).map(signed);
    leeway.end_by = message::advice::end_by(blocker).map(whole_second);
    Some(leeway).filter(|it| *it != api::Leeway::default())
}

fn shortage(blocker: &Blocker) -> Option<api::Shortage> {
    let (mut shortage, name) = (api::Shortage::default(), |it: &Resource| it.name().to_owned());
    if let Some(QuotaLimit { queue, pool, limit, resource }) = blocker.quota_limit() {
        (shortage.resource, shortage.queue) = (Some(name(&resource)), Some(queue.to_string()));
        shortage.pool = pool.map(|it| it.to_string());
        shortage.user = if let Limit::UserQuota(user) = limit { Some(user.to_string()) } else { None };
    }
    match blocker {
        Blocker::Quota { needed, quota, never, .. } => shortage.permanent = needed > quota || never.is_some(),
        Blocker::Capacity(it) => {
            shortage.resource =
                it.census.lacking.iter().max_by_key(|lack| lack.nodes).map(|it| name(&it.resource));
            shortage.permanent = it.why_never().is_some();
        }
        Blocker::MinResources { resource, .. } => shortage.resource = Some(name(resource)),
        Blocker::BehindReservation { .. } => {}
        _ => return None,
    }
    Some(shortage)
}

pub fn phase(phase: Phase) -> api::Phase {
    match phase {
        Phase::Pending => api::Phase::Pending,
        Phase::Scheduled => api::Phase::Scheduled,
        Phase::Running => api::Phase::Running,
        Phase::Succeeded => api::Phase::Succeeded,
        Phase::Failed => api::Phase::Failed,
    }
}

/// Whether a condition holds, its reason, and its message.
pub(super) struct Verdict(pub bool, pub String, pub String);

fn group_conditions(view: &GroupView, status: &PodGroupStatus) -> [(&'static str, Verdict); 3] {
    let yes = |reason: &str, message: String| Verdict(true, reason.into(), message);
    let no = |reason: &str, message: &str| Verdict(false, reason.into(), message.into());
    let why = status.message.as_deref().unwrap_or_default();
    let (counts, minimum) = (view.counts, view.min_member);

    let admitted = match view.progress {
        Progress::NotAdmitted => no(status.reason.as_deref().unwrap_or(reasons::WAITING_FOR_MEMBERS), why),
        _ => yes(reasons::ADMITTED, format!("admitted to queue {}", view.queue)),
    };
    let scheduled = match view.progress {
        Progress::NotAdmitted => no(reasons::NOT_ADMITTED, ""),
        Progress::Binding => no(reasons::BINDING, ""),
        Progress::Short => no(reasons::MEMBER_LOST, why),
        Progress::Whole | Progress::Over => yes(reasons::SCHEDULED, "the minimum was bound".into()),
    };
    let ready_count =
        format!("{} of {minimum} members are Ready or have succeeded", counts.ready + counts.succeeded);
    let ready = match view.progress {
        Progress::NotAdmitted => no(reasons::NOT_ADMITTED, ""),
        Progress::Over => no(reasons::FINISHED, ""),
        Progress::Whole if counts.ready + counts.succeeded >= minimum => yes(reasons::READY, ready_count),
        _ => no(reasons::MEMBERS_NOT_READY, &ready_count),
    };
    [(reasons::ADMITTED, admitted), (reasons::SCHEDULED, scheduled), (reasons::READY, ready)]
}

/// All but the usage.
pub fn of_queue(view: &QueueView, stored: &StoredQueue, now: Time) -> QueueStatus {
    let mut status = QueueStatus::default();
    (status.used, status.borrowed) = (used(&view.overall), amounts::to_list(&view.overall.borrowed));
    for (name, account) in &view.pools {
        let mut pool = api::PoolStatus::default();
        (pool.name, pool.used, pool.borrowed) =
            (name.to_string(), used(account), amounts::to_list(&account.borrowed));
        status.pools.push(pool);
    }
    status.summary = summary(view);
    status.waiting = signed(view.groups.waiting);
    status.running = signed(view.groups.in_phase(Phase::Scheduled) + view.groups.in_phase(Phase::Running));

    match view.state {
        QueueState::Closed(since) => status.closed_at = since.map(clock::micro_time),
        QueueState::Invalid(problem) => {
            status.summary = Some(message::one_line(&format!("{}: {problem}", reasons::INVALID_SPEC)));
        }
        QueueState::Open | QueueState::Paused => {}
    }
    let (state, ready) = readiness(view);
    status.state = Some(state.into());
    let warning = view.warnings.first().map(|first| {
        let words = Vec::from_iter(view.warnings.iter().map(message::warning::explain)).join("; ");
        (reasons::WARNING, Verdict(true, message::warning::reason(first).into(), message::one_line(&words)))
    });
    let old = stored.status.value.as_ref().map_or(&[][..], |status| &status.present.conditions);
    let stamp = |(kind, verdict)| condition(kind, verdict, old, stored.generation, now);
    status.conditions = [(reasons::READY, ready)].into_iter().chain(warning).map(stamp).collect();
    status
}

/// The queue's `status.state`, and its condition `Ready`.
fn readiness(view: &QueueView) -> (&'static str, Verdict) {
    let (subject, state) = match view.stopped_by {
        Some((ancestor, state)) if *view.state == QueueState::Open => {
            (format!("its ancestor {ancestor}"), state)
        }
        _ => ("the queue".into(), view.state),
    };
    let (shown, reason) = match state {
        QueueState::Open if view.is_inner => ("Parent", "Open"),
        QueueState::Open if view.lacks_quota => ("NoQuota", "Open"),
        QueueState::Open => ("Open", "Open"),
        QueueState::Paused => ("Paused", "Paused"),
        QueueState::Closed(_) => ("Closed", "Closed"),
        QueueState::Invalid(_) => ("Invalid", reasons::INVALID_SPEC),
    };
    let below = if view.is_inner { "; it has queues below it, which take its groups" } else { "" };
    let words = message::one_line(&format!("{subject} {}{below}", message::queue_state(state)));
    (shown, Verdict(*state == QueueState::Open, reason.into(), words))
}

fn used(account: &Account) -> api::ResourceList {
    let mut used = amounts::to_list(&account.used);
    for (resource, _) in &account.quota {
        used.entry(resource.name().into()).or_insert_with(|| api::Quantity::new("0"));
    }
    used
}

fn summary(view: &QueueView) -> Option<String> {
    let pools = view
        .pools
        .iter()
        .flat_map(|(name, pool)| highlights(pool).into_iter().map(move |part| format!("{part} in {name}")));
    let parts: Vec<_> = highlights(&view.overall).into_iter().chain(pools).collect();
    (!parts.is_empty()).then(|| message::one_line(&parts.join(", ")))
}

/// Each resource that has a quota, and each device in use.
fn highlights(Account { quota, used, borrowed, .. }: &Account) -> Vec<String> {
    let show = |resource: &Resource| {
        format!("{} {}", resource.name(), amounts::readable(resource, used.get(resource)))
    };
    let limited = quota
        .iter()
        .map(|(resource, quota)| format!("{}/{}", show(resource), amounts::readable(resource, *quota)));
    let devices = used.iter().map(|(resource, _)| resource).filter(|resource| {
        matches!(resource, Resource::Extended(_)) && quota.iter().all(|(limited, _)| limited != *resource)
    });
    let borrowed = borrowed.iter().map(|(resource, amount)| {
        format!("{} {} borrowed", amounts::readable(resource, amount), resource.name())
    });
    limited.chain(devices.map(show)).chain(borrowed).collect()
}

pub(super) fn condition(
    kind: &str,
    Verdict(holds, reason, message): Verdict,
    old: &[Condition],
    generation: i64,
    now: Time,
) -> Condition {
    let status = if holds { "True" } else { "False" };
    let unchanged = old.iter().find(|old| old.type_ == kind && old.status == status);
    Condition {
        type_: kind.into(),
        status: status.into(),
        reason,
        message,
        observed_generation: Some(generation),
        last_transition_time: unchanged
            .map_or_else(|| whole_second(now), |old| old.last_transition_time.clone()),
    }
}

/// The API stores whole seconds; anything finer would never compare equal.
pub(super) fn whole_second(time: Time) -> meta::Time {
    meta::Time(clock::timestamp(Time(time.0 / 1000 * 1000)))
}
