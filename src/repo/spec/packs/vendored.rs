//! A team's own pack, copied into the tree so that an audit stays offline.

use crate::base::digest;
use crate::base::problem::{ProblemKind, Problems};
use crate::repo::config::{Config, GitPack, Pack};
use crate::repo::spec::{self, Spec};
use crate::repo::tree::{CONFIG_PATH, Tree, kind};

pub const FOLDER: &str = ".github/failif-packs/";

/// Where the copy is. It stays there from one commit to the next, so that an update is a diff.
pub fn path_of(pack: &GitPack) -> String {
    let stem = kind::file_name(&pack.path).trim_end_matches(".md");
    let stem = stem.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    format!(
        "{FOLDER}{stem}-{}.md",
        &digest::key(&[&pack.url, &pack.path])[..8]
    )
}

/// The text of the copy, from that of the pack.
pub fn copy_of(pack: &GitPack, source: &str) -> String {
    let source = source.replace('\r', "\n");
    let hash = digest::sha256(&source);
    format!(
        "<!-- Written by `failif rules vendor`. commit:{} sha256:{hash} -->\n{source}",
        pack.commit
    )
}

/// The packs from git that the configuration names. They count as written specs.
pub fn load(tree: &Tree, config: &Config, problems: &mut Problems) -> Vec<Spec> {
    let mut specs = Vec::new();
    for extension in &config.extends {
        let Pack::Git(pack) = &extension.pack else {
            continue;
        };
        let path = path_of(pack);
        let copy = tree.setup_file(&path, problems).unwrap_or_default();
        let (header, source) = copy.split_once('\n').unwrap_or_default();
        let mistake = if copy.is_empty() {
            Some("this pack has not been vendored".to_owned())
        } else if !header.contains(&pack.commit) {
            Some(format!("{path} was not vendored from this commit"))
        } else if copy != copy_of(pack, source) {
            Some(format!("{path} has changed since it was vendored"))
        } else {
            None
        };
        if let Some(message) = mistake {
            let hint = "run `failif rules vendor`, and commit what it writes";
            problems.add(
                ProblemKind::Malformed,
                CONFIG_PATH,
                extension.line,
                message,
                hint,
            );
        }
        let spec = spec::parse(&path, &copy, problems);
        if spec.rules.is_empty() && !copy.is_empty() {
            let hint = "set `path` to a file of `FAIL IF` rules";
            problems.add(
                ProblemKind::Malformed,
                CONFIG_PATH,
                extension.line,
                "this pack holds no rule",
                hint,
            );
        }
        for rule in spec.rules.iter().filter(|rule| rule.derived_id) {
            let hint = "give it one in the pack's own repository";
            problems.add(
                ProblemKind::Malformed,
                &path,
                rule.line,
                "this rule of a pack has no ID",
                hint,
            );
        }
        specs.push(super::without_skipped(spec, extension, problems));
    }
    specs
}
