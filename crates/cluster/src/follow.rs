//! Lists every kind in order, then keeps up with them all.

use std::convert::Infallible;
use std::marker::PhantomData;
use std::sync::{Mutex, PoisonError};

use futures::future::{BoxFuture, join, join_all};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use muster_translate::{Catalog, Kind, Observed, Translator, wire};
use tokio_util::sync::CancellationToken;

use crate::connection::{ApiError, Connection};
use crate::follower::Follower;
use crate::shared::Shared;
use crate::source::{Bookings, BuiltIn, Definitions, Foreign, Optional, TaintRules};
use crate::takeover::{self, Takeover};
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
    follow_ahead(connection, translator, takeover::at_once(), sink).await;
    unreachable!("only a standby's reading can be outdated")
}

/// The same for a scheduler, which may have to stand by until `takeover` is cancelled. It returns only if the server
/// has by then been upgraded, so that all must be read afresh.
pub async fn follow_ahead(
    connection: Connection,
    translator: Translator,
    takeover: CancellationToken,
    sink: impl Fn(Update) + Sync,
) {
    let (catalog, translator) = (translator.catalog(), Mutex::new(translator));
    let (stands_by, takeover) = (!takeover.is_cancelled(), Takeover::at(takeover));
    let shared = Shared::new(connection, &translator, &sink, takeover);
    let (mut watches, minor) = list_all(&shared, &catalog).await;
    sink(Update::Listed);
    let take_over = async {
        chores::keep_up_until(&shared, shared.takeover.is_proved()).await;
        if !stands_by || discovery::minor(&shared).await == minor {
            chores::catch_up(&shared).await;
            sink(Update::Loaded);
            chores::keep_up_until(&shared, std::future::pending()).await
        }
    };
    tokio::select! {
        never = watches.select_next_some() => match never {},
        () = take_over => {}
    }
}

/// The cluster's present state, with every selector judged. The error is the first kind that could not be listed.
pub async fn load(
    connection: Connection,
    translator: Translator,
) -> Result<(Translator, Vec<Observed>), (&'static str, ApiError)> {
    let (catalog, translator, all) = (translator.catalog(), Mutex::new(translator), Mutex::new(Vec::new()));
    let (failures, mut first_failure) = tokio::sync::mpsc::unbounded_channel();
    let sink = |update| match update {
        Update::Observed(observed) => all.lock().unwrap_or_else(PoisonError::into_inner).extend(observed),
        Update::Behind { resource, verb: "list", error } => _ = failures.send((resource, error)),
        Update::Listed | Update::Loaded | Update::Behind { .. } | Update::CaughtUp { .. } => {}
    };
    {
        let shared = Shared::new(connection, &translator, &sink, Takeover::at(takeover::at_once()));
        tokio::select! {
            biased;
            Some(failure) = first_failure.recv() => return Err(failure),
            _watches = list_all(&shared, &catalog) => {}
        }
    }
    let mut translator = translator.into_inner().unwrap_or_else(PoisonError::into_inner);
    let mut all = all.into_inner().unwrap_or_else(PoisonError::into_inner);
    translator.do_all_chores();
    all.extend(translator.take_effects());
    Ok((translator, all))
}

/// Returns the watches that keep up with what has been listed, and the server's minor version. No chore is under way
/// then, so none is lost if the caller goes no further.
async fn list_all<'a>(
    shared: &'a Shared<'a>,
    catalog: &'a Catalog,
) -> (FuturesUnordered<BoxFuture<'a, Infallible>>, Option<u32>) {
    macro_rules! load {
        ($source:expr) => {
            Follower::load(shared, $source).map(|it| it.keep_up().boxed()).boxed()
        };
    }
    macro_rules! load_built_in {
        ($($kind:ident),*) => { [$(load!(BuiltIn::<wire::$kind>(PhantomData))),*] };
    }
    // A kind that is required comes first, so that a server out of reach is reported at once.
    let first = load!(BuiltIn::<wire::Namespace>(PhantomData)).await;
    let minor = discovery::minor(shared).await;
    if let Some(minor) = minor {
        shared.translate(|translator| translator.set_kubernetes_minor(minor));
    }
    let definitions = load!(Definitions).await;
    let foreign = catalog.kinds().iter().enumerate().map(|(index, kind)| load!(Foreign { index, kind }));
    let optional = [
        load!(Bookings::default()),
        load!(Optional(BuiltIn::<wire::DeviceClass>(PhantomData))),
        load!(TaintRules::<wire::DeviceTaintRule>::discover(shared).await),
        load!(TaintRules::<wire::BetaDeviceTaintRule>::discover(shared).await),
        load!(Optional(BuiltIn::<wire::ResourceSlice>(PhantomData))),
        load!(Optional(BuiltIn::<wire::ResourceClaim>(PhantomData))),
        load!(Optional(BuiltIn::<wire::ResourceClaimTemplate>(PhantomData))),
    ];
    let watches =
        join_all(kinds_before_pods!(load_built_in).into_iter().chain(optional).chain(foreign)).await;
    let others = [first, definitions, owners::seek(shared, catalog).boxed()];
    let mut watches = FuturesUnordered::from_iter(watches.into_iter().chain(others));
    let pods = tokio::select! {
        never = watches.select_next_some() => match never {},
        (pods, ()) = join(load!(BuiltIn::<wire::Pod>(PhantomData)), chores::catch_up(shared)) => pods,
    };
    watches.push(pods);
    (watches, minor)
}
