//! Reads how many pods a batch Job runs at once, and how many it can lose. Only an Indexed Job is a gang by default.

use muster_engine::{Cost, Fragility};

use super::life::{Life, count_or};
use super::outline::{Indexes, Outline, Role};
use crate::convert::field::Field;

/// On the pods of an Indexed Job.
pub const INDEX: &str = "batch.kubernetes.io/job-completion-index";

const DEFAULT_BACKOFF_LIMIT: u32 = 6;

pub fn refine(job: &Field, outline: &mut Outline) -> Result<(), String> {
    let spec = job.at("/spec");
    let given_up = count_indexes(job.at("/status/failedIndexes").text().unwrap_or_default());
    let completions = spec.at("/completions").count()?;
    let left = completions.unwrap_or(u32::MAX).saturating_sub(given_up);
    outline.is_gang = spec.at("/completionMode").is("Indexed");
    outline.indexes = completions
        .filter(|_| outline.is_gang)
        .map(|count| Indexes { count, are_any_given_up: given_up > 0 });
    outline.roles.push(Role::new(None, pods_at_once(&spec)?.min(left), spec.at("/template").value().clone()));
    Ok(())
}

pub fn refine_life(job: &Field, life: &mut Life) {
    let (spec, status) = (job.at("/spec"), job.at("/status"));
    let counted = |what: &str| {
        let uncounted = status.at(&format!("/uncountedTerminatedPods/{what}")).items().count();
        count_or(&status.at(&format!("/{what}")), 0).saturating_add(uncounted as u32)
    };
    life.successes = Some(counted("succeeded"));
    life.fragility = fragility(&spec, counted("failed"));
    // Only then is the limit all that decides.
    if life.fragility.whole == Cost::Retry && !spec.at("/backoffLimitPerIndex").exists() {
        life.backoff_limit = Some(count_or(&spec.at("/backoffLimit"), DEFAULT_BACKOFF_LIMIT));
    }
}

/// What the deletion of its pods costs a Job with this spec, of which so many have failed.
pub fn fragility(spec: &Field, failed: u32) -> Fragility {
    let fatal = Fragility { losable_pods: Some(0), whole: Cost::Life };
    // The first rule that matches decides, and the exit code of an evicted pod cannot be known.
    for rule in spec.at("/podFailurePolicy/rules").items() {
        let is_disruption =
            |it: Field| it.at("/type").is("DisruptionTarget") && !it.at("/status").is("False");
        let matches = rule.at("/onPodConditions").items().any(is_disruption);
        match rule.at("/action").text() {
            Some("Ignore") if matches => return Fragility::default(),
            Some("FailJob" | "FailIndex") if matches || rule.at("/onExitCodes").exists() => return fatal,
            Some("Count") if matches => break,
            _ => {}
        }
    }
    let losable_pods = match spec.at("/backoffLimitPerIndex").count() {
        Ok(Some(0)) => return fatal,
        // An eviction costs an index one failure, and any one index may have had all the others.
        Ok(Some(limit)) => (failed >= limit).then_some(0),
        _ => Some(count_or(&spec.at("/backoffLimit"), DEFAULT_BACKOFF_LIMIT).saturating_sub(failed)),
    };
    Fragility { losable_pods, whole: Cost::Retry }
}

pub fn pods_at_once(spec: &Field) -> Result<u32, String> {
    let parallelism = spec.at("/parallelism").count()?.unwrap_or(1);
    Ok(parallelism.min(spec.at("/completions").count()?.unwrap_or(u32::MAX)))
}

/// Of a list such as `1,3-5`.
fn count_indexes(list: &str) -> u32 {
    let length = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        last.parse::<u32>().ok()?.checked_sub(first.parse().ok()?)?.checked_add(1)
    };
    list.split(',').filter_map(length).fold(0, u32::saturating_add)
}
