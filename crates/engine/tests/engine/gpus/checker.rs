//! Judges the engine by what reaches the API server, with arithmetic of its own.

use std::collections::{BTreeMap, BTreeSet};

use muster_engine::*;

use super::facts;
use super::state::*;

#[derive(Default)]
pub struct Checker {
    /// Since the last quiet point. A decision cannot know of a change that comes after it.
    pub hardware_changed: bool,
    /// Groups that have lost a pod since then.
    pub disturbed: BTreeSet<String>,
    /// A relabelled node can put a queue beyond a pool's quota, and replacements may keep it there.
    used_when_quiet: BTreeMap<(String, Resource), Amount>,
    starts: BTreeSet<(String, Time)>,
    /// How often each check had something to judge.
    pub coverage: BTreeMap<&'static str, u64>,
}

impl Checker {
    pub fn allocating(&mut self, state: &State, claim: &DeviceClaim, new: &Allocation) {
        assert!(claim.is_protected && claim.allocation.is_none(), "{claim:?} may not be allocated");
        let mut taken = taken_devices(state);
        for pick in &new.picks {
            assert!(taken.insert(&*pick.device), "{:?} is in two claims", pick.device);
            assert_eq!(pick.class, pick.device.driver);
        }
        for choices in &claim.ask.requests {
            let got = |choice: &DeviceChoice| new.picks.iter().filter(|it| it.request == choice.name).count();
            let made = Vec::from_iter(choices.iter().filter(|it| got(it) > 0));
            let is_met = matches!(made[..], [it] if it.count.is_none_or(|count| count as usize == got(it)));
            assert!(is_met, "{new:?} is not what {claim:?} asks");
        }
        let numa = BTreeSet::from_iter(new.picks.iter().map(|it| index_of(&it.device) / 2));
        assert!(claim.ask.matches.is_empty() || numa.len() == 1, "{new:?} do not match");
        self.count("allocations");
    }

    pub fn releasing(&mut self, state: &State, pods: &[Uid]) {
        let runs = |uid: &Uid| state.pods.get(&uid.0).is_some_and(GpuPod::takes_room);
        assert!(!pods.iter().any(runs), "a claim was taken from one of {pods:?}, which runs");
        self.count("releases");
    }

    pub fn bound(&mut self, state: &State, uid: u128) {
        let pod = &state.pods[&uid];
        self.check_cards(state, pod);
        self.check_claims(state, uid);
        let queue = pod.queue().unwrap();
        for (resource, quota) in &state.queues[queue].quota {
            let before = self.used_when_quiet.get(&(queue.into(), resource.clone())).copied().unwrap_or(0);
            let is_excused = self.hardware_changed && resource.pool().is_some();
            if !is_excused && used(state, [(uid, pod)].into_iter(), resource) > 0 {
                let used = used(state, of_queue(state, queue), resource);
                assert!(used <= before.max(*quota), "{queue} has {used} of {resource:?} with pod {uid}");
                self.count(if resource.pool().is_some() { "pool quotas" } else { "quotas" });
            }
        }
    }

    fn check_cards(&mut self, state: &State, pod: &GpuPod) {
        let name = pod.node.as_deref().unwrap();
        assert_eq!(pod.cards.indexes().count(), pod.share.as_ref().map_or(0, |it| it.count as usize));
        for index in pod.cards.indexes() {
            assert!(self.hardware_changed || index < state.nodes[name].cards as usize, "no such card");
            let (compute, memory) = free_of_card(state, name, index);
            assert!(compute >= 0 && memory >= 0, "card {index} of {name} is overcommitted by {pod:?}");
            self.count("cards");
        }
    }

    fn check_claims(&mut self, state: &State, uid: u128) {
        let pod = &state.pods[&uid];
        let is_ready = |(uid, pod): &(u128, &GpuPod)| {
            pod.phase.has_ended()
                || pod.claims(*uid).all(|it| state.claims[&it].consumers.contains(&Uid(*uid)))
        };
        assert!(is_ready(&(uid, pod)), "pod {uid} was bound before its claims were reserved");
        let (stamp, _) = pod.stamp.as_ref().unwrap();
        if self.starts.insert((pod.group.clone(), stamp.admitted_at)) && !self.disturbed.contains(&pod.group)
        {
            let ready = state.members(&pod.group).filter(is_ready).count();
            assert!(
                ready >= stamp.size as usize,
                "pod {uid} was bound before its gang's claims were reserved"
            );
            self.count("gangs");
        }
        for pick in pod.claims(uid).flat_map(|claim| state.picks(&claim)).filter(|_| !self.hardware_changed) {
            let (slice, node) = (state.slices.get(&*pick.device.pool), pod.node.as_deref().unwrap());
            assert!(slice.is_none_or(|it| reaches(state, node, it)), "{pick:?} is out of {node}'s reach");
            *self.coverage.entry("devices").or_default() += 1;
        }
    }

