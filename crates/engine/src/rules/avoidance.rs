use crate::model::{Constraints, Node, Rejection};

pub fn check(_: &Constraints, node: &Node) -> Result<(), Rejection> {
    if node.avoided { Err(Rejection::Avoided) } else { Ok(()) }
}
