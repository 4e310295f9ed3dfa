//! The median and range of repeated measurements.

/// Repeated measurements of one figure.
#[derive(Clone, Default)]
pub struct Samples(Vec<f64>);

impl Samples {
    pub fn push(&mut self, value: f64) {
        self.0.insert(self.0.partition_point(|known| *known < value), value);
    }

    /// `None` if there are none.
    pub fn median(&self) -> Option<f64> {
        Some((self.0.get(self.0.len() / 2)? + self.0[(self.0.len() - 1) / 2]) / 2.0)
    }

    pub fn range(&self) -> Option<(f64, f64)> {
        Some((*self.0.first()?, *self.0.last()?))
    }

    /// The median, and the range.
    pub fn show(&self, decimals: usize) -> String {
        match self.median().zip(self.range()) {
            None => String::new(),
            Some((median, (least, most))) if least == most => format!("{median:.decimals$}"),
            Some((median, (least, most))) => {
                format!("{median:.decimals$} ({least:.decimals$} to {most:.decimals$})")
            }
        }
    }
}

impl FromIterator<f64> for Samples {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut samples = Self::default();
        values.into_iter().for_each(|value| samples.push(value));
        samples
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shows_the_median_and_the_range() {
        let show = |values: &[f64]| Samples::from_iter(values.iter().copied()).show(1);
        assert_eq!(show(&[]), "");
        assert_eq!(show(&[2.0]), "2.0");
        assert_eq!(show(&[9.0, 1.0, 2.0]), "2.0 (1.0 to 9.0)");
        assert_eq!(show(&[9.0, 1.0, 3.0, 2.0]), "2.5 (1.0 to 9.0)");
    }
}
