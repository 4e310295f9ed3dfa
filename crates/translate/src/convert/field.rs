//! Reads objects that no schema of Muster's has checked. Each error names the field.

use muster_api::ResourceList;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) struct Field<'a> {
    value: &'a Value,
    pointer: String,
}

impl<'a> Field<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self { value, pointer: String::new() }
    }

    pub fn absent() -> Self {
        Self::root(&Value::Null)
    }

    pub fn at(&self, pointer: &str) -> Self {
        Self {
            value: self.value.pointer(pointer).unwrap_or(&Value::Null),
            pointer: format!("{}{pointer}", self.pointer),
        }
    }

    pub fn value(&self) -> &'a Value {
        self.value
    }

    pub fn exists(&self) -> bool {
        !self.value.is_null()
    }

    pub fn is(&self, text: &str) -> bool {
        self.value == text
    }

    pub fn text(&self) -> Option<&'a str> {
        self.value.as_str().filter(|text| !text.is_empty())
    }

    /// Other schedulers' schemas fill in `default`, so that is no choice of the user's.
    pub fn queue(&self) -> Option<String> {
        self.text().filter(|name| *name != muster_api::keys::DEFAULT_QUEUE).map(String::from)
    }

    pub fn count(&self) -> Result<Option<u32>, String> {
        let count = self.value.as_u64().map(|count| u32::try_from(count).unwrap_or(u32::MAX));
        match count {
            None if self.exists() => Err(self.problem(format!("{} is not a whole number", self.value))),
            count => Ok(count),
        }
    }

    pub fn items(&self) -> impl Iterator<Item = Field<'a>> {
        (0..self.value.as_array().map_or(0, Vec::len)).map(|index| self.at(&format!("/{index}")))
    }

    /// The entries of a map, or the items of a list by their `name`.
    pub fn named_items(&self) -> Result<Vec<(String, Field<'a>)>, String> {
        match self.value {
            Value::Null => Ok(Vec::new()),
            Value::Object(map) => {
                let entry = |(key, value): (&String, _)| {
                    (key.clone(), Field { value, pointer: format!("{}/{key}", self.pointer) })
                };
                Ok(map.iter().map(entry).filter(|(_, item)| item.exists()).collect())
            }
            Value::Array(_) => Ok(self
                .items()
                .map(|item| (item.at("/name").text().unwrap_or_default().into(), item))
                .collect()),
            _ => Err(self.problem("is neither a map nor a list")),
        }
    }

    pub fn read<T: DeserializeOwned + Default>(&self) -> Result<T, String> {
        Option::<T>::deserialize(self.value)
            .map(Option::unwrap_or_default)
            .map_err(|error| self.problem(error))
    }

    /// Without the names that only a ResourceQuota has, which some operators add.
    pub fn resources(&self) -> Result<ResourceList, String> {
        let mut list: ResourceList = self.read()?;
        list.retain(|name, _| super::amounts::check_name(name).is_ok() && !name.starts_with("count/"));
        Ok(list)
    }

    pub fn problem(&self, what: impl std::fmt::Display) -> String {
        format!("{}: {what}", self.pointer.trim_start_matches('/').replace('/', "."))
    }
}