    /// With nothing left to deliver, send or clean up.
    pub fn quiet(&mut self, state: &State, engine: &Engine) {
        for (name, claim) in &state.claims {
            let runs = |uid: &Uid| state.pods[&uid.0].takes_room();
            assert!(claim.consumers.iter().all(runs), "{name} is reserved for a pod that waits");
            assert!(claim.allocation.is_none() || !claim.consumers.is_empty(), "{name} has leaked");
        }
        let charges = engine.charges();
        let of_pods = charges.iter().filter(|it| matches!(it.kind, ChargeKind::Bound | ChargeKind::Assumed));
        let mut charged =
            Vec::from_iter(of_pods.map(|it| (it.node.as_deref(), it.cards, it.devices.clone())));
        let real = state.pods.iter().filter(|(_, pod)| pod.takes_room()).map(|(uid, pod)| {
            let picks = pod.claims(*uid).flat_map(|claim| state.picks(&claim));
            (pod.node.as_deref(), pod.cards, Vec::from_iter(picks.map(|it| it.device.clone())))
        });
        let mut real = Vec::from_iter(real);
        charged.sort();
        real.sort();
        assert_eq!(charged, real, "the ledger differs from the pods");

        let any_held = charges.iter().any(|it| it.kind == ChargeKind::Held);
        self.count(if any_held { "holds" } else { "accounts" });
        for (name, spec) in &state.queues {
            let view = engine.queue(name).unwrap();
            for (resource, _) in &spec.quota {
                let pool = spec.pools.iter().position(|(_, pool)| Some(pool) == resource.pool());
                let shown = pool.map_or(&view.overall, |it| &view.pools[it].1).used.get(resource.anywhere());
                let used = used(state, of_queue(state, name), resource);
                assert!(shown == used || any_held, "{name} is charged {shown} for {used} of {resource:?}");
                self.used_when_quiet.insert((name.clone(), resource.clone()), shown);
            }
        }
        let has_reservation =
            |it: &&String| engine.group(&facts::id(it)).is_some_and(|it| it.reservation.is_some());
        let holders = Vec::from_iter(state.groups.keys().filter(has_reservation));
        for name in state.groups.keys().filter(|name| !any_held && holders.iter().all(|it| it == name)) {
            self.check_not_idle(state, engine, name);
        }
        self.hardware_changed = false;
        self.disturbed.clear();
    }

    /// For a gang of like pods that each ask for one thing, whether it fits is simple arithmetic.
    fn check_not_idle(&mut self, state: &State, engine: &Engine, name: &str) {
        let ((queue, min), pods) = (&state.groups[name], Vec::from_iter(state.members(name).map(|it| it.1)));
        let Some(pod) = pods.first().filter(|_| pods.len() >= *min as usize) else { return };
        let blocker = engine.group(&facts::id(name)).and_then(|view| view.blocker);
        if pods.iter().any(|it| it.node.is_some() || it.shared_claim.is_some())
            || matches!(blocker, Some(Blocker::BindRefused { .. }))
        {
            return;
        }
        let (resource, each) = match (&pod.share, &pod.asks[..]) {
            (Some(cards), []) if cards.count == 1 => (compute(), cards.compute()),
            (None, []) if pod.gpus > 0 => (gpu(), pod.gpus.into()),
            (None, [DeviceAsk { requests, matches }]) if matches.is_empty() => match &requests[0][..] {
                [DeviceChoice { class, count: Some(count), tests, .. }] if tests.is_empty() => {
                    (Resource::of_class(class), (*count).into())
                }
                _ => return,
            },
            _ => return,
        };
        let quota_for = |resource: &Resource| {
            let quota = state.queues[queue].quota.iter().find(|(it, _)| it == resource);
            let left = quota.map(|(_, quota)| quota - used(state, of_queue(state, queue), resource));
            left.and_then(|left| left.max(0).checked_div(each)).unwrap_or(Amount::MAX)
        };
        let on_model = |model: &str| {
            let nodes = state.nodes.iter().filter(|(_, it)| it.model == model && !it.cordoned);
            let slots: Amount = nodes.map(|(name, _)| slots_on(state, name, pod, each)).sum();
            slots.min(quota_for(&in_pool(resource.clone(), model)))
        };
        let models = ["h100", "t4"].into_iter().filter(|model| pod.model.is_none_or(|it| it == *model));
        let fit = models.map(on_model).sum::<Amount>().min(quota_for(&resource));
        assert!(fit < (*min).into(), "{name} fits, and waits for {blocker:?}");
        self.count("waiting gangs");
    }

