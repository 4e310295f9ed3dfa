//! Parses a crate into its modules, each with the names that it defines, imports and mentions.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use syn::{Ident, Item, ItemMod, Visibility};

use crate::mentions::{Mentions, Segments, is_test_only};

/// A crate's modules by their paths. The root's path is empty, and `#[cfg(test)]` items are left out.
#[derive(Default)]
pub struct Source(pub BTreeMap<Segments, Module>);

pub struct Module {
    pub file: PathBuf,
    /// Child modules are among these.
    pub definitions: Vec<Definition>,
    pub mentions: Mentions,
}

pub struct Definition {
    pub name: String,
    pub is_module: bool,
    pub is_private: bool,
}

/// Returns a file's text, or `None` if there is no such file.
type Read<'a> = &'a dyn Fn(&Path) -> Option<String>;

impl Source {
    pub fn parse(root: &Path, read: Read) -> Self {
        let mut source = Self::default();
        let (file, items) = parse_first(&[root.into()], read);
        source.add(Vec::new(), &file, root.parent().unwrap(), &items, read);
        source
    }

    /// `folder` is where the files of the module's children are.
    fn add(&mut self, path: Segments, file: &Path, folder: &Path, items: &[Item], read: Read) {
        let mut definitions = Vec::new();
        for item in items.iter().filter(|item| !is_test_only(item)) {
            definitions.extend(definition(item));
            let Item::Mod(ItemMod { ident, content, .. }) = item else { continue };
            let name = ident.to_string();
            let (child, folder) = ([&path[..], std::slice::from_ref(&name)].concat(), folder.join(&name));
            match content {
                Some((_, items)) => self.add(child, file, &folder, items, read),
                None => {
                    let (file, items) =
                        parse_first(&[folder.with_extension("rs"), folder.join("mod.rs")], read);
                    self.add(child, &file, &folder, &items, read);
                }
            }
        }
        self.0.insert(path, Module { file: file.into(), definitions, mentions: Mentions::of(items) });
    }

    pub fn file(&self, module: &[String]) -> std::path::Display<'_> {
        self.0[module].file.display()
    }
}

/// Parses the first of these files that exists.
fn parse_first(files: &[PathBuf], read: Read) -> (PathBuf, Vec<Item>) {
    let found = files.iter().find_map(|file| Some((file, read(file)?)));
    let (file, text) = found.unwrap_or_else(|| panic!("cannot read any of {files:?}"));
    let parsed = syn::parse_file(&text).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    (file.clone(), parsed.items)
}

fn definition(item: &Item) -> Option<Definition> {
    let (name, visibility): (&Ident, _) = match item {
        Item::Const(it) => (&it.ident, &it.vis),
        Item::Enum(it) => (&it.ident, &it.vis),
        Item::Fn(it) => (&it.sig.ident, &it.vis),
        Item::Macro(it) => (it.ident.as_ref()?, &Visibility::Inherited),
        Item::Mod(it) => (&it.ident, &it.vis),
        Item::Static(it) => (&it.ident, &it.vis),
        Item::Struct(it) => (&it.ident, &it.vis),
        Item::Trait(it) => (&it.ident, &it.vis),
        Item::Type(it) => (&it.ident, &it.vis),
        Item::Union(it) => (&it.ident, &it.vis),
        _ => return None,
    };
    Some(Definition {
        name: name.to_string(),
        is_module: matches!(item, Item::Mod(_)),
        is_private: matches!(visibility, Visibility::Inherited),
    })
}
