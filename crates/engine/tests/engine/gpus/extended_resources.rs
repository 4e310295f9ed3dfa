//! `nvidia.com/gpu` on nodes that serve it from DRA devices, beside nodes with a device plugin.

use super::*;

/// Nodes `d0` and up with so many devices each, and `p0` and up with so many GPUs of a device plugin.
fn cluster(devices: &[usize], plugins: &[i64]) -> Scenario {
    let mut cluster = preempting();
    cluster.serve_gpus_from_devices();
    for (index, &devices) in devices.iter().enumerate() {
        let name = format!("d{index}");
        cluster.put_node(&name, Some(TestNode::with_gpus(0)));
        cluster.put_slice(&name, Some(TestSlice { class: "gpu", reach: Reach::Node(name.clone()), devices }));
    }
    for (index, gpus) in plugins.iter().enumerate() {
        cluster.put_node(&format!("p{index}"), Some(TestNode::with_gpus(*gpus)));
    }
    cluster
}

fn claims(cluster: &Scenario) -> usize {
    cluster.server.objects.device_claims.len()
}

#[test]
fn a_gang_spans_both_kinds_of_node_and_only_one_needs_a_claim() {
    let mut cluster = cluster(&[2], &[2]);
    let pods = start(&mut cluster, "g", 2, plain(2));
    assert_eq!((cluster.live(["g"]), claims(&cluster)), ([2], 1));
    assert_eq!(devices_of(&cluster, "g"), ["d0/0", "d0/1"]);
    assert_eq!((cluster.used("default"), used_of(&cluster, "default", "gpu")), (4, 2));
    cluster.finish(&pods);
    assert_eq!((claims(&cluster), cluster.used("default")), (0, 0));
}

#[test]
fn a_device_counts_under_both_names_however_it_is_asked_for() {
    for limited in [gpu(), Resource::of_class("gpu")] {
        for (first, second) in [(plain(2), devices("gpu", 2)), (devices("gpu", 2), plain(2))] {
            let mut cluster = cluster(&[8], &[]);
            cluster.put_queue("q", TestQueue::limited(&[(None, limited.clone(), 3)], &[]));
            let pods = start_in(&mut cluster, "q", "first", 1, first);
            start_in(&mut cluster, "q", "second", 1, second);
            let blocker = cluster.blocker("second");
            assert!(
                matches!(&blocker, Blocker::Quota { resource, used: 2, .. } if *resource == limited),
                "{blocker:?}"
            );
            cluster.finish(&pods);
            assert_eq!(cluster.live(["second"]), [1]);
        }
    }
}

#[test]
fn a_guarantee_of_gpus_reclaims_devices_that_a_claim_has() {
    let mut cluster = cluster(&[4], &[]);
    cluster.put_queue("owner", TestQueue::limited(&[], &[(None, gpu(), 4)]));
    cluster.put_queue("borrower", TestQueue::limited(&[], &[(None, gpu(), 0)]));
    start_in(&mut cluster, "borrower", "loan", 1, devices("gpu", 3));
    start_in(&mut cluster, "owner", "owed", 2, plain(2));
    cluster.reap_and_recreate();
    cluster.wait(2);
    assert_eq!(cluster.live(["loan", "owed"]), [0, 2]);
}

#[test]
fn a_lost_members_devices_are_held() {
    let mut cluster = cluster(&[2], &[]);
    let pods = start(&mut cluster, "g", 2, plain(1));
    start(&mut cluster, "thief", 1, devices("gpu", 1));
    cluster.set_phase(&pods[..1], PodPhase::Failed);
    cluster.create(of("g", plain(1)));
    cluster.wait(1);
    assert_eq!(cluster.live(["g", "thief"]), [2, 0]);
}

#[test]
fn a_refused_gang_leaves_no_claim() {
    let mut cluster = cluster(&[2], &[]);
    let bare = |refused| TestPod { job: None, refused, ..member("g", 1) };
    cluster.submit(TestSpec::of(2), vec![bare(None), bare(Some(Refused::Bind))]);
    assert!(matches!(cluster.blocker("g"), Blocker::BindRefused { .. }));
    assert_eq!(claims(&cluster), 0);
}

/// Restarts after each number of steps, with `change` made meanwhile, until there are no more steps to cut after.
fn cut_everywhere(change: impl Fn(&mut Scenario), check: impl Fn(&Scenario)) {
    for steps in 0.. {
        let mut cluster = cluster(&[2, 2], &[]);
        queue_up(&mut cluster, "default", "g", 2, plain(2));
        (0..steps).for_each(|_| _ = cluster.run_one_step());
        if cluster.live(["g"]) != [0] {
            return assert!(steps > 6);
        }
        change(&mut cluster);
        cluster.restart();
        cluster.wait(2);
        check(&cluster);
    }
}

