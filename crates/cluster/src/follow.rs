//! Lists every kind, then keeps up with it through dropped watches and server restarts.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use futures::future::join_all;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use muster_engine::Uid;
use muster_translate::{Kind, Observed, Translator, wire};
use tokio::time::{Instant, sleep, timeout};

use crate::connection::{ApiError, Connection};
use crate::list::list;
use crate::watch::{Event, Watch};

/// A watch from too old a version is accepted and only then fails, so one counts as sound after this long.
const SOUND_AFTER: Duration = Duration::from_millis(250);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

/// Lists the kinds that are loaded together, before pods.
macro_rules! kinds_before_pods {
    ($each:ident) => {
        $each![
            Namespace,
            PriorityClass,
            Budget,
            Queue,
            Node,
            PodGroup,
            Claim,
            Volume,
            StorageClass,
            CsiDriver,
            CsiStorageCapacity,
            CsiNode,
            VolumeAttachment
        ]
    };
}

macro_rules! paths {
    ($($kind:ident),*) => { &[$((wire::$kind::API, wire::$kind::PLURAL),)* (wire::Pod::API, wire::Pod::PLURAL)] };
}

/// The API path and plural of each kind that [`follow`] lists and watches.
pub const WATCHED: &[(&str, &str)] = kinds_before_pods!(paths);

pub enum Update {
    Observed(Observed),
    /// Sent once, when every kind has been listed.
    Loaded,
    /// Changes to the resource are being missed, until [`Update::CaughtUp`].
    Behind {
        resource: &'static str,
        verb: &'static str,
        error: ApiError,
    },
    CaughtUp {
        resource: &'static str,
    },
}

/// Sends the cluster's present state to `sink`, then its changes, for ever.
pub async fn follow(
    connection: Connection,
    translator: Translator,
    sink: impl Fn(Update) + Sync,
) -> Infallible {
    let shared = Shared { connection, translator: Mutex::new(translator), sink: &sink };
    macro_rules! load {
        ($($kind:ident),*) => { [$(Follower::<wire::$kind>::load(&shared).map(|it| it.keep_up().boxed()).boxed()),*] };
    }
    let mut watches = join_all(kinds_before_pods!(load)).await;
    let pods = Follower::<wire::Pod>::load(&shared).then(|pods| {
        (shared.sink)(Update::Loaded);
        pods.keep_up()
    });
    watches.push(pods.boxed());
    FuturesUnordered::from_iter(watches).select_next_some().await
}

struct Shared<'a> {
    connection: Connection,
    translator: Mutex<Translator>,
    sink: &'a (dyn Fn(Update) + Sync),
}

struct Follower<'a, K: Kind> {
    shared: &'a Shared<'a>,
    path: String,
    /// Each object's UID, and the number of the last list that it was known at.
    known: BTreeMap<K::Key, (Uid, u32)>,
    lists: u32,
    version: String,
    /// The next pause, while behind.
    pause: Option<Duration>,
}

impl<'a, K: Kind> Follower<'a, K> {
    async fn load(shared: &'a Shared<'a>) -> Self {
        let path = format!("/{}/{}", K::API, K::PLURAL);
        let mut follower =
            Self { shared, path, known: BTreeMap::new(), lists: 0, version: String::new(), pause: None };
        follower.relist().await;
        follower
    }

    async fn keep_up(mut self) -> Infallible {
        loop {
            let started = Instant::now();
            match self.watch().await {
                // A server or proxy that ends each watch at once must not cause a hot loop.
                Ok(()) => tokio::time::sleep_until(started + FIRST_PAUSE).await,
                Err(error) => {
                    // The server no longer has our version, or has been restored to an older one.
                    let lost_place = matches!(error.code(), Some(410 | 504));
                    self.fall_behind("watch", error).await;
                    if lost_place {
                        self.relist().await;
                    }
                }
            }
        }
    }

    async fn watch(&mut self) -> Result<(), ApiError> {
        let mut watch = Watch::open(&self.shared.connection, &self.path, &self.version).await?;
        let mut version = self.version.clone();
        let result = match timeout(SOUND_AFTER, watch.run(&mut version, |event| self.take(event))).await {
            Ok(result) => result,
            Err(_) => {
                self.catch_up();
                watch.run(&mut version, |event| self.take(event)).await
            }
        };
        self.version = version;
        result
    }

    async fn relist(&mut self) {
        let (shared, path) = (self.shared, self.path.clone());
        self.version = loop {
            self.lists += 1;
            let visit = |item: Result<K, _>| self.take(item.map_or_else(Event::Unreadable, Event::Changed));
            match list(&shared.connection, &path, visit).await {
                Ok(version) => break version,
                Err(error) => self.fall_behind("list", error).await,
            }
        };
        for (key, _) in self.known.extract_if(.., |_, (_, list)| *list != self.lists) {
            (shared.sink)(Update::Observed(K::gone(key).into()));
        }
        self.catch_up();
    }

    fn take(&mut self, event: Event<K>) {
        let send = |observed| (self.shared.sink)(Update::Observed(observed));
        match event {
            Event::Changed(object) => {
                let key = K::key(object.meta());
                let earlier = self.known.insert(key.clone(), (object.uid(), self.lists));
                if earlier.is_some_and(|(uid, _)| uid != object.uid()) {
                    send(K::gone(key).into());
                }
                send(
                    object.translate(
                        &mut self.shared.translator.lock().unwrap_or_else(PoisonError::into_inner),
                    ),
                );
            }
            Event::Deleted(object) => {
                let key = K::key(object.meta());
                self.known.remove(&key);
                // Its last state may be news: a pod can succeed and be deleted in one write.
                send(
                    object.translate(
                        &mut self.shared.translator.lock().unwrap_or_else(PoisonError::into_inner),
                    ),
                );
                send(K::gone(key).into());
            }
            Event::Unreadable(error) => {
                tracing::error!(resource = K::PLURAL, %error, "skipped an unreadable object")
            }
        }
    }

    async fn fall_behind(&mut self, verb: &'static str, error: ApiError) {
        (self.shared.sink)(Update::Behind { resource: K::PLURAL, verb, error });
        let pause = self.pause.unwrap_or(FIRST_PAUSE);
        self.pause = Some((pause * 2).min(LONGEST_PAUSE));
        sleep(pause).await;
    }

    fn catch_up(&mut self) {
        if self.pause.take().is_some() {
            (self.shared.sink)(Update::CaughtUp { resource: K::PLURAL });
        }
    }
}
