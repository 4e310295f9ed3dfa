//! Reads as much of a cluster as the caller may: all of it, or one namespace with the queues.

use std::collections::BTreeSet;

use anyhow::Result;
use futures::future::join_all;
use muster_cluster::ApiError;
use muster_translate::node_health::HealthSignals;
use muster_translate::workloads::WorkloadKind;
use muster_translate::{Catalog, Kind, Seal, Translator, wire};
use serde::Deserialize;

use crate::picture::Picture;
use crate::reader::path_of;
use crate::{Reader, Scope};

/// What the cluster's Muster runs with.
#[derive(Clone)]
pub struct Settings {
    pub scheduler_names: Vec<String>,
    pub health_signals: HealthSignals,
    pub workload_kinds: Vec<WorkloadKind>,
}

impl Settings {
    /// It cannot check seals, and has no need to.
    pub(crate) fn translator(&self) -> Translator {
        let catalog = Catalog::with(&self.workload_kinds);
        let mut translator = Translator::new(&self.scheduler_names, catalog, Seal::unchecked());
        translator.set_health_signals(self.health_signals.clone());
        translator
    }
}

pub struct Reading {
    pub translator: Translator,
    pub picture: Picture,
    pub extent: Extent,
}

#[derive(Clone)]
pub enum Extent {
    Cluster,
    /// Holds the plural of each kind that was forbidden.
    Namespace(BTreeSet<&'static str>),
}

impl Extent {
    pub fn is_whole(&self) -> bool {
        matches!(self, Self::Cluster)
    }

    pub fn lacks<K: Kind>(&self) -> bool {
        matches!(self, Self::Namespace(forbidden) if forbidden.contains(K::PLURAL))
    }
}

/// Which kinds a reading of one namespace takes in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kinds {
    OfJobs,
    /// Also nodes, storage and devices.
    All,
}

pub async fn cluster(reader: &Reader, settings: &Settings) -> Result<Reading> {
    try_cluster(reader, settings).await.map_err(|(plural, error)| reader.complaint(plural, &error))
}

/// The cluster or, if that is forbidden, the namespace.
pub async fn widest(reader: &Reader, settings: &Settings, name: &str) -> Result<Reading> {
    match try_cluster(reader, settings).await {
        Err((_, error)) if error.code() == Some(403) => namespace(reader, settings, name, Kinds::All).await,
        reading => reading.map_err(|(plural, error)| reader.complaint(plural, &error)),
    }
}

async fn try_cluster(reader: &Reader, settings: &Settings) -> Result<Reading, (&'static str, ApiError)> {
    let (translator, observed) =
        muster_cluster::load(reader.connection.clone(), settings.translator()).await?;
    Ok(Reading { translator, picture: Picture::from_iter(observed), extent: Extent::Cluster })
}

/// It needs only the right to list the namespace's PodGroups. Each other kind adds to the answer.
pub async fn namespace(reader: &Reader, settings: &Settings, name: &str, kinds: Kinds) -> Result<Reading> {
    let here = Scope::Namespace(name);
    let groups = reader.list::<wire::PodGroup, wire::PodGroup>(here).await?;
    let mut part = Part { reader, translator: settings.translator(), forbidden: BTreeSet::new() };
    match reader.get(&format!("/api/v1/namespaces/{name}")).await {
        Ok(own) => part.take(wire::Namespace::deserialize(own)),
        Err(error) => part.note::<wire::Namespace>(&error)?,
    }
    part.add::<wire::Queue>(Scope::Cluster).await?;
    if kinds == Kinds::All {
        part.add_hardware(here).await?;
    }
    part.add::<wire::ResourceClaim>(here).await?;
    part.add_foreign(name).await;
    part.take(groups);
    part.add::<wire::Pod>(here).await?;
    let Part { mut translator, forbidden, .. } = part;
    translator.do_all_chores();
    let picture = Picture::from_iter(translator.take_effects());
    Ok(Reading { translator, picture, extent: Extent::Namespace(forbidden) })
}

struct Part<'a> {
    reader: &'a Reader,
    translator: Translator,
    forbidden: BTreeSet<&'static str>,
}

impl Part<'_> {
    async fn add_hardware(&mut self, here: Scope<'_>) -> Result<()> {
        macro_rules! add {
            ($scope:expr => $($kind:ident),*) => { $(self.add::<wire::$kind>($scope).await?;)* };
        }
        let version = self.reader.get("/version").await.unwrap_or_default();
        let minor = version["minor"].as_str().and_then(|it| it.trim_end_matches('+').parse().ok());
        minor.into_iter().for_each(|minor| self.translator.set_kubernetes_minor(minor));
        add!(Scope::Cluster => PriorityClass, Node, DeviceClass, ResourceSlice);
        add!(Scope::Cluster => StorageClass, Volume, CsiDriver, CsiNode, CsiStorageCapacity);
        add!(here => Claim, ResourceClaimTemplate);
        Ok(())
    }

    async fn add<K: Kind>(&mut self, scope: Scope<'_>) -> Result<()> {
        match self.reader.try_list::<K>(&path_of::<K>(scope)).await {
            Ok(objects) => self.take(objects),
            Err(error) => self.note::<K>(&error)?,
        }
        Ok(())
    }

    fn note<K: Kind>(&mut self, error: &ApiError) -> Result<()> {
        match error.code() {
            Some(403) => _ = self.forbidden.insert(K::PLURAL),
            Some(404) => {}
            _ => return Err(self.reader.complaint(K::PLURAL, error)),
        }
        Ok(())
    }

    fn take<K: Kind>(&mut self, objects: impl IntoIterator<Item = K>) {
        for object in objects {
            let fact = object.translate(&mut self.translator);
            self.translator.emit(fact);
        }
    }

    /// A cluster has few of these kinds, and the caller may read fewer.
    async fn add_foreign(&mut self, namespace: &str) {
        let (catalog, reader) = (self.translator.catalog(), self.reader);
        let lists = catalog.kinds().iter().map(async |kind| {
            reader
                .try_list::<wire::Foreign>(&kind.path(if kind.is_namespaced() { namespace } else { "" }))
                .await
        });
        for (kind, objects) in join_all(lists).await.into_iter().enumerate() {
            for object in objects.iter().flatten() {
                self.translator.put_foreign(kind, (&object.metadata).into(), Some(object));
            }
        }
    }
}
