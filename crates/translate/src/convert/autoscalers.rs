//! The annotations that keep autoscalers from removing a gang member's node, which would stop the whole gang.

use muster_engine::{OwnMarks, Stamp};

use crate::keys::autoscalers::{DO_NOT_DISRUPT, SAFE_TO_EVICT};
use crate::wire::Annotations;

const MARKS: [(&str, &str); 2] = [(DO_NOT_DISRUPT, "true"), (SAFE_TO_EVICT, "false")];

pub fn own_marks(annotations: &Annotations) -> OwnMarks {
    OwnMarks(MARKS.map(|(key, _)| annotations.get(key).is_some()))
}

/// The marks that a Binding adds. It would overwrite the pod's own, so those are left out.
pub fn marks(stamp: &Stamp, OwnMarks(own): OwnMarks) -> impl Iterator<Item = (&'static str, String)> + use<> {
    let is_gang = stamp.terms.size.min_member > 1;
    let added = MARKS.into_iter().zip(own).filter(move |(_, is_own)| is_gang && !is_own);
    added.map(|((key, value), _)| (key, value.into()))
}
