//! Reads how many executors a SparkApplication has, and what the loss of its driver costs it.

use muster_engine::{Cost, Fragility};

use super::life::{Life, count_or};
use super::outline::{Outline, Role};
use super::spark_pods::{Application, template};
use crate::convert::field::Field;

pub fn refine(application: &Field, outline: &mut Outline) -> Result<(), String> {
    let application = Application(application.at("/spec"));
    let is_dynamic = *application.0.at("/dynamicAllocation/enabled").value() == true
        || application.is_set("spark.dynamicAllocation.enabled");
    let executors = match is_dynamic {
        true => application
            .count("/dynamicAllocation/minExecutors", "spark.dynamicAllocation.minExecutors")?
            .unwrap_or(0),
        false => application.count("/executor/instances", "spark.executor.instances")?.unwrap_or(1),
    };
    outline.roles = vec![
        Role::new(Some("driver"), 1, template(&application, "driver")?),
        Role { is_late: true, ..Role::new(Some("executor"), executors, template(&application, "executor")?) },
    ];
    Ok(())
}

/// The driver makes lost executors again.
pub fn refine_life(application: &Field, life: &mut Life) {
    let (policy, attempts) =
        (application.at("/spec/restartPolicy"), application.at("/status/executionAttempts"));
    let whole = match policy.at("/type").text() {
        Some("Always") => Cost::Nothing,
        Some("OnFailure") if count_or(&attempts, 1) <= count_or(&policy.at("/onFailureRetries"), 0) => {
            Cost::Retry
        }
        _ => Cost::Life,
    };
    life.fragility = Fragility { losable_pods: None, whole };
}
