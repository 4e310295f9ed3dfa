//! The kinds of the training operator and the MPI operator.

use crate::harness::operators::{mpi_launcher, mpi_workers, training_pods};
use crate::harness::*;

/// The operator creates the roles in this order, with no wait.
async fn all_at_once(
    cluster: &Cluster,
    file: &str,
    name: &str,
    order: &[&str],
    roles: &[&str],
) -> Result<()> {
    let job = cluster.submit(&example(file)?).await?;
    let (group, pods) = (cluster.group(name), training_pods(&job, order));
    group.starts_whole(&pods).await?;
    group.needs(pods.len().try_into()?, roles).await?;
    group.is_owned_by(&job).await
}

pub async fn tf_job(cluster: &Cluster) -> Result<()> {
    all_at_once(cluster, "kinds/tfjob", "tfjob-mnist", &["PS", "Worker"], &["1 ps", "2 worker"]).await
}

pub async fn pytorch_job(cluster: &Cluster) -> Result<()> {
    let roles = ["1 master", "3 worker"];
    all_at_once(cluster, "kinds/pytorchjob", "pytorchjob-resnet", &["Worker", "Master"], &roles).await
}

pub async fn mx_job(cluster: &Cluster) -> Result<()> {
    let roles = ["1 scheduler", "1 server", "2 worker"];
    all_at_once(cluster, "kinds/mxjob", "mxjob-cifar", &["Scheduler", "Server", "Worker"], &roles).await
}

pub async fn xgboost_job(cluster: &Cluster) -> Result<()> {
    let roles = ["1 master", "2 worker"];
    all_at_once(cluster, "kinds/xgboostjob", "xgboostjob-churn", &["Master", "Worker"], &roles).await
}

pub async fn paddle_job(cluster: &Cluster) -> Result<()> {
    all_at_once(cluster, "kinds/paddlejob-kubeflow", "paddlejob-ernie", &["Worker"], &["2 worker"]).await
}

pub async fn mpi_job_v1(cluster: &Cluster) -> Result<()> {
    let roles = ["1 launcher", "2 worker"];
    all_at_once(cluster, "kinds/mpijob-v1", "mpijob-horovod", &["Worker", "Launcher"], &roles).await
}

pub async fn elastic_pytorch_job(cluster: &Cluster) -> Result<()> {
    let job = cluster.submit(&example("kinds/pytorchjob-elastic")?).await?;
    let (group, pods) = (cluster.group("pytorchjob-imagenet"), training_pods(&job, &["Worker"]));
    group.starts_whole(&pods[..2]).await?;
    group.needs(2, &["2 worker"]).await?;
    group.is_owned_by(&job).await?;
    cluster.place(&pods[2..]).await?;
    group.shows(json!({"bound": 4})).await
}

pub async fn mpi_job_with_a_late_launcher(cluster: &Cluster) -> Result<()> {
    let job = cluster.submit(&example("kinds/mpijob-v2beta1")?).await?;
    let (group, workers) = (cluster.group("mpijob-allreduce"), mpi_workers(&job));
    group.starts_whole(&workers).await?;
    group.needs(3, &["1 late launcher", "2 worker"]).await?;
    cluster.move_to("Running", &workers).await?;
    group.takes_late("launcher", &mpi_launcher(cluster, &job).await?).await?;
    group.is_owned_by(&job).await
}

pub async fn mpi_job_with_its_launcher_at_startup(cluster: &Cluster) -> Result<()> {
    let at_startup = json!({"spec": {"launcherCreationPolicy": "AtStartup"}});
    let job = cluster.submit(&variant("kinds/mpijob-v2beta1", "eager", at_startup)?).await?;
    let group = cluster.group("mpijob-eager");
    group.starts_whole(&[mpi_workers(&job), mpi_launcher(cluster, &job).await?].concat()).await?;
    group.needs(3, &["1 launcher", "2 worker"]).await
}

/// The operator creates the launcher only when every worker is ready.
pub async fn a_late_launcher_needs_every_worker(cluster: &Cluster) -> Result<()> {
    let low = json!({"spec": {"runPolicy": {"schedulingPolicy": {"minAvailable": 1}}}});
    let job = cluster.submit(&variant("kinds/mpijob-v2beta1", "modest", low)?).await?;
    let group = cluster.group("mpijob-modest");
    group.starts_whole(&mpi_workers(&job)).await?;
    group.needs(3, &["1 late launcher", "1 worker"]).await
}
