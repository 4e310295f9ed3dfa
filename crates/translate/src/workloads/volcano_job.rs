//! Reads the sizes of a Volcano Job's tasks, and which tasks depend on others.

use muster_engine::{Cost, Fragility};

use super::life::{Life, count_or};
use super::outline::Outline;
use crate::convert::field::Field;

pub fn refine(job: &Field, outline: &mut Outline) -> Result<(), String> {
    outline.late_within_minimum = outline.min_member.is_some();
    for (task, role) in job.at("/spec/tasks").items().zip(&mut outline.roles) {
        role.size = task.at("/replicas").count()?.unwrap_or(0);
        role.minimum = task.at("/minAvailable").count()?.unwrap_or(role.size);
        role.is_late = task.at("/dependsOn/name").items().next().is_some();
        // The job's scheduler is that of each task that names none.
        if let Some(spec) = role.template.get_mut("spec").and_then(|spec| spec.as_object_mut()) {
            spec.entry("schedulerName").or_insert_with(|| job.at("/spec/schedulerName").value().clone());
        }
    }
    Ok(())
}

/// It makes a lost pod again, unless a policy says otherwise.
pub fn refine_life(job: &Field, life: &mut Life) {
    life.is_suspended = ["Aborting", "Aborted"].iter().any(|phase| job.at("/status/state/phase").is(phase));
    let tasks = Vec::from_iter(job.at("/spec/tasks").items().map(|task| task.at("/policies")));
    let lists = Vec::from_iter(tasks.into_iter().chain([job.at("/spec/policies")]));
    let is_loss = |event: &Field| ["*", "PodEvicted", "PodFailed"].iter().any(|it| event.is(it));
    let has_retry =
        count_or(&job.at("/status/retryCount"), 0).saturating_add(1) < count_or(&job.at("/spec/maxRetry"), 3);
    for policy in lists.iter().flat_map(Field::items) {
        let restarts = policy.at("/action").text().is_some_and(|action| action.starts_with("Restart"));
        if (is_loss(&policy.at("/event")) || policy.at("/events").items().any(|it| is_loss(&it)))
            && !(restarts && has_retry)
        {
            life.fragility = Fragility { losable_pods: Some(0), whole: Cost::Life };
        }
    }
}
