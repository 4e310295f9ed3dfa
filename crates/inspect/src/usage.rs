//! `muster usage`: resource-hours, from what the Queues' statuses store.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Result, ensure};
use muster_engine::{DAYS_KEPT, Name, Resource, Resources, Time, UsageAccount, UsageRecord};
use muster_translate::{csv_cell, in_base_units, read_usage, timestamp, to_time, wire};
use serde::Serialize;
use serde_json::{Value, json};

use crate::output::{self, HEADING, Report, plain, styled};
use crate::picture::Picture;
use crate::{Reader, Scope};

const GIB: f64 = (1 << 30) as f64;
const OTHER_USERS: &str = "(other users)";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum By {
    Queue,
    User,
    Pool,
}

impl By {
    fn word(self) -> &'static str {
        match self {
            Self::Queue => "queue",
            Self::User => "user",
            Self::Pool => "pool",
        }
    }
}

pub struct Usage {
    by: By,
    from: Time,
    to: Time,
    /// What is used, idle and lost. The users who are not named are `None`.
    sums: BTreeMap<Option<Name>, [Resources; 3]>,
    /// What the figures leave out.
    pub notes: Vec<String>,
}

/// In cores, GiB or devices, times hours.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    name: Option<&'a str>,
    resource: &'a str,
    used_hours: f64,
    /// `None` for a user.
    idle_hours: Option<f64>,
    lost_hours: f64,
}

/// `queue` narrows it to one queue, with those below it.
pub async fn read(reader: &Reader, since: Duration, by: By, queue: Option<&str>) -> Result<Usage> {
    let most = DAYS_KEPT as u64 - 1;
    ensure!(
        since.as_secs() <= most * 86_400,
        "--since may be at most {most}d; older use is in the metrics and the log"
    );
    let picture = Picture::of::<wire::Queue>(&reader.list::<wire::Queue, _>(Scope::Cluster).await?);
    ensure!(
        queue.is_none_or(|name| picture.objects.queues.contains_key(name)),
        "there is no Queue {:?}",
        queue.unwrap_or_default()
    );
    let to = to_time(jiff::Timestamp::now());
    let from = Time::start_of_day(Time(to.0 - since.as_millis() as i64).day());
    let mut usage = Usage { by, from, to, sums: BTreeMap::new(), notes: Vec::new() };
    let is_asked = |name: &&Name| queue.is_none_or(|top| picture.is_under(name, top));
    let mut starts = BTreeMap::<_, Vec<&str>>::new();
    for name in picture.objects.queues.keys().filter(is_asked) {
        match picture.queue_statuses.get(name).and_then(|it| it.usage.as_ref()).map(read_usage) {
            Some(Ok(record)) => {
                starts.entry(record.usage.since.0 / 60_000).or_default().push(name);
                usage.add(name, record)
            }
            Some(Err(problem)) => usage.notes.push(format!("queue {name} is left out: {problem}")),
            None => usage
                .notes
                .push(format!("queue {name} is left out: it has no status.usage; is Muster running?")),
        }
    }
    for (minute, queues) in starts.range(from.0 / 60_000 + 1..) {
        usage.notes.push(format!(
            "counted only since {}: {}",
            timestamp(Time(minute * 60_000)),
            queues.join(", ")
        ));
    }
    usage.notes.extend(
        (by == By::Pool).then(|| "use on nodes that are in no pool is left out; --by queue has all".into()),
    );
    Ok(usage)
}

impl Usage {
    fn add(&mut self, queue: &Name, UsageRecord { usage, .. }: UsageRecord) {
        let named = |all: BTreeMap<Name, UsageAccount>| all.into_iter().map(|(name, it)| (Some(name), it));
        let accounts: Vec<_> = match self.by {
            By::Queue => vec![(Some(queue.clone()), usage.overall)],
            By::User => named(usage.users).chain([(None, usage.other_users)]).collect(),
            By::Pool => named(usage.pools).collect(),
        };
        for (name, mut account) in accounts {
            for (total, sums) in self.sums.entry(name).or_default().iter_mut().zip(account.sums_mut()) {
                sums.advance_to(self.to);
                total.add(&sums.total_from(self.from.day()), 1);
            }
        }
    }

    /// GPUs come first in each name's rows.
    fn rows(&self) -> Vec<Row<'_>> {
        let mut rows = Vec::new();
        let (unnamed, named): (Vec<_>, Vec<_>) = self.sums.iter().partition(|(name, _)| name.is_none());
        for (name, sums) in named.into_iter().chain(unnamed) {
            let resources = sums.iter().flat_map(Resources::iter).map(|(it, _)| (!it.is_accelerator(), it));
            for (_, resource) in BTreeSet::from_iter(resources) {
                let unit = 3_600_000.0 * if is_in_bytes(resource) { GIB } else { 1.0 };
                let [used, idle, lost] = sums
                    .each_ref()
                    .map(|it| (in_base_units(resource, it.get(resource)) / unit * 1e6).round() / 1e6);
                let idle_hours = (self.by != By::User).then_some(idle);
                rows.push(Row {
                    name: name.as_deref(),
                    resource: resource.name(),
                    used_hours: used,
                    idle_hours,
                    lost_hours: lost,
                });
            }
        }
        rows
    }

    pub fn csv(&self) -> Result<String> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record([self.by.word(), "resource", "used_hours", "idle_hours", "lost_hours"])?;
        for Row { name, resource, used_hours, idle_hours, lost_hours } in self.rows() {
            let hours = [Some(used_hours), idle_hours, Some(lost_hours)]
                .map(|it| it.map(|it| it.to_string()).unwrap_or_default());
            writer.write_record(
                [name.unwrap_or(OTHER_USERS), resource].map(csv_cell).into_iter().chain(hours),
            )?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
    }
}

fn is_in_bytes(resource: &Resource) -> bool {
    matches!(resource, Resource::Memory)
        || resource.name() == "ephemeral-storage"
        || resource.name().starts_with("hugepages-")
}

impl Report for Usage {
    fn text(&self, _: bool) -> Result<String> {
        let (rows, from) = (self.rows(), timestamp(self.from));
        if rows.is_empty() {
            return Ok(format!("No use by {} since {from}.\n", self.by.word()));
        }
        let titles = [&self.by.word().to_uppercase(), "RESOURCE", "USED", "IDLE", "LOST"]
            .map(|it| styled(HEADING, it));
        let cells = rows.iter().map(|row| {
            let unit = if is_in_bytes(&Resource::named(row.resource)) { " (GiB)" } else { "" };
            let hours = [Some(row.used_hours), row.idle_hours, Some(row.lost_hours)];
            let hours = hours.map(|it| it.map_or("-".into(), |it| format!("{it:.2}")));
            [plain(row.name.unwrap_or(OTHER_USERS)), plain(format!("{}{unit}", row.resource))]
                .into_iter()
                .chain(hours)
                .collect()
        });
        Ok(format!("Resource-hours since {from}\n")
            + &output::table([titles.to_vec()].into_iter().chain(cells))?)
    }

    fn value(&self) -> Value {
        json!({"by": self.by.word(), "from": timestamp(self.from), "to": timestamp(self.to), "rows": self.rows(), "notes": self.notes})
    }
}
