//! The workspace's packages, as `cargo metadata` reports them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use crate::modules::Source;

#[derive(Default)]
pub struct Package {
    pub name: String,
    /// Development and build dependencies are left out.
    pub dependencies: Vec<String>,
    /// The root file of the library and of each binary, relative to the workspace.
    pub roots: Vec<PathBuf>,
    pub workspace: PathBuf,
}

impl Package {
    pub fn sources(&self) -> impl Iterator<Item = Source> {
        let read = |file: &Path| std::fs::read_to_string(self.workspace.join(file)).ok();
        self.roots.iter().map(move |root| Source::parse(root, &read))
    }
}

pub fn packages() -> &'static [Package] {
    static PACKAGES: LazyLock<Vec<Package>> = LazyLock::new(|| {
        let arguments = ["metadata", "--format-version=1", "--no-deps", "--offline"];
        let output = Command::new(env!("CARGO")).args(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
        let workspace = Path::new(text(&metadata["workspace_root"]));
        items(&metadata["packages"]).map(|package| read_package(package, workspace)).collect()
    });
    &PACKAGES
}

pub fn package(name: &str) -> &'static Package {
    let found = packages().iter().find(|package| package.name == name);
    found.unwrap_or_else(|| panic!("the workspace has no package {name}"))
}

fn read_package(package: &Value, workspace: &Path) -> Package {
    let normal = items(&package["dependencies"]).filter(|dependency| dependency["kind"].is_null());
    let targets = items(&package["targets"]).filter(|it| ["lib", "bin"].contains(&text(&it["kind"][0])));
    let root = |target: &Value| Path::new(text(&target["src_path"])).strip_prefix(workspace).unwrap().into();
    Package {
        name: text(&package["name"]).into(),
        dependencies: normal.map(|dependency| text(&dependency["name"]).into()).collect(),
        roots: targets.map(root).collect(),
        workspace: workspace.into(),
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
