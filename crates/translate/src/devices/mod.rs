//! Dynamic Resource Allocation: slices, classes and claims as facts, and allocations as writes.

mod claim;
mod library;
mod selectors;
mod slice;
mod writes;

pub(crate) use claim::{claims_of_pod, read as claim};
pub(crate) use selectors::Selectors;
pub(crate) use slice::{class, slice};
pub use writes::claim_patch;

use crate::wire::OtherFields;

const FINALIZER: &str = "resource.kubernetes.io/delete-protection";

/// The first that says anything.
fn first_set(fields: &OtherFields) -> Option<&str> {
    let is_set = |value: &serde_json::Value| {
        !value.is_null() && *value != false && value.as_array().is_none_or(|list| !list.is_empty())
    };
    fields.iter().find(|(_, value)| is_set(value)).map(|(name, _)| name.as_str())
}
