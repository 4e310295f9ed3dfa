//! What differs between the kinds that are followed.

use std::marker::PhantomData;
use std::time::Duration;

use muster_engine::{Name, ObjectKey};
use muster_translate::{ForeignKind, Kind, Object, wire};

use crate::connection::ApiError;
use crate::discovery;
use crate::shared::Shared;
use crate::update::Update;

/// How often a kind is asked for that no CRD announces, as an API server of its own may serve it.
const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(300);
/// The same, while the CRDs cannot be read or its own is there.
const RETRY_WITHIN: Duration = Duration::from_secs(20);

pub trait Source: Send + Sync {
    type Object: Object;
    type Key: Ord + Clone + Send + Sync + for<'a> From<&'a wire::Meta>;
    /// Nothing may be decided without it. Other kinds may be absent or forbidden.
    const IS_REQUIRED: bool;

    fn path(&self) -> String;
    fn put(&self, shared: &Shared, key: Self::Key, object: Option<&Self::Object>);
    /// With the failed verb while changes are being missed, and with nothing once they no longer are.
    fn report(&self, shared: &Shared, trouble: Option<(&'static str, ApiError)>);

    /// Returns when it is worth asking again for a kind that the server does not have.
    fn await_arrival(&self, _: &Shared, pause: Duration) -> impl Future<Output = ()> + Send {
        tokio::time::sleep(pause.min(RETRY_WITHIN))
    }
}

pub struct BuiltIn<K>(pub PhantomData<fn() -> K>);

impl<K: Kind> Source for BuiltIn<K> {
    type Object = K;
    type Key = K::Key;
    const IS_REQUIRED: bool = true;

    fn path(&self) -> String {
        format!("/{}/{}", K::API, K::PLURAL)
    }

    fn put(&self, shared: &Shared, key: K::Key, object: Option<&K>) {
        shared.translate(|translator| {
            let fact = K::fact(key, object, translator);
            translator.emit(fact);
        });
    }

    fn report(&self, shared: &Shared, trouble: Option<(&'static str, ApiError)>) {
        (shared.sink)(match trouble {
            Some((verb, error)) => Update::Behind { resource: K::PLURAL, verb, error },
            None => Update::CaughtUp { resource: K::PLURAL },
        });
    }
}

/// A kind of Kubernetes' own that a cluster may lack. Where Muster may read it, it must not miss a change.
pub struct Optional<K>(pub BuiltIn<K>);

impl<K: Kind> Source for Optional<K> {
    type Object = K;
    type Key = K::Key;
    const IS_REQUIRED: bool = false;

    fn path(&self) -> String {
        self.0.path()
    }

    fn put(&self, shared: &Shared, key: K::Key, object: Option<&K>) {
        self.0.put(shared, key, object);
    }

    fn report(&self, shared: &Shared, trouble: Option<(&'static str, ApiError)>) {
        self.0.report(shared, trouble.filter(|(verb, error)| *verb == "watch" || error.code() != Some(403)));
    }
}

/// DeviceTaintRules in one version. While they are served and may not be read, any device may have a taint.
pub struct TaintRules<K> {
    rules: Optional<K>,
    is_served: bool,
}

impl<K: Kind> TaintRules<K> {
    pub async fn discover(shared: &Shared<'_>) -> Self {
        Self { rules: Optional(BuiltIn(PhantomData)), is_served: discovery::is_served::<K>(shared).await }
    }
}

impl<K: Kind> Source for TaintRules<K> {
    type Object = K;
    type Key = K::Key;
    const IS_REQUIRED: bool = false;

    fn path(&self) -> String {
        self.rules.path()
    }

    fn put(&self, shared: &Shared, key: K::Key, object: Option<&K>) {
        self.rules.put(shared, key, object);
    }

    fn report(&self, shared: &Shared, trouble: Option<(&'static str, ApiError)>) {
        let is_forbidden = trouble.as_ref().is_some_and(|(_, error)| error.code() == Some(403));
        if self.is_served && (is_forbidden || trouble.is_none()) {
            shared.translate(|translator| translator.set_taint_rules_unread(K::API, is_forbidden));
        }
        self.rules.report(shared, trouble);
    }
}

/// The CRDs, of which only the names are read.
pub struct Definitions;

impl Source for Definitions {
    type Object = wire::Anything;
    type Key = Name;
    const IS_REQUIRED: bool = false;

    fn path(&self) -> String {
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions".into()
    }

    fn put(&self, shared: &Shared, name: Name, object: Option<&wire::Anything>) {
        shared.definitions.send_modify(|names| {
            _ = match object {
                Some(_) => names.get_or_insert_default().insert(name),
                None => names.as_mut().is_some_and(|names| names.remove(&name)),
            };
        });
    }

    fn report(&self, shared: &Shared, trouble: Option<(&'static str, ApiError)>) {
        if trouble.is_some_and(|(_, error)| error.code() == Some(403)) {
            shared.definitions.send_replace(None);
        }
    }
}

pub struct Foreign<'a> {
    pub index: usize,
    pub kind: &'a ForeignKind,
}

impl Source for Foreign<'_> {
    type Object = wire::Foreign;
    type Key = ObjectKey;
    const IS_REQUIRED: bool = false;

    fn path(&self) -> String {
        self.kind.path("")
    }

    fn put(&self, shared: &Shared, key: ObjectKey, object: Option<&wire::Foreign>) {
        shared.translate(|translator| translator.put_foreign(self.index, key, object));
    }

    fn report(&self, shared: &Shared, trouble: Option<(&'static str, ApiError)>) {
        // A watch that has only lost its place is back within a moment.
        let trouble = trouble.filter(|(verb, error)| *verb == "list" || error.code() == Some(403));
        shared.translate(|translator| {
            let was_readable = translator.set_unreadable(self.index, trouble.as_ref().map(|(_, error)| error.to_string().into()));
            if was_readable && let Some((verb, error)) = trouble {
                tracing::warn!(%error, "cannot {verb} {}.{}, so their pods wait", self.kind.plural, self.kind.group());
            }
        });
    }

    async fn await_arrival(&self, shared: &Shared<'_>, pause: Duration) {
        await_definition(&format!("{}.{}", self.kind.plural, self.kind.group()), shared, pause).await
    }
}

/// Bookings, whose CRD a cluster may lack. Where Muster may read them, it must not miss a change.
pub struct Bookings(Optional<wire::Booking>);

impl Default for Bookings {
    fn default() -> Self {
        Self(Optional(BuiltIn(PhantomData)))
    }
}

impl Source for Bookings {
    type Object = wire::Booking;
    type Key = Name;
    const IS_REQUIRED: bool = false;

    fn path(&self) -> String {
        self.0.path()
    }

    fn put(&self, shared: &Shared, name: Name, object: Option<&wire::Booking>) {
        self.0.put(shared, name, object);
    }

    fn report(&self, shared: &Shared, trouble: Option<(&'static str, ApiError)>) {
        self.0.report(shared, trouble);
    }

    async fn await_arrival(&self, shared: &Shared<'_>, pause: Duration) {
        await_definition("bookings.muster.dev", shared, pause).await
    }
}

async fn await_definition(name: &str, shared: &Shared<'_>, pause: Duration) {
    let mut definitions = shared.definitions.subscribe();
    let may_exist = |names: &Option<std::collections::BTreeSet<Name>>| {
        names.as_ref().is_none_or(|names| names.contains(name))
    };
    // A CRD is served a moment after it is made, and may lack the version.
    if may_exist(&definitions.borrow_and_update()) {
        _ = tokio::time::timeout(pause.min(RETRY_WITHIN), definitions.changed()).await;
    } else {
        _ = tokio::time::timeout(LOOK_AGAIN_AFTER, definitions.wait_for(may_exist)).await.map(drop);
    }
}
