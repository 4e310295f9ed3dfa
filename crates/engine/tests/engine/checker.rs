//! The checker can fail. Each test hides something from the engine, which then breaks a promise in good faith.

use muster_engine::*;
use muster_testbed::play::Script;

/// The first seed that fails one of these checks when the engine is misled so.
fn caught(checks: &[&str], distort: fn(&mut Fact)) -> Script {
    let scripts = (0..200).map(|seed| {
        let mut script = Script::of(seed);
        script.distort = distort;
        script
    });
    let mut failing =
        scripts.filter(|it| it.play().failure.is_some_and(|(check, _)| checks.contains(&check)));
    failing.next().unwrap_or_else(|| panic!("no seed fails {checks:?}"))
}

fn edit_spec(fact: &mut Fact, edit: fn(&mut GroupSpec)) {
    if let Fact::Group(_, Some(object)) = fact {
        let mut declaration = (*object.declaration).clone();
        declaration.spec.iter_mut().for_each(edit);
        object.declaration = Shared::new(declaration);
    }
}

fn edit_queue(fact: &mut Fact, edit: fn(&mut QueueSpec)) {
    if let Fact::Queue(_, Some(queue)) = fact {
        edit(queue);
    }
}

fn edit_node(fact: &mut Fact, edit: fn(&mut Node)) {
    if let Fact::Node(_, Some(node)) = fact {
        edit(node);
    }
}

#[test]
fn it_catches_half_a_gang() {
    caught(&["whole gangs"], |fact| edit_spec(fact, |spec| (spec.min_member, spec.roles) = (1, Vec::new())));
}

#[test]
fn it_catches_an_illegal_placement() {
    caught(&["placements"], |fact| edit_node(fact, |node| node.taints.clear()));
}

#[test]
fn it_catches_a_passed_quota() {
    caught(&["quotas"], |fact| edit_queue(fact, |queue| queue.quota.retain(|(it, _)| it.pool.is_some())));
}

#[test]
fn it_catches_a_group_that_fits_and_waits() {
    caught(&["waiting gangs"], |fact| edit_node(fact, |node| node.cordoned |= &*node.name == "n0"));
}

#[test]
fn it_catches_an_eviction_that_the_queue_does_not_allow() {
    caught(&["preempted"], |fact| edit_queue(fact, |queue| queue.preempts = true));
}

#[test]
fn it_catches_a_victim_that_is_protected() {
    caught(&["rights"], |fact| edit_spec(fact, |spec| spec.protected = false));
}

#[test]
fn it_catches_a_time_limit_that_is_not_kept() {
    caught(&["time limits"], |fact| edit_spec(fact, |spec| spec.max_runtime = None));
}

#[test]
fn it_catches_a_false_reason() {
    caught(&["reasons"], |fact| edit_queue(fact, |queue| queue.state = QueueState::Paused));
}

#[test]
fn it_catches_a_pod_on_a_broken_node() {
    caught(&["unhealthy nodes"], |fact| edit_node(fact, |node| node.symptoms.signals.clear()));
}

#[test]
fn it_catches_a_booking_that_is_not_drained() {
    caught(&["drained nodes"], |fact| {
        if let Fact::Booking(_, Some(object)) = fact {
            object.spec.iter_mut().for_each(|spec| spec.evicts = false);
        }
    });
}

#[test]
fn it_catches_a_spare_that_is_not_held() {
    caught(&["spares refilled"], |fact| edit_spec(fact, |spec| spec.recovery.spares = 0));
}

#[test]
fn it_catches_state_that_a_restart_loses() {
    caught(&["restarts"], |fact| {
        if let Fact::Group(_, Some(object)) = fact {
            object.record = None;
        }
    });
}

#[test]
fn a_failing_seed_shrinks_to_a_few_events_that_fail_the_same_check() {
    let script = caught(&["placements"], |fact| edit_node(fact, |node| node.taints.clear())).shrunk();
    assert!(script.event_count() <= 30, "{} events are left", script.event_count());
    assert!(matches!(script.play().failure, Some(("placements", _))));
}
