//! How much of a cluster's GPUs the engine can hand out to pods that share cards, by the method of the FGD paper.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use muster_engine::{Fact, Namespace, QueueSpec, Time, Uid};
use muster_testbed::Testbed;
use muster_translate::{Catalog, Kind, Seal, Translator, wire};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

const CARDS: [&str; 2] = ["example.com/cgpu", "example.com/cgpu_core"];
const DEMAND_PERCENT: u64 = 130;

#[derive(clap::Args)]
pub struct Arguments {
    /// A CSV file with the columns sn, cpu_milli, memory_mib and gpu.
    nodes: PathBuf,
    /// CSV files with the columns cpu_milli, memory_mib, num_gpu and gpu_milli.
    #[arg(required = true)]
    pods: Vec<PathBuf>,
    #[arg(long, default_value_t = 10)]
    seeds: u64,
}

#[derive(Deserialize)]
struct NodeRow {
    sn: String,
    cpu_milli: u64,
    memory_mib: u64,
    gpu: u64,
}

#[derive(Deserialize, Clone, Copy)]
struct PodRow {
    cpu_milli: u64,
    memory_mib: u64,
    num_gpu: u64,
    gpu_milli: u64,
}

impl PodRow {
    fn demand(&self) -> u64 {
        self.num_gpu * self.gpu_milli
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let nodes: Vec<NodeRow> = read(&arguments.nodes)?;
    let capacity: u64 = nodes.iter().map(|node| node.gpu * 1000).sum();
    for path in &arguments.pods {
        let pods: Vec<PodRow> = read(path)?;
        ensure!(
            capacity > 0 && pods.iter().any(|pod| pod.demand() > 0),
            "{}: there are no GPUs to hand out",
            path.display()
        );
        let shares =
            (1..=arguments.seeds).map(|seed| allocated(&nodes, &arrivals(&pods, capacity, seed), capacity));
        let shares = shares.collect::<Result<Vec<_>>>()?;
        let mean = shares.iter().sum::<f64>() / shares.len() as f64;
        let [least, most] =
            [f64::min, f64::max].map(|pick| shares.iter().copied().reduce(pick).unwrap_or_default());
        println!(
            "{}: {mean:.2}% allocated, the mean of {} seeds ({least:.2} to {most:.2})",
            path.display(),
            shares.len()
        );
    }
    Ok(())
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let rows = csv::Reader::from_path(path).and_then(|mut file| file.deserialize().collect());
    rows.with_context(|| path.display().to_string())
}

fn arrivals(listed: &[PodRow], capacity: u64, seed: u64) -> Vec<PodRow> {
    let (mut rng, mut pods) = (Rng::with_seed(seed), listed.to_vec());
    rng.shuffle(&mut pods);
    let (mut demand, goal) = (pods.iter().map(PodRow::demand).sum::<u64>(), capacity * DEMAND_PERCENT / 100);
    while demand > goal {
        demand -= pods.remove(rng.usize(..pods.len())).demand();
    }
    while demand < goal {
        let repeat = listed[rng.usize(..listed.len())];
        demand += repeat.demand();
        pods.push(repeat);
    }
    pods
}

/// In percent, when as much has been asked for as there is. A pod that is not bound at once is withdrawn.
fn allocated(nodes: &[NodeRow], pods: &[PodRow], capacity: u64) -> Result<f64> {
    let mut translator = Translator::new(&["muster".into()], Catalog::empty(), Seal::new(&[]));
    let mut testbed = Testbed::new(Time(0), ());
    testbed.engine.set_explaining(false);
    testbed.put(Fact::Namespace("".into(), Some(Namespace::default())));
    testbed.put(Fact::Queue("default".into(), Some(QueueSpec::default())));
    let room = |cpu: u64, memory: u64, [count, compute]: [u64; 2]| json!({"cpu": format!("{cpu}m"), "memory": format!("{memory}Mi"), "pods": 1001, CARDS[0]: count, CARDS[1]: compute});
    for row in nodes {
        let node = json!({"metadata": {"name": row.sn}, "status": {"allocatable": room(row.cpu_milli, row.memory_mib, [row.gpu * 100; 2])}});
        testbed.put(wire::Node::deserialize(node)?.translate(&mut translator));
    }

    let (mut arrived, mut allocated) = (0, 0);
    for (number, row) in (1..).zip(pods) {
        let requests =
            room(row.cpu_milli, row.memory_mib, [row.num_gpu, row.num_gpu * row.gpu_milli.div_ceil(10)]);
        let uid = Uid(number as u128);
        testbed.now = Time(number);
        let metadata = json!({"name": number.to_string(), "uid": muster_translate::uid_text(uid)});
        let pod = json!({"metadata": metadata, "spec": {"schedulerName": "muster", "containers": [{"resources": {"requests": requests}}]}});
        testbed.put(wire::Pod::deserialize(pod)?.translate(&mut translator));
        testbed.settle()?;
        match testbed.server.objects.pods[&uid].node {
            Some(_) => allocated += row.demand(),
            None => testbed.put(Fact::Pod(uid, None)),
        }
        arrived += row.demand();
        if arrived >= capacity {
            break;
        }
    }
    Ok(100.0 * allocated as f64 / capacity as f64)
}
