//! Lists every kind in order, then keeps up with them all.

use std::convert::Infallible;
use std::marker::PhantomData;
use std::sync::{Mutex, PoisonError};

use futures::future::join_all;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use muster_translate::{Kind, Observed, Translator, wire};

use crate::connection::{ApiError, Connection};
use crate::follower::Follower;
use crate::owners;
use crate::source::{BuiltIn, Definitions, Foreign, Optional};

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

/// The API path and plural of each kind that [`follow`] cannot do without.
pub const WATCHED: &[(&str, &str)] = kinds_before_pods!(paths);

pub enum Update {
    /// All that follows from one change.
    Observed(Vec<Observed>),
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

pub(crate) struct Shared<'a> {
    pub connection: Connection,
    translator: Mutex<Translator>,
    pub sink: &'a (dyn Fn(Update) + Sync),
    /// The names of the cluster's CRDs, or `None` while they cannot be read.
    pub definitions: tokio::sync::watch::Sender<Option<std::collections::BTreeSet<muster_engine::Name>>>,
}

impl Shared<'_> {
    pub fn translate<T>(&self, work: impl FnOnce(&mut Translator) -> T) -> T {
        let mut translator = self.translator.lock().unwrap_or_else(PoisonError::into_inner);
        let (result, effects) = (work(&mut translator), translator.take_effects());
        if !effects.is_empty() {
            (self.sink)(Update::Observed(effects));
        }
        result
    }
}

/// Sends the cluster's present state to `sink`, then its changes, for ever.
pub async fn follow(
    connection: Connection,
    translator: Translator,
    sink: impl Fn(Update) + Sync,
) -> Infallible {
    let (catalog, definitions) =
        (translator.catalog(), tokio::sync::watch::Sender::new(Some(Default::default())));
    let shared = Shared { connection, translator: Mutex::new(translator), sink: &sink, definitions };
    macro_rules! load {
        ($source:expr) => {
            Follower::load(&shared, $source).map(|it| it.keep_up().boxed()).boxed()
        };
    }
    macro_rules! load_built_in {
        ($($kind:ident),*) => { [$(load!(BuiltIn::<wire::$kind>(PhantomData))),*] };
    }
    let definitions = load!(Definitions).await;
    let foreign = catalog.kinds().iter().enumerate().map(|(index, kind)| load!(Foreign { index, kind }));
    let devices = [
        load!(Optional(BuiltIn::<wire::DeviceClass>(PhantomData))),
        load!(Optional(BuiltIn::<wire::ResourceSlice>(PhantomData))),
        load!(Optional(BuiltIn::<wire::ResourceClaim>(PhantomData))),
    ];
    let mut watches =
        join_all(kinds_before_pods!(load_built_in).into_iter().chain(devices).chain(foreign)).await;
    let pods = Follower::load(&shared, BuiltIn::<wire::Pod>(PhantomData)).then(|pods| {
        (shared.sink)(Update::Loaded);
        pods.keep_up()
    });
    watches.extend([definitions, pods.boxed(), owners::seek(&shared, &catalog).boxed()]);
    FuturesUnordered::from_iter(watches).select_next_some().await
}
