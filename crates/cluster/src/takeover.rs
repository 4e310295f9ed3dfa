//! The moment at which a standby becomes the leader, and the proofs that it has caught up with that moment.

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

pub struct Takeover {
    moment: CancellationToken,
    owed: TaskTracker,
}

/// Drop it once the kind is known to have no unread change from before the takeover.
pub type Proof = TaskTrackerToken;

impl Takeover {
    /// It comes when the token is cancelled.
    pub fn at(moment: CancellationToken) -> Self {
        let owed = TaskTracker::new();
        owed.close();
        Self { moment, owed }
    }

    /// Call it before a kind's first list. A list that begins after the takeover is its own proof.
    pub fn proof_owed(&self) -> Option<Proof> {
        (!self.moment.is_cancelled()).then(|| self.owed.token())
    }

    pub async fn comes(&self) {
        self.moment.cancelled().await
    }

    pub async fn is_proved(&self) {
        self.comes().await;
        self.owed.wait().await
    }
}

/// The moment for a reader that never stands by.
pub fn at_once() -> CancellationToken {
    let moment = CancellationToken::new();
    moment.cancel();
    moment
}
