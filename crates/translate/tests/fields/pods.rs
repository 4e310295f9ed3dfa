//! Every field of a PodSpec is checked, irrelevant to placement, or unsupported.

use k8s_openapi::api::core::v1::{
    Affinity, Container, PodAffinityTerm, PodSpec, TopologySpreadConstraint, Volume,
};
use muster_engine::{Fact, Pod};
use muster_translate::wire;
use serde_json::{Value, json};

use crate::{fact_of, fields_of, keys, words};

const IRRELEVANT: &str = "activeDeadlineSeconds automountServiceAccountToken dnsConfig dnsPolicy enableServiceLinks \
    ephemeralContainers evictionResponders hostAliases hostIPC hostPID hostname hostnameOverride imagePullSecrets \
    os readinessGates restartPolicy securityContext serviceAccount serviceAccountName setHostnameAsFQDN \
    shareProcessNamespace subdomain";
/// The first two need a declared feature when they come together. The API server turns the first into `hostPort` too, and
/// the last into `overhead`, `nodeSelector` and `tolerations`.
const CHECKED_THROUGH_OTHERS: &str = "hostNetwork hostUsers runtimeClassName";

fn checked() -> Value {
    let resources = json!({"requests": {"cpu": "1"}});
    let term = json!({"matchExpressions": [{"key": "a", "operator": "Exists"}]});
    json!({
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}},
        "containers": [{"resources": resources}],
        "initContainers": [{"resources": resources}],
        "nodeName": "n1",
        "nodeSelector": {"a": "b"},
        "overhead": {"cpu": "1"},
        "preemptionPolicy": "Never",
        "priority": 1,
        "priorityClassName": "high",
        "resourceClaims": [{"name": "gpu"}],
        "resources": resources,
        "schedulerName": "other",
        "schedulingGroup": {"podGroupName": "g"},
        "schedulingGates": [{"name": "gate"}],
        "terminationGracePeriodSeconds": 1,
        "tolerations": [{"operator": "Exists"}],
        "topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}],
        "volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "c"}}],
    })
}

fn pod_with(field: &str, value: &Value) -> Option<Box<Pod>> {
    pod_of(json!({field: value}))
}

fn pod_of(mut spec: Value) -> Option<Box<Pod>> {
    spec.as_object_mut().unwrap().entry("schedulerName").or_insert("muster".into());
    let Fact::Pod(_, pod) = fact_of::<wire::Pod>(json!({"spec": spec})) else { panic!() };
    pod
}

fn waits(field: &str, value: Value) -> bool {
    pod_with(field, &value).unwrap().template.unsupported.is_some()
}

#[test]
fn every_field_is_in_exactly_one_class() {
    let classes = [keys(&checked()), words(CHECKED_THROUGH_OTHERS), words(IRRELEVANT)];
    let mut classed: Vec<_> = classes.into_iter().flatten().collect();
    classed.sort();
    assert_eq!(classed, Vec::from_iter(fields_of::<PodSpec>()));
}

#[test]
fn a_checked_field_reaches_the_engine_and_an_unsupported_one_stops_the_pod() {
    let plain = pod_with("hostname", &json!("h"));
    for (field, value) in checked().as_object().unwrap() {
        let pod = pod_with(field, value);
        assert!(pod != plain && pod.is_none_or(|pod| pod.template.unsupported.is_none()), "{field}");
    }
    assert!(waits("workloadRef", json!({"name": "w"})), "the name of schedulingGroup in 1.35");
}

#[test]
fn every_field_of_the_rules_inside_checked_fields_is_known() {
    assert_eq!(fields_of::<Affinity>(), words("nodeAffinity podAffinity podAntiAffinity"));
    assert_eq!(
        fields_of::<PodAffinityTerm>(),
        words("labelSelector matchLabelKeys mismatchLabelKeys namespaceSelector namespaces topologyKey")
    );
    assert_eq!(
        fields_of::<TopologySpreadConstraint>(),
        words(
            "labelSelector matchLabelKeys maxSkew minDomains nodeAffinityPolicy nodeTaintsPolicy topologyKey whenUnsatisfiable"
        )
    );
    assert!(waits("tolerations", json!([{"key": "a", "operator": "NotYetInvented"}])));
}

#[test]
fn a_pod_needs_the_features_that_its_fields_depend_on() {
    let needs = |spec: Value| {
        let pod = pod_of(spec).unwrap();
        Vec::from_iter(pod.template.shape.constraints.features.iter().map(ToString::to_string))
    };
    let rule = |action| json!({"initContainers": [{"restartPolicyRules": [{"action": action}]}]});
    let mount = |options: &[&str]| json!({"containers": [{"volumeMounts": [{"bindMountOptions": options}]}]});
    assert_eq!(needs(rule("RestartAllContainers")), ["RestartAllContainersOnContainerExits"]);
    assert_eq!(needs(json!({"hostNetwork": true, "hostUsers": false})), ["UserNamespacesHostNetworkSupport"]);
    assert_eq!(needs(mount(&["noexec"])), ["VolumeBindMountOptions"]);
    for plain in [rule("Restart"), json!({"hostNetwork": true}), json!({"hostUsers": false}), mount(&[])] {
        assert!(needs(plain).is_empty());
    }
}

#[test]
fn a_malformed_selector_is_named_and_selects_nobody() {
    let selector = json!({"matchExpressions": [{"key": "a", "operator": "In"}]});
    let required = "requiredDuringSchedulingIgnoredDuringExecution";
    let terms = json!({required: [{"topologyKey": "zone", "labelSelector": selector}]});
    let spread = json!([{"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector}]);
    for (field, value, path) in [
        ("affinity", json!({"podAffinity": terms}), format!("affinity.podAffinity.{required}[0]")),
        ("affinity", json!({"podAntiAffinity": terms}), format!("affinity.podAntiAffinity.{required}[0]")),
        ("topologySpreadConstraints", spread, "topologySpreadConstraints[0]".into()),
    ] {
        let template = pod_with(field, &value).unwrap().template;
        let problem = template.malformed.as_deref().unwrap();
        assert!(
            problem.starts_with(&format!("spec.{path}.labelSelector.matchExpressions[0]: ")),
            "{problem}"
        );
        assert_eq!(*template.shape.relations, Default::default());
    }
}

#[test]
fn every_field_of_a_container_is_known() {
    let known = "ports resources restartPolicy args command env envFrom image imagePullPolicy lifecycle livenessProbe name \
        readinessProbe resizePolicy restartPolicyRules securityContext startupProbe stdin stdinOnce terminationMessagePath \
        terminationMessagePolicy tty volumeDevices volumeMounts workingDir";
    assert_eq!(fields_of::<Container>(), words(known));
}

#[test]
fn inline_volumes_that_bind_a_pod_to_nodes_are_unsupported_and_so_is_any_new_kind() {
    let mut kinds = fields_of::<Volume>();
    kinds.remove("name");
    kinds.insert("notYetInvented".into());
    kinds.retain(|kind| waits("volumes", json!([{kind: {}}])));
    let bound_to_nodes = "awsElasticBlockStore azureDisk cinder gcePersistentDisk iscsi portworxVolume rbd vsphereVolume notYetInvented";
    assert_eq!(kinds, words(bound_to_nodes));
}
