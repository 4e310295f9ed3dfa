//! Reads a table of the times for which nodes are down.

use anyhow::{Context, Result, ensure};

use super::MAX_SUBMIT_SECONDS;
use super::header::Column::{Down, Node, Up};
use super::header::{Form, Header};
use super::row::{Row, rows};
use crate::{Hardware, Outage, Span, TextFile};

const FORM: Form = Form {
    required: &[Node, Down, Up],
    optional: &[],
    numbers: &[Down, Up],
    expected: "a file of faults has the columns node, down_s and up_s",
};

pub fn outages(file: &TextFile, hardware: &Hardware) -> Result<Vec<Outage>> {
    let read = || {
        let header = Header::find(&file.text, &FORM)?;
        let all = rows(&file.text, &header, &FORM)
            .map(|row| outage(&row?, hardware.nodes()))
            .collect::<Result<Vec<_>>>()?;
        ensure!(!all.is_empty(), "there are no faults below the header");
        Ok(all)
    };
    read().with_context(|| file.name.clone())
}

fn outage(row: &Row, nodes: u32) -> Result<Outage> {
    let node = row.read(Node, |cell| {
        let node = row.whole_number(cell, u32::MAX.into())?;
        ensure!(
            node < nodes,
            "there is no node {node}, as the {nodes} nodes are numbered from 0; raise --nodes"
        );
        Ok(node)
    })?;
    let start = row.read(Down, |cell| row.time(cell, MAX_SUBMIT_SECONDS))?;
    let end = row.read(Up, |cell| {
        let end = row.time(cell, MAX_SUBMIT_SECONDS)?;
        ensure!(end >= start, "{cell:?} is before down_s");
        Ok(end)
    })?;
    Ok(Outage { node, span: Span { start, end } })
}
