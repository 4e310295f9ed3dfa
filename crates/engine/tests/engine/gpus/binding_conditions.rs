//! Devices that a driver must prepare before their pods are bound.

use super::*;

/// Plays the driver, which finds fault with the first device alone.
fn report(cluster: &mut Scenario, pod: Uid, unready: Option<Unready>) {
    let key = cluster.pod(pod).identity.device_claims().next().unwrap();
    let claim = cluster.server.objects.device_claims[&key].clone();
    let first = claim.allocation.iter().flat_map(|it| it.picks.first()).filter(|_| unready.is_some());
    let unready_devices = first.map(|it| DeviceId::clone(&it.device)).collect();
    cluster.put_device_claim(&key.1, DeviceClaim { unready, unready_devices, ..*claim });
    cluster.settle();
}

fn trouble(cluster: &Scenario, group: &str) -> DeviceTrouble {
    match cluster.blocker(group) {
        Blocker::DeviceClaim { trouble, .. } => trouble,
        other => panic!("{group} waits for {other:?}"),
    }
}

#[test]
fn a_gang_keeps_its_room_and_is_bound_once_all_its_devices_are_ready() {
    let mut cluster = with_devices(&[(REMOTE, 2)]);
    let pods = start(&mut cluster, "g", 2, devices(REMOTE, 1));
    start(&mut cluster, "next", 1, devices(REMOTE, 1));
    report(&mut cluster, pods[0], None);
    assert_eq!(
        (trouble(&cluster, "g"), cluster.live(["g"])),
        (DeviceTrouble::Awaited("Attached".into()), [0])
    );
    report(&mut cluster, pods[1], None);
    assert_eq!(cluster.live(["g", "next"]), [2, 0]);
}

#[test]
fn one_failure_gives_back_the_devices_of_the_whole_gang_for_another_try() {
    let mut cluster = with_devices(&[(REMOTE, 2)]);
    let pods = start(&mut cluster, "g", 2, devices(REMOTE, 1));
    report(&mut cluster, pods[1], Some(Unready::Failed { condition: "Broken".into() }));
    assert_eq!(
        (trouble(&cluster, "g"), devices_of(&cluster, "g").len()),
        (DeviceTrouble::Failed("Broken".into()), 0)
    );
    cluster.wait(60);
    pods.iter().for_each(|pod| report(&mut cluster, *pod, None));
    assert_eq!(cluster.live(["g"]), [2]);
}

#[test]
fn the_wait_ends_ten_minutes_after_the_allocation_whoever_leads() {
    let mut cluster = with_devices(&[(REMOTE, 1)]);
    start(&mut cluster, "g", 1, devices(REMOTE, 1));
    cluster.wait(400);
    cluster.restart();
    cluster.wait(197);
    assert_eq!(trouble(&cluster, "g"), DeviceTrouble::Awaited("Attached".into()));
    cluster.wait(1);
    assert_eq!(
        (trouble(&cluster, "g"), devices_of(&cluster, "g").len()),
        (DeviceTrouble::Overdue("Attached".into()), 0)
    );
}

#[test]
fn a_pool_that_needs_preparing_is_tried_last() {
    let mut cluster = with_devices(&[(REMOTE, 1)]);
    cluster.put_slice("z", Some(TestSlice { class: "link", reach: Reach::All, devices: 1 }));
    cluster.put(DeviceFact::Class("any".into(), Some(DeviceClass::default())));
    queue_up(&mut cluster, "default", "g", 1, devices("any", 1));
    cluster.run_until(|step| matches!(&step.verb, Verb::Claim(it) if it.change == ClaimChange::Protect));
    let charges = cluster.engine.view().charges();
    assert_eq!(Vec::from_iter(charges.iter().flat_map(|it| &it.devices).map(|it| &*it.pool)), ["z"]);
}

#[test]
fn a_device_that_has_failed_is_tried_again_only_after_all_the_others() {
    let mut cluster = with_devices(&[(REMOTE, 1), (REMOTE, 1)]);
    let pods = start(&mut cluster, "g", 1, devices(REMOTE, 1));
    let tried = [(); 4].map(|_| {
        let device = devices_of(&cluster, "g").remove(0);
        report(&mut cluster, pods[0], Some(Unready::Failed { condition: "Broken".into() }));
        cluster.wait(60);
        device
    });
    assert_eq!(tried, ["n0/0", "n1/0", "n0/0", "n1/0"]);
}

#[test]
fn only_the_device_that_failed_is_avoided() {
    let mut cluster = with_devices(&[(REMOTE, 3)]);
    let pods = start(&mut cluster, "g", 1, devices(REMOTE, 2));
    report(&mut cluster, pods[0], Some(Unready::Failed { condition: "Broken".into() }));
    cluster.wait(60);
    assert_eq!(devices_of(&cluster, "g"), ["n0/1", "n0/2"]);
}
