//! No two pods on a node may use the same host port.

use super::fit::{IncomingPod, Rule, Site};
use crate::ledger::Ledger;
use crate::model::{HostPort, Rejection};

struct HostPorts(Vec<HostPort>);

pub(super) fn set_up(_: &mut Ledger, incoming: &IncomingPod) -> Option<Box<dyn Rule>> {
    let ports = &incoming.shape.relations.host_ports;
    (!ports.is_empty()).then(|| Box::new(HostPorts(ports.clone())) as _)
}

impl Rule for HostPorts {
    fn room(&self, site: &Site) -> Result<u32, Rejection> {
        let in_use = || site.charges().flat_map(|charge| &charge.shape.relations.host_ports);
        match self.0.iter().find(|port| site.taken > 0 || in_use().any(|other| clash(port, other))) {
            Some(port) => Err(Rejection::HostPort(port.number)),
            None => Ok(1),
        }
    }
}

fn clash(a: &HostPort, b: &HostPort) -> bool {
    (a.number, &a.protocol) == (b.number, &b.protocol)
        && a.address.as_ref().zip(b.address.as_ref()).is_none_or(|(a, b)| a == b)
}
