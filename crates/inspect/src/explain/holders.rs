//! The jobs that have most of what a group lacks.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use muster_api::{PodGroupStatus, ResourceList, reasons};
use muster_engine::{self as engine, Amount, GroupId, Pod, Resource, Resources, Want};
use muster_translate::to_list;
use serde::Serialize;

use crate::jobs::{JobKey, Jobs};
use crate::snapshot::Snapshot;

const HOLDERS_NAMED: usize = 5;

#[derive(Serialize)]
pub struct Holder {
    namespace: String,
    /// Of its PodGroup, or of the owner of lone pods.
    name: String,
    pub job: JobKey,
    pub resources: ResourceList,
    /// It waits too, and has this reserved.
    pub reserved: bool,
}

/// None for a group that could not start even if they all ended.
pub fn of(
    id: &GroupId,
    status: &PodGroupStatus,
    waiting: &[&Pod],
    snapshot: &Snapshot,
    jobs: &Jobs,
) -> Vec<Holder> {
    let Some(shortage) = status.shortage.as_ref().filter(|it| !it.permanent) else { return Vec::new() };
    let shapes = BTreeSet::from_iter(waiting.iter().map(|pod| &pod.template.shape));
    let main = || {
        let first = || shapes.first()?.requests.iter().next().map(|(resource, _)| resource);
        shapes.iter().find_map(|it| it.requests.accelerator()).or_else(first).cloned()
    };
    let Some(resource) = shortage.resource.as_deref().map(Resource::named).or_else(main) else {
        return Vec::new();
    };
    let users = shapes.iter().filter(|it| it.requests.get(&resource) > 0);
    let [queue, pool, user] =
        [&shortage.queue, &shortage.pool, &shortage.user].map(|it| it.as_deref().map(Into::into));
    let want =
        Want { constraints: users.map(|it| it.constraints.clone()).collect(), resource, queue, pool, user };

    let is_behind = status.reason.as_deref() == Some(reasons::BEHIND_RESERVATION);
    let mut by_job = BTreeMap::<_, (Amount, String)>::new();
    for (holder, amount) in
        snapshot.engine.view().holders(&want).into_iter().chain(by_status(&want, snapshot))
    {
        if holder.group != *id && (is_behind || !holder.is_reserved) {
            let job = jobs.key_of(&holder.group);
            let name =
                if holder.group.lone.is_some() { job.name.clone() } else { holder.group.name.to_string() };
            by_job.entry((holder.is_reserved, job)).or_insert((0, name)).0 += amount;
        }
    }
    let mut holders = Vec::from_iter(by_job);
    holders.sort_by_key(|((reserved, _), (amount, _))| Reverse((*reserved, *amount)));
    let holder = |((reserved, job), (amount, name)): ((bool, JobKey), _)| Holder {
        namespace: job.namespace.clone(),
        resources: to_list(&Resources::from_iter([(want.resource.clone(), amount)])),
        name,
        job,
        reserved,
    };
    holders.into_iter().take(HOLDERS_NAMED).map(holder).collect()
}

/// The PodGroups whose pods the caller may not list. A status does not say which nodes or pools a group is on.
fn by_status(want: &Want, snapshot: &Snapshot) -> Vec<(engine::Holder, Amount)> {
    let picture = &snapshot.picture;
    let is_choosy = want.queue.is_none() && want.constraints.iter().all(|it| it.is_choosy());
    if snapshot.extent.is_whole() || is_choosy || want.pool.is_some() {
        return Vec::new();
    }
    let seen = BTreeSet::from_iter(picture.pods().filter_map(Pod::group));
    let unseen = picture.groups.iter().filter(|(id, group)| {
        let (queue, user) = (group.status.queue.as_deref().unwrap_or_default(), group.status.user.as_deref());
        !seen.contains(*id)
            && want.queue.as_ref().is_none_or(|top| picture.is_under(queue, top))
            && want.user.as_deref().is_none_or(|it| Some(it) == user)
    });
    let amounts = unseen.map(|(id, group)| {
        (engine::Holder { group: id.clone(), is_reserved: false }, group.charged().get(&want.resource))
    });
    amounts.filter(|(_, amount)| *amount > 0).collect()
}
