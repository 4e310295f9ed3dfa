//! Reads the sizes of a Volcano Job's tasks, and which tasks depend on others.

use super::outline::Outline;
use crate::convert::field::Field;

pub fn refine(job: &Field, outline: &mut Outline) -> Result<(), String> {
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
