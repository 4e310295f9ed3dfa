//! The cluster that a trace is replayed on.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use muster_engine::{DEFAULT_HALF_LIFE, Name};

use crate::{Faults, Hardware, Job, LARGE_GANG, Queues};

const POOL_LABEL: &str = "muster.dev/simulated-pool";

pub struct Setup {
    pub hardware: Hardware,
    pub queues: Queues,
    /// Each job's true duration is its `maxRuntimeSeconds`.
    pub declare_runtimes: bool,
    pub half_life: Duration,
    pub faults: Faults,
    /// One in so many of the jobs that have to wait gets a forecast when it is submitted.
    pub forecast_one_in: Option<usize>,
}

impl Setup {
    pub fn new(hardware: Hardware, queues: Queues) -> Self {
        Self {
            hardware,
            queues,
            declare_runtimes: false,
            half_life: DEFAULT_HALF_LIFE,
            faults: Faults::default(),
            forecast_one_in: None,
        }
    }

    /// The labels of a pool's nodes, which are also the node selector of its jobs.
    pub(crate) fn labels_of(&self, pool: &str) -> BTreeMap<String, String> {
        let by_queues = self.queues.pools.get(pool).map(|(_, labels)| labels.clone());
        by_queues.into_iter().flatten().chain([(POOL_LABEL.into(), pool.into())]).collect()
    }

    /// Refuses what would otherwise have no effect on the replay.
    pub(crate) fn check(&self, jobs: &[Job]) -> Result<()> {
        let lacks_nodes = |pool: &Name| self.hardware.pool(pool).is_none();
        let flag = |pool| format!("give --pool {pool}=NODESxGPUS, and the same for the other nodes");
        if let Some((pool, (queue, _))) = self.queues.pools.iter().find(|(pool, _)| lacks_nodes(pool)) {
            bail!("Queue {queue:?}: spec.pools: pool {pool:?} has no nodes; {}", flag(pool));
        }
        if let Some((job, pool)) =
            jobs.iter().find_map(|job| Some((job, job.pool.as_ref().filter(|it| lacks_nodes(it))?)))
        {
            bail!("job {:?}: pool {pool:?} has no nodes; {}", job.name, flag(pool));
        }
        let has_large_gang = jobs.iter().any(|job| self.hardware.pods(job) >= LARGE_GANG);
        ensure!(
            self.faults.spares == 0 || has_large_gang,
            "--spares: no job has {LARGE_GANG} or more pods, so none would get a spare"
        );
        let has_users = jobs.is_empty() || jobs.iter().any(|job| job.user.is_some());
        for (queue, spec) in self.queues.specs() {
            ensure!(
                has_users || (spec.user_quota.is_empty() && !spec.is_fair_to_users),
                "Queue {queue:?}: spec.perUser: no job has a user; give a --trace with the column user"
            );
        }
        Ok(())
    }
}
