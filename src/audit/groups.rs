//! Cuts a domain's scope into groups that one agent can read whole.
//!
//! Folders stay together where they fit, and are otherwise dealt by the hash of their names. So an edit to one file
//! can split its own group and moves nothing between the others.

use std::collections::BTreeMap;

use crate::digest;
use crate::tree::{File, Tree};

const MOST_BYTES: u64 = 200_000;
const MOST_FILES: usize = 50;

/// In scope, and searchable, but written by a program and of no use to read from end to end.
const LOCKFILES: [&str; 12] = [
    "Cargo.lock",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
    "poetry.lock",
    "uv.lock",
    "Pipfile.lock",
    "Gemfile.lock",
    "composer.lock",
    "go.sum",
];

pub struct Group {
    /// Empty when the whole scope is one group.
    pub name: String,
    pub scope: Vec<String>,
    pub must_read: Vec<String>,
}

#[derive(Clone, Copy)]
struct Member<'m> {
    file: &'m File,
    must_read: bool,
}

/// A file, or a folder that is small enough to stay whole.
type Bundle<'b> = (&'b str, Vec<Member<'b>>);

pub fn cut(tree: &Tree, scope: &[&File]) -> Vec<Group> {
    // One that cannot be read stays owed, so that it ends as a doubt.
    cut_where(scope, |file| tree.fingerprint(file).map_or(true, |fingerprint| fingerprint.legible))
}

/// For files that are known to be legible.
pub fn cut_legible(scope: &[&File]) -> Vec<Group> {
    cut_where(scope, |_| true)
}

fn cut_where(scope: &[&File], is_legible: impl Fn(&File) -> bool) -> Vec<Group> {
    let must_read = |file: &File| {
        let lockfile = LOCKFILES.contains(&file.path.rsplit('/').next().unwrap_or_default());
        file.size() > 0 && !lockfile && is_legible(file)
    };
    let mut groups = Vec::new();
    cut_folder("", scope.iter().map(|file| Member { file, must_read: must_read(file) }).collect(), &mut groups);
    // A group with nothing to read needs no agent of its own.
    let (mut groups, idle): (Vec<_>, Vec<_>) = groups.into_iter().partition(|group| !group.must_read.is_empty());
    match groups.first_mut() {
        Some(first) => first.scope.extend(idle.into_iter().flat_map(|group| group.scope)),
        None => groups = idle,
    }
    if let [only] = &mut groups[..] {
        only.name.clear();
    }
    groups
}

fn fits<'m>(members: impl Iterator<Item = &'m Member<'m>>) -> bool {
    let (files, bytes) = members
        .filter(|member| member.must_read)
        .fold((0, 0), |(files, bytes), member| (files + 1, bytes + member.file.size()));
    files <= 1 || (files <= MOST_FILES && bytes <= MOST_BYTES)
}

fn cut_folder<'m>(folder: &str, members: Vec<Member<'m>>, groups: &mut Vec<Group>) {
    let mut children = BTreeMap::<&str, Vec<_>>::new();
    for member in members {
        let path = member.file.path.as_str();
        let end = path[folder.len()..].find('/').map_or(path.len(), |at| folder.len() + at + 1);
        children.entry(&path[..end]).or_default().push(member);
    }
    let (bundles, large): (Vec<_>, Vec<_>) = children.into_iter().partition(|(_, members)| fits(members.iter()));
    deal(folder, "", bundles, groups);
    large.into_iter().for_each(|(child, members)| cut_folder(child, members, groups));
}

/// `turns` is the way down to this share of the folder, a bit at each level.
fn deal(folder: &str, turns: &str, bundles: Vec<Bundle>, groups: &mut Vec<Group>) {
    let members = || bundles.iter().flat_map(|(_, members)| members);
    if bundles.is_empty() {
        return;
    }
    if fits(members()) {
        let paths =
            |wanted: fn(&&Member) -> bool| members().filter(wanted).map(|member| member.file.path.clone()).collect();
        return groups.push(Group {
            name: digest::key(&[folder, turns]),
            scope: paths(|_| true),
            must_read: paths(|member| member.must_read),
        });
    }
    let (left, right) = bundles.into_iter().partition(|(name, _)| digest::key(&[name, turns]).as_str() < "8");
    deal(folder, &format!("{turns}0"), left, groups);
    deal(folder, &format!("{turns}1"), right, groups);
}
