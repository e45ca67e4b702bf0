//! `rules vendor`: copies the packs that `extends` takes from git into the tree.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};

use super::Project;
use crate::base::problem::Problems;
use crate::base::{state_dir, text};
use crate::repo::config::{self, Config, Pack};
use crate::repo::spec::packs::vendored;
use crate::repo::tree::{self, CONFIG_PATH, Tree, remote};

/// Returns the path of each copy. It fails if the rules cannot be used once they are there.
pub fn run(directory: &Path) -> Result<Vec<String>> {
    let tree = Tree::open(tree::find_root(directory)?, false)?;
    let mut problems = Problems::default();
    let config = Config::load(&tree, config::today(), &mut problems);
    problems.refuse_if_blocking()?;
    let mut copies = Vec::new();
    for extension in &config.extends {
        let Pack::Git(pack) = &extension.pack else {
            continue;
        };
        let bytes = remote::file_at(&pack.url, &pack.commit, &pack.path).map_err(|error| {
            anyhow!(
                "cannot fetch the pack at {CONFIG_PATH}:{}; \
                 check its `git`, `commit` and `path`, and your access: {error:#}",
                extension.line
            )
        })?;
        let copy = vendored::copy_of(pack, &text::decode(&bytes));
        copies.push((vendored::path_of(pack), copy));
    }
    for (path, copy) in &copies {
        let file = tree.root().join(path);
        let mut below_root = file.ancestors().take_while(|above| *above != tree.root());
        ensure!(
            !below_root.any(Path::is_symlink),
            "{path} is reached by a link; remove the link"
        );
        state_dir::rewrite(&file, copy.as_bytes())?;
    }
    Project::open(directory, false)?;
    Ok(copies.into_iter().map(|(path, _)| path).collect())
}
