//! The CustomResourceDefinitions, as made from the types.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;

use crate::{Booking, PodGroup, Queue};

/// Muster's CustomResourceDefinitions.
pub fn crds() -> Vec<CustomResourceDefinition> {
    vec![PodGroup::crd(), Queue::crd(), Booking::crd()]
}
