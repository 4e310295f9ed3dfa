//! Bookings, for maintenance and for a team.

use super::*;

fn book(cluster: &mut Scenario, name: &str, booking: TestBooking) -> Time {
    let start = cluster.now + Duration::from_secs(booking.start);
    cluster.put_booking(name, Some(booking));
    cluster.settle();
    start
}

fn wait_until(cluster: &mut Scenario, time: Time) {
    cluster.wait(time.since(cluster.now).as_millis().div_ceil(1000) as u64);
}

fn nodes(cluster: &Scenario, booking: &str) -> Vec<String> {
    cluster.booking(booking).record.nodes.iter().map(Name::to_string).collect()
}

fn protected(size: u32, max_runtime: Option<u64>) -> TestSpec {
    TestSpec { protected: true, max_runtime, ..TestSpec::of(size) }
}

fn for_team(count: u32, start: u64) -> TestBooking {
    TestBooking { count: Some(count), queues: vec!["default"], ..TestBooking::of(&[], start) }
}

#[test]
fn booked_nodes_take_what_ends_first_and_open_again_at_the_end() {
    let mut cluster = cluster(1);
    let begins = book(&mut cluster, "work", TestBooking::of(&["n1"], 1000));
    start(&mut cluster, "long", protected(1, Some(1001)));
    start(&mut cluster, "short", protected(1, Some(900)));
    assert_eq!(cluster.live(["long", "short"]), [0, 1]);
    let view = cluster.booking("work");
    assert!(view.is_ready() && view.in_the_way[0].exit == Exit::TimeLimit && view.clear_at() < Some(begins));
    cluster.wait(901);
    cluster.reap();
    cluster.wait(2);
    assert!(matches!(cluster.blocker("long"), Blocker::NodesBooked { end_by, .. } if end_by == Some(begins)));
    restart(&mut cluster);
    cluster.wait(690);
    assert_eq!((cluster.booking("work").phase, cluster.live(["long"])), (BookingPhase::Begun, [0]));
    cluster.wait(10);
    assert_eq!((cluster.booking("work").phase, cluster.live(["long"])), (BookingPhase::Over, [1]));
}

#[test]
fn a_gang_is_ended_whole_and_once_in_time_for_the_start() {
    let mut cluster = cluster(2);
    start(&mut cluster, "a", protected(2, None));
    let begins = book(&mut cluster, "work", TestBooking::of(&["n1"], 1000));
    let at = begins - Duration::from_secs(35);
    assert_eq!(cluster.view("a").booking, Some(BookingNote::WillEvict { booking: "work".into(), at }));
    cluster.wait(960);
    restart(&mut cluster);
    assert_eq!(evictions(&cluster), []);
    cluster.wait(6);
    assert!(cluster.pods().all(|pod| pod.gone_by.is_some_and(|time| time <= begins)));
    cluster.reap_and_recreate();
    cluster.wait(600);
    assert_eq!((evictions(&cluster), cluster.live(["a"])), (vec![("a", Cause::Booked)], [0]));
}

#[test]
fn preemptible_work_borrows_booked_nodes_only_if_it_fits_nowhere_else() {
    let mut cluster = cluster(2);
    let begins = book(&mut cluster, "work", TestBooking::of(&["n1"], 1000));
    cluster.gang("first", 1, 8);
    cluster.submit(TestSpec::of(1), vec![TestPod { grace: Some(DAY), ..member("second", 8) }]);
    assert_eq!([cluster.nodes_of("first"), cluster.nodes_of("second")], [["n2"], ["n1"]]);
    cluster.wait(396);
    assert!(cluster.members("second").all(|pod| pod.gone_by.is_some_and(|time| time <= begins)));
}

#[test]
fn with_wait_nothing_is_evicted_and_nothing_is_lent() {
    let mut cluster = cluster(2);
    cluster.gang("old", 1, 8);
    let begins = book(&mut cluster, "work", TestBooking { waits: true, ..TestBooking::of(&[], 100) });
    cluster.gang("new", 1, 8);
    wait_until(&mut cluster, begins);
    let view = cluster.booking("work");
    assert_eq!((view.is_ready(), view.in_the_way[0].exit, view.clear_at()), (false, Exit::OwnEnd, None));
    assert_eq!((cluster.live(["old", "new"]), evictions(&cluster)), ([1, 0], vec![]));
}

#[test]
fn a_teams_gang_starts_on_time_and_no_other_may_use_the_booking() {
    let mut cluster = cluster(3);
    cluster.put_queue("other", Some(TestQueue::default()));
    ["x", "y", "z"].iter().for_each(|name| _ = cluster.gang_in("other", name, 1, 8));
    let begins = book(&mut cluster, "launch", for_team(2, 500));
    start(&mut cluster, "cheat", TestSpec { booking: Some("launch"), ..TestSpec::in_queue("other", 2) });
    start(&mut cluster, "team", TestSpec { booking: Some("launch"), ..protected(2, None) });
    assert_eq!(cluster.view("cheat").booking, Some(BookingNote::NotForQueue("launch".into())));
    let booked = nodes(&cluster, "launch");
    restart(&mut cluster);
    cluster.wait(470);
    cluster.reap_and_recreate();
    assert!(matches!(cluster.blocker("team"), Blocker::BookingAhead { .. }));
    wait_until(&mut cluster, begins);
    assert_eq!((cluster.nodes_of("team"), evictions(&cluster).len()), (booked, 2));
    cluster.wait(1000);
    assert_eq!(cluster.live(["team"]), [2]);
}

