//! The one decision over quota and nodes, and all that follows it until the pods are bound.
//!
//! Invariant: a demand is granted whole or not at all. An admission then goes through its [`prepare`] steps, and
//! only after the last does it send a real Binding, so until then it can be dropped without a trace.

mod admissions;
mod applicant;
mod attempt;
mod binding;
mod deciding;
mod decision;
mod explain;
mod further;
mod pod_sets;
mod pools;
mod prepare;
pub mod relocate;
mod selection;
mod slots;

pub use admissions::Admissions;
pub use applicant::{Bid, applicant, as_claimant};
pub use attempt::{Attempt, Thoroughness};
pub use pod_sets::gang;
pub use selection::{
    ChosenPods, Selection, added_bill, joined_devices, may_be_owed, minimum_pods, never_fits,
};
