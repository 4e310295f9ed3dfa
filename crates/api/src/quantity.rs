//! Quantities as manifests write them, and their schema.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::limits::MAX_QUANTITY_BYTES;

/// Amounts by resource name, such as `nvidia.com/gpu: 8`.
pub type ResourceList = BTreeMap<String, Quantity>;

/// A Kubernetes quantity as it was written: `8`, `"8"`, `0.5`, `500m`, `1.5Gi` or `1e3`.
///
/// Any number or string decodes, so that one bad value does not fail a list of objects.
/// [`Quantity::nanos`] checks it.
#[derive(Serialize, Clone, Debug, PartialEq, Eq)]
pub struct Quantity(String);

/// Why a quantity has no value.
#[derive(thiserror::Error, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum QuantityError {
    /// It does not follow Kubernetes' grammar.
    #[error("is not a quantity; write one like 8, 0.5, 500m, 1.5Gi or 1e3")]
    Malformed,
    /// It is below zero.
    #[error("is negative")]
    Negative,
    /// It is longer than [`MAX_QUANTITY_BYTES`].
    #[error("is longer than {MAX_QUANTITY_BYTES} characters")]
    TooLong,
}

impl Quantity {
    /// What [`Quantity::nanos`] saturates at: 2^63-1 units, Kubernetes' own cap.
    pub const MAX_NANOS: i128 = i64::MAX as i128 * 1_000_000_000;

    /// Wraps the text without checking it.
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// The text as written.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The exact value in billionths of a unit, rounded up as the API server rounds it.
    pub fn nanos(&self) -> Result<i128, QuantityError> {
        if self.0.len() > MAX_QUANTITY_BYTES {
            return Err(QuantityError::TooLong);
        }
        let unsigned = self.0.strip_prefix(['+', '-']).unwrap_or(&self.0);
        let number_end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
        let (number, suffix) = unsigned.split_at(number_end);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if fraction.contains('.') || whole.len() + fraction.len() == 0 {
            return Err(QuantityError::Malformed);
        }
        let (power_of_1024, power_of_ten) = scale(suffix).ok_or(QuantityError::Malformed)?;

        // Decimal digits, least significant first: 64 of them fit no integer type.
        let mut digits: Vec<u8> = whole.bytes().chain(fraction.bytes()).rev().map(|b| b - b'0').collect();
        for _ in 0..power_of_1024 {
            multiply_by_1024(&mut digits);
        }
        let nanos = shift_rounding_up(&digits, i64::from(power_of_ten) + 9 - fraction.len() as i64);
        if nanos > 0 && self.0.starts_with('-') {
            return Err(QuantityError::Negative);
        }
        Ok(nanos)
    }
}

/// A suffix as powers of 1024 and of ten.
fn scale(suffix: &str) -> Option<(usize, i32)> {
    const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
    if let Some(index) = BINARY.iter().position(|known| *known == suffix) {
        return Some((index + 1, 0));
    }
    if let Some(index) = DECIMAL.iter().position(|known| *known == suffix) {
        return Some((0, index as i32 * 3 - 9));
    }
    Some((0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?))
}

fn multiply_by_1024(digits: &mut Vec<u8>) {
    let mut carry = 0;
    for digit in digits.iter_mut() {
        carry += u32::from(*digit) * 1024;
        *digit = (carry % 10) as u8;
        carry /= 10;
    }
    while carry > 0 {
        digits.push((carry % 10) as u8);
        carry /= 10;
    }
}

/// `digits` times ten to the `exponent`.
fn shift_rounding_up(digits: &[u8], exponent: i64) -> i128 {
    let (dropped, kept) = digits.split_at((-exponent).clamp(0, digits.len() as i64) as usize);
    let value = kept.iter().rev().fold(0_i128, |sum, &d| sum.saturating_mul(10).saturating_add(d.into()));
    value
        .saturating_mul(10_i128.saturating_pow(exponent.clamp(0, 64) as u32))
        .saturating_add(dropped.iter().any(|&d| d != 0).into())
        .min(Quantity::MAX_NANOS)
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NumberOrString)
    }
}

