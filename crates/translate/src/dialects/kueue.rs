use super::{Claim, size_in, sized};
use crate::foreign::Lookup;
use crate::grouping::{Clues, Lineage, Problem};

const GROUP: &str = "kueue.x-k8s.io/pod-group-name";
pub const COUNT: &str = "kueue.x-k8s.io/pod-group-total-count";

pub fn claim(pod: &Clues, _: &Lineage, _: &Lookup) -> Result<Option<Claim>, Problem> {
    let Some(name) = pod.label(GROUP) else { return Ok(None) };
    let count = pod
        .annotation(COUNT)
        .ok_or_else(|| format!("the pod has the label {GROUP}, and no annotation {COUNT}"))?;
    Ok(Some(Claim::new(name, Some(sized(size_in(COUNT, count)?)))))
}