#[test]
fn a_new_leader_goes_on_from_any_step() {
    cut_everywhere(|_| {}, |cluster| assert_eq!((cluster.live(["g"]), claims(cluster)), ([2], 2)));
}

#[test]
fn a_new_leader_removes_the_claims_of_a_gang_that_no_longer_fits() {
    cut_everywhere(
        |cluster| cluster.put_node("d1", None),
        |cluster| assert_eq!((cluster.live(["g"]), claims(cluster)), ([0], 0)),
    );
}

#[test]
fn a_pod_goes_to_a_device_plugin_only_if_its_status_names_no_claim() {
    let replace_the_nodes = |cluster: &mut Scenario| {
        ["d0", "d1"].iter().for_each(|name| cluster.put_node(name, None));
        cluster.put_node("p0", Some(TestNode::with_gpus(4)));
    };
    cut_everywhere(replace_the_nodes, |cluster| {
        let is_tied = cluster.pods().any(|pod| pod.identity.named_claim().is_some());
        assert_eq!((cluster.live(["g"]), claims(cluster)), (if is_tied { [0] } else { [2] }, 0));
    });
}

#[test]
fn no_status_names_a_claim_until_all_claims_have_their_devices() {
    let mut cluster = cluster(&[2, 2], &[]);
    queue_up(&mut cluster, "default", "g", 2, plain(2));
    cluster.run_until(|step| matches!(step.verb, Verb::NameClaim { .. }));
    let reserved = cluster.server.objects.device_claims.values().filter(|it| !it.consumers.is_empty());
    assert_eq!(reserved.count(), 2);
}

#[test]
fn a_gang_whose_dry_run_was_refused_on_devices_may_still_use_a_plugin() {
    let mut cluster = cluster(&[2], &[]);
    let bare = |refused| TestPod { job: None, refused, ..member("g", 1) };
    cluster.submit(TestSpec::of(2), vec![bare(None), bare(Some(Refused::Bind))]);
    cluster.put_node("d0", None);
    cluster.put_node("p0", Some(TestNode::with_gpus(2)));
    cluster.server.refusals.clear();
    cluster.wait(60);
    assert_eq!((cluster.live(["g"]), claims(&cluster)), ([2], 0));
}

#[test]
fn a_claim_that_another_scheduler_left_is_removed_before_the_pod_starts() {
    for (devices, plugins, wanted) in [(&[2][..], &[][..], 1), (&[], &[2], 0)] {
        let mut cluster = cluster(devices, plugins);
        let pods = queue_up(&mut cluster, "default", "g", 1, plain(2));
        let (controller, spec) = (Some(pods[0]), Shared::new(first_of(&[("gpu", 2)])));
        let left =
            DeviceClaim { controller, spec, is_extended: true, is_protected: true, ..DeviceClaim::default() };
        cluster.put_device_claim("left", left);
        cluster.wait(2);
        assert_eq!((cluster.live(["g"]), claims(&cluster)), ([1], wanted));
        assert!(cluster.server.objects.device_claims.keys().all(|(_, name)| &**name != "left"));
    }
}

#[test]
fn a_guarantee_under_the_classs_name_reclaims_for_a_pod_that_can_get_no_other_gpus() {
    let mut cluster = cluster(&[2], &[]);
    let of_class = |amount| {
        let limit = (None, Resource::of_class("gpu"), amount);
        Some(TestQueue { other_guarantees: vec![limit], ..TestQueue::default() })
    };
    cluster.put_queue("own", of_class(2));
    cluster.put_queue("bor", of_class(0));
    start_in(&mut cluster, "bor", "loan", 1, plain(2));
    start_in(&mut cluster, "own", "owed", 1, plain(2));
    cluster.reap();
    assert_eq!(cluster.live(["loan", "owed"]), [0, 1]);
}

#[test]
fn a_gang_fills_one_node_of_devices_as_it_does_one_with_a_plugin() {
    let mut cluster = cluster(&[8, 8], &[]);
    let cpus = cluster.nodes["d0"].cpus / 8;
    let pods = start(&mut cluster, "g", 8, TestPod { cpus, ..plain(1) });
    assert!(pods.iter().all(|pod| cluster.pod(*pod).node.as_deref() == Some("d0")));
}

#[test]
fn guaranteed_devices_are_no_part_of_a_fair_share_under_their_second_name() {
    let mut cluster = cluster(&[7], &[]);
    cluster.put_queue("a", TestQueue::owed(4));
    cluster.put_queue("b", Some(TestQueue::default()));
    start_in(&mut cluster, "a", "owed", 1, plain(4));
    start_in(&mut cluster, "b", "loan", 1, plain(2));
    queue_up(&mut cluster, "b", "b-next", 1, plain(1));
    queue_up(&mut cluster, "a", "a-next", 1, plain(1));
    cluster.settle();
    assert_eq!(cluster.live(["a-next", "b-next"]), [1, 0]);
}

