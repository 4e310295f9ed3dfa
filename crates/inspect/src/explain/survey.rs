//! What the caller may read of one namespace and the queues, and which group a name means.

use anyhow::{Result, bail};
use futures::future::join_all;
use muster_engine::{Engine, Fact, GroupId, GroupKey, Name, Pod};
use muster_translate::{Catalog, Kind, to_time, wire};
use serde::Deserialize;

use crate::picture::{self, Picture};
use crate::reader::{check_name, path_of};
use crate::{Reader, Scope};

const DEFAULT_SCHEDULER: &str = "default-scheduler";

pub struct Survey {
    namespace: Name,
    pub picture: Picture,
    /// It knows only the queues and this namespace, to say who may use which.
    pub access: Engine,
    /// It has the groups of this namespace only.
    pub is_partial: bool,
    /// Why it has no pods.
    pods_unread: Option<anyhow::Error>,
}

impl Survey {
    pub async fn read(reader: &Reader, namespace: &str) -> Result<Self> {
        let here = Scope::Namespace(namespace);
        let everywhere =
            reader.try_list::<wire::PodGroup>(&path_of::<wire::PodGroup>(Scope::Cluster)).await.ok();
        let is_partial = everywhere.is_none();
        let groups = match everywhere {
            Some(groups) => groups,
            None => reader.list::<wire::PodGroup, _>(here).await?,
        };
        // Each of the rest only adds to the answer.
        let (pods, pods_unread) = match reader.list::<wire::Pod, wire::Pod>(here).await {
            Ok(pods) => (pods, None),
            Err(error) => (Vec::new(), Some(error)),
        };
        let queues: Vec<wire::Queue> =
            reader.list::<wire::Queue, _>(Scope::Cluster).await.unwrap_or_default();
        let claims: Vec<wire::ResourceClaim> =
            reader.list::<wire::ResourceClaim, _>(here).await.unwrap_or_default();
        let own = reader
            .get(&format!("/api/v1/namespaces/{namespace}"))
            .await
            .ok()
            .and_then(|it| wire::Namespace::deserialize(it).ok());

        // A tenant cannot see which names Muster answers to.
        let names =
            pods.iter().map(|pod| pod.spec.scheduler_name.clone()).filter(|name| name != DEFAULT_SCHEDULER);
        let mut translator = picture::translator(
            &Vec::from_iter(std::collections::BTreeSet::from_iter(names)),
            Catalog::with(&[]),
        );
        let catalog = translator.catalog();
        let lists = catalog
            .kinds()
            .iter()
            .map(async |kind| reader.try_list::<wire::Foreign>(&kind.path(namespace)).await);
        for (kind, objects) in join_all(lists).await.into_iter().enumerate() {
            objects
                .iter()
                .flatten()
                .for_each(|it| translator.put_foreign(kind, (&it.metadata).into(), Some(it)));
        }

        let (mut picture, mut access) = (Picture::default(), Engine::default());
        own.iter().for_each(|it| access.apply(it.translate(&mut translator)));
        picture.add(queues, &mut translator);
        picture.add(groups, &mut translator);
        picture.add(claims, &mut translator);
        picture.add(pods, &mut translator);
        picture
            .queues
            .iter()
            .for_each(|(name, spec)| access.apply(Fact::Queue(name.clone(), Some(spec.clone()))));
        access.decide(to_time(jiff::Timestamp::now()));
        Ok(Self { namespace: namespace.into(), picture, access, is_partial, pods_unread })
    }

    pub fn find(&self, target: &str) -> Result<GroupId> {
        let (kind, name) = target.split_once('/').unwrap_or(("", target));
        check_name("group, pod or job", name)?;
        // As kubectl takes it: in any case, as a plural, or with its API group.
        let kind = kind.split('.').next().unwrap_or_default().to_lowercase();
        let is = |other: &str| {
            kind.is_empty() || [&*kind, kind.trim_end_matches('s')].contains(&&*other.to_lowercase())
        };

        let group = GroupKey::named(self.namespace.clone(), name);
        if (is("podgroup") || is("mpg")) && self.picture.groups.contains_key(&group) {
            return Ok(group);
        }
        let pods = || self.picture.pods.values().map(Box::as_ref);
        if let Some(pod) = pods().find(|pod| (is("pod") || is("po")) && *pod.name == *name) {
            return group_of(pod);
        }
        let in_namespace = self.picture.groups.iter().filter(|(id, _)| id.namespace == self.namespace);
        let of_job =
            in_namespace.filter(|(_, group)| group.jobs.iter().any(|(kind, job)| is(kind) && job == name));
        if let Some((id, _)) = of_job.min_by_key(|(_, group)| !group.waits()) {
            return Ok(id.clone());
        }
        if let Some(error) = &self.pods_unread {
            bail!("{target} is no group, and {error}");
        }
        let is_of_job = |pod: &&Pod| {
            pod.template
                .workload
                .iter()
                .chain(&pod.template.owner)
                .any(|it| is(&it.kind) && *it.name == *name)
        };
        match pods().filter(is_of_job).min_by_key(|pod| pod.node.is_some()) {
            Some(pod) => group_of(pod),
            None => bail!(
                "namespace {} has no group, pod or job {target} of Muster's; a job needs pods that have schedulerName: muster",
                self.namespace
            ),
        }
    }
}

fn group_of(pod: &Pod) -> Result<GroupId> {
    let scheduler = pod.template.other_scheduler.as_deref().unwrap_or_default();
    pod.group().ok_or_else(|| anyhow::anyhow!("pod {} names the scheduler {scheduler}, not Muster", pod.name))
}
