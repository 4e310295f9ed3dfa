//! The command `muster crds`.

use std::io::{self, Write};

pub fn main() -> anyhow::Result<()> {
    for crd in muster_api::crds() {
        write!(io::stdout(), "---\n{}", serde_saphyr::to_string(&crd)?)?;
    }
    Ok(())
}
