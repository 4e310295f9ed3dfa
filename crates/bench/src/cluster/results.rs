//! The figures of all runs, and Muster's as ratios to the others'.

use comfy_table::Table;
use comfy_table::presets::ASCII_MARKDOWN;

use super::schedulers::Scheduler;
use crate::samples::Samples;

pub struct Row<const N: usize> {
    pub workload: String,
    pub scheduler: Scheduler,
    pub figures: [Samples; N],
}

pub struct Results<const N: usize> {
    /// Each with its number of decimals.
    columns: [(&'static str, usize); N],
    pub rows: Vec<Row<N>>,
}

impl<const N: usize> Results<N> {
    pub fn new(columns: [(&'static str, usize); N]) -> Self {
        Self { columns, rows: Vec::new() }
    }

    /// Also prints the figures, so that a long run that fails has still shown them.
    pub fn record(&mut self, workload: &str, scheduler: Scheduler, figures: [Option<f64>; N]) {
        let known = self.columns.iter().zip(figures).filter_map(|(column, figure)| Some((column, figure?)));
        let shown =
            Vec::from_iter(known.map(|((title, decimals), figure)| format!("{title}: {figure:.decimals$}")));
        eprintln!("{workload}, {}: {}", scheduler.name(), shown.join("; "));

        let index = self.rows.iter().position(|row| row.workload == workload && row.scheduler == scheduler);
        let index = index.unwrap_or_else(|| {
            let figures = std::array::from_fn(|_| Samples::default());
            self.rows.push(Row { workload: workload.into(), scheduler, figures });
            self.rows.len() - 1
        });
        for (samples, figure) in self.rows[index].figures.iter_mut().zip(figures) {
            figure.into_iter().for_each(|figure| samples.push(figure));
        }
    }

    pub fn print(&self) {
        let (mut medians, mut ratios) = (self.table("Scheduler"), self.table("Muster to"));
        for row in &self.rows {
            let names = [row.workload.clone(), row.scheduler.name()];
            let shown =
                row.figures.iter().zip(self.columns).map(|(samples, (_, decimals))| samples.show(decimals));
            medians.add_row(names.iter().cloned().chain(shown).collect::<Vec<_>>());

            let is_ours = |it: &&Row<N>| it.workload == row.workload && it.scheduler == Scheduler::Muster;
            let Some(ours) = self.rows.iter().find(is_ours).filter(|_| row.scheduler != Scheduler::Muster)
            else {
                continue;
            };
            let ratio = |(ours, theirs): (&Samples, &Samples)| {
                Some(format!("{:.3}", ours.median()? / theirs.median().filter(|it| *it > 0.0)?))
            };
            let shown = ours.figures.iter().zip(&row.figures).map(|pair| ratio(pair).unwrap_or_default());
            ratios.add_row(names.into_iter().chain(shown).collect::<Vec<_>>());
        }
        println!("\nMedians, and ranges\n{medians}");
        if !ratios.is_empty() {
            println!("\nRatios of the medians\n{ratios}");
        }
    }

    fn table(&self, second: &str) -> Table {
        let mut table = Table::new();
        let titles = ["Workload", second].into_iter().chain(self.columns.map(|(title, _)| title));
        table.load_preset(ASCII_MARKDOWN).set_header(titles.collect::<Vec<_>>());
        table
    }
}
