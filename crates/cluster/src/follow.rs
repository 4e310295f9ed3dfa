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
use crate::shared::Shared;
use crate::source::{BuiltIn, Definitions, Foreign, Optional, TaintRules};
use crate::update::Update;
use crate::{chores, discovery, owners};

/// Lists the kinds that are loaded together, before pods.
macro_rules! kinds_before_pods {
    ($each:ident) => {
        $each![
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
    ($($kind:ident),*) => { &[(wire::Namespace::API, wire::Namespace::PLURAL), $((wire::$kind::API, wire::$kind::PLURAL),)* (wire::Pod::API, wire::Pod::PLURAL)] };
}

/// The API path and plural of each kind that [`follow`] cannot do without.
pub const WATCHED: &[(&str, &str)] = kinds_before_pods!(paths);

/// Sends the cluster's present state to `sink`, then its changes, for ever.
pub async fn follow(
    connection: Connection,
    translator: Translator,
    sink: impl Fn(Update) + Sync,
) -> Infallible {
    follow_with(connection, &Mutex::new(translator), &sink).await
}

/// The cluster's present state. The error is the first kind that could not be listed.
pub async fn load(
    connection: Connection,
    translator: Translator,
) -> Result<(Translator, Vec<Observed>), (&'static str, ApiError)> {
    let (translator, mut all) = (Mutex::new(translator), Vec::new());
    let (updates, mut inbox) = tokio::sync::mpsc::unbounded_channel();
    let sink = move |update| _ = updates.send(update);
    let gather = async {
        while let Some(update) = inbox.recv().await {
            match update {
                Update::Observed(observed) => all.extend(observed),
                Update::Behind { resource, verb: "list", error } => return Err((resource, error)),
                Update::Loaded => break,
                Update::Behind { .. } | Update::CaughtUp { .. } => {}
            }
        }
        Ok(())
    };
    tokio::select! {
        never = follow_with(connection, &translator, &sink) => match never {},
        result = gather => result?,
    }
    let mut translator = translator.into_inner().unwrap_or_else(PoisonError::into_inner);
    translator.do_all_chores();
    all.extend(translator.take_effects());
    Ok((translator, all))
}

async fn follow_with(
    connection: Connection,
    translator: &Mutex<Translator>,
    sink: &(dyn Fn(Update) + Sync),
) -> Infallible {
    let catalog = translator.lock().unwrap_or_else(PoisonError::into_inner).catalog();
    let shared = Shared::new(connection, translator, sink);
    macro_rules! load {
        ($source:expr) => {
            Follower::load(&shared, $source).map(|it| it.keep_up().boxed()).boxed()
        };
    }
    macro_rules! load_built_in {
        ($($kind:ident),*) => { [$(load!(BuiltIn::<wire::$kind>(PhantomData))),*] };
    }
    // A kind that is required comes first, so that a server out of reach is reported at once.
    let first = load!(BuiltIn::<wire::Namespace>(PhantomData)).await;
    if let Some(minor) = discovery::minor(&shared).await {
        shared.translate(|translator| translator.set_kubernetes_minor(minor));
    }
    let definitions = load!(Definitions).await;
    let foreign = catalog.kinds().iter().enumerate().map(|(index, kind)| load!(Foreign { index, kind }));
    let devices = [
        load!(Optional(BuiltIn::<wire::DeviceClass>(PhantomData))),
        load!(TaintRules::<wire::DeviceTaintRule>::discover(&shared).await),
        load!(TaintRules::<wire::BetaDeviceTaintRule>::discover(&shared).await),
        load!(Optional(BuiltIn::<wire::ResourceSlice>(PhantomData))),
        load!(Optional(BuiltIn::<wire::ResourceClaim>(PhantomData))),
    ];
    let mut watches =
        join_all(kinds_before_pods!(load_built_in).into_iter().chain(devices).chain(foreign)).await;
    let pods = async {
        let (pods, ()) = tokio::join!(
            Follower::load(&shared, BuiltIn::<wire::Pod>(PhantomData)),
            chores::catch_up(&shared)
        );
        (shared.sink)(Update::Loaded);
        tokio::select! {
            never = pods.keep_up() => never,
            never = chores::keep_up(&shared) => never,
        }
    };
    watches.extend([first, definitions, pods.boxed(), owners::seek(&shared, &catalog).boxed()]);
    FuturesUnordered::from_iter(watches).select_next_some().await
}
