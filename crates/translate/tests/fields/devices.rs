//! The fields of ResourceSlices, DeviceClasses and ResourceClaims.

use k8s_openapi::api::resource::v1::*;
use muster_engine::{DeviceFact, Fact};
use muster_translate::wire;
use serde_json::{Value, json};

use crate::{Classes, fact_of};

fn node_selector() -> Value {
    json!({"nodeSelectorTerms": [{"matchExpressions": [{"key": "a", "operator": "Exists"}]}]})
}

fn selectors() -> Value {
    json!([{"cel": {"expression": "true"}}])
}

fn counters() -> Value {
    json!({"memory": {"value": "1"}})
}

fn slice() -> Value {
    let capacity = json!({
        "plain": {"value": "8", "requestPolicy": {}},
        "stepped": {"value": "8", "requestPolicy": {"validRange": {}}},
    });
    let draws = json!([{"counterSet": "card", "counters": counters()}]);
    let device = json!({"name": "first", "attributes": {"a": {"version": "0.1.0"}}, "capacity": capacity, "consumesCounters": draws});
    json!({"spec": {"pool": {}, "sharedCounters": [{}], "devices": [device, {"name": "second"}]}})
}

#[test]
fn every_field_of_a_slice_is_in_exactly_one_class() {
    let slice = slice();
    Classes {
        at: "/spec",
        read: json!({
            "devices": [], "driver": "d", "nodeName": "n1", "nodeSelector": node_selector(), "pool": {"name": "p"},
            "sharedCounters": [],
        }),
        // Exactly one way to name the nodes is set, so these two follow from the others.
        passed_over: "allNodes perDeviceNodeSelection",
        unsupported: Some("partitionTypeAttribute skipNodeOperations"),
    }
    .check::<ResourceSliceSpec, wire::ResourceSlice>(&slice);
    Classes {
        at: "/spec/pool",
        read: json!({"generation": 2, "name": "p", "resourceSliceCount": 2}),
        ..Classes::default()
    }
    .check::<ResourcePool, wire::ResourceSlice>(&slice);
    Classes {
        at: "/spec/sharedCounters/0",
        read: json!({"counters": counters(), "name": "card"}),
        ..Classes::default()
    }
    .check::<CounterSet, wire::ResourceSlice>(&slice);
}

#[test]
fn every_field_of_a_device_is_in_exactly_one_class() {
    let slice = slice();
    Classes {
        at: "/spec/devices/0",
        read: json!({
            "allowMultipleAllocations": true, "attributes": {"a": {"int": 1}}, "bindingConditions": ["Attached"],
            "bindingFailureConditions": ["Broken"], "bindsToNode": true, "capacity": {}, "consumesCounters": [],
            "name": "other", "nodeName": "n1", "nodeSelector": node_selector(),
            "taints": [{"key": "a", "effect": "NoSchedule"}],
        }),
        passed_over: "allNodes",
        unsupported: Some("nodeAllocatableResources"),
    }
    .check::<Device, wire::ResourceSlice>(&slice);
    Classes {
        at: "/spec/devices/0/attributes/a",
        read: json!({"bool": true, "int": 1, "string": "a", "version": "1.0.0"}),
        // An attribute with none of the others is a list, and closes its device.
        passed_over: "bools ints strings versions",
        unsupported: None,
    }
    .check::<DeviceAttribute, wire::ResourceSlice>(&slice);
    Classes {
        at: "/spec/devices/0/consumesCounters/0",
        read: json!({"counterSet": "other", "counters": {}}),
        passed_over: "",
        unsupported: Some("compatibilityGroups"),
    }
    .check::<DeviceCounterConsumption, wire::ResourceSlice>(&slice);
    Classes {
        at: "/spec/devices/0/capacity/plain",
        read: json!({"requestPolicy": {"default": "1"}, "value": "4"}),
        ..Classes::default()
    }
    .check::<DeviceCapacity, wire::ResourceSlice>(&slice);
    Classes {
        at: "/spec/devices/0/capacity/plain/requestPolicy",
        read: json!({"default": "1", "validRange": {"min": "1"}, "validValues": ["1"]}),
        passed_over: "",
        unsupported: Some(""),
    }
    .check::<CapacityRequestPolicy, wire::ResourceSlice>(&slice);
    Classes {
        at: "/spec/devices/0/capacity/stepped/requestPolicy/validRange",
        read: json!({"max": "4", "min": "1", "step": "2"}),
        ..Classes::default()
    }
    .check::<CapacityRequestPolicyRange, wire::ResourceSlice>(&slice);
}

