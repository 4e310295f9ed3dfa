//! What GPUs cost the engine when nodes have them as DRA devices, against those of a device plugin.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use muster_engine::*;
use muster_testbed::scenario::{Reach, TestSlice, first_of};

use super::driver::{Driver, Gang, gpu};

pub const NODES: usize = 1000;
const GPUS_PER_NODE: usize = 8;
const GANG_SIZE: usize = 8;
const CLASS: &str = "gpu";

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Plugin,
    /// The pods ask for `nvidia.com/gpu`, and the engine makes their claims.
    ExtendedResource,
    /// Each pod has a claim that was made from a template.
    Claim,
}

/// The time per pod to fill every GPU with one-GPU pods, from their facts to the last Binding. The engine waits to
/// see its writes, so a server answers them, and the server's time is left out.
pub fn admission(source: Source) -> Result<Duration> {
    let mut driver = Driver::new();
    let listed = if source == Source::Plugin { GPUS_PER_NODE } else { 0 };
    driver.put_nodes(vec![(listed as Amount, 128); NODES]);
    if source != Source::Plugin {
        put_devices(&mut driver);
    }
    driver.settle();
    let pods = NODES * GPUS_PER_NODE;
    for _ in 0..pods / GANG_SIZE {
        let mut facts = driver.facts(Gang::of(GANG_SIZE, (source != Source::Claim).into()));
        if source == Source::Claim {
            give_claims(&mut driver, &mut facts);
        }
        driver.apply(facts);
    }

    let testbed = &mut driver.testbed;
    testbed.claim_controller_is_down = true;
    let (started, mut in_server) = (Instant::now(), Duration::ZERO);
    testbed.settle_with(|testbed, step| {
        let asked = Instant::now();
        let outcome = testbed.execute(step);
        in_server += asked.elapsed();
        testbed.engine.report(step.ticket, outcome, testbed.now);
    })?;
    let elapsed = started.elapsed() - in_server;

    let objects = &testbed.server.objects;
    let bound = objects.pods.values().filter(|pod| pod.node.is_some()).count();
    let allocated = objects.device_claims.values().filter(|claim| claim.allocation.is_some()).count();
    ensure!(bound == pods, "only {bound} of {pods} pods were bound");
    ensure!(
        allocated == if source == Source::Plugin { 0 } else { pods },
        "{allocated} claims were allocated"
    );
    Ok(elapsed / pods as u32)
}

fn put_devices(driver: &mut Driver) {
    let (mut devices, selector) = (Vec::new(), DeviceSelector::new(CLASS.into()));
    for node in (0..NODES).map(|number| format!("node-{number}")) {
        let slice = TestSlice { class: CLASS, reach: Reach::Node(node.clone()), devices: GPUS_PER_NODE };
        let slice = Box::new(slice.build(&node, &mut devices));
        driver.testbed.put(DeviceFact::Slice(node.into(), Some(slice)));
    }
    let mut verdicts = Box::<Verdicts>::default();
    devices.iter().for_each(|device| verdicts.record(device, Ok(true)));
    driver.testbed.put(DeviceFact::Verdicts(selector.clone(), Some(verdicts)));
    let class = DeviceClass { selectors: vec![selector], alias: Some(gpu()), ..DeviceClass::default() };
    driver.testbed.put(DeviceFact::Class(CLASS.into(), Some(class)));
}

/// Gives each of a gang's pods a claim of its own, for one device.
fn give_claims(driver: &mut Driver, gang: &mut [Fact]) {
    let (spec, aliases) = (Shared::new(first_of(&[(CLASS, 1)])), driver.testbed.server.objects.aliases());
    let mut template = None;
    for fact in gang {
        let Fact::Pod(uid, Some(pod)) = fact else { continue };
        let with_claim = || {
            let shape = driver.shapes.intern(pod.template.shape.with_devices(vec![spec.clone()], &aliases));
            Shared::new(Template { shape, ..Template::clone(&pod.template) })
        };
        pod.template = template.get_or_insert_with(with_claim).clone();
        let claims = DeviceClaims { own: vec![pod.name.clone()], ..DeviceClaims::default() };
        pod.identity =
            Shared::new(Identity { device_claims: Some(Box::new(claims)), ..Identity::clone(&pod.identity) });
        let claim = DeviceClaim { spec: spec.clone(), controller: Some(*uid), ..DeviceClaim::default() };
        let key = (pod.identity.namespace.clone(), pod.name.clone());
        driver.testbed.put(DeviceFact::Claim(key, Some(Box::new(claim))));
    }
}
