//! Follows the cluster, and makes the scene that the pages are drawn from.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use muster_cluster::Update;
use muster_translate::{Catalog, timestamp};
use tokio::sync::{MappedMutexGuard, mpsc};

use crate::jobs::Jobs;
use crate::leader::{self, Leader};
use crate::picture::Picture;
use crate::reading::Extent;
use crate::snapshot::Snapshot;
use crate::{Reader, Settings};

/// A scene is kept for at least this long, and for so many times as long as it took to make.
const SHORTEST_LIFE: Duration = Duration::from_secs(1);
const LIFE_PER_COST: u32 = 4;

pub struct Scene {
    pub snapshot: Snapshot,
    pub jobs: Jobs,
    kept_until: Instant,
}

/// How far a page can be believed.
pub struct Freshness {
    pub as_of: Timestamp,
    /// Why changes are being missed.
    pub trouble: Option<String>,
    pub leader: Leader,
}

pub struct Live {
    pub reader: Reader,
    pub settings: Settings,
    pub catalog: Arc<Catalog>,
    followed: Mutex<Followed>,
    scene: tokio::sync::Mutex<Option<Scene>>,
}

#[derive(Default)]
struct Followed {
    picture: Picture,
    /// The kinds whose changes are being missed, since when, and why.
    behind: BTreeMap<&'static str, (Timestamp, String)>,
    leader: Leader,
}

impl Live {
    pub fn new(reader: &Reader, settings: &Settings) -> Self {
        Self {
            reader: Reader { connection: reader.connection.clone() },
            settings: settings.clone(),
            catalog: settings.translator().catalog(),
            followed: Mutex::default(),
            scene: tokio::sync::Mutex::default(),
        }
    }

    fn followed(&self) -> MutexGuard<'_, Followed> {
        self.followed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tells `loading` when the cluster has been read, or why it cannot be.
    pub async fn follow(&self, loading: mpsc::Sender<Result<()>>) -> Infallible {
        let take = |update| match update {
            Update::Observed(observed) => {
                observed.into_iter().for_each(|it| self.followed().picture.observe(it))
            }
            Update::Listed => {}
            Update::Loaded => _ = loading.try_send(Ok(())),
            Update::Behind { resource, verb, error } => {
                let trouble = match error.code() {
                    None => format!("the API server cannot be reached: {error}"),
                    Some(_) => format!("{resource} cannot be followed: {error}"),
                };
                self.followed().behind.entry(resource).or_insert((Timestamp::now(), String::new())).1 =
                    trouble;
                if verb == "list" {
                    _ = loading.try_send(Err(self.reader.complaint(resource, &error)));
                }
            }
            Update::CaughtUp { resource } => _ = self.followed().behind.remove(resource),
        };
        tokio::select! {
            never = muster_cluster::follow(self.reader.connection.clone(), self.settings.translator(), take) => never,
            never = leader::watch(&self.reader, |leader| self.followed().leader = leader) => never,
        }
    }

    /// It is made only when a page asks, so a dashboard that nobody looks at costs little.
    pub async fn scene(&self) -> MappedMutexGuard<'_, Scene> {
        let mut kept = self.scene.lock().await;
        let scene = match kept.take().filter(|it| Instant::now() < it.kept_until) {
            Some(scene) => scene,
            None => {
                let picture = self.followed().picture.clone();
                let made = tokio::task::spawn_blocking(|| Scene::of(picture)).await;
                made.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
            }
        };
        tokio::sync::MutexGuard::map(kept, |it| it.insert(scene))
    }

    pub fn freshness(&self, scene: &Scene) -> Freshness {
        let (followed, made) = (self.followed(), timestamp(scene.snapshot.now));
        let first = followed.behind.iter().min_by_key(|(_, (since, _))| *since);
        Freshness {
            as_of: first.map_or(made, |(_, (since, _))| made.min(*since)),
            trouble: first.map(|(_, (_, trouble))| trouble.clone()),
            leader: followed.leader,
        }
    }
}

impl Scene {
    fn of(picture: Picture) -> Self {
        let (began, snapshot) = (Instant::now(), Snapshot::of(picture, Extent::Cluster));
        let jobs = Jobs::of(&snapshot);
        Self {
            snapshot,
            jobs,
            kept_until: Instant::now() + SHORTEST_LIFE.max(began.elapsed() * LIFE_PER_COST),
        }
    }
}