#[test]
fn an_unknown_field_closes_only_its_device() {
    for (field, value, cause) in [
        ("notYetInvented", json!(1), "notYetInvented"),
        ("attributes", json!({"numa": {"ints": [0, 1]}}), "an attribute that is a list"),
    ] {
        let mut slice = slice();
        slice["spec"]["devices"][0][field] = value;
        let Fact::Devices(DeviceFact::Slice(_, Some(slice))) = fact_of::<wire::ResourceSlice>(slice) else {
            panic!()
        };
        let causes = Vec::from_iter(slice.devices.iter().map(|it| it.usage.unsupported.as_deref()));
        assert_eq!(causes, [Some(cause), None]);
    }
}

#[test]
fn every_field_of_a_class_is_read() {
    let read = json!({"config": [{}], "extendedResourceName": "example.com/gpu", "selectors": selectors()});
    Classes { at: "/spec", read, ..Classes::default() }
        .check::<DeviceClassSpec, wire::DeviceClass>(&json!({"spec": {}}));
}

fn claim() -> Value {
    let requests =
        json!([{"name": "a", "exactly": {"capacity": {}}}, {"name": "b", "firstAvailable": [{"name": "c"}]}]);
    let results = json!([{"bindingConditions": ["Attached"], "shareID": "one"}]);
    json!({
        "spec": {"devices": {"requests": requests, "constraints": [{"distinctAttribute": "d/a"}]}},
        "status": {"allocation": {"devices": {"results": results}}},
    })
}

#[test]
fn every_field_of_a_claims_spec_is_in_exactly_one_class() {
    let claim = claim();
    let of_choice = |(field, value): (&str, Value)| {
        json!({
            "allocationMode": "All", "capacity": {"requests": {"memory": "1"}}, "count": 2, "deviceClassName": "gpu",
            "selectors": selectors(), "tolerations": [{"operator": "Exists"}], field: value,
        })
    };
    let derived = Classes { unsupported: Some("derivedAttributes"), ..Classes::default() };
    Classes { at: "/spec", read: json!({"devices": {}}), ..Classes::default() }
        .check::<ResourceClaimSpec, wire::ResourceClaim>(&claim);
    Classes {
        at: "/spec/devices",
        read: json!({"config": [{}], "constraints": [], "requests": []}),
        ..Classes::default()
    }
    .check::<DeviceClaim, wire::ResourceClaim>(&claim);
    Classes {
        at: "/spec/devices/requests/0",
        read: json!({"exactly": {"count": 2}, "firstAvailable": [{"name": "c"}], "name": "other"}),
        ..Classes::default()
    }
    .check::<DeviceRequest, wire::ResourceClaim>(&claim);
    Classes {
        at: "/spec/devices/requests/0/exactly",
        read: of_choice(("adminAccess", true.into())),
        ..derived
    }
    .check::<ExactDeviceRequest, wire::ResourceClaim>(&claim);
    Classes {
        at: "/spec/devices/requests/1/firstAvailable/0",
        read: of_choice(("name", "other".into())),
        ..derived
    }
    .check::<DeviceSubRequest, wire::ResourceClaim>(&claim);
    Classes {
        at: "/spec/devices/requests/0/exactly/capacity",
        read: json!({"requests": {"memory": "1"}}),
        passed_over: "",
        unsupported: Some(""),
    }
    .check::<CapacityRequirements, wire::ResourceClaim>(&claim);
    Classes {
        at: "/spec/devices/constraints/0",
        read: json!({"distinctAttribute": "d/b", "matchAttribute": "d/a", "requests": ["a"]}),
        ..Classes::default()
    }
    .check::<DeviceConstraint, wire::ResourceClaim>(&claim);
}

#[test]
fn every_field_of_a_claims_status_is_in_exactly_one_class() {
    let claim = claim();
    let report = json!({"shareID": "one", "conditions": [{"type": "Attached", "status": "True"}]});
    Classes {
        at: "/status",
        read: json!({"allocation": null, "devices": [report], "reservedFor": [{"uid": "a"}]}),
        ..Classes::default()
    }
    .check::<ResourceClaimStatus, wire::ResourceClaim>(&claim);
    Classes {
        at: "/status/allocation",
        read: json!({"allocationTimestamp": "2026-01-01T00:00:00Z", "devices": {}, "nodeSelector": node_selector()}),
        ..Classes::default()
    }
    .check::<AllocationResult, wire::ResourceClaim>(&claim);
    Classes {
        at: "/status/allocation/devices/results/0",
        read: json!({
            "adminAccess": true, "bindingConditions": [], "bindingFailureConditions": ["Broken"],
            "consumedCapacity": {"memory": "1"}, "device": "a", "driver": "a", "pool": "a", "request": "a", "shareID": null,
        }),
        // The kubelet and the controller manager read these.
        passed_over: "skipNodeOperations tolerations",
        unsupported: None,
    }
    .check::<DeviceRequestAllocationResult, wire::ResourceClaim>(&claim);
}
