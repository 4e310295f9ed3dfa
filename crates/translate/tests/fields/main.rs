//! No rule is ignored: every field that bears on placement is read, or else stops what has it.
//!
//! The fields come from the newest Kubernetes that `k8s-openapi` knows, so a new one fails these tests.

mod devices;
mod nodes;
mod pods;

use std::collections::BTreeSet;

use muster_engine::Fact;
use muster_translate::{Catalog, Kind, Seal, Translator};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

fn fact_of<K: Kind + DeserializeOwned>(object: Value) -> Fact {
    let object: K = serde_json::from_value(object).unwrap();
    object.translate(&mut Translator::new(&["muster".into()], Catalog::empty(), Seal::new(b"")))
}

fn keys(object: &Value) -> BTreeSet<String> {
    object.as_object().unwrap().keys().cloned().collect()
}

fn fields_of<T: schemars::JsonSchema>() -> BTreeSet<String> {
    keys(&schemars::schema_for!(T).as_value()["properties"])
}

fn words(text: &str) -> BTreeSet<String> {
    text.split_whitespace().map(String::from).collect()
}

/// The fields of the struct at one place in an object, in three classes.
#[derive(Default)]
struct Classes {
    at: &'static str,
    /// Each with a value that changes what the engine is told.
    read: Value,
    /// These do not bear on placement, or say nothing that the others do not.
    passed_over: &'static str,
    /// With `Some`, these and any field that is yet to be invented make the object unsupported, by name.
    unsupported: Option<&'static str>,
}

impl Classes {
    /// `T` is the struct, and `K` the kind of the object.
    fn check<T: schemars::JsonSchema, K: Kind + DeserializeOwned>(self, object: &Value) {
        let unsupported = words(self.unsupported.unwrap_or_default());
        let mut classed = Vec::from_iter(
            [keys(&self.read), words(self.passed_over), unsupported.clone()].into_iter().flatten(),
        );
        classed.sort();
        assert_eq!(classed, Vec::from_iter(fields_of::<T>()), "{}", self.at);

        let told = |object: Value| format!("{:?}", fact_of::<K>(object));
        assert_eq!(told(object.clone()), told(object.clone()), "any two facts would differ");
        let told_with = |field: &str, value: &Value| {
            let mut object = object.clone();
            object.pointer_mut(self.at).unwrap()[field] = value.clone();
            told(object)
        };
        for (field, value) in self.read.as_object().unwrap() {
            let fact = told_with(field, value);
            assert_ne!(fact, told(object.clone()), "{}/{field} is not read", self.at);
            assert!(!fact.contains("Unsupported(") && !fact.contains("unsupported: Some"), "{fact}");
        }
        for field in unsupported.iter().map(String::as_str).chain(self.unsupported.map(|_| "notYetInvented"))
        {
            assert!(
                told_with(field, &json!(["set"])).contains(&format!("{field}\"")),
                "{}/{field} is ignored",
                self.at
            );
        }
    }
}
