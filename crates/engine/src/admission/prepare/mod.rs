//! What must be in place before a gang's first Binding, one step to a file.
//!
//! Invariant: a step that fails is undone, and no pod is bound. Each step looks at the cluster afresh whenever it is
//! advanced, so no event can be missed.

mod binding_conditions;
mod claim_names;
mod claim_writes;
mod devices;
mod dry_run;
mod extended_claims;
mod long_wait;
mod step;
mod victims;
mod volumes;

pub use claim_writes::release_stray_devices;
pub use step::{Context, Prepare, Readiness};
pub use victims::AwaitVictims;

/// A step that has nothing to do for the admission begins as `None`.
type Begin = fn(&mut Context) -> Option<Box<dyn Prepare>>;

/// The steps that follow the grant, in order. [`AwaitVictims`] comes before the grant, as only then is there room for it.
pub const STEPS: [Begin; 6] = [
    volumes::begin,
    extended_claims::begin,
    devices::begin,
    binding_conditions::begin,
    dry_run::begin,
    claim_names::begin,
];
