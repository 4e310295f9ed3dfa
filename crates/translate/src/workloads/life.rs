//! What a job says of its own life, what the loss of its pods costs it, and how Muster may stop it.

use muster_engine::{Cost, End, Fragility};
use serde_json::{Value, json};

use super::table::WorkloadKind;
use crate::convert::field::Field;
use crate::convert::text::one_line;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Life {
    pub end: Option<End>,
    pub is_suspended: bool,
    pub successes: Option<u32>,
    pub fragility: Fragility,
    /// These three are JSON merge patches.
    pub suspend: Option<Value>,
    pub resume: Option<Value>,
    pub end_patch: Option<Value>,
    /// That last one fails the job, which no edit can take back.
    pub end_fails_job: bool,
    pub backoff_limit: Option<u32>,
}

impl Life {
    /// As much as the row can tell. A kind that can be suspended is taken not to survive the loss of its pods.
    pub(super) fn by_row(kind: &WorkloadKind, job: &Field) -> Self {
        let pointer = kind.suspend.as_ref().map(|it| &*it.0);
        let setting = |value: bool| {
            let keys = pointer?.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~"));
            Some(Vec::from_iter(keys).into_iter().rfold(json!(value), |inner, key| json!({key: inner})))
        };
        let fragile = Fragility { losable_pods: Some(0), whole: Cost::Life };
        Self {
            end: end(kind, job),
            is_suspended: pointer.is_some_and(|pointer| *job.at(pointer).value() == true),
            fragility: if pointer.is_some() { fragile } else { Fragility::default() },
            suspend: setting(true),
            resume: setting(false),
            end_patch: kind.end.clone().or_else(|| setting(true)),
            end_fails_job: kind.end_fails_job,
            ..Self::default()
        }
    }
}

/// `None` for a word that does not say that the job has ended.
pub(super) fn end_by_word(kind: &str, word: &str, why: Option<&str>) -> Option<End> {
    let succeeded = match word.to_lowercase().as_str() {
        "succeeded" | "complete" | "completed" | "successcriteriamet" => true,
        "failed" | "error" | "terminated" | "stopped" | "failuretarget" | "validationfailed" => false,
        _ => return None,
    };
    let why = why.map(|why| format!(": {}", why.trim_end_matches(['.', ':', ' ']))).unwrap_or_default();
    Some(End { succeeded, words: one_line(&format!("the {kind} failed{why}")).into() })
}

fn end(kind: &WorkloadKind, job: &Field) -> Option<End> {
    match &kind.state {
        Some(path) => end_by_word(&kind.kind, job.at(&path.0).text()?, None),
        None => {
            job.at("/status/conditions").items().filter(|it| it.at("/status").is("True")).find_map(|it| {
                end_by_word(
                    &kind.kind,
                    it.at("/type").text()?,
                    it.at("/message").text().or(it.at("/reason").text()),
                )
            })
        }
    }
}

/// A count that is absent, or is no whole number, is the default.
pub(super) fn count_or(field: &Field, default: u32) -> u32 {
    field.count().ok().flatten().unwrap_or(default)
}
