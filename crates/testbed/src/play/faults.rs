//! What comes with hardware that breaks: health signals, Bookings, spares, checkpoints and ready timeouts.

use muster_engine::Time;

use super::game::{Game, QUEUES};
use crate::scenario::*;

const BOOKINGS: [&str; 3] = ["b0", "b1", "b2"];

impl Game {
    pub fn with_care_for_faults(&mut self, mut spec: TestSpec) -> TestSpec {
        if self.has_faults {
            spec.spares = if self.chance(25) { self.rng.u32(1..3) } else { 0 };
            spec.ready_within = self.chance(15).then(|| self.rng.u64(1..200));
            spec.checkpoint_interval = self.chance(20).then(|| self.rng.u64(1..100));
            spec.booking = self.chance(30).then(|| self.pick(&BOOKINGS));
        }
        spec
    }

    /// A node breaks or recovers, a signal fires on all at once, or an admin clears a probation.
    pub fn change_health(&mut self) {
        let all = Vec::from_iter(self.cluster.nodes.keys().cloned());
        let Some(one) = self.rng.choice(all.clone()) else { return };
        let (nodes, signal) = match self.rng.u32(..12) {
            0 => return self.cluster.clear_probation(&one),
            1 => (all, Some("Flaky=True")),
            2..6 => (vec![one], Some("Xid=True")),
            _ => (all, None),
        };
        for name in nodes {
            if self.cluster.nodes[&name].signal != signal {
                self.cluster.edit_node(&name, |node| node.signal = signal);
            }
        }
    }

    /// A Booking is made, moved or deleted. Some overlap, ask for too many nodes, or name a queue that does not exist.
    pub fn change_booking(&mut self) {
        let (name, start) = (self.pick(&BOOKINGS), self.pick(&[0, 10, 60, 60, 200, 700]));
        let nodes = Vec::from_iter(self.cluster.nodes.keys().cloned());
        let booking = TestBooking {
            among: nodes.into_iter().filter(|_| self.rng.bool()).collect(),
            count: self.chance(60).then(|| self.rng.u32(1..3)),
            start,
            end: start + self.rng.u64(1..300),
            queues: self.pick(&[&[][..], &[], &["default"], &["a", "b"], &["org"], &["nobody"]]).into(),
            waits: self.chance(25),
        };
        let exists = self.chance(80);
        self.cluster.put_booking(name, exists.then_some(booking));
    }

    /// A node of a running job is booked for maintenance, and the time for that comes.
    pub fn drain_job(&mut self) {
        let Some(name) = self.pick_running_job() else { return };
        let (booking, node) = (self.pick(&BOOKINGS), self.cluster.nodes_of(&name).remove(0));
        self.cluster.put_booking(booking, Some(TestBooking { end: 70, ..TestBooking::of(&[&node], 50) }));
        self.flush_network();
        self.cluster.wait(51);
    }

    pub fn submit_with_spares(&mut self) {
        let (name, size, gpus) = (self.next_job(), self.rng.u32(1..3), self.pick(&[1, 2, 4]));
        let spec = TestSpec {
            spares: self.rng.u32(1..3),
            protected: self.chance(40),
            ..TestSpec::in_queue(self.pick(&QUEUES), size)
        };
        let pod = self.gpu_pod(&name, gpus);
        self.start_job(name, spec, vec![pod; size as usize]);
    }

    /// Small jobs fill the cluster, and then a gang that has a spare loses a node for a while.
    pub fn call_on_spare(&mut self) {
        self.flush_network();
        self.cluster.settle();
        let statuses = self.cluster.write_statuses().groups;
        let spared =
            statuses.iter().filter(|(_, it)| it.run.as_ref().is_some_and(|run| !run.spares.is_empty()));
        let Some(name) = self.rng.choice(Vec::from_iter(spared.map(|(id, _)| id.name.to_string()))) else {
            return;
        };
        let (filler, queue) = (self.next_job(), self.pick(&QUEUES));
        let pod = TestPod { tolerant: true, ..self.gpu_pod(&filler, 2) };
        self.start_job(filler, TestSpec::in_queue(queue, 1), vec![pod; 12]);
        self.cluster.settle();
        let lost = self.cluster.members(&name).find_map(|pod| Some((pod.uid, pod.node.clone()?)));
        let Some((uid, node)) = lost
            .filter(|(_, node)| self.jobs.contains_key(&name) && self.cluster.nodes.contains_key(&**node))
        else {
            return;
        };
        self.cluster.set_broken(&node, true);
        self.cluster.remove_pod(uid);
        self.make_pods(&name, 100);
        self.cluster.wait(3);
        if self.chance(70) {
            self.play_out_evictions();
        }
        self.cluster.set_broken(&node, false);
    }

    /// A pod reports a checkpoint, which may be in the future or unreadable.
    pub fn save_work(&mut self) {
        let running = self.cluster.pods().filter(|pod| pod.stamp.is_some()).map(|pod| pod.uid);
        let Some(uid) = self.rng.choice(Vec::from_iter(running)) else { return };
        let time = Time(self.cluster.now.0 + self.rng.i64(-100_000..20_000));
        let checkpoint = if self.chance(90) { Ok(time) } else { Err("soon".into()) };
        self.cluster.edit_pod(uid, |pod| pod.checkpoint = Some(checkpoint));
    }
}
