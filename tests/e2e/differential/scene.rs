//! One seed's cluster: nodes, the pods that are on them, the volumes that those share, and devices.

use super::dice::Dice;
use super::selectors::{self, NAMESPACES};
use super::storage::{self, LIMITED_DRIVERS, MEASURED_DRIVER, PLAIN_DRIVER};
use super::{
    devices, divided_device_rules, extended_resources, kube_scheduler, newer_device_rules, newer_rules,
    requests,
};
use crate::harness::*;

pub const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
pub const CORDON: &str = "node.kubernetes.io/unschedulable";
pub const TAINT_KEYS: [&str; 3] = ["dedicated", "gpu", "node.kubernetes.io/not-ready"];
pub const TAINT_VALUES: [&str; 3] = ["", "x", "y"];
pub const EFFECTS: [&str; 5] = ["NoSchedule", "NoSchedule", "NoExecute", "NoExecute", "PreferNoSchedule"];
pub const PORTS: [u32; 2] = [80, 443];

/// What the version under test has.
#[derive(Clone, Copy)]
pub struct Offers {
    pub devices: bool,
    pub newer_rules: bool,
    /// kube-scheduler overlooked the host ports of sidecars until 1.34.
    pub sidecar_ports: bool,
}

impl Offers {
    pub const ALL: Self = Self { devices: true, newer_rules: true, sidecar_ports: true };

    pub fn in_version(minor: u32) -> Self {
        Self { devices: minor >= 34, newer_rules: minor >= 37, sidecar_ports: minor >= 34 }
    }
}

pub struct Scene {
    pub seed: u64,
    pub offers: Offers,
    pub dice: Dice,
    /// The cluster. Each object has the status and the deletion mark that it is to be given.
    pub objects: Vec<Value>,
    /// The pods that both schedulers are asked about. None is ever bound.
    pub waiting: Vec<Value>,
}

impl Scene {
    pub fn new(seed: u64, offers: Offers) -> Self {
        let mut scene =
            Self { seed, offers, dice: Dice::new(seed), objects: Vec::new(), waiting: Vec::new() };
        scene.objects.extend(kube_scheduler::canary_objects());
        scene.add_storage();
        let nodes = scene.dice.roll(6..=8);
        let cordoned = scene.dice.roll(1..=nodes);
        for n in 1..=nodes {
            scene.add_node(&format!("n{n}"), n == cordoned);
        }
        // It has no node, so its labels, terms, ports and claims must count for nothing.
        let unbound = scene.resident("unbound");
        scene.objects.push(unbound);
        if offers.newer_rules {
            newer_rules::add_all(&mut scene.objects, &Dice::new(seed << 32));
            newer_device_rules::add_all(&mut scene.objects, &Dice::new(seed << 16), nodes);
            let has_faults = scene.has_faulty_pools();
            divided_device_rules::add_all(&mut scene.objects, &Dice::new(seed << 24), nodes, has_faults);
            extended_resources::add_all(&mut scene.objects, &Dice::new(seed << 40), nodes);
        }
        if offers.devices {
            scene.objects.extend(kube_scheduler::canary_devices());
            // With dice of their own, so that the cases of other rules are the same without them.
            devices::add_all(&mut scene.objects, &Dice::new(!seed), nodes);
        }
        scene
    }

    /// One faulty pool makes kube-scheduler give up on a claim for `All`, so a scene has only one of the two.
    pub fn has_faulty_pools(&self) -> bool {
        self.offers.newer_rules && self.seed % 4 == 3
    }

    /// The objects that only this waiting pod uses.
    pub fn made_for(&self, pod: &str) -> impl Iterator<Item = &Value> {
        let prefix = format!("{pod}-");
        self.objects.iter().filter(move |object| name_of(object).starts_with(&prefix))
    }

    /// The pod on the node: mostly running, sometimes terminating or finished.
    pub fn placed(&self, mut pod: Value, node: &str) -> Value {
        pod["spec"]["nodeName"] = node.into();
        pod["spec"]["schedulerName"] = self.dice.pick(&["default-scheduler", "muster"]).into();
        match self.dice.roll(1..=16) {
            1 => pod["status"]["phase"] = "Succeeded".into(),
            2 => pod["status"]["phase"] = "Failed".into(),
            3..=5 => mark_deleted(&mut pod),
            _ => {}
        }
        pod
    }

