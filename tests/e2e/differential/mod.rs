//! Seeded random pods and clusters, put to the real kube-scheduler and to Muster, which must allow each
//! pod the same nodes.
//!
//! `MUSTER_DIFFERENTIAL_CASES=2800` runs all, and `MUSTER_DIFFERENTIAL_SEED` replays one cluster.

mod device_rules;
mod devices;
mod dice;
mod divided_device_rules;
mod extended_resources;
mod kube_scheduler;
mod muster;
mod newer_device_rules;
mod newer_rules;
mod pod_rules;
mod probe;
mod requests;
mod scene;
mod selectors;
mod stage;
mod storage;
mod tally;
mod volume_rules;

use std::collections::BTreeSet;

use kube_scheduler::KubeScheduler;
use muster::Facts;
use scene::{Offers, Scene};
use stage::Stage;
use tally::Tally;

use crate::harness::*;

const QUICK_CASES: u64 = 210;
const ALL_CASES: u64 = 2800;
/// How many of all the cases each rule must decide alone.
const FLOOR: usize = 50;

type NodeSet = BTreeSet<String>;

#[tokio::test]
async fn muster_and_kube_scheduler_allow_the_same_nodes() -> Result<()> {
    let cases = number_in("MUSTER_DIFFERENTIAL_CASES")?.unwrap_or(QUICK_CASES);
    let offers = Offers::in_version(kubernetes_minor().await?);
    // The newer rules' cases come on top, so that the others get as many on every version.
    let per_scene = probe::per_scene(Offers { newer_rules: false, ..offers });
    let (seeds, floor) = match number_in("MUSTER_DIFFERENTIAL_SEED")? {
        Some(seed) => (seed..=seed, 0),
        None => (1..=cases.div_ceil(per_scene), if cases >= ALL_CASES { FLOOR } else { 1 }),
    };
    let stage = Stage::start(offers).await?;
    let mut tally = Tally::default();
    for seed in seeds {
        compare(&stage, Scene::new(seed, offers), &mut tally)
            .await
            .with_context(|| format!("MUSTER_DIFFERENTIAL_SEED={seed}"))?;
    }
    println!("{tally}");
    tally.check(floor)
}

async fn compare(stage: &Stage, mut scene: Scene, tally: &mut Tally) -> Result<()> {
    let seed = scene.seed;
    let probes = probe::add_all(&mut scene);
    stage.set(&scene).await?;
    let verdicts = KubeScheduler::start(&stage.cluster, &scene).await?.judge(&scene.waiting).await?;
    let facts = Facts::read(&stage.cluster).await?;
    for probe in &probes {
        tally.count(probe, &verdicts);
    }
    for pod in &scene.waiting {
        let name = name_of(pod);
        let rule = probes.iter().find(|probe| probe.name == name).map_or(tally::TWINS, |probe| probe.rule);
        let (theirs, ours) = (&verdicts[name], facts.answer(name)?);
        if !ours.agrees_with(&theirs.nodes) {
            let objects: String = scene.made_for(name).map(|object| format!("\n  with {object}")).collect();
            let account =
                format!("MUSTER_DIFFERENTIAL_SEED={seed}\n  {theirs}\n  {ours}\n  pod {pod}{objects}");
            tally.disagree(rule, account);
        }
    }
    stage.clear(&scene).await
}

fn number_in(variable: &str) -> Result<Option<u64>> {
    let text = std::env::var(variable).ok();
    text.map(|text| text.parse()).transpose().with_context(|| format!("{variable} must be a number"))
}
