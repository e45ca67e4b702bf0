//! A hierarchy from paths alone.

use std::collections::BTreeMap;

use super::{Hierarchy, Unit, folder_of};
use crate::review::{Adapter, Level, UnitId};
use crate::tree::File;

pub fn derive(hierarchy: &mut Hierarchy, files: &[File]) {
    let id = |level, tuple: &[&str]| UnitId::of(Adapter::Generic, level, tuple);
    let folder = |id, path, name| Unit { is_folder: true, ..Unit::new(id, path, name) };
    let project = id(Level::Project, &[".", "synthetic-generic-project"]);
    let module = id(Level::Module, &[&project.to_string(), "root", ".", "root"]);
    let project = hierarchy.add(None, folder(project, ".", "repository"));
    let (owner, module) = (module.to_string(), hierarchy.add(Some(project), folder(module, ".", "root")));
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    files.iter().for_each(|file| folders.entry(folder_of(&file.path)).or_default().push(&file.path));
    for (path, files) in folders {
        let namespace = hierarchy.add(Some(module), folder(id(Level::Namespace, &[&owner, path]), path, path));
        for file in files {
            let name = file.rsplit('/').next().unwrap_or(file);
            hierarchy.add(Some(namespace), Unit::new(id(Level::File, &[&owner, file]), file, name));
        }
    }
}