    fn add_storage(&mut self) {
        for (driver, publishes) in [(MEASURED_DRIVER, true), (PLAIN_DRIVER, false)] {
            let spec = json!({"storageCapacity": publishes});
            self.objects.push(json!({"kind": "CSIDriver", "metadata": {"name": driver}, "spec": spec}));
        }
        self.objects.extend(LIMITED_DRIVERS.map(|driver| storage::class(driver, driver)));
        for (namespace, _) in NAMESPACES {
            let [first, second, unbound] = shared_claims(namespace);
            for (name, driver) in [(first, LIMITED_DRIVERS[0]), (second, self.dice.pick(&LIMITED_DRIVERS))] {
                self.objects.extend(storage::bound(namespace, &name, driver, "ReadWriteMany"));
                // Some of these belong to a pod on the node, and the others are left over.
                let node = selectors::node_name(&self.dice);
                self.objects.push(storage::attachment(&name, driver, &node));
            }
            self.objects.push(storage::unbound_claim(namespace, &unbound, LIMITED_DRIVERS[0], 1));
        }
    }

    fn add_node(&mut self, name: &str, cordoned: bool) {
        let dice = &self.dice;
        let mut pods = Vec::new();
        for n in 0..dice.roll(1..=4) {
            let mut pod = self.placed(self.resident(&format!("on-{name}-{n}")), name);
            if dice.one_in(2) {
                requests::add_resize(dice, &mut pod);
            }
            pods.push(pod);
        }
        let mut room = requests::allocatable(dice);
        if dice.one_in(8) {
            room["pods"] = (pods.len() + dice.pick(&[0, 0, 1])).into();
        }
        let taint =
            |key| json!({"key": key, "value": dice.pick(&TAINT_VALUES), "effect": dice.pick(&EFFECTS)});
        let keys = dice.some_of(0..=dice.roll(1..=2), &TAINT_KEYS);
        self.objects.push(json!({
            "kind": "Node",
            "metadata": {"name": name, "labels": selectors::node_labels(dice, name)},
            "spec": {"unschedulable": cordoned || dice.one_in(8), "taints": Vec::from_iter(keys.into_iter().map(taint))},
            "status": {
                "capacity": room,
                "allocatable": room,
                "conditions": [{"type": "Ready", "status": dice.pick(&["True", "True", "False"])}],
            },
        }));
        self.objects.extend(pods);

        let driver = |driver| {
            let limit = (!dice.one_in(8)).then(|| json!({"count": dice.roll(0..=3)}));
            json!({"name": driver, "nodeID": name, "allocatable": limit})
        };
        if !dice.one_in(8) {
            let spec = json!({"drivers": LIMITED_DRIVERS.map(driver)});
            self.objects.push(json!({"kind": "CSINode", "metadata": {"name": name}, "spec": spec}));
        }
    }

    fn resident(&self, name: &str) -> Value {
        let dice = &self.dice;
        let namespace = selectors::namespace(dice);
        let mut pod = plain_pod(namespace, name);
        pod["metadata"]["labels"] = selectors::pod_labels(dice);
        let spec = &mut pod["spec"];
        spec["schedulerName"] = "default-scheduler".into();
        requests::add_containers(dice, spec, 1);
        if dice.one_in(2) {
            requests::add_port(dice, self.offers, spec, dice.pick(&PORTS));
        }
        // Most select by app: a term that selects every pod closes nodes to the probes of all other rules.
        let term = || {
            let mut term = selectors::pod_term(dice);
            if !dice.one_in(3) {
                term["labelSelector"] = selectors::by_app(dice);
            }
            term
        };
        // Only the second kind binds a newcomer.
        for (kind, odds) in [("podAffinity", 8), ("podAntiAffinity", 4)] {
            if dice.one_in(odds) {
                spec["affinity"][kind][REQUIRED] = dice.several(1..=2, term).into();
            }
        }
        if dice.one_in(2) {
            let claims = dice.some_of(1..=2, &shared_claims(namespace));
            spec["volumes"] = claims.iter().map(|claim| storage::mount(claim)).collect();
        }
        pod
    }
}

/// Claims of the limited drivers that any pod of the namespace may mount. The last is unbound.
pub fn shared_claims(namespace: &str) -> [String; 3] {
    [1, 2, 3].map(|n| format!("shared-{namespace}-{n}"))
}

/// A pod that asks for nothing, and tolerates every taint and the cordon, each by its key.
pub fn plain_pod(namespace: &str, name: &str) -> Value {
    let keys = TAINT_KEYS.into_iter().chain([CORDON, newer_rules::GRADE]);
    json!({
        "kind": "Pod",
        "metadata": {"namespace": namespace, "name": name},
        "spec": {
            "schedulerName": "muster",
            "restartPolicy": "Never",
            "containers": [requests::container("main")],
            "tolerations": Vec::from_iter(keys.map(|key| json!({"key": key, "operator": "Exists"}))),
        },
    })
}

/// The finalizer keeps the object there, terminating, until the scene is cleared.
pub fn mark_deleted(object: &mut Value) {
    object["metadata"]["finalizers"] = json!(["example.com/keep"]);
}

pub fn is_marked_deleted(object: &Value) -> bool {
    object["metadata"]["finalizers"].is_array()
}

/// Appends to a list that may be absent.
pub fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        _ => *list = json!([item]),
    }
}
