//! Reads the label and the annotation by which Kueue groups plain pods.

use super::{Claim, size_in, sized};
use crate::keys::kueue::COUNT;
use crate::lookup::{Clues, Lineage, Lookup, Problem};

const GROUP: &str = "kueue.x-k8s.io/pod-group-name";

pub fn claim(pod: &Clues, _: &Lineage, _: &dyn Lookup) -> Result<Option<Claim>, Problem> {
    let Some(name) = pod.label(GROUP) else { return Ok(None) };
    let count = pod
        .annotation(COUNT)
        .ok_or_else(|| format!("the pod has the label {GROUP}, and no annotation {COUNT}"))?;
    Ok(Some(Claim::new(name, Some(sized(size_in(COUNT, count)?)))))
}