#[test]
fn more_gpus_than_a_node_has_shareable_devices_can_never_fit() {
    let mut cluster = with_devices(&[(SHAREABLE, 2)]);
    cluster.edit_node("n0", |node| node.gpus = 0);
    let class =
        DeviceClass { alias: Some(gpu()), ..cluster.server.objects.device_classes[SHAREABLE].clone() };
    cluster.put(DeviceFact::Class(SHAREABLE.into(), Some(class)));
    start(&mut cluster, "g", 1, plain(3));
    assert_eq!(cluster.shortage("g").never, Some(Never::Devices));
}

/// The class `gpu.first` has the devices of the node `d0` alone.
fn add_a_narrower_class(cluster: &mut Scenario) {
    let mut selectors = cluster.server.objects.device_classes["gpu"].selectors.clone();
    selectors.push(cluster.selector("of d0", |_, device| Ok(&*device.id.pool == "d0")));
    cluster.put(DeviceFact::Class(
        "gpu.first".into(),
        Some(DeviceClass { selectors, ..DeviceClass::default() }),
    ));
}

#[test]
fn a_narrower_class_of_the_same_gpus_does_not_get_round_their_quota() {
    for (first, second) in [(plain(2), devices("gpu.first", 2)), (devices("gpu.first", 2), plain(2))] {
        let mut cluster = cluster(&[8, 8], &[]);
        add_a_narrower_class(&mut cluster);
        cluster.put_queue("q", TestQueue::limited(&[(None, gpu(), 3)], &[]));
        let pods = start_in(&mut cluster, "q", "first", 1, first);
        start_in(&mut cluster, "q", "second", 1, second);
        cluster.restart();
        let blocker = cluster.blocker("second");
        assert!(
            matches!(&blocker, Blocker::Quota { resource, used: 2, .. } if *resource == gpu()),
            "{blocker:?}"
        );
        cluster.finish(&pods);
        assert_eq!(cluster.live(["second"]), [1]);
    }
}

#[test]
fn a_guarantee_of_gpus_reclaims_them_from_a_narrower_class_and_for_it() {
    for (loan, owed) in [(plain(3), devices("gpu.first", 2)), (devices("gpu.first", 3), plain(2))] {
        let mut cluster = cluster(&[4], &[]);
        add_a_narrower_class(&mut cluster);
        cluster.put_queue("owner", TestQueue::limited(&[], &[(None, gpu(), 4)]));
        cluster.put_queue("borrower", TestQueue::limited(&[], &[(None, gpu(), 0)]));
        start_in(&mut cluster, "borrower", "loan", 1, loan);
        start_in(&mut cluster, "owner", "owed", 2, owed);
        cluster.reap_and_recreate();
        cluster.wait(2);
        assert_eq!(cluster.live(["loan", "owed"]), [0, 2]);
    }
}

#[test]
fn a_class_of_other_devices_is_not_charged_as_gpus() {
    let mut cluster = cluster(&[2], &[]);
    cluster.put_slice("links", Some(TestSlice { class: "link", reach: Reach::All, devices: 1 }));
    start(&mut cluster, "g", 1, devices("link", 1));
    assert_eq!((cluster.live(["g"]), cluster.used("default")), ([1], 0));
}

#[test]
fn more_gpus_than_one_claim_can_have_are_named_as_the_cause() {
    let mut cluster = cluster(&[40], &[]);
    start(&mut cluster, "g", 1, plain(33));
    assert_eq!(rejections(&cluster, "g"), [(Rejection::TooManyDevices, 1)]);
    assert!(cluster.shortage("g").never.is_some());
}

#[test]
fn a_gpu_is_as_much_lost_work_by_claim_as_by_its_resource() {
    let mut cluster = cluster(&[2], &[16]);
    start(&mut cluster, "claimed", 1, devices("gpu", 2));
    start(&mut cluster, "plugged", 2, plain(8));
    start(&mut cluster, "urgent", 1, TestPod { priority: 1, ..plain(2) });
    cluster.reap();
    assert_eq!(cluster.live(["claimed", "plugged", "urgent"]), [0, 2, 1]);
}

