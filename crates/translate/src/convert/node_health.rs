//! The conditions and labels that mean that a node is broken, and the annotation that keeps its probation.

use std::str::FromStr;

use muster_api::keys::PROBATION;
use muster_engine::{Probation, Symptoms};
use serde_json::{Value, json};

use super::clock;
use crate::wire;

/// Those of NVSentinel, node-problem-detector and EKS, and a kubelet that has stopped reporting.
pub const DEFAULT_CONDITIONS: &str = "GpuMemWatch=True,GpuNvlinkWatch=True,GpuPcieWatch=True,GpuThermalWatch=True,\
    GpuDriverWatch=True,GpuInforomWatch=True,GpuPowerWatch=True,GpuSmWatch=True,GpuMcuWatch=True,GpuPmuWatch=True,\
    SysLogsXIDError=True,SysLogsSXIDError=True,SysLogsGPUFallenOff=True,\
    KernelDeadlock=True,ReadonlyFilesystem=True,XfsShutdown=True,AcceleratedHardwareReady=False,\
    KernelReady=False,NetworkingReady=False,StorageReady=False,ContainerRuntimeReady=False,Ready=Unknown";
/// Those of HyperPod.
pub const DEFAULT_LABELS: &str = "sagemaker.amazonaws.com/node-health-status=Unschedulable,\
    sagemaker.amazonaws.com/node-health-status=UnschedulablePendingReboot,\
    sagemaker.amazonaws.com/node-health-status=UnschedulablePendingReplacement";

const PENDING: &str = "pending";

#[derive(Clone, Debug)]
pub struct HealthSignals {
    pub conditions: UnhealthyConditions,
    pub labels: UnhealthyLabels,
}

/// Each is a type and a status.
#[derive(Clone, Debug, Default)]
pub struct UnhealthyConditions(Vec<(String, String)>);

/// Each is a key and a value.
#[derive(Clone, Debug, Default)]
pub struct UnhealthyLabels(Vec<(String, String)>);

impl Default for HealthSignals {
    fn default() -> Self {
        Self {
            conditions: DEFAULT_CONDITIONS.parse().unwrap_or_default(),
            labels: DEFAULT_LABELS.parse().unwrap_or_default(),
        }
    }
}

impl FromStr for UnhealthyConditions {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let conditions = pairs(list, "TYPE=STATUS, such as KernelDeadlock=True")?;
        match conditions.iter().find(|(_, status)| !["True", "False", "Unknown"].contains(&status.as_str())) {
            Some((kind, status)) => {
                Err(format!("the status of {kind} is {status:?}, and must be True, False or Unknown"))
            }
            None => Ok(Self(conditions)),
        }
    }
}

impl FromStr for UnhealthyLabels {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        pairs(list, "KEY=VALUE, such as example.com/broken=true").map(Self)
    }
}

fn pairs(list: &str, form: &str) -> Result<Vec<(String, String)>, String> {
    let is_plain = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    let pair = |item: &str| match item.split_once('=').map(|(key, value)| (key.trim(), value.trim())) {
        Some((key, value)) if !key.is_empty() && is_plain(key) && is_plain(value) => {
            Ok((key.into(), value.into()))
        }
        _ => Err(format!("{item:?} is not {form}")),
    };
    list.split(',').map(str::trim).filter(|item| !item.is_empty()).map(pair).collect()
}

impl HealthSignals {
    /// An annotation that cannot be read counts as none.
    pub fn symptoms_of(&self, wire::Node { metadata, status, .. }: &wire::Node) -> Symptoms {
        let has_condition = |(kind, bad): &&(String, String)| {
            status.conditions.iter().any(|it| it.kind == *kind && it.status == *bad)
        };
        let has_label = |(key, bad): &&(String, String)| metadata.labels.get(key) == Some(bad);
        let firing =
            self.conditions.0.iter().filter(has_condition).chain(self.labels.0.iter().filter(has_label));
        let probation = |text: &str| match text.trim() {
            PENDING => Some(Probation::Pending),
            time => time.parse().ok().map(clock::to_time).map(Probation::Until),
        };
        Symptoms {
            signals: firing.map(|(key, value)| format!("{key}={value}").into()).collect(),
            probation: metadata.annotations.get(PROBATION).and_then(probation),
        }
    }
}

/// The merge patch that gives a Node this probation.
pub fn patch(probation: Option<Probation>) -> Value {
    let text = probation.map(|probation| match probation {
        Probation::Pending => PENDING.into(),
        Probation::Until(end) => clock::timestamp(end).to_string(),
    });
    json!({"metadata": {"annotations": {PROBATION: text}}})
}

#[cfg(test)]
mod tests {
    use muster_engine::Time;

    use super::*;

    fn symptoms(node: Value) -> Symptoms {
        HealthSignals::default().symptoms_of(&serde_json::from_value(node).unwrap())
    }

    #[test]
    fn each_tools_signal_fires_only_on_its_bad_value() {
        let with = |kind, status| {
            symptoms(json!({"status": {"conditions": [{"type": kind, "status": status}]}})).signals
        };
        for (kind, bad, good) in [
            ("SysLogsXIDError", "True", "False"),
            ("KernelDeadlock", "True", "Unknown"),
            ("AcceleratedHardwareReady", "False", "True"),
            ("Ready", "Unknown", "False"),
        ] {
            assert_eq!((with(kind, bad), with(kind, good)), (vec![format!("{kind}={bad}").into()], vec![]));
        }
        let labelled = |value| {
            symptoms(json!({"metadata": {"labels": {"sagemaker.amazonaws.com/node-health-status": value}}}))
        };
        assert_eq!(
            ["UnschedulablePendingReboot", "Schedulable"].map(|it| labelled(it).signals.len()),
            [1, 0]
        );
    }

    #[test]
    fn a_probation_reads_back() {
        for probation in [None, Some(Probation::Pending), Some(Probation::Until(Time(1_767_225_600_000)))] {
            let mut node = patch(probation);
            node["metadata"]["annotations"].as_object_mut().unwrap().retain(|_, value| !value.is_null());
            assert_eq!(symptoms(node).probation, probation);
        }
    }

    #[test]
    fn a_list_names_its_bad_item() {
        assert!("".parse::<UnhealthyConditions>().unwrap().0.is_empty());
        assert!("A=True, B".parse::<UnhealthyConditions>().unwrap_err().contains("\"B\" is not TYPE=STATUS"));
        assert!("A=true".parse::<UnhealthyConditions>().unwrap_err().contains("must be True"));
        assert!("a=b c=d".parse::<UnhealthyLabels>().is_err());
    }
}