    pub fn count(&mut self, check: &'static str) {
        *self.coverage.entry(check).or_default() += 1;
    }
}

fn index_of(device: &DeviceId) -> usize {
    device.name.parse().unwrap()
}

fn taken_devices(state: &State) -> BTreeSet<&DeviceId> {
    state.claims.keys().flat_map(|claim| state.picks(claim)).map(|it| &*it.device).collect()
}

fn reaches(state: &State, node: &str, slice: &GpuSlice) -> bool {
    match &slice.reach {
        Reach::Node(own) => own == node,
        Reach::Model(model) => state.nodes[node].model == *model,
        Reach::All => true,
    }
}

fn on_node<'a>(state: &'a State, node: &'a str) -> impl Iterator<Item = &'a GpuPod> {
    state.pods.values().filter(move |pod| pod.takes_room() && pod.node.as_deref() == Some(node))
}

fn of_queue<'a>(state: &'a State, queue: &'a str) -> impl Iterator<Item = (u128, &'a GpuPod)> {
    let pods = state.pods.iter().map(|(uid, pod)| (*uid, pod));
    pods.filter(move |(_, pod)| pod.takes_room() && pod.queue() == Some(queue))
}

/// The compute and memory that a pod takes of each of its cards.
fn per_card(pod: &GpuPod) -> (i64, i64) {
    let each = pod.share.as_ref().unwrap().each;
    if each == Share::default() { (100, CARD_MEMORY) } else { (each.compute, each.memory) }
}

fn free_of_card(state: &State, node: &str, index: usize) -> (i64, i64) {
    let pods = on_node(state, node).filter(|pod| pod.cards.indexes().any(|it| it == index));
    pods.map(per_card).fold((100, CARD_MEMORY), |free, taken| (free.0 - taken.0, free.1 - taken.1))
}

/// Devices that are reached over the network are left out, as are nodes that have lost what their pods use.
fn slots_on(state: &State, name: &str, pod: &GpuPod, each: Amount) -> Amount {
    let node = &state.nodes[name];
    if let Some(ask) = pod.asks.first() {
        let slices = state.slices.iter().filter(|(_, it)| {
            matches!(&it.reach, Reach::Node(own) if own == name) && *it.class == *ask.requests[0][0].class
        });
        let taken = taken_devices(state);
        let taken = |pool: &str| taken.iter().filter(|it| *it.pool == *pool).count();
        return slices.map(|(pool, it)| it.devices.saturating_sub(taken(pool)) as Amount / each).sum();
    }
    if pod.share.is_none() {
        return Amount::from(node.gpus - on_node(state, name).map(|it| it.gpus).sum::<i64>()).max(0) / each;
    }
    let is_lost = |it: &GpuPod| it.cards.is_empty() || it.cards.indexes().any(|it| it >= node.cards as usize);
    let cards = if on_node(state, name).any(|it| it.share.is_some() && is_lost(it)) { 0 } else { node.cards };
    let (compute, memory) = per_card(pod);
    let times = |free: i64, asked: i64| Amount::from(free.checked_div(asked).unwrap_or(i64::MAX));
    let free = (0..cards as usize).map(|index| free_of_card(state, name, index));
    free.map(|free| times(free.0, compute).min(times(free.1, memory))).sum()
}

/// A claim counts once, however many of the pods name it.
fn used<'a>(state: &State, pods: impl Iterator<Item = (u128, &'a GpuPod)>, resource: &Resource) -> Amount {
    let is_within = |(_, pod): &(u128, &GpuPod)| {
        let node = pod.node.as_ref().and_then(|name| state.nodes.get(name));
        resource.pool().is_none_or(|pool| node.is_some_and(|node| **pool == of_model(node.model)))
    };
    let (pods, resource) = (pods.filter(is_within), resource.anywhere());
    if *resource == gpu() {
        return pods.map(|(_, pod)| Amount::from(pod.gpus)).sum();
    }
    if *resource == compute() {
        let of = |pod: &GpuPod| Some(i64::from(pod.share.as_ref()?.count) * per_card(pod).0);
        return pods.filter_map(|(_, pod)| of(pod)).map(Amount::from).sum();
    }
    let claims = BTreeSet::from_iter(pods.flat_map(|(uid, pod)| pod.claims(uid)));
    let picks = claims.iter().flat_map(|claim| state.picks(claim));
    picks.filter(|pick| Resource::of_class(&pick.class) == *resource).count() as Amount
}
