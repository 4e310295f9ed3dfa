//! One seeded run: its cluster, its style, and how often each kind of event comes.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use muster_engine::{Fact, Outcome, Step, Ticket, Time};

use crate::scenario::{Scenario, TestPod};

pub const QUEUES: [&str; 3] = ["default", "a", "b"];
pub const MODELS: [&str; 2] = ["h100", "t4"];
pub const SHARED_CLAIMS: [&str; 3] = ["s0", "s1", "s2"];
pub const PRIORITY_CLASSES: [(&str, i32); 2] = [("low", 0), ("high", 3)];

/// It is short, so that probations end within a run.
const PROBATION: Duration = Duration::from_secs(900);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gpus {
    Plain,
    SharedCards,
    Devices,
    /// Devices with shared counters, and devices that claims share.
    DividedDevices,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// Facts lag, requests and answers are lost, and Muster is killed at any moment.
    Stormy,
    /// Everything settles after each event, so that the checker can judge nearly every decision exactly.
    Calm,
    /// The cluster is full, jobs end one after another, and small ones never stop coming.
    Crowded,
}

pub struct Game {
    pub cluster: Scenario,
    pub rng: Rng,
    pub style: Style,
    /// The ways in which the cluster hands out GPUs. With fewer, gangs contend more.
    pub gpus: Vec<Gpus>,
    /// Some tenants do all that they may to keep what they have borrowed, and some admins set limits on that.
    pub is_hostile: bool,
    /// The nodes are in racks, and many jobs are cut into segments.
    pub has_racks: bool,
    /// Most jobs are of kinds that Muster can read, and they restart, change size and are suspended.
    pub has_operators: bool,
    /// Jobs have users, and queues have quotas for each, fair share among them and time limits.
    pub has_users: bool,
    /// Nodes break and are booked, and jobs have spares, checkpoints and ready timeouts.
    pub has_faults: bool,
    /// The pods that each Job makes.
    pub jobs: BTreeMap<String, Vec<TestPod>>,
    pub jobs_made: u32,
    /// The requests on their way to the server, each with the time at which it gives up on them.
    pub requests: Vec<(Step, Time)>,
    pub answers: Vec<(Ticket, Outcome)>,
}

type Weighted = (u32, fn(&mut Game));

const CHANGES: [Weighted; 14] = [
    (40, Game::run_job_controller),
    (14, Game::submit),
    (2, Game::submit_lone_pod),
    (6, Game::run_provisioner),
    (46, Game::change_pod),
    (4, Game::edit_group),
    (2, Game::relabel_pod),
    (2, Game::enlarge_job),
    (3, Game::change_node),
    (1, Game::change_slice),
    (2, Game::change_policy),
    (2, Game::change_refusals),
    (1, Game::add_foreign_pod),
    (4, Game::crash),
];

const LIFE: [Weighted; 4] =
    [(5, Game::restart_job), (4, Game::resize_job), (1, Game::roll_out), (3, Game::steer_job)];

const STORM: [Weighted; 9] = [
    (10, Game::run_operators),
    (70, Game::deliver_some),
    (60, Game::decide_and_send),
    (66, Game::serve_request),
    (66, Game::return_answer),
    (10, Game::run_claim_controller),
    (8, Game::write_statuses),
    (8, Game::check_consistency),
    (2, Game::let_time_pass),
];

const CALM: [Weighted; 6] = [
    (14, Game::submit),
    (8, Game::check_consistency),
    (4, Game::let_time_pass),
    (8, Game::play_out_evictions),
    (12, Game::tempt),
    (4, Game::lose_member),
];

const HOSTILITY: [Weighted; 5] = [
    (6, Game::squat),
    (2, Game::squat_ahead_of_owner),
    (2, Game::linger),
    (1, Game::flood),
    (8, Game::call_in_guarantee),
];

const PEOPLE: [Weighted; 2] = [(6, Game::change_hold), (2, Game::forecast)];

const FAULTS: [Weighted; 6] = [
    (4, Game::change_health),
    (5, Game::change_booking),
    (3, Game::submit_with_spares),
    (5, Game::call_on_spare),
    (2, Game::save_work),
    (1, Game::drain_job),
];
const CROWD: [Weighted; 3] = [(90, Game::turn_over), (3, Game::submit), (7, Game::crash)];

impl Game {
    pub fn new(seed: u64, distort: fn(&mut Fact), is_traced: bool) -> Self {
        let (mut cluster, mut rng) = (Scenario::new(&[]), Rng::with_seed(seed));
        cluster.distort = distort;
        cluster.set_probation(PROBATION);
        cluster.observer.verdicts.is_silent = true;
        cluster.observer.trace = is_traced.then(Vec::new);
        let style = match rng.u8(..20) {
            0 => Style::Crowded,
            1..8 => Style::Calm,
            _ => Style::Stormy,
        };
        let gpus = match rng.u8(..8) {
            0 => vec![Gpus::SharedCards],
            1 => vec![Gpus::Devices],
            2 | 3 => vec![Gpus::Plain, Gpus::SharedCards, Gpus::Devices],
            4 if seed.is_multiple_of(2) => vec![Gpus::DividedDevices],
            _ => vec![Gpus::Plain],
        };
        if gpus.contains(&Gpus::Devices) && gpus.contains(&Gpus::Plain) && seed.is_multiple_of(2) {
            cluster.serve_gpus_from_devices();
        }
        Self {
            is_hostile: rng.bool(),
            has_racks: seed % 3 == 2,
            has_operators: seed % 5 < 2,
            has_users: seed % 7 < 2,
            has_faults: seed % 11 < 4,
            cluster,
            rng,
            style,
            gpus,
            jobs: BTreeMap::new(),
            jobs_made: 0,
            requests: vec![],
            answers: vec![],
        }
    }

    pub fn play(&mut self, event: u64) {
        self.rng = Rng::with_seed(event);
        let mut moves = match self.style {
            Style::Stormy => [&CHANGES[..], &STORM].concat(),
            Style::Calm => [&CHANGES[..], &CALM].concat(),
            Style::Crowded => CROWD.into(),
        };
        if self.is_hostile && self.style != Style::Crowded {
            moves.extend(HOSTILITY);
        }
        if self.has_operators && self.style != Style::Crowded {
            moves.extend(LIFE);
        }
        if self.has_users {
            moves.extend(PEOPLE);
        }
        if self.has_faults && self.style != Style::Crowded {
            moves.extend(FAULTS);
        }
        let mut draw = self.rng.u32(..moves.iter().map(|(weight, _)| weight).sum::<u32>());
        for (weight, play) in moves {
            match draw.checked_sub(weight) {
                Some(rest) => draw = rest,
                None => {
                    play(self);
                    break;
                }
            }
        }
        self.cluster.now.0 += self.rng.i64(1..20);
        if self.style != Style::Stormy {
            self.cluster.settle();
        }
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    pub fn has_device_claims(&self) -> bool {
        self.gpus.iter().any(|it| !matches!(it, Gpus::Plain | Gpus::SharedCards))
    }

    pub fn pick_gpus(&mut self) -> Gpus {
        self.gpus[self.rng.usize(..self.gpus.len())]
    }

    pub fn let_time_pass(&mut self) {
        self.flush_network();
        self.cluster.wait(self.rng.u64(1..200));
    }

    /// Victims go and are made again, until nobody more is evicted. The checker stops a loop.
    pub fn play_out_evictions(&mut self) {
        self.cluster.wait(2);
        while self.cluster.pods().any(|pod| pod.terminating) {
            self.cluster.reap_and_recreate();
            self.cluster.wait(2);
        }
    }
}
