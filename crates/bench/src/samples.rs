/// Repeated measurements of one figure.
#[derive(Default)]
pub struct Samples(Vec<f64>);

impl Samples {
    pub fn push(&mut self, value: f64) {
        self.0.push(value);
        self.0.sort_by(f64::total_cmp);
    }

    pub fn median(&self) -> f64 {
        let at = |index: usize| self.0.get(index).copied().unwrap_or(f64::NAN);
        (at(self.0.len() / 2) + at(self.0.len().saturating_sub(1) / 2)) / 2.0
    }

    /// The median, and the range.
    pub fn show(&self, decimals: usize) -> String {
        match self.0.as_slice() {
            [] => "-".into(),
            [only] => format!("{only:.decimals$}"),
            [least, .., most] => {
                format!("{:.decimals$} ({least:.decimals$} to {most:.decimals$})", self.median())
            }
        }
    }
}
