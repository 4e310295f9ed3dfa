//! Works out the terms that a group asks for, and holds a running group to those that it was granted.

use std::sync::Arc;

use super::members::{MemberSet, MemberState};
use super::run::Run;
use super::state::Group;
use super::world::Catalog;
use crate::model::{ClassKind, GangSize, GroupSpec, Name, Terms, capped};
use crate::quota::access;

/// Tightens the terms of a running start by the spec, and sets the group's terms.
pub fn settle(group: &mut Group, spec: Option<&GroupSpec>, catalog: &Catalog) {
    let is_placed = group.members.any(MemberState::is_placed);
    let is_under_way = is_placed || !group.members.any(MemberState::is_pending);
    let (asked, is_restarting) = (asked(group, spec, catalog), group.is_restarting());
    // A start that follows a restart has only what is left of a time limit.
    let earlier = group.run.as_ref().map(|run| run.earlier_runtime).unwrap_or_default();
    let tightened = |terms: &Terms| {
        // A queue's time limits are for the groups that it admits from then on.
        let own = spec.and_then(|spec| spec.max_runtime).map(|limit| limit.saturating_sub(earlier));
        Terms { max_runtime: terms.max_runtime.into_iter().chain(own).min(), ..terms.tightened(&asked) }
    };
    match group.run.as_mut().and_then(Run::start_mut) {
        Some(start) if is_restarting => {
            let size = GangSize { requests: start.terms.size.requests.clone(), ..asked.size.clone() };
            set(&mut group.terms, Terms { size, ..tightened(&start.terms) });
        }
        Some(start) if is_under_way => {
            // With no spec there is no edit. Only terms that were never stored then fall to the defaults.
            if is_placed && (spec.is_some() || start.terms.is_unrecorded()) {
                let tighter = tightened(&start.terms);
                set(&mut start.terms, tighter);
            }
            group.terms = start.terms.clone();
        }
        _ => set(&mut group.terms, asked),
    }
}

fn set(known: &mut Arc<Terms>, terms: Terms) {
    if **known != terms {
        *known = Arc::new(terms);
    }
}

pub(super) fn asked(group: &Group, spec: Option<&GroupSpec>, catalog: &Catalog) -> Terms {
    let default = GroupSpec::default();
    let (spec, members) = (spec.unwrap_or(&default), &group.members);
    let queue = access::queue_for(spec.queue.as_ref(), catalog.namespaces.get(&group.id.namespace));
    let running = if members.any(MemberState::is_placed) { group.start() } else { None };
    let caps = catalog.queues.caps(running.map_or(&queue, |start| &start.terms.queue));
    // Pods that run with no valid seal were granted no more than the stored run says, whatever group they name now.
    let is_unsealed = members.that(MemberState::is_live).any(|set| set.stamp.is_none());
    let is_beyond = |size: &GangSize| {
        !size.requests.is_empty() && !members.requests(MemberState::is_live).less(&size.requests).is_empty()
    };
    let is_unvouched = is_unsealed && group.start().is_none_or(|start| is_beyond(&start.terms.size));
    Terms {
        queue,
        user: user(group),
        priority: capped(priority(group, spec, catalog), caps.priority),
        preemptible: !is_protected(group, spec, catalog) || is_unvouched,
        max_runtime: caps.runtime(spec.max_runtime),
        booking: spec.booking.clone(),
        // A lone pod that is made again is another group, and could not use a spare.
        spares: if group.id.lone.is_none() { spec.recovery.spares.min(spec.min_member) } else { 0 },
        layout: spec.layout.clone(),
        size: spec.size(),
    }
}

/// The user of the oldest member that names one, or else the namespace. A group with no pods keeps the user that it had.
fn user(group: &Group) -> Name {
    let named = group.members.sets().filter(|set| set.template.user.is_some());
    let oldest = named.min_by_key(|set| (set.state.is_over(), set.pods.first()));
    let earlier = || {
        let mut known = [Some(&group.terms), group.start().map(|start| &start.terms)].into_iter().flatten();
        known.find(|terms| !terms.user.is_empty() && group.members.is_empty()).map(|terms| &terms.user)
    };
    oldest.and_then(|set| set.template.user.as_ref()).or_else(earlier).unwrap_or(&group.id.namespace).clone()
}

fn is_protected(group: &Group, spec: &GroupSpec, catalog: &Catalog) -> bool {
    let by_class = |name: &Option<Name>| {
        name.as_ref().and_then(|it| catalog.priorities.get(it)).is_some_and(|it| it.protects)
    };
    let mut members = group.members.that(|state| !state.is_over()).map(|set| &set.template).peekable();
    // A gang that restarts has no pod to say so for a while.
    let as_granted = members.peek().is_none()
        && group.start().is_some_and(|it| !it.terms.preemptible && group.is_restarting());
    spec.protected
        || as_granted
        || by_class(&spec.priority_class)
        || members.any(|it| it.protected || by_class(&it.priority_class))
}

fn priority(group: &Group, spec: &GroupSpec, catalog: &Catalog) -> i32 {
    let members = &group.members;
    // A pod that merely waits beside a running gang does not lower the gang's priority.
    let tests = [MemberState::is_live, MemberState::is_placed, MemberState::is_waiting];
    let judged = tests.into_iter().find(|test| members.any(*test)).map(|test| members.that(test));
    let judged = judged.into_iter().flatten();
    let names_class = |set: &&MemberSet| {
        let class = set.template.priority_class.as_ref().map(|name| catalog.priorities.get(name));
        class.is_some_and(|class| class.is_none_or(|class| class.kind != ClassKind::GlobalDefault))
    };
    let of_pods = judged.clone().filter(names_class).map(|set| set.template.priority).min();
    let granted =
        group.start().filter(|start| !start.terms.is_unrecorded()).map(|start| start.terms.priority);

    match spec.priority_class.as_ref().map(|name| catalog.priorities.get(name)) {
        // A PriorityClass that has been deleted changes nothing for a gang that runs.
        Some(None) => granted.unwrap_or(0),
        Some(Some(class)) if class.kind != ClassKind::System || of_pods >= Some(class.value) => class.value,
        // Members that name no class, such as a launcher, do not lower it either, even once they alone are left.
        _ => {
            let kept = if members.any(MemberState::is_placed) { granted } else { None };
            let of_any = || judged.map(|set| set.template.priority).min();
            of_pods.or(kept).or_else(of_any).or(granted).unwrap_or(0)
        }
    }
}
