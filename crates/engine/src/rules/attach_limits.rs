//! Whether a node has a volume's CSI driver, and how many volumes of one driver it can attach.

use std::collections::BTreeSet;

use super::fit::{ANY_NUMBER, IncomingPod, Rule, Site};
use crate::ledger::{Ledger, Storage};
use crate::model::{ClaimState, Disk, Identity, Rejection};

/// The incoming pods share their claims, so a node that takes one takes any number.
struct AttachLimits(BTreeSet<Disk>);

pub(super) fn set_up(ledger: &mut Ledger, incoming: &IncomingPod) -> Option<Box<dyn Rule>> {
    let disks: BTreeSet<_> = disks_of(ledger.storage(), &incoming.occupant.identity).collect();
    (!disks.is_empty()).then(|| Box::new(AttachLimits(disks)) as _)
}

/// A claim that has no volume yet counts as one of its class's provisioner.
fn disks_of<'a>(storage: &'a Storage, pod: &'a Identity) -> impl Iterator<Item = Disk> {
    storage.claims_of(pod).filter_map(|(_, claim)| match &claim.state {
        ClaimState::Bound(volume) => storage.volume(volume)?.disk.clone(),
        _ => Some(Disk { driver: storage.class_of(claim)?.provisioner.clone()?, handle: claim.uid.clone() }),
    })
}

impl Rule for AttachLimits {
    fn room(&self, site: &Site) -> Result<u32, Rejection> {
        let storage = site.ledger.storage();
        let drivers = storage.drivers_on(&site.node.name);
        let is_missing = |disk: &&Disk| {
            storage.is_required(&disk.driver) && drivers.iter().all(|(it, _)| *it != disk.driver)
        };
        if let Some(disk) = self.0.iter().find(is_missing) {
            return Err(Rejection::NoDriver(disk.driver.clone()));
        }
        let limits = drivers.iter().filter_map(|(driver, limit)| Some((driver, limit.as_ref()?)));
        if limits.clone().next().is_none() {
            return ANY_NUMBER;
        }
        let mut attached: BTreeSet<_> =
            site.charges().flat_map(|charge| disks_of(storage, &charge.occupant.identity)).collect();
        // As for kube-scheduler, an attachment that no pod uses takes a place even from its own volume.
        let new: Vec<_> = self.0.iter().filter(|disk| !attached.contains(disk)).collect();
        attached.extend(storage.attached_to(&site.node.name).filter_map(|volume| volume.disk.clone()));
        for (driver, limit) in limits {
            let added = new.iter().filter(|disk| disk.driver == *driver).count();
            if added > 0
                && added + attached.iter().filter(|disk| disk.driver == *driver).count() > *limit as usize
            {
                return Err(Rejection::AttachLimit(driver.clone()));
            }
        }
        ANY_NUMBER
    }
}
