use super::outline::Outline;
use crate::convert::field::Field;

pub fn refine(job: &Field, outline: &mut Outline) -> Result<(), String> {
    // Unlike the other Kubeflow kinds, it has no workers unless it gives their number.
    if let Some(workers) =
        outline.role("worker").filter(|_| !job.at("/spec/mpiReplicaSpecs/Worker/replicas").exists())
    {
        (workers.size, workers.minimum) = (0, 0);
    }
    let has_workers = outline.role("worker").is_some_and(|workers| workers.size > 0);
    let waits = has_workers && job.at("/spec/launcherCreationPolicy").is("WaitForWorkersReady");
    outline.late_await_all = waits;
    if let Some(launcher) = outline.role("launcher") {
        launcher.is_late = waits;
    }
    Ok(())
}