#[test]
fn a_request_by_the_classs_implicit_name_waits_on_the_quota_of_gpus() {
    let mut cluster = cluster(&[8], &[]);
    let implicit = Resource::implicit_of_class("gpu");
    let class = DeviceClass {
        implicit: Some(implicit.clone()),
        ..cluster.server.objects.device_classes["gpu"].clone()
    };
    cluster.put(DeviceFact::Class("gpu".into(), Some(class)));
    cluster.put_queue("q", TestQueue::limited(&[(None, gpu(), 3)], &[]));
    let pods = queue_up(&mut cluster, "q", "g", 1, plain(0));
    cluster.edit_pod(pods[0], |pod| {
        let mut shape = Shape::clone(&pod.template.shape);
        shape.requests.set(&implicit, 4);
        pod.template = Shared::new(Template { shape: Shared::new(shape), ..Template::clone(&pod.template) });
    });
    cluster.wait(2);
    let blocker = cluster.blocker("g");
    assert!(matches!(&blocker, Blocker::Quota { resource, .. } if *resource == gpu()), "{blocker:?}");
}

#[test]
fn a_pools_guarantee_of_gpus_reclaims_for_a_narrower_class() {
    let mut cluster = cluster(&[4], &[]);
    cluster.edit_node("d0", |node| node.model = "h100");
    add_a_narrower_class(&mut cluster);
    cluster.put_queue("owner", TestQueue::limited(&[], &[(Some("h100"), gpu(), 4)]));
    cluster.put_queue("borrower", TestQueue::limited(&[], &[(Some("h100"), gpu(), 0)]));
    start_in(&mut cluster, "borrower", "loan", 1, plain(3));
    start_in(&mut cluster, "owner", "owed", 1, devices("gpu.first", 2));
    cluster.reap_and_recreate();
    cluster.wait(2);
    assert_eq!(cluster.live(["loan", "owed"]), [0, 1]);
}

#[test]
fn a_narrower_class_stays_charged_while_its_driver_restarts() {
    let mut cluster = cluster(&[2, 2], &[]);
    add_a_narrower_class(&mut cluster);
    cluster.put_queue("q", TestQueue::limited(&[(None, gpu(), 2)], &[]));
    start_in(&mut cluster, "q", "first", 1, devices("gpu.first", 2));
    cluster.put_slice("d0", None);
    start_in(&mut cluster, "q", "second", 1, plain(2));
    assert_eq!((cluster.live(["first", "second"]), cluster.used("q")), ([1, 0], 2));
}

#[test]
fn no_pod_is_tied_to_devices_for_a_gang_that_has_lost_a_node_while_it_prepared() {
    let mut cluster = cluster(&[2, 2], &[]);
    queue_up(&mut cluster, "default", "g", 2, plain(2));
    cluster.run_one_step();
    cluster.edit_node("d1", |node| node.cordoned = true);
    cluster.wait(2);
    assert!(cluster.pods().all(|pod| pod.identity.named_claim().is_none()));
    assert_eq!((cluster.live(["g"]), claims(&cluster)), ([0], 0));
}

#[test]
fn a_claim_that_has_the_wanted_name_and_is_not_the_pods_is_left_alone() {
    let mut cluster = cluster(&[2], &[]);
    queue_up(&mut cluster, "default", "g", 1, plain(2));
    cluster.run_one_step();
    let (_, name) = cluster.server.objects.device_claims.keys().next().unwrap().clone();
    cluster.put_device_claim(&name, DeviceClaim::default());
    cluster.restart();
    cluster.settle();
    assert_eq!((cluster.live(["g"]), claims(&cluster)), ([1], 2));
}

#[test]
fn a_pod_that_is_tied_to_devices_gets_them_and_leaves_the_plugin_to_its_sibling() {
    for tied in 0..2 {
        let mut cluster = cluster(&[2], &[2]);
        let pods = queue_up(&mut cluster, "default", "g", 2, plain(2));
        cluster.edit_pod(pods[tied], |pod| {
            let claims = DeviceClaims { named: Some("earlier".into()), ..DeviceClaims::default() };
            pod.identity = Shared::new(Identity {
                device_claims: Some(Box::new(claims)),
                ..Identity::clone(&pod.identity)
            });
        });
        cluster.wait(2);
        assert_eq!((cluster.live(["g"]), cluster.pod(pods[tied]).node.as_deref()), ([2], Some("d0")));
    }
}

#[test]
fn a_claim_that_only_a_strangers_finalizer_keeps_does_not_keep_its_pod() {
    let mut cluster = cluster(&[], &[2]);
    let pods = queue_up(&mut cluster, "default", "g", 1, plain(2));
    let (controller, trouble) = (Some(pods[0]), Some(DeviceTrouble::Deleting));
    cluster.put_device_claim(
        "kept",
        DeviceClaim { controller, trouble, is_extended: true, ..DeviceClaim::default() },
    );
    cluster.wait(2);
    assert_eq!(cluster.live(["g"]), [1]);
}
