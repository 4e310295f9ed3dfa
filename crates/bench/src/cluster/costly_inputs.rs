//! Objects that a tenant may legally write, that never start, and that a plain search takes seconds to give up on.

use anyhow::Result;
use muster_local::Api;
use muster_local::objects::{self, POD_GROUPS, PODS};
use serde_json::{Value, json};

use super::node_name;

pub const QUEUE: &str = "costly";
pub const ZONE: &str = "topology.kubernetes.io/zone";
const DRIVER: &str = "gpu.example.com";
const DEVICE_API: &str = "/apis/resource.k8s.io/v1";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Input {
    /// One pod with nine device requests where eight devices match, and 100 nodes with devices.
    Devices,
    /// 30 gangs of a launcher and three workers, one pod to a zone, in three zones.
    Zones,
    /// Ten groups with 50,001 late members.
    Late,
    /// One CEL selector with a large pattern, and 80 devices.
    Pattern,
}

impl Input {
    /// Creates what the cluster's admin would.
    pub async fn equip(self, api: &Api, scale: usize) -> Result<()> {
        let (nodes, devices) = match self {
            Self::Devices => (100, 16),
            Self::Pattern => (10 * scale, 8),
            Self::Zones | Self::Late => return Ok(()),
        };
        let selectors = json!([{"cel": {"expression": format!("device.driver == '{DRIVER}'")}}]);
        let class = json!({"metadata": {"name": DRIVER}, "spec": {"selectors": selectors}});
        api.create(&format!("{DEVICE_API}/deviceclasses"), &class).await?;
        let device = |n: usize| json!({"name": format!("d{n}"), "attributes": {"even": {"bool": n.is_multiple_of(2)}}});
        let slice = |node: String| {
            let pool = json!({"name": node, "generation": 1, "resourceSliceCount": 1});
            let devices = Vec::from_iter((0..devices).map(device));
            json!({"metadata": {"name": node}, "spec": {"driver": DRIVER, "nodeName": node, "pool": pool, "devices": devices}})
        };
        api.create_all(&format!("{DEVICE_API}/resourceslices"), (0..nodes).map(node_name).map(slice)).await
    }

    /// Creates the tenant's objects. Returns how many groups those are.
    pub async fn submit(self, api: &Api, scale: usize) -> Result<usize> {
        let groups = scale
            * match self {
                Self::Devices | Self::Pattern => 1,
                Self::Zones => 30,
                Self::Late => 10,
            };
        let names = || (0..groups).map(|n| format!("costly-{n}"));
        let claims = names().filter_map(|name| self.claim(&name));
        api.create_all(&format!("{DEVICE_API}/namespaces/default/resourceclaims"), claims).await?;
        api.create_all(POD_GROUPS, names().map(|name| objects::pod_group(&name, self.spec()))).await?;
        api.create_all(PODS, names().flat_map(|name| self.pods(&name))).await?;
        Ok(groups)
    }

    fn spec(self) -> Value {
        match self {
            Self::Devices | Self::Pattern => json!({"queue": QUEUE, "minMember": 1}),
            Self::Zones => json!({"queue": QUEUE, "minMember": 4}),
            Self::Late => {
                // A node has room for 96 of them.
                let role = json!({"name": "late", "minMember": 50_001, "late": {"resources": {"cpu": "1"}}});
                json!({"queue": QUEUE, "minMember": 50_002, "roles": [role]})
            }
        }
    }

    fn claim(self, name: &str) -> Option<Value> {
        let (count, expression) = match self {
            Self::Devices => (9, format!("device.attributes['{DRIVER}'].even")),
            Self::Pattern => (1, format!(r"device.driver.matches('\\pL{{200}}{name}')")),
            Self::Zones | Self::Late => return None,
        };
        let exactly = json!({"deviceClassName": DRIVER, "selectors": [{"cel": {"expression": expression}}]});
        let requests =
            Vec::from_iter((0..count).map(|n| json!({"name": format!("r{n}"), "exactly": exactly})));
        Some(json!({"metadata": {"name": name}, "spec": {"devices": {"requests": requests}}}))
    }

    fn pods(self, group: &str) -> Vec<Value> {
        let gpus: &[u32] = if self == Self::Zones { &[0, 1, 1, 1] } else { &[0] };
        let pod = |(n, gpus): (usize, &u32)| {
            let mut pod = objects::pod(&format!("{group}-{n}"), group, *gpus);
            match self {
                Self::Devices | Self::Pattern => {
                    pod["spec"]["resourceClaims"] = json!([{"name": "gpu", "resourceClaimName": group}]);
                }
                Self::Zones => {
                    let term = json!({"topologyKey": ZONE, "labelSelector": {"matchLabels": pod["metadata"]["labels"]}});
                    pod["spec"]["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
                        json!([term]);
                }
                Self::Late => {}
            }
            pod
        };
        gpus.iter().enumerate().map(pod).collect()
    }
}
