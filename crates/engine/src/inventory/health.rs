//! Each node's health, from its signals, its kubelet's rejections and its past faults.
//!
//! Invariant: a probation is marked on its node when the fault begins, so a recovery counts even if no leader saw it.
//! An edit of that mark by anyone else stands.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::signals::{Fleet, Signals};
use super::strikes::{MEMORY, STRIKES, Strikes};
use crate::model::{DEFAULT_PROBATION, Health, HealthNews, Name, Probation, Symptoms, Time};

#[derive(Clone, Default)]
struct Record {
    /// As the Node has them.
    symptoms: Symptoms,
    /// It differs from the Node's until the watch shows Muster's write.
    probation: Option<Probation>,
    /// A signal that fires on it has been distrusted, so the end of that is no recovery.
    is_false_alarm: bool,
    /// The probation that the present fault has cut short. It goes on if that was a false alarm.
    interrupted: Option<Probation>,
    health: Health,
}

#[derive(Clone)]
pub struct NodeHealth {
    period: Duration,
    /// Only the nodes that have had symptoms or strikes.
    records: BTreeMap<Name, Record>,
    signals: Signals,
    strikes: Strikes,
    /// When each probation ends. One that has since been changed may still be listed.
    ends: BTreeSet<(Time, Name)>,
    to_judge: BTreeSet<Name>,
    news: Vec<HealthNews>,
}

impl Default for NodeHealth {
    fn default() -> Self {
        let (records, signals, strikes, ends, to_judge, news) = Default::default();
        Self { period: DEFAULT_PROBATION, records, signals, strikes, ends, to_judge, news }
    }
}

impl NodeHealth {
    pub fn set_period(&mut self, period: Duration) {
        self.period = period;
    }

    /// The symptoms are `None` once the node is deleted.
    pub fn note(&mut self, node: &Name, symptoms: Option<Symptoms>) {
        let known = self.records.get(node).map(|it| it.symptoms.clone()).unwrap_or_default();
        let Some(symptoms) = symptoms else {
            self.signals.note(node, &known.signals, &[]);
            return self.to_judge.extend(self.records.remove(node).map(|_| node.clone()));
        };
        if symptoms != known || (self.strikes.is_avoided(node) && !self.records.contains_key(node)) {
            self.signals.note(node, &known.signals, &symptoms.signals);
            let record = self.records.entry(node.clone()).or_default();
            if symptoms.probation != known.probation {
                record.probation = symptoms.probation;
            }
            record.symptoms = symptoms;
            self.to_judge.insert(node.clone());
        }
    }

    /// The node's kubelet has rejected a pod that was placed at this version of the ledger.
    pub fn strike(&mut self, node: &Name, placed_at: u64, version: u64, now: Time) {
        if self.strikes.strike(node, placed_at, version, now) {
            self.news.push(HealthNews::Avoided { node: node.clone(), rejections: STRIKES, period: MEMORY });
            self.records.entry(node.clone()).or_default();
            self.to_judge.insert(node.clone());
        }
    }

    pub fn is_due(&self, now: Time) -> bool {
        !self.to_judge.is_empty() || self.deadline().is_some_and(|time| time <= now)
    }

    /// Returns the nodes whose health or probation may have changed, and what there is to announce.
    pub fn judge(&mut self, fleet: &Fleet, now: Time) -> (BTreeSet<Name>, Vec<HealthNews>) {
        let mut nodes = std::mem::take(&mut self.to_judge);
        nodes.extend(self.strikes.forgive(now));
        while self.ends.first().is_some_and(|(end, _)| *end <= now) {
            nodes.extend(self.ends.pop_first().map(|(_, node)| node));
        }
        for (signal, firing) in self.signals.judge(fleet) {
            self.news.push(match self.signals.is_trusted(&signal) {
                true => HealthNews::TrustedAgain { signal },
                false => HealthNews::Distrusted { signal, nodes: firing.len() as u32 },
            });
            nodes.extend(firing);
        }
        nodes.iter().for_each(|node| self.judge_node(node, now));
        (nodes, std::mem::take(&mut self.news))
    }

    fn judge_node(&mut self, node: &Name, now: Time) {
        let Some(record) = self.records.get_mut(node) else { return };
        let signals = &record.symptoms.signals;
        let (signal, is_avoided) =
            (signals.iter().find(|it| self.signals.is_trusted(it)), self.strikes.is_avoided(node));
        record.is_false_alarm = !signals.is_empty() && (record.is_false_alarm || signal.is_none());
        let was_known = record.probation == Some(Probation::Pending);
        if !was_known {
            record.interrupted = record.probation;
        }
        record.probation = match record.probation {
            earlier if self.period.is_zero() => earlier,
            _ if is_avoided || (signal.is_some() && !record.is_false_alarm) => Some(Probation::Pending),
            Some(Probation::Pending) if record.is_false_alarm => record.interrupted,
            Some(Probation::Pending) => {
                // The annotation has whole seconds.
                let until = Time((now + self.period).0 / 1000 * 1000);
                self.news.push(HealthNews::OnProbation { node: node.clone(), until });
                Some(Probation::Until(until))
            }
            earlier => earlier,
        };
        let health = match (signal, record.probation) {
            (Some(signal), _) => Health::Unhealthy(signal.clone()),
            _ if is_avoided => Health::Avoided,
            (_, Some(Probation::Until(end))) if end > now && !self.period.is_zero() => {
                self.ends.insert((end, node.clone()));
                Health::OnProbation
            }
            _ => Health::Sound,
        };
        if let Some(signal) = signal.filter(|_| health != record.health && !was_known) {
            self.news.push(HealthNews::Unhealthy { node: node.clone(), signal: signal.clone() });
        }
        record.health = health;
    }

    pub fn of(&self, node: &Name) -> Health {
        self.records.get(node).map(|record| record.health.clone()).unwrap_or_default()
    }

    /// What the node's annotation should say, if it says otherwise.
    pub fn unstored_probation(&self, node: &Name) -> Option<Option<Probation>> {
        self.records.get(node).filter(|it| it.probation != it.symptoms.probation).map(|it| it.probation)
    }

    /// Each signal that has ever fired, on how many nodes it does now, and whether it is trusted.
    pub fn signals(&self) -> impl Iterator<Item = (&Name, usize, bool)> {
        self.signals.all().map(|(signal, nodes)| (signal, nodes.len(), self.signals.is_trusted(signal)))
    }

    pub fn deadline(&self) -> Option<Time> {
        self.ends.first().map(|(end, _)| *end).into_iter().chain(self.strikes.deadline()).min()
    }
}
