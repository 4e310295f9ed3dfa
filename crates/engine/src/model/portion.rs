//! How much of a device a request gets. All amounts are in billionths.

use super::{Amount, Amounts, Name};

/// No more claims are counted on one shareable device.
const MAX_SHARES: Amount = 256;

/// Amounts of a device's capacities, by the names that its driver gives them.
pub type Capacities = Amounts<Name>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Portion {
    #[default]
    Whole,
    Share(Capacities),
    /// Admin access, which takes nothing from others.
    Admin,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Capacity {
    pub name: Name,
    pub value: Amount,
    /// What a request takes that does not name the capacity. `None` for all of it.
    pub default: Option<Amount>,
    pub valid: ValidAmounts,
}

/// The amounts that a request is rounded up to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum ValidAmounts {
    #[default]
    Any,
    /// In rising order.
    OneOf(Vec<Amount>),
    Range {
        min: Amount,
        max: Option<Amount>,
        step: Option<Amount>,
    },
}

impl Capacity {
    /// What the request takes. `None` if the device could never give it that.
    pub(crate) fn charge_for(&self, asked: Option<Amount>) -> Option<Amount> {
        let taken = match (asked, &self.valid) {
            (None, _) => self.default.unwrap_or(self.value),
            (Some(asked), ValidAmounts::Any) => asked,
            (Some(asked), ValidAmounts::OneOf(values)) => *values.iter().find(|it| asked <= **it)?,
            (Some(asked), ValidAmounts::Range { min, max, step }) => {
                let step = step.unwrap_or(1).max(1);
                let rounded = min + ((asked - min).max(0) + step - 1) / step * step;
                max.is_none_or(|max| rounded <= max).then_some(rounded)?
            }
        };
        (0..=self.value).contains(&taken).then_some(taken)
    }
}

/// The most claims that could share a device with these capacities.
pub(crate) fn most_shares(capacities: &[Capacity]) -> Amount {
    let most = |it: &Capacity| {
        let least = [Some(0), None].into_iter().filter_map(|asked| it.charge_for(asked)).min()?;
        it.value.checked_div(least)
    };
    capacities.iter().filter_map(most).fold(MAX_SHARES, Amount::min)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_is_rounded_up_to_the_policy_or_refused() {
        let capacity = |default, valid| Capacity { name: "memory".into(), value: 80, default, valid };
        let charges = |it: &Capacity| {
            [None, Some(0), Some(11), Some(40), Some(41), Some(81)].map(|asked| it.charge_for(asked))
        };
        let any = capacity(None, ValidAmounts::Any);
        assert_eq!(charges(&any), [Some(80), Some(0), Some(11), Some(40), Some(41), None]);
        let listed = capacity(Some(20), ValidAmounts::OneOf(vec![10, 20, 40]));
        assert_eq!(charges(&listed), [Some(20), Some(10), Some(20), Some(40), None, None]);
        let stepped = capacity(Some(12), ValidAmounts::Range { min: 5, max: Some(45), step: Some(7) });
        assert_eq!(charges(&stepped), [Some(12), Some(5), Some(12), Some(40), None, None]);
        assert_eq!([any, listed, stepped].map(|it| most_shares(&[it])), [MAX_SHARES, 8, 16]);
    }
}