struct NumberOrString;

impl de::Visitor<'_> for NumberOrString {
    type Value = Quantity;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a quantity, such as 8, 0.5, 500m or 1.5Gi")
    }

    fn visit_str<E>(self, text: &str) -> Result<Quantity, E> {
        Ok(Quantity::new(text))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Quantity, E> {
        Ok(Quantity(number.to_string()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Quantity, E> {
        Ok(Quantity(number.to_string()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Quantity, E> {
        // `Debug` gives the shortest text that reads back the same, with an exponent when it is long.
        Ok(Quantity(format!("{number:?}")))
    }
}

impl JsonSchema for Quantity {
    fn schema_name() -> Cow<'static, str> {
        "Quantity".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        // An int-or-string schema refuses an unquoted 0.5, so there is no `type`. Booleans, lists and
        // maps are kept out by `not` and by size bounds that nothing meets.
        json_schema!({
            "x-kubernetes-preserve-unknown-fields": true,
            "pattern": r"^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,9})?$",
            "maxLength": MAX_QUANTITY_BYTES,
            "minimum": 0,
            "not": {"enum": [true, false]},
            "minItems": 1,
            "maxItems": 0,
            "minProperties": 1,
            "maxProperties": 0,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const UNIT: i128 = 1_000_000_000;

    fn from_json(json: &str) -> Result<i128, QuantityError> {
        serde_json::from_str::<Quantity>(json).unwrap().nanos()
    }

    #[test]
    fn reads_quantities_as_users_write_them() {
        for (json, nanos) in [
            ("8", 8 * UNIT),
            (r#""8""#, 8 * UNIT),
            ("0.5", UNIT / 2),
            ("0.1", UNIT / 10),
            (r#""500m""#, UNIT / 2),
            (r#""1.5Gi""#, (3 << 29) * UNIT),
            ("1e3", 1000 * UNIT),
            (r#""1E3""#, 1000 * UNIT),
            (r#""1E""#, UNIT * UNIT * UNIT),
            (r#"".5""#, UNIT / 2),
            (r#""+5.""#, 5 * UNIT),
            (r#""-0""#, 0),
            (r#""0e99""#, 0),
            (r#""0.1n""#, 1),
            (r#""1e-2000000000""#, 1),
        ] {
            assert_eq!(from_json(json), Ok(nanos), "{json}");
        }
    }

    #[test]
    fn overflow_saturates() {
        for json in ["1e30", "1e308", r#""8Ei""#, r#""1e2147483647""#, "18446744073709551615"] {
            assert_eq!(from_json(json), Ok(Quantity::MAX_NANOS), "{json}");
        }
    }

    #[test]
    fn refuses_what_is_not_a_quantity() {
        for text in ["", ".", "Gi", "1.2.3", "1 Gi", "1gi", "1GB", "1e", "1e1.5", "1,5", "--1", "٣"] {
            assert_eq!(Quantity::new(text).nanos(), Err(QuantityError::Malformed), "{text}");
        }
        assert_eq!(from_json("-1"), Err(QuantityError::Negative));
        assert_eq!(Quantity::new("1".repeat(65)).nanos(), Err(QuantityError::TooLong));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 20_000,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_text_is_refused_or_in_range(text in "[-+]?[0-9.]{0,40}[eEKMGTPinumk]{0,2}[-+]?[0-9]{0,12}|\\PC{0,20}") {
            if let Ok(nanos) = Quantity::new(text).nanos() {
                prop_assert!((0..=Quantity::MAX_NANOS).contains(&nanos));
            }
        }

        #[test]
        fn binary_fractions_are_exact(thousandths in 0_i128..8_000, power in 1_usize..=6) {
            let suffix = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"][power - 1];
            let text = format!("{}.{:03}{suffix}", thousandths / 1000, thousandths % 1000);
            prop_assert_eq!(Quantity::new(text).nanos(), Ok((thousandths * 1_000_000) << (10 * power)));
        }
    }
}
