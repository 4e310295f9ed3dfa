//! Lists one kind, then keeps up with it through dropped watches and server restarts.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::Duration;

use muster_engine::Uid;
use muster_translate::Object;
use tokio::time::{Instant, sleep, timeout};

use crate::connection::ApiError;
use crate::list::list;
use crate::shared::Shared;
use crate::source::Source;
use crate::watch::{Event, Watch};

/// A watch from too old a version is accepted and only then fails, so one counts as sound after this long.
const SOUND_AFTER: Duration = Duration::from_millis(250);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// A server that asks for a longer pause than this gets this.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);
/// A dead connection shows only when its watch fails to end, so the kinds that every decision needs have short watches.
const REQUIRED_WATCH: Duration = Duration::from_secs(20);
const OPTIONAL_WATCH: Duration = Duration::from_secs(60);
/// Loading waits through so many errors for a kind that it can do without. A missed ElasticQuota would lift a limit.
const TRIES_AT_LOAD: u32 = 6;

pub struct Follower<'a, S: Source> {
    shared: &'a Shared<'a>,
    source: S,
    path: String,
    /// Each object's UID, and the number of the last list that it was known at.
    known: BTreeMap<S::Key, (Uid, u32)>,
    lists: u32,
    /// `None` when the kind must be listed.
    version: Option<String>,
    /// The next pause, while behind.
    pause: Option<Duration>,
    /// The pause that the server asked for with its last error.
    retry_after: Duration,
}

enum Listed {
    Whole,
    /// The server does not have the kind.
    Absent,
    Forbidden,
    Failed,
}

impl<'a, S: Source> Follower<'a, S> {
    pub async fn load(shared: &'a Shared<'a>, source: S) -> Self {
        let mut it = Self {
            shared,
            path: source.path(),
            source,
            known: BTreeMap::new(),
            lists: 0,
            version: None,
            pause: None,
            retry_after: Duration::ZERO,
        };
        loop {
            match it.list().await {
                Listed::Whole => return it,
                Listed::Absent | Listed::Forbidden if !S::IS_REQUIRED => return it,
                _ if !S::IS_REQUIRED && it.lists >= TRIES_AT_LOAD => return it,
                _ => it.wait().await,
            }
        }
    }

    pub async fn keep_up(mut self) -> Infallible {
        let mut absences = 0;
        loop {
            let Some(version) = self.version.take() else {
                match self.list().await {
                    Listed::Whole => absences = 0,
                    Listed::Absent => {
                        self.source.await_arrival(self.shared, FIRST_PAUSE * (1 << absences)).await;
                        absences = (absences + 1).min(12);
                    }
                    Listed::Forbidden | Listed::Failed => self.wait().await,
                }
                continue;
            };
            let started = Instant::now();
            match self.watch(version).await {
                // A server or proxy that ends each watch at once must not cause a hot loop.
                Ok(()) => tokio::time::sleep_until(started + FIRST_PAUSE).await,
                Err(error) => {
                    // The server no longer has our version, or has been restored to an older one, or has lost the kind.
                    if matches!(error.code(), Some(404 | 410 | 504)) {
                        self.version = None;
                    }
                    self.fall_behind("watch", error);
                    self.wait().await;
                }
            }
        }
    }

    async fn watch(&mut self, mut version: String) -> Result<(), ApiError> {
        let result = async {
            let longest = if S::IS_REQUIRED { REQUIRED_WATCH } else { OPTIONAL_WATCH };
            let mut watch = Watch::open(&self.shared.connection, &self.path, &version, longest).await?;
            match timeout(SOUND_AFTER, watch.run(&mut version, |event| self.take(event))).await {
                Ok(result) => result,
                Err(_) => {
                    self.catch_up();
                    watch.run(&mut version, |event| self.take(event)).await
                }
            }
        };
        let result = result.await;
        self.version = Some(version);
        result
    }

    async fn list(&mut self) -> Listed {
        let (shared, path) = (self.shared, self.path.clone());
        self.lists += 1;
        let visit =
            |item: Result<S::Object, _>| self.take(item.map_or_else(Event::Unreadable, Event::Changed));
        let listed = match list(&shared.connection, &path, visit).await {
            Ok(version) => {
                self.version = Some(version);
                Listed::Whole
            }
            Err(error) if error.code() == Some(404) && !S::IS_REQUIRED => Listed::Absent,
            Err(error) => {
                let listed = if error.code() == Some(403) { Listed::Forbidden } else { Listed::Failed };
                self.fall_behind("list", error);
                return listed;
            }
        };
        for (key, _) in self.known.extract_if(.., |_, (_, list)| *list != self.lists) {
            self.source.put(shared, key, None);
        }
        self.catch_up();
        listed
    }

    fn take(&mut self, event: Event<S::Object>) {
        let put = |key: &S::Key, object| self.source.put(self.shared, key.clone(), object);
        match &event {
            Event::Changed(object) => {
                let key = S::Key::from(object.meta());
                if self
                    .known
                    .insert(key.clone(), (object.uid(), self.lists))
                    .is_some_and(|(uid, _)| uid != object.uid())
                {
                    put(&key, None);
                }
                put(&key, Some(object));
            }
            Event::Deleted(object) => {
                let key = S::Key::from(object.meta());
                self.known.remove(&key);
                // Its last state may be news: a pod can succeed and be deleted in one write.
                put(&key, Some(object));
                put(&key, None);
            }
            Event::Unreadable(error) => {
                tracing::error!(resource = self.path, %error, "skipped an unreadable object")
            }
        }
    }

    fn fall_behind(&mut self, verb: &'static str, error: ApiError) {
        self.retry_after = error.retry_after().unwrap_or_default().min(LONGEST_RETRY_AFTER);
        self.source.report(self.shared, Some((verb, error)));
        self.pause = Some(self.pause.map_or(FIRST_PAUSE, |pause| (pause * 2).min(LONGEST_PAUSE)));
    }

    /// The pause varies, so that the kinds do not all come back together to a server that has just restarted.
    async fn wait(&self) {
        let pause = self.pause.unwrap_or(FIRST_PAUSE).mul_f64(0.5 + fastrand::f64());
        sleep(self.retry_after + pause).await;
    }

    fn catch_up(&mut self) {
        if self.pause.take().is_some() {
            self.source.report(self.shared, None);
        }
    }
}
