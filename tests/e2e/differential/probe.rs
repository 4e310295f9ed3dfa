//! The pods that are put to both schedulers.
//!
//! A probe of one rule has a twin that differs from it only in being free of that rule. The rule decides
//! the case alone if kube-scheduler allows the two different nodes.

use super::scene::{self, Offers, Scene};
use super::{
    device_rules, divided_device_rules, extended_resources, newer_device_rules, newer_rules, pod_rules,
    selectors, volume_rules,
};
use crate::harness::*;

pub const MIXED: &str = "several rules";
pub const PREFERENCES: &str = "preferences";
const MIXED_PER_SCENE: u64 = 6;

pub struct Rule {
    pub name: &'static str,
    per_scene: u64,
    apply: fn(&mut Draft),
}

const fn rule(name: &'static str, per_scene: u64, apply: fn(&mut Draft)) -> Rule {
    Rule { name, per_scene, apply }
}

/// Mixed probes apply them in this order, so those that replace a part of the pod come first.
const RULES: [Rule; 20] = [
    rule("resources", 2, pod_rules::resources),
    rule("in-place resize", 2, pod_rules::resize),
    rule("cordon", 2, pod_rules::cordon),
    rule("taints", 2, pod_rules::taints),
    rule("node selector", 2, pod_rules::node_selector),
    rule("node affinity", 2, pod_rules::node_affinity),
    rule("host ports", 3, pod_rules::host_ports),
    rule("anti-affinity of running pods", 3, pod_rules::repelled),
    rule("pod affinity", 2, pod_rules::pod_affinity),
    rule("pod anti-affinity", 3, pod_rules::pod_anti_affinity),
    rule("topology spread", 4, pod_rules::spread),
    rule("scheduling gates", 2, pod_rules::gates),
    rule("volume node affinity", 2, volume_rules::node_affinity),
    rule("volume zone labels", 2, volume_rules::zone_labels),
    rule("ReadWriteOncePod", 2, volume_rules::single_pod),
    rule("attach limits", 2, volume_rules::attach_limits),
    rule("unusable claims", 2, volume_rules::unusable_claim),
    rule("static volumes", 2, volume_rules::static_volumes),
    rule("dynamic volumes", 2, volume_rules::dynamic_volumes),
    rule(PREFERENCES, 1, pod_rules::preferences),
];

const DEVICE_RULES: [Rule; 7] = [
    rule("device counts", 2, device_rules::counts),
    rule("taken devices", 3, device_rules::taken),
    rule("device selectors", 3, device_rules::selectors),
    rule("all devices", 3, device_rules::all),
    rule("firstAvailable", 4, device_rules::first_available),
    rule("matchAttribute", 3, device_rules::match_attribute),
    rule("allocated claims", 2, device_rules::allocated),
];

const NEWER_RULES: [Rule; 12] = [
    rule("device taints", 3, newer_device_rules::taints),
    rule("DeviceTaintRules", 3, newer_device_rules::taint_rules),
    rule("distinctAttribute", 3, newer_device_rules::distinct_attribute),
    rule("shared counters", 3, divided_device_rules::counters),
    rule("consumable capacity", 3, divided_device_rules::shares),
    rule("nodes per device", 3, divided_device_rules::nodes_per_device),
    rule("faulty pools", 7, divided_device_rules::faulty_pools),
    rule("adminAccess", 3, divided_device_rules::admin_access),
    rule("extended resources from DRA", 3, extended_resources::requests),
    rule("declared features", 3, newer_rules::declared_features),
    rule("Gt and Lt tolerations", 2, newer_rules::comparing_tolerations),
    rule("missing CSI drivers", 3, newer_rules::missing_driver),
];

pub fn rules(offers: Offers) -> impl Iterator<Item = &'static Rule> {
    let sets: [(bool, &[Rule]); 3] =
        [(true, &RULES), (offers.devices, &DEVICE_RULES), (offers.newer_rules, &NEWER_RULES)];
    sets.into_iter().filter(|(is_offered, _)| *is_offered).flat_map(|(_, rules)| rules)
}

pub struct Probe {
    pub name: String,
    pub rule: &'static str,
    pub twin: Option<String>,
}

/// A probe in the making.
pub struct Draft<'a> {
    pub scene: &'a mut Scene,
    pub namespace: &'static str,
    pub pod: Value,
    pub twin: Value,
    names_given: u32,
}

impl<'a> Draft<'a> {
    fn new(scene: &'a mut Scene) -> Self {
        let namespace = selectors::namespace(&scene.dice);
        let pod = scene::plain_pod(namespace, &format!("p{}", scene.waiting.len()));
        Self { scene, namespace, twin: pod.clone(), pod, names_given: 0 }
    }

    /// Gives the twin all that the probe has so far.
    pub fn share_with_twin(&mut self) {
        self.twin = self.pod.clone();
    }

    /// For an object that no other probe uses.
    pub fn new_name(&mut self) -> String {
        self.names_given += 1;
        format!("{}-{}", name_of(&self.pod), self.names_given)
    }

    fn finish(self, rule: &'static str) -> Probe {
        let name = name_of(&self.pod).to_owned();
        self.scene.waiting.push(self.pod);
        let twin = (rule != MIXED).then(|| add_twin(self.scene, self.twin));
        Probe { name, rule, twin }
    }
}

pub fn per_scene(offers: Offers) -> u64 {
    rules(offers).map(|rule| rule.per_scene).sum::<u64>() + MIXED_PER_SCENE
}

pub fn add_all(scene: &mut Scene) -> Vec<Probe> {
    let mut probes = Vec::new();
    let offers = scene.offers;
    for rule in rules(offers) {
        for _ in 0..rule.per_scene {
            let mut draft = Draft::new(scene);
            (rule.apply)(&mut draft);
            probes.push(draft.finish(rule.name));
        }
    }
    // These leave no node, which would hide what the others do.
    let is_mixable =
        |rule: &&Rule| !["scheduling gates", "ReadWriteOncePod", "unusable claims"].contains(&rule.name);
    let mixable: Vec<_> = rules(offers).filter(is_mixable).map(|rule| rule.name).collect();
    for _ in 0..MIXED_PER_SCENE {
        let chosen = scene.dice.some_of(2..=4, &mixable);
        let mut draft = Draft::new(scene);
        rules(offers).filter(|rule| chosen.contains(&rule.name)).for_each(|rule| (rule.apply)(&mut draft));
        probes.push(draft.finish(MIXED));
    }
    probes
}

/// Returns its name. Many probes have the same twin, which is asked about once.
fn add_twin(scene: &mut Scene, twin: Value) -> String {
    let named = |name: &str| with(twin.clone(), json!({"metadata": {"name": name}}));
    let mut twins = scene.waiting.iter().filter(|pod| name_of(pod).starts_with("twin"));
    if let Some(same) = twins.find(|pod| **pod == named(name_of(pod))) {
        return name_of(same).into();
    }
    let name = format!("twin{}", scene.waiting.len());
    scene.waiting.push(named(&name));
    name
}
