//! Reads the fewest workers that an elastic PyTorchJob runs with.

use super::outline::Outline;
use crate::convert::field::Field;

pub fn refine(job: &Field, outline: &mut Outline) -> Result<(), String> {
    let least = job.at("/spec/elasticPolicy/minReplicas").count()?;
    if let Some((workers, least)) = outline.role("worker").zip(least) {
        workers.minimum = workers.size.min(least);
    }
    Ok(())
}
