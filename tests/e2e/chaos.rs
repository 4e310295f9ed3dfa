//! Two replicas under steady churn, with the leader killed again and again behind a faulty proxy.
//!
//! The judge sees only lists of pods and the audit log, and uses none of Muster's code. Only this test
//! frees room, and only after it has judged a list, so an excess stays there to be seen.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::harness::*;

const NODE_GPUS: [u32; 8] = [8, 8, 8, 8, 8, 8, 4, 4];
const QUOTAS: [(&str, u32); 2] = [("a", 24), ("b", 40)];
const GANGS_AT_ONCE: usize = 12;
/// A trap lets so many more Bindings through, and holds the rest.
const NO_TRAP: i32 = i32::MAX;

struct Gang {
    size: usize,
    gpus: u32,
    queue: &'static str,
    bare: bool,
    pods_made: usize,
    was_whole: bool,
    partial_since: Option<Instant>,
}

#[derive(Default)]
struct Churn {
    rng: Rng,
    gangs: BTreeMap<String, Gang>,
    made: usize,
    started: usize,
    members_killed: usize,
    undone: BTreeSet<String>,
    longest_partial: Duration,
    /// No gang is added or finished, and no member killed.
    calm: bool,
}

impl Churn {
    /// Judges the cluster, then plays the users, the controllers and the kubelets. Returns how many gangs are partial.
    async fn tick(&mut self, cluster: &Cluster) -> Result<usize> {
        let pods = cluster.api.list(PODS).await?;
        let mut members: BTreeMap<&str, Vec<&Value>> = BTreeMap::new();
        for pod in &pods {
            members
                .entry(pod["metadata"]["labels"]["muster.dev/pod-group"].as_str().unwrap())
                .or_default()
                .push(pod);
        }
        self.judge_room(&members);

        let mut partial = 0;
        for name in Vec::from_iter(self.gangs.keys().cloned()) {
            let (leaving, staying): (Vec<&Value>, Vec<&Value>) = members
                .get(&*name)
                .into_iter()
                .flatten()
                .partition(|pod| pod["metadata"]["deletionTimestamp"].is_string());
            partial += usize::from(self.judge_gang(&name, &staying, &leaving));
            for pod in leaving {
                cluster.reap(name_of(pod)).await?;
            }
            self.advance(cluster, &name, &staying).await?;
        }
        while !self.calm && self.gangs.len() < GANGS_AT_ONCE {
            let (size, gpus) = (self.rng.usize(2..=6), [1, 1, 2, 4][self.rng.usize(..4)]);
            let (queue, bare) = (QUOTAS[self.rng.usize(..2)].0, self.rng.u8(..4) == 0);
            self.made += 1;
            let name = format!("g{}", self.made);
            cluster
                .api
                .create(POD_GROUPS, &pod_group(&name, json!({"minMember": size, "queue": queue})))
                .await?;
            self.gangs.insert(
                name,
                Gang { size, gpus, queue, bare, pods_made: 0, was_whole: false, partial_since: None },
            );
        }
        Ok(partial)
    }

    fn judge_room(&self, members: &BTreeMap<&str, Vec<&Value>>) {
        let mut used: BTreeMap<&str, u32> = BTreeMap::new();
        for (name, pods) in members {
            let gang = &self.gangs[*name];
            for node in pods.iter().filter_map(|pod| pod["spec"]["nodeName"].as_str()) {
                *used.entry(node).or_default() += gang.gpus;
                *used.entry(gang.queue).or_default() += gang.gpus;
            }
        }
        let nodes = NODE_GPUS.into_iter().zip(1..).map(|(gpus, n)| (format!("n{n}"), gpus));
        for (name, limit) in nodes.chain(QUOTAS.map(|(name, quota)| (name.to_owned(), quota))) {
            assert!(
                used.get(&*name).is_none_or(|used| *used <= limit),
                "{name} is over its {limit} GPUs: {used:?}"
            );
        }
    }

    /// Returns whether the gang is bound in part.
    fn judge_gang(&mut self, name: &str, staying: &[&Value], leaving: &[&Value]) -> bool {
        let gang = self.gangs.get_mut(name).unwrap();
        // This test removes pods at once, so any that is terminating was deleted by Muster.
        for pod in leaving {
            assert!(!gang.was_whole, "a pod of {name}, which started whole, was deleted");
            assert_eq!(condition(&pod["status"], "DisruptionTarget")["reason"], "GangBindUndone");
            self.undone.insert(format!("delete pods {}", name_of(pod)));
        }
        let bound = staying.iter().filter(|pod| pod["spec"]["nodeName"].is_string()).count();
        self.started += usize::from(bound == gang.size && !gang.was_whole);
        gang.was_whole |= bound == gang.size;
        let partial = (1..gang.size).contains(&bound);
        gang.partial_since = partial.then(|| gang.partial_since.unwrap_or_else(Instant::now));
        self.longest_partial =
            self.longest_partial.max(gang.partial_since.map_or(Duration::ZERO, |since| since.elapsed()));
        partial
    }

