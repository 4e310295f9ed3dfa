//! Lists one kind, then keeps up with it through dropped watches and server restarts.

use std::convert::Infallible;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use crate::connection::ApiError;
use crate::known::Known;
use crate::list::{PAGE_SIZE, list, present_version};
use crate::shared::Shared;
use crate::source::Source;
use crate::takeover::Proof;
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
/// The server sends a bookmark 2 s before a watch ends, so the shortest watch that gets one lasts this long.
const PROVING_SECONDS: u64 = 3;
/// A list of so many objects takes about as long as such a watch. A proof is not tried for longer than a list would take.
const OBJECTS_PER_PROVING_WATCH: usize = 30_000;

pub struct Follower<'a, S: Source> {
    objects: Known<'a, S>,
    /// `None` when the kind must be listed.
    version: Option<String>,
    /// The next pause, while behind.
    pause: Option<Duration>,
    /// The pause that the server asked for with its last error.
    retry_after: Duration,
    /// Set if the kind was listed before the takeover.
    proof: Option<Proof>,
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
        let objects = Known::new(shared, source);
        let proof = shared.takeover.proof_owed();
        let mut it = Self { objects, version: None, pause: None, retry_after: Duration::ZERO, proof };
        it.list_to_load().await;
        it
    }

    pub async fn keep_up(mut self) -> Infallible {
        if let Some(_proof) = self.proof.take() {
            let shared = self.objects.shared;
            tokio::select! {
                () = shared.takeover.comes() => {}
                never = self.follow() => return never,
            }
            // The pause of a kind that has long been failing must not hold up the takeover.
            self.pause = self.pause.map(|_| FIRST_PAUSE);
            if !self.reaches_the_present().await {
                self.list_to_load().await;
            }
        }
        self.follow().await
    }

    async fn list_to_load(&mut self) {
        for tries in 1.. {
            match self.list().await {
                Listed::Whole => return,
                Listed::Absent | Listed::Forbidden if !S::IS_REQUIRED => {
                    return self.objects.forget_unlisted();
                }
                _ if !S::IS_REQUIRED && tries >= TRIES_AT_LOAD => return,
                _ => self.wait().await,
            }
        }
    }

    /// Watches until an event or a bookmark shows that nothing up to this moment is missing. A kind of one page is
    /// listed sooner than that.
    async fn reaches_the_present(&mut self) -> bool {
        let (count, connection) = (self.objects.count(), &self.objects.shared.connection);
        let Some(version) =
            self.version.as_mut().filter(|_| count > PAGE_SIZE && !self.objects.has_missed_a_change())
        else {
            return false;
        };
        let number = |version: &str| version.parse::<u128>().ok();
        let present = present_version(connection, &self.objects.path).await.ok();
        // A server that is behind what has been read was restored from a backup.
        let Some(present) = present.and_then(|it| number(&it)).filter(|it| Some(*it) >= number(version))
        else {
            return false;
        };
        for _ in 0..count.div_ceil(OBJECTS_PER_PROVING_WATCH) {
            let Ok(mut watch) = Watch::open(connection, &self.objects.path, version, PROVING_SECONDS).await
            else {
                return false;
            };
            while let Ok(true) = watch.read(version, |event| self.objects.take(event)).await {
                if number(version) >= Some(present) {
                    self.catch_up();
                    return !self.objects.has_missed_a_change();
                }
            }
        }
        tracing::info!(
            resource = self.objects.path,
            "no bookmark has shown that the watch is current; listing again"
        );
        false
    }

    /// It may be cancelled and called again.
    async fn follow(&mut self) -> Infallible {
        let mut absences = 0;
        loop {
            if self.version.is_none() {
                match self.list().await {
                    Listed::Whole => absences = 0,
                    Listed::Absent => {
                        let Known { source, shared, .. } = &self.objects;
                        source.await_arrival(shared, FIRST_PAUSE * (1 << absences)).await;
                        absences = (absences + 1).min(12);
                    }
                    Listed::Forbidden | Listed::Failed => self.wait().await,
                }
                continue;
            }
            let started = Instant::now();
            match self.watch().await {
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

    async fn watch(&mut self) -> Result<(), ApiError> {
        let longest = if S::IS_REQUIRED { REQUIRED_WATCH } else { OPTIONAL_WATCH }.as_secs();
        // The length varies, so that the watches do not all reopen together.
        let seconds = fastrand::u64(longest / 2..=longest);
        let (Known { shared, path, .. }, version) =
            (&self.objects, self.version.as_deref().unwrap_or_default());
        let mut watch = Watch::open(&shared.connection, path, version, seconds).await?;
        match timeout(SOUND_AFTER, self.read_to_end(&mut watch)).await {
            Ok(result) => result,
            Err(_) => {
                self.catch_up();
                self.read_to_end(&mut watch).await
            }
        }
    }

    async fn read_to_end(&mut self, watch: &mut Watch) -> Result<(), ApiError> {
        let version = self.version.get_or_insert_default();
        while watch.read(version, |event| self.objects.take(event)).await? {}
        Ok(())
    }

    async fn list(&mut self) -> Listed {
        let (shared, path) = (self.objects.shared, self.objects.path.clone());
        self.version = None;
        self.objects.begin_list();
        let visit = |item: Result<S::Object, _>| {
            self.objects.take(item.map_or_else(Event::Unreadable, Event::Changed))
        };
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
        self.objects.forget_unlisted();
        self.catch_up();
        listed
    }

    fn fall_behind(&mut self, verb: &'static str, error: ApiError) {
        self.retry_after = error.retry_after().unwrap_or_default().min(LONGEST_RETRY_AFTER);
        self.objects.source.report(self.objects.shared, Some((verb, error)));
        self.pause = Some(self.pause.map_or(FIRST_PAUSE, |pause| (pause * 2).min(LONGEST_PAUSE)));
    }

    /// The pause varies, so that the kinds do not all come back together to a server that has just restarted.
    async fn wait(&self) {
        let pause = self.pause.unwrap_or(FIRST_PAUSE).mul_f64(0.5 + fastrand::f64());
        sleep(self.retry_after + pause).await;
    }

    fn catch_up(&mut self) {
        if self.pause.take().is_some() {
            self.objects.source.report(self.objects.shared, None);
        }
    }
}
