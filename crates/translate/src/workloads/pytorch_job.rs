//! Reads the fewest workers that an elastic PyTorchJob runs with, and whether it can lose some.

use muster_engine::{Cost, Fragility};

use super::life::Life;
use super::outline::Outline;
use crate::convert::field::Field;

pub fn refine(job: &Field, outline: &mut Outline) -> Result<(), String> {
    let least = job.at("/spec/elasticPolicy/minReplicas").count()?;
    if let Some((workers, least)) = outline.role("worker").zip(least) {
        workers.minimum = workers.size.min(least);
    }
    Ok(())
}

/// It makes a lost pod again unless told never to. A master that exits with 0 when it is evicted still ends the job.
pub fn refine_life(job: &Field, life: &mut Life) {
    let roles = job.at("/spec/pytorchReplicaSpecs").named_items().unwrap_or_default();
    let may_restart = roles.iter().all(|(_, role)| !role.at("/restartPolicy").is("Never"));
    if may_restart && *job.at("/spec/runPolicy/backoffLimit").value() != 0 {
        life.fragility = Fragility { losable_pods: None, whole: Cost::Retry };
    }
}
