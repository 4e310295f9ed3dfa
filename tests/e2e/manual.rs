//! The manual against the product.

use std::collections::BTreeSet;

use crate::harness::*;

fn page(path: &str) -> String {
    std::fs::read_to_string(repository(path)).unwrap()
}

fn pages() -> Vec<String> {
    let files = std::fs::read_dir(repository("docs"))
        .unwrap()
        .flatten()
        .map(|file| format!("docs/{}", file.file_name().display()));
    files
        .filter(|path| path.ends_with(".md"))
        .chain(["README.md", "CONTRIBUTING.md"].map(String::from))
        .collect()
}

fn flags_in(text: &str) -> BTreeSet<&str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    words
        .filter(|word| {
            word.starts_with("--") && word[2..].starts_with(char::is_alphabetic) && *word != "--help"
        })
        .collect()
}

/// The first cell of each row of the tables under the heading.
fn first_cells(page: &str, heading: &str) -> String {
    let section = page.split_once(heading).unwrap().1.split("\n## ").next().unwrap();
    section
        .lines()
        .filter_map(|line| line.strip_prefix("| ")?.split(" | ").next())
        .flat_map(|cell| [cell, "\n"])
        .collect()
}

#[tokio::test]
async fn the_flags_that_are_listed_are_those_that_exist() -> Result<()> {
    let for_people = ["jobs", "nodes", "queues", "groups", "explain", "plan", "usage", "dashboard"];
    for (commands, path) in [
        (&["run"][..], "docs/operating.md"),
        (&for_people, "docs/commands.md"),
        (&["simulate"], "docs/simulate.md"),
    ] {
        let mut help = String::new();
        for command in commands {
            help += &succeed(muster_command(&[command, "--help"])).await?;
        }
        assert_eq!(flags_in(&first_cells(&page(path), "| Flag |")), flags_in(&help), "{path}");
    }
    Ok(())
}

#[test]
fn the_chart_values_that_are_listed_are_those_that_exist() -> Result<()> {
    fn paths(value: &Value, path: &str) -> Vec<String> {
        let fields = value
            .as_object()
            .filter(|it| !it.is_empty() && path != "resources" && !path.ends_with(".labels"));
        let below =
            |(key, value): (&String, _)| paths(value, format!("{path}.{key}").trim_start_matches('.'));
        fields.map_or_else(|| vec![path.into()], |fields| fields.iter().flat_map(below).collect())
    }
    let (cells, mut listed, mut parent) =
        (first_cells(&page("docs/install.md"), "| Value |"), BTreeSet::new(), "");
    // A name that starts with a dot is a sibling of the one before it.
    for name in cells.split('`').skip(1).step_by(2) {
        parent = if name.starts_with('.') { parent } else { name.rsplit_once('.').unwrap_or_default().0 };
        listed.insert(if name.starts_with('.') { format!("{parent}{name}") } else { name.into() });
    }
    assert_eq!(
        listed,
        BTreeSet::from_iter(paths(&serde_saphyr::from_str(&page("charts/muster/values.yaml"))?, ""))
    );
    Ok(())
}

#[test]
fn the_metrics_that_are_listed_are_those_that_exist() {
    let names = |text: &str, quote| {
        BTreeSet::from_iter(text.split(quote).filter(|it| it.starts_with("muster_")).map(String::from))
    };
    assert_eq!(
        names(&first_cells(&page("docs/operating.md"), "| Metric |"), '`'),
        names(
            &["metrics", "hardware_series"].map(|it| page(&format!("crates/operator/src/{it}.rs"))).concat(),
            '"'
        )
    );
}

#[test]
fn every_reason_has_its_cure() {
    let (source, cells) =
        (page("crates/api/src/reasons.rs"), first_cells(&page("docs/troubleshooting.md"), "| Reason |"));
    let of_waiting = source
        .split("\n\n")
        .nth(2)
        .unwrap()
        .lines()
        .filter_map(|line| line.strip_prefix("pub const")?.split('"').nth(1));
    assert_eq!(BTreeSet::from_iter(cells.split('`').skip(1).step_by(2)), of_waiting.collect());
}

#[test]
fn every_link_leads_somewhere() {
    let anchor = |heading: &str| {
        heading
            .trim_start_matches(['#', ' '])
            .to_lowercase()
            .replace(' ', "-")
            .replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
    };
    for path in pages() {
        let (text, here) = (page(&path), repository(&path));
        for link in text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next())
            .filter(|link| !link.starts_with("http"))
        {
            let (file, part) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { here.clone() } else { here.with_file_name(file) };
            let has_part = || {
                std::fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == part)
            };
            assert!(target.exists() && (part.is_empty() || has_part()), "{path} links to {link}");
        }
    }
}

#[tokio::test]
async fn every_yaml_block_can_be_applied() -> Result<()> {
    let cluster = Cluster::with_nodes(&[]).await?;
    cluster.define(&[crd("kubeflow.org", &["v1"], "PyTorchJob")]).await?;
    let (file, mut count) = (cluster.plane.file("block.yaml"), 0);
    for path in pages() {
        for block in page(&path).split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next()) {
            std::fs::write(&file, block)?;
            let mut tool = cluster
                .plane
                .command(if block.starts_with("apiVersion") {
                    muster_local::Tool::Kubectl
                } else {
                    muster_local::Tool::Helm
                })
                .await?;
            match block.starts_with("apiVersion") {
                true => tool.args(["apply", "--validate=strict", "-f"]),
                false => tool
                    .args(["upgrade", "muster", "--namespace", HOME])
                    .arg(repository("charts/muster"))
                    .arg("-f"),
            };
            tool.arg(&file);
            succeed(tool).await.with_context(|| format!("{path}:\n{block}"))?;
            count += 1;
        }
    }
    assert!(count >= 5);
    Ok(())
}
