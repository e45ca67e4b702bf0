//! Cuts a scope into slices that one agent can read whole, along the flow from its entry points.

mod flows;
mod keeping;
mod load;
mod packing;
mod parts;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::Project;
use crate::base::digest;
use crate::base::text::Position;
use crate::repo::tree::File;
use flows::{Flow, Member};
use load::Load;
use parts::Reading;

#[derive(Clone, Default)]
pub struct Slice {
    /// The name is empty when the whole scope is one slice.
    pub name: String,
    pub scope: Vec<String>,
    /// Each file comes before those that it leads to.
    pub must_read: Vec<String>,
    /// The part to read of each file that is not read whole.
    pub parts: BTreeMap<String, Range<Position>>,
}

/// What is asked of a file that must be read.
#[derive(Clone, Copy, Default)]
pub struct Owed {
    pub sites: usize,
}

/// Whether one reader could take all of these files.
pub fn fit_in_one<'f>(files: impl Iterator<Item = &'f File>) -> bool {
    let load: Load = files.map(|file| Load::of(&file.path, file.size(), 0)).sum();
    // A single file always has a reader, and a large one has several.
    (load + Load::of("", 0, 0)).fits()
}

/// The riskiest slice comes first. A file that nothing is `owed` of is only named in a slice's scope.
pub fn cut(project: &Project, scope: &[&File], owed: impl Fn(&File) -> Option<Owed>) -> Vec<Slice> {
    cut_like(&[], project, scope, owed)
}

/// As `cut`, but with the files of each `earlier` slice together, as far as they fit.
pub fn cut_like(
    earlier: &[&[String]],
    project: &Project,
    scope: &[&File],
    owed: impl Fn(&File) -> Option<Owed>,
) -> Vec<Slice> {
    let tree = &project.tree;
    let mut members = Vec::new();
    let mut in_parts = Vec::new();
    let mut optional = Vec::new();
    for file in scope {
        let path = file.path.as_str();
        let Some(Owed { sites }) = owed(file) else {
            optional.push(path);
            continue;
        };
        match parts::measure(tree, file) {
            Reading::Whole(bytes) => {
                members.push(Member {
                    path,
                    load: Load::of(path, bytes, sites),
                    is_test: tree.is_test(path),
                });
            }
            Reading::Parts(parts) => in_parts.extend(
                (1..)
                    .zip(parts)
                    .map(|(number, part)| part_of(path, number, part)),
            ),
        }
    }
    members.sort_by_key(|member| member.path);
    let mut slices = of_whole_files(project, &members, earlier);
    slices.extend(in_parts);
    add_optional(&mut slices, &optional);
    if let [only] = &mut slices[..] {
        only.name.clear();
    }
    slices
}

fn of_whole_files(project: &Project, members: &[Member], earlier: &[&[String]]) -> Vec<Slice> {
    if members.is_empty() {
        return Vec::new();
    }
    if members
        .iter()
        .map(|member| member.load)
        .sum::<Load>()
        .fits()
    {
        return vec![slice_of(members.iter().map(|member| member.path))];
    }
    let flows = flows::of(members, project.map.of(&project.tree));
    let mut packed = packing::pack(&flows);
    if let Some(kept) = keeping::keep(earlier, members, &flows, packed.len()) {
        return kept
            .into_iter()
            .map(|paths| slice_of(paths.into_iter()))
            .collect();
    }
    packed.sort_by_key(|flows| {
        let entry_points: usize = flows.iter().map(|flow| flow.entry_points).sum();
        (
            flows.iter().map(|flow| flow.exposure).min(),
            Reverse(entry_points),
        )
    });
    let slice =
        |flows: Vec<&Flow>| slice_of(flows.iter().flat_map(|flow| flow.paths.iter().copied()));
    packed.into_iter().map(slice).collect()
}

fn slice_of<'p>(paths: impl Iterator<Item = &'p str>) -> Slice {
    let paths: Vec<_> = paths.map(str::to_owned).collect();
    Slice {
        name: digest::key(&[&paths[0]]),
        scope: paths.clone(),
        must_read: paths,
        ..Slice::default()
    }
}

fn part_of(path: &str, number: usize, part: Range<Position>) -> Slice {
    let whole = slice_of([path].into_iter());
    Slice {
        name: format!("{}-{number}", whole.name),
        parts: BTreeMap::from([(path.to_owned(), part)]),
        ..whole
    }
}

/// Each goes to the slice that reads the file before it, by path.
fn add_optional(slices: &mut Vec<Slice>, optional: &[&str]) {
    if slices.is_empty() && !optional.is_empty() {
        slices.push(Slice::default());
    }
    let mut readers = BTreeMap::new();
    for (place, slice) in slices.iter().enumerate().rev() {
        readers.extend(slice.must_read.iter().map(|path| (path.as_str(), place)));
    }
    let mut added = HashMap::<_, Vec<_>>::new();
    for path in optional {
        let before = readers
            .range(..*path)
            .next_back()
            .or(readers.first_key_value());
        added
            .entry(before.map_or(0, |(_, place)| *place))
            .or_default()
            .push((*path).to_owned());
    }
    for (place, paths) in added {
        slices[place].scope.extend(paths);
    }
}