    async fn advance(&mut self, cluster: &Cluster, name: &str, pods: &[&Value]) -> Result<()> {
        let gang = self.gangs.get_mut(name).unwrap();
        for _ in pods.len()..gang.size {
            gang.pods_made += 1;
            let pod = pod(&format!("{name}-{}", gang.pods_made), name, gang.gpus);
            cluster.api.create(PODS, &if gang.bare { pod } else { owned(pod, name, name) }).await?;
        }
        let whole = pods.len() == gang.size && pods.iter().all(|pod| pod["spec"]["nodeName"].is_string());
        match self.rng.u8(..40) {
            _ if self.calm || !whole => {}
            0 => {
                cluster.reap(name_of(pods[0])).await?;
                self.members_killed += 1;
            }
            1..5 => {
                cluster.reap_all(name).await?;
                cluster.api.delete(&format!("{POD_GROUPS}/{name}")).await?;
                self.gangs.remove(name);
            }
            _ => {}
        }
        Ok(())
    }
}

fn set_faults(proxy: &Proxy, trap: Arc<AtomicI32>) {
    let mut rng = Rng::with_seed(2);
    proxy.set(move |_, path| {
        if path.contains("/binding") && !path.contains("dryRun") && trap.load(Ordering::SeqCst) != NO_TRAP {
            return if trap.fetch_sub(1, Ordering::SeqCst) > 0 {
                Fault::None
            } else {
                Fault::HoldUntil(Default::default())
            };
        }
        match rng.u8(..100) {
            0..3 => Fault::Reject(429),
            3..5 => Fault::Reject(500),
            5..8 => Fault::LoseAnswer,
            8..16 if path.contains("watch=1") => Fault::Reject(410),
            _ => Fault::None,
        }
    });
}

#[tokio::test]
async fn the_promises_hold_while_leaders_are_killed_and_the_api_server_fails() -> Result<()> {
    let kills: usize = std::env::var("MUSTER_CHAOS_KILLS").map_or(Ok(6), |text| text.parse())?;
    let mut cluster = Cluster::with_nodes(&NODE_GPUS).await?;
    cluster
        .api
        .create_all(QUEUES, QUOTAS.map(|(name, gpus)| queue(name, json!({"quota": {GPU: gpus}}))))
        .await?;
    let (proxy, trap) = (Proxy::start(&cluster).await?, Arc::new(AtomicI32::new(NO_TRAP)));
    set_faults(&proxy, trap.clone());
    let mut churn = Churn { rng: Rng::with_seed(1), ..Churn::default() };
    let mut replicas: Vec<Muster> = Vec::new();
    let (mut in_mid_bind, mut api_restarts) = (0, 0);

    for kill in 0..=kills {
        while replicas.len() < 2 {
            replicas.push(cluster.spawn_muster(&proxy.kubeconfig, &["--lease-seconds=3"]).await?);
        }
        if kill == kills {
            break;
        }
        // The standby is warm, but for one in five, which may still be listing when it takes over.
        if kill % 5 != 4 {
            replicas = futures::future::try_join_all(replicas.into_iter().map(Muster::ready)).await?;
        }
        proxy.cut_streams();
        let started = churn.started;
        eventually("gangs to start", async || {
            churn.tick(&cluster).await.and_then(|_| {
                ensure!(churn.started > started + 1);
                Ok(())
            })
        })
        .await?;

        if kill % 12 == 3 {
            cluster.plane.restart_api_server().await?;
            api_restarts += 1;
        }
        if kill % 2 == 0 {
            eventually("a gang to be caught in mid-bind", async || {
                // The one Binding that was let through may have been a replacement's.
                if !(0..=1).contains(&trap.load(Ordering::SeqCst)) {
                    trap.store(1, Ordering::SeqCst);
                }
                churn.tick(&cluster).await?;
                ensure!(churn.gangs.values().any(|gang| !gang.was_whole && gang.partial_since.is_some()));
                Ok(())
            })
            .await?;
            in_mid_bind += 1;
        }
        let leader = eventually("a leader", async || {
            for (index, replica) in replicas.iter().enumerate() {
                if replica.get("/metrics").await.is_ok_and(|(_, text)| text.contains("muster_leader 1")) {
                    return Ok(index);
                }
            }
            anyhow::bail!("there is none")
        });
        let leader = leader.await?;
        replicas.remove(leader);
        trap.store(NO_TRAP, Ordering::SeqCst);
        replicas[0].process.check_alive()?;
    }

    churn.calm = true;
    eventually("no gang to be partial", async || assert_same(churn.tick(&cluster).await?, 0)).await?;
    proxy.set(|_, _| Fault::None);
    let deletions = cluster
        .writes_at_rest()
        .await?
        .into_iter()
        .filter(|write| write.starts_with("delete"))
        .collect::<BTreeSet<_>>();
    eventually("no gang to be partial", async || assert_same(churn.tick(&cluster).await?, 0)).await?;
    assert!(deletions.is_subset(&churn.undone), "{deletions:?}");
    let Churn { started, members_killed, undone, longest_partial, .. } = churn;
    println!(
        "{kills} kills, {in_mid_bind} in mid-bind, {api_restarts} API restarts; {started} gangs started, {members_killed} members lost, \
         {} pods undone; partial for at most {longest_partial:.1?}",
        undone.len()
    );
    Ok(())
}
