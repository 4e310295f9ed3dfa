//! Reads whether a StatefulSet creates its pods together.

use super::outline::Outline;
use crate::convert::field::Field;

/// Unless told otherwise, a StatefulSet creates each pod only once the one before is Ready.
pub fn refine(set: &Field, outline: &mut Outline) -> Result<(), String> {
    if !set.at("/spec/podManagementPolicy").is("Parallel")
        && let Some(all) = outline.roles.pop()
    {
        let first = set.at("/spec/ordinals/start").count()?.unwrap_or(0).to_string();
        outline.roles.extend(all.split("apps.kubernetes.io/pod-index", &first, 1, ["first", "rest"]));
    }
    Ok(())
}
