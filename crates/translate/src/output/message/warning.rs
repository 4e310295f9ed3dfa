//! The reasons and messages of a Queue's condition `Warning`.

use muster_api::reasons;
use muster_engine::{Name, PromiseBound, Warning};

use crate::convert::amounts::readable;

pub fn reason(warning: &Warning) -> &'static str {
    match warning {
        Warning::UnknownResource { .. } => reasons::UNKNOWN_RESOURCE,
        Warning::EmptyPool { .. } => reasons::EMPTY_POOL,
        Warning::AboveQuota { .. } => reasons::GUARANTEE_ABOVE_QUOTA,
        Warning::OverPromised { .. } => reasons::OVER_PROMISED,
        Warning::NotReclaimable { .. } => reasons::NOT_RECLAIMABLE,
    }
}

pub fn explain(warning: &Warning) -> String {
    let place = |pool: &Option<Name>| pool.as_ref().map(|it| format!(" in pool {it}")).unwrap_or_default();
    match warning {
        Warning::UnknownResource { resource, nearest } => {
            let hint = nearest.as_ref().map(|it| format!(" (the nearest name is {})", it.name()));
            format!("no node has {}{}", resource.name(), hint.unwrap_or_default())
        }
        Warning::EmptyPool { pool } => format!("the nodeSelector of pool {pool} matches no node"),
        Warning::AboveQuota { pool, resource, written, quota } => {
            let ([written, quota], name) =
                ([written, quota].map(|it| readable(resource, *it)), resource.name());
            format!(
                "the guarantee of {written} {name}{} is above the quota, and counts as {quota}",
                place(pool)
            )
        }
        Warning::OverPromised { pool, resource, promised, available, bound } => {
            let [promised, available] = [promised, available].map(|it| readable(resource, *it));
            let (whose, source) = match bound {
                PromiseBound::Nodes => (String::new(), "the nodes have".into()),
                PromiseBound::OverlappingPools => {
                    (" and in another that shares its nodes".into(), "their nodes have".into())
                }
                PromiseBound::Parent(parent) => (format!(" below queue {parent}"), format!("{parent} has")),
            };
            let name = resource.name();
            format!(
                "the guarantees of {name}{}{whose} add up to {promised}, and {source} {available}",
                place(pool)
            )
        }
        Warning::NotReclaimable { resource } => format!(
            "another queue is guaranteed {}, and cannot take it back from this one; set spec.reclaimable to true",
            resource.name()
        ),
    }
}
