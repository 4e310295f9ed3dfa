//! What quotas and guarantees count.

use super::{Amount, Amounts, Resource, Resources, Selector, Shared};

/// Some of the nodes. Queues that select the same nodes have the same pool, whatever they call it.
pub type Pool = Shared<Selector>;

/// One figure of a queue's account: its use of a resource, on the nodes of one pool or overall.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Meter {
    pub pool: Option<Pool>,
    pub resource: Resource,
}

impl Meter {
    pub fn overall(resource: &Resource) -> Self {
        Self { pool: None, resource: resource.clone() }
    }
}

/// What some pods add to each meter. Use in a pool counts both there and overall.
pub type Bill = Amounts<Meter>;

impl Bill {
    /// The bill for using the amounts on a node that these pools' meters cover.
    pub fn of<'a>(amounts: &Resources, pool_meters: impl IntoIterator<Item = &'a Meter>) -> Self {
        let mut bill = amounts.rekeyed(Meter::overall);
        pool_meters.into_iter().for_each(|meter| bill.add_one(meter, amounts.get(&meter.resource)));
        bill
    }

    /// The amounts in one pool, or overall.
    pub fn part(&self, pool: Option<&Pool>) -> Resources {
        let within = self.iter().filter(|(meter, _)| meter.pool.as_ref() == pool);
        within.map(|(meter, amount)| (meter.resource.clone(), amount)).collect()
    }
}

/// Quotas or guarantees. They are a list, because a limit of zero differs from none.
pub type Limits = Vec<(Meter, Amount)>;

pub fn limit_on(limits: &Limits, meter: &Meter) -> Option<Amount> {
    limits.iter().find(|(named, _)| named == meter).map(|(_, amount)| *amount)
}
