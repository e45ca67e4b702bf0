//! Packs flows into slices.
//!
//! The list is cut into stretches, at places that no file's size decides, until each stretch fills
//! at most two slices. What is left over of two neighbouring stretches shares a slice, if it fits.
//! So most edits move files only within their own stretch.

use super::flows::{Exposure, Flow};
use super::load::Load;
use crate::base::digest;

const MOST_SLICES: usize = 2;

type Slices<'p, 'f> = Vec<Vec<&'p Flow<'f>>>;

/// What no entry point leads to is packed apart, so that little of it dilutes the riskiest slices.
pub fn pack<'p, 'f>(flows: &'p [Flow<'f>]) -> Slices<'p, 'f> {
    let (reached, others) =
        flows.split_at(flows.partition_point(|flow| flow.exposure < Exposure::Unreached));
    join(pack_stretches(reached), pack_stretches(others), |load| {
        (load + load).fits_twice()
    })
}

fn pack_stretches<'p, 'f>(flows: &'p [Flow<'f>]) -> Slices<'p, 'f> {
    first_fit(flows).unwrap_or_else(|| {
        let (before, after) = flows.split_at(place_to_cut(flows));
        join(pack_stretches(before), pack_stretches(after), |_| true)
    })
}

/// Moves the lightest slice of `after` into the lightest of `before`, if it may move and fits.
fn join<'p, 'f>(
    mut before: Slices<'p, 'f>,
    mut after: Slices<'p, 'f>,
    may_move: fn(Load) -> bool,
) -> Slices<'p, 'f> {
    if let Some((one, other)) = lightest(&before).zip(lightest(&after))
        && may_move(load_of(&after[other]))
        && (load_of(&before[one]) + load_of(&after[other])).fits()
    {
        before[one].extend(after.remove(other));
    }
    before.extend(after);
    before
}

fn load_of(flows: &[&Flow]) -> Load {
    flows.iter().map(|flow| flow.load).sum()
}

fn lightest(slices: &[Vec<&Flow>]) -> Option<usize> {
    (0..slices.len()).min_by_key(|place| load_of(&slices[*place]).bytes)
}

fn first_fit<'p, 'f>(flows: &'p [Flow<'f>]) -> Option<Slices<'p, 'f>> {
    let mut slices = Vec::<(Load, Vec<_>)>::new();
    for flow in flows {
        let is_last = slices.len() == MOST_SLICES;
        match slices
            .iter_mut()
            .find(|(load, _)| (*load + flow.load).fits())
        {
            Some((load, members)) => {
                *load = *load + flow.load;
                members.push(flow);
            }
            None if is_last => return None,
            None => slices.push((flow.load, vec![flow])),
        }
    }
    Some(slices.into_iter().map(|(_, members)| members).collect())
}

/// A place in the middle third of the files, between folders if there is one. A hash breaks ties,
/// so that a new file seldom moves it.
fn place_to_cut(flows: &[Flow]) -> usize {
    let total: usize = flows.iter().map(|flow| flow.load.files).sum();
    let mut before = 0;
    let rank = |(index, pair): (usize, &[Flow])| {
        before += pair[0].load.files;
        let from_the_middle_third = (2 * before).abs_diff(total).saturating_sub(total / 3);
        let depth = shared_folders(pair[0].paths[0], pair[1].paths[0]);
        (
            from_the_middle_third,
            depth,
            digest::short(&[pair[1].paths[0].as_bytes()]),
            index + 1,
        )
    };
    let best = flows.windows(2).enumerate().map(rank).min();
    best.map_or(1, |(.., place)| place)
}

fn shared_folders(one: &str, other: &str) -> usize {
    one.split('/')
        .zip(other.split('/'))
        .take_while(|(a, b)| a == b)
        .count()
}
