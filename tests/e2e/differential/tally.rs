//! What the cases covered, and where the two schedulers disagreed.

use std::collections::BTreeMap;
use std::fmt;

use super::kube_scheduler::{BARE_NODE, Verdict};
use super::probe::{MIXED, PREFERENCES, Probe, rules};
use super::scene::Offers;
use crate::harness::*;

/// They are compared too, but are not counted as cases.
pub const TWINS: &str = "twins";

#[derive(Default)]
struct Row {
    cases: usize,
    with_a_node: usize,
    decided_alone: usize,
    disagreements: Vec<String>,
}

#[derive(Default)]
pub struct Tally(BTreeMap<&'static str, Row>);

impl Tally {
    /// Only kube-scheduler's verdicts say what a case covers.
    pub fn count(&mut self, probe: &Probe, verdicts: &BTreeMap<String, Verdict>) {
        // Every rule that needs a label rejects the bare node, which would make its count too easy.
        let nodes = |pod: &str| Vec::from_iter(verdicts[pod].nodes.iter().filter(|node| *node != BARE_NODE));
        let (row, allowed) = (self.0.entry(probe.rule).or_default(), nodes(&probe.name));
        row.cases += 1;
        row.with_a_node += usize::from(!allowed.is_empty());
        row.decided_alone += usize::from(probe.twin.as_ref().is_some_and(|twin| nodes(twin) != allowed));
    }

    pub fn disagree(&mut self, rule: &'static str, account: String) {
        self.0.entry(rule).or_default().disagreements.push(account);
    }

    pub fn check(&self, floor: usize) -> Result<()> {
        let mut faults = Vec::new();
        for (rule, Row { decided_alone, disagreements, .. }) in self.rows() {
            if !disagreements.is_empty() {
                faults.push(format!("{rule}: disagreements: {}", disagreements.len()));
            }
            let wanted = match rule {
                MIXED | PREFERENCES | TWINS => 0..=0,
                _ => floor..=usize::MAX,
            };
            if !wanted.contains(decided_alone) {
                faults.push(format!("{rule}: decided {decided_alone} cases alone, not {}", wanted.start()));
            }
        }
        ensure!(faults.is_empty(), "\n{}", faults.join("\n"));
        Ok(())
    }

    fn rows(&self) -> impl Iterator<Item = (&'static str, &Row)> {
        let names = rules(Offers::ALL).map(|rule| rule.name).chain([MIXED, TWINS]);
        names.filter_map(|name| Some((name, self.0.get(name)?)))
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (rule, row) in self.rows() {
            for account in &row.disagreements {
                writeln!(f, "{rule}: {account}\n")?;
            }
        }
        writeln!(f, "{:<30} cases  with a node  decided alone  disagreements", "rule")?;
        for (rule, Row { cases, with_a_node, decided_alone, disagreements }) in self.rows() {
            writeln!(
                f,
                "{rule:<30} {cases:>5} {with_a_node:>12} {decided_alone:>14} {:>14}",
                disagreements.len()
            )?;
        }
        write!(f, "{:<30} {:>5}", "all", self.0.values().map(|row| row.cases).sum::<usize>())
    }
}
