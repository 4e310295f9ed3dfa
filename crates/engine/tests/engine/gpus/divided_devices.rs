//! Devices that overlap, that claims share, or that an admin looks at.

use super::*;

#[test]
fn a_half_closes_its_whole_card_and_a_whole_card_its_halves() {
    let mut cluster = with_devices(&[(PARTITIONED, 2)]);
    let half = start(&mut cluster, "half", 1, devices(PARTITIONED, 1));
    start(&mut cluster, "whole", 1, claiming(whole_cards(1)));
    start(&mut cluster, "second", 1, claiming(whole_cards(1)));
    start(&mut cluster, "halves", 2, devices(PARTITIONED, 1));
    assert_eq!([devices_of(&cluster, "half"), devices_of(&cluster, "whole")], [["n0/0"], ["n0/5"]]);
    assert_eq!(cluster.live(["second", "halves"]), [0, 0]);
    cluster.finish(&half);
    assert_eq!((devices_of(&cluster, "second"), cluster.live(["halves"])), (vec!["n0/2".into()], [0]));
}

#[test]
fn a_card_that_is_reserved_whole_gives_out_no_half() {
    let mut cluster = with_devices(&[(PARTITIONED, 1)]);
    let first = start(&mut cluster, "first", 1, devices(PARTITIONED, 1));
    start(&mut cluster, "whole", 1, claiming(whole_cards(1)));
    start(&mut cluster, "later", 1, devices(PARTITIONED, 1));
    assert_eq!((cluster.reserved("whole"), cluster.live(["later"])), (Some(vec!["n0".into()]), [0]));
    cluster.finish(&first);
    assert_eq!(cluster.live(["whole", "later"]), [1, 0]);
}

#[test]
fn a_whole_card_is_freed_by_evicting_both_halves_and_no_others() {
    let mut cluster = with_devices(&[(PARTITIONED, 2)]);
    for name in ["a", "b", "c", "d"] {
        start(&mut cluster, name, 1, devices(PARTITIONED, 1));
    }
    start(&mut cluster, "high", 1, TestPod { priority: 1, ..claiming(whole_cards(1)) });
    assert!([["a", "b"], ["c", "d"]].iter().any(|it| cluster.evicted() == it), "{:?}", cluster.evicted());
    cluster.reap_and_recreate();
    assert_eq!(cluster.live(["high"]), [1]);
}

#[test]
fn shares_are_rounded_up_and_fill_a_device() {
    let mut cluster = with_devices(&[(SHAREABLE, 1)]);
    let first = start(&mut cluster, "three", 1, claiming(memory_shares(1, 3)));
    start(&mut cluster, "small", 2, claiming(memory_shares(1, 1)));
    start(&mut cluster, "default", 1, devices(SHAREABLE, 1));
    assert_eq!(
        (cluster.live(["three", "small", "default"]), used_of(&cluster, "default", SHAREABLE)),
        ([1, 2, 0], 3)
    );
    cluster.restart();
    cluster.wait(2);
    assert_eq!(cluster.live(["default"]), [0]);
    cluster.finish(&first);
    assert_eq!(cluster.live(["default"]), [1]);
}

#[test]
fn a_share_that_no_device_is_large_enough_for_can_never_fit() {
    let mut cluster = with_devices(&[(SHAREABLE, 2)]);
    start(&mut cluster, "huge", 1, claiming(memory_shares(1, SHARED_MEMORY + 1)));
    assert_eq!(cluster.shortage("huge").never, Some(Never::Devices));
}

#[test]
fn a_shared_claims_share_counts_once_and_two_like_claims_twice() {
    let mut cluster = with_devices(&[(SHAREABLE, 1)]);
    for name in ["a", "b", "c"] {
        cluster.put_shared_claim(name, memory_shares(1, 4));
        start(&mut cluster, name, 3, sharing(name, plain(0)));
    }
    assert_eq!((cluster.live(["a", "b", "c"]), used_of(&cluster, "default", SHAREABLE)), ([3, 3, 0], 2));
}

#[test]
fn admin_access_takes_nothing_and_costs_nothing() {
    let mut cluster = with_devices(&[("gpu", 2)]);
    start(&mut cluster, "first", 1, devices("gpu", 1));
    start(&mut cluster, "monitor", 1, claiming(admin_access("gpu", 0)));
    start(&mut cluster, "second", 1, devices("gpu", 1));
    assert_eq!(devices_of(&cluster, "monitor"), ["n0/0", "n0/1"]);
    assert_eq!((cluster.live(["first", "second"]), used_of(&cluster, "default", "gpu")), ([1, 1], 2));
}

#[test]
fn no_more_pods_get_a_claim_than_kubernetes_reserves_it_for() {
    let mut cluster = with_devices(&[("gpu", 0); 8]);
    cluster.put_slice("net", Some(TestSlice { class: "link", reach: Reach::All, devices: 1 }));
    cluster.put_shared_claim("s", first_of(&[("link", 1)]));
    let pod = sharing("s", TestPod { cpus: 0, ..plain(0) });
    start(&mut cluster, "more", MAX_CONSUMERS as u32 + 1, pod.clone());
    assert_eq!(cluster.shortage("more").never, Some(Never::Consumers { claim: "s".into() }));
    let pods = start(&mut cluster, "most", MAX_CONSUMERS as u32, pod.clone());
    start(&mut cluster, "one", 1, pod);
    assert!(matches!(cluster.blocker("one"), Blocker::DeviceClaim { trouble: DeviceTrouble::Full, .. }));
    cluster.finish(&pods[..1]);
    assert_eq!(cluster.live(["more", "most", "one"]), [0, MAX_CONSUMERS - 1, 1]);
}