#[test]
fn a_booking_takes_the_nodes_that_cost_least_and_replaces_one_that_breaks() {
    let mut cluster = cluster(3);
    cluster.gang("a", 1, 8);
    book(&mut cluster, "launch", for_team(2, 500));
    assert_eq!(nodes(&cluster, "launch"), ["n2", "n3"]);
    cluster.set_broken("n2", true);
    assert_eq!(
        (nodes(&cluster, "launch"), cluster.booking("launch").is_ready()),
        (vec!["n1".into(), "n3".into()], true)
    );
    cluster.set_broken("n3", true);
    assert_eq!((cluster.booking("launch").lacking, cluster.booking("launch").is_ready()), (1, false));
}

#[test]
fn an_elastic_gang_loses_only_its_members_on_the_booked_nodes() {
    let mut cluster = cluster(3);
    cluster.submit(TestSpec::of(2), vec![member("a", 8); 3]);
    book(&mut cluster, "work", TestBooking::of(&["n1"], 0));
    assert_eq!(cluster.nodes_of("a"), ["n2", "n3"]);
}

#[test]
fn a_booking_that_is_refused_says_why_and_evicts_nothing() {
    let mut cluster = cluster(2);
    cluster.gang("a", 2, 8);
    book(&mut cluster, "first", TestBooking { waits: true, ..TestBooking::of(&["n1"], 100) });
    for (booking, refusal) in [
        (TestBooking::of(&["n1", "n2"], 0), BookingRefusal::Overlap("first".into())),
        (for_team(3, 0), BookingRefusal::TooFewNodes { matching: 2, needed: 3 }),
        (TestBooking::of(&["n9"], 0), BookingRefusal::TooFewNodes { matching: 0, needed: 1 }),
        (
            TestBooking { queues: vec!["nobody"], ..for_team(1, 0) },
            BookingRefusal::NoQueue(vec!["nobody".into()]),
        ),
    ] {
        book(&mut cluster, "bad", booking);
        restart(&mut cluster);
        assert_eq!(
            (cluster.booking("bad").phase, evictions(&cluster)),
            (BookingPhase::Refused(refusal), vec![])
        );
    }
}

#[test]
fn maintenance_that_is_extended_keeps_its_nodes_though_they_look_broken_or_are_booked_next() {
    let work = |end| TestBooking { count: Some(1), end, ..TestBooking::of(&[], 0) };
    for is_unseen in [false, true] {
        let mut cluster = cluster(2);
        book(&mut cluster, "work", work(100));
        start(&mut cluster, "a", protected(1, None));
        book(&mut cluster, "next", TestBooking::of(&["n1"], 200));
        cluster.set_broken("n1", true);
        cluster.put_booking("work", Some(work(300)));
        if is_unseen {
            cluster.restart();
        }
        cluster.settle();
        assert_eq!((nodes(&cluster, "work"), evictions(&cluster)), (vec!["n1".into()], vec![]));
        assert!(!cluster.booking("next").is_ready());
    }
}

#[test]
fn an_active_booking_replaces_a_node_only_with_one_that_has_no_protected_work() {
    let mut cluster = cluster(2);
    book(&mut cluster, "launch", for_team(1, 0));
    let pods = start(&mut cluster, "safe", protected(1, None));
    cluster.set_broken("n1", true);
    assert_eq!((cluster.booking("launch").lacking, evictions(&cluster)), (1, vec![]));
    cluster.finish(&pods);
    cluster.wait(60);
    assert_eq!(nodes(&cluster, "launch"), ["n2"]);
}

#[test]
fn a_booking_that_overlaps_stays_refused_when_the_other_ends() {
    let mut cluster = cluster(1);
    book(&mut cluster, "launch", for_team(1, 0));
    start(&mut cluster, "team", TestSpec { booking: Some("launch"), ..TestSpec::of(1) });
    book(&mut cluster, "late", TestBooking::of(&["n1"], 300));
    cluster.wait(700);
    restart(&mut cluster);
    let refusal = BookingPhase::Refused(BookingRefusal::Overlap("launch".into()));
    assert_eq!((cluster.booking("late").phase, evictions(&cluster)), (refusal, vec![]));
}

#[test]
fn a_booking_moves_to_a_node_that_has_come_free_and_evicts_nobody() {
    let mut cluster = cluster(3);
    let pods = ["a", "b", "c"].map(|name| cluster.gang(name, 1, 8));
    book(&mut cluster, "work", TestBooking { count: Some(1), ..TestBooking::of(&[], 100) });
    assert_eq!(nodes(&cluster, "work"), ["n1"]);
    cluster.finish(&pods[2]);
    cluster.wait(100);
    assert_eq!((nodes(&cluster, "work"), evictions(&cluster)), (vec!["n3".into()], vec![]));
}

#[test]
fn a_teams_gang_that_starts_early_goes_to_its_own_nodes_and_stays() {
    let mut cluster = cluster(4);
    book(&mut cluster, "launch", for_team(2, 100));
    start(&mut cluster, "team", TestSpec { booking: Some("launch"), ..TestSpec::of(2) });
    let other = cluster.gang("other", 1, 8);
    cluster.finish(&other);
    cluster.wait(200);
    assert_eq!([cluster.nodes_of("team"), nodes(&cluster, "launch")], [["n1", "n2"]; 2]);
}
