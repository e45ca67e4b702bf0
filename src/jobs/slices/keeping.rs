//! Keeps the slices of an earlier run, so that an edit makes few of its answers stale.

use std::collections::HashMap;

use super::flows::{Flow, Member};
use super::load::Load;

type Paths<'f> = Vec<&'f str>;

/// Returns `None` once the tree has drifted so far that a fresh cut, of `fresh` slices, is better.
pub fn keep<'f>(
    earlier: &[&[String]],
    members: &[Member<'f>],
    flows: &[Flow<'f>],
    fresh: usize,
) -> Option<Vec<Paths<'f>>> {
    let loads: HashMap<_, _> = members.iter().map(|it| (it.path, it.load)).collect();
    let mut homes = HashMap::new();
    let mut slices = vec![Paths::new(); earlier.len()];
    for (place, paths) in earlier.iter().enumerate() {
        let present = paths
            .iter()
            .filter_map(|it| loads.get_key_value(it.as_str()));
        for (path, _) in present {
            if !homes.contains_key(path) {
                homes.insert(*path, place);
                slices[place].push(path);
            }
        }
    }
    if is_much(members.len() - homes.len(), members.len()) {
        return None;
    }
    add_new_files(&mut slices, &homes, flows);
    slices.retain(|slice| !slice.is_empty());
    move_overflow(&mut slices, &loads);
    let has_drifted = is_much(slices.len().saturating_sub(fresh + 1), fresh)
        || is_much(parted(flows, &slices), flows.len());
    (!has_drifted).then_some(slices)
}

fn is_much(part: usize, whole: usize) -> bool {
    4 * part > whole
}

/// Each goes with the rest of its flow, or else with the flow before it.
fn add_new_files<'f>(slices: &mut [Paths<'f>], homes: &HashMap<&str, usize>, flows: &[Flow<'f>]) {
    let mut home = 0;
    for flow in flows {
        let known = flow.paths.iter().find_map(|path| homes.get(path));
        home = known.copied().unwrap_or(home);
        slices[home].extend(flow.paths.iter().filter(|path| !homes.contains_key(*path)));
    }
}

/// What a slice has no more room for goes to the lightest one, or else to new ones.
fn move_overflow<'f>(slices: &mut Vec<Paths<'f>>, loads: &HashMap<&str, Load>) {
    let load_of = |paths: &[&str]| paths.iter().map(|path| loads[path]).sum::<Load>();
    let mut place = 0;
    while place < slices.len() {
        let mut load = Load::default();
        let (kept, overflow): (Paths, Paths) = slices[place].iter().partition(|path| {
            let fits = (load + loads[**path]).fits();
            if fits {
                load = load + loads[**path];
            }
            fits
        });
        slices[place] = kept;
        place += 1;
        if overflow.is_empty() {
            continue;
        }
        let lightest = slices.iter_mut().min_by_key(|slice| load_of(slice).bytes);
        match lightest.filter(|slice| (load_of(slice) + load_of(&overflow)).fits()) {
            Some(slice) => slice.extend(overflow),
            None => slices.insert(place, overflow),
        }
    }
}

/// How many flows are not in one slice.
fn parted(flows: &[Flow], slices: &[Paths]) -> usize {
    let mut homes = HashMap::new();
    for (place, slice) in slices.iter().enumerate() {
        homes.extend(slice.iter().map(|path| (*path, place)));
    }
    let is_parted = |flow: &&Flow| {
        flow.paths
            .iter()
            .any(|path| homes[path] != homes[flow.paths[0]])
    };
    flows.iter().filter(is_parted).count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::flows::Exposure;
    use super::super::packing::pack;
    use super::*;

    fn flows<'f>(members: &[Member<'f>]) -> Vec<Flow<'f>> {
        let flow = |member: &Member<'f>| Flow {
            paths: vec![member.path],
            load: member.load,
            exposure: Exposure::Network,
            entry_points: 1,
        };
        members.iter().map(flow).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn an_edit_changes_at_most_three_slices_and_each_file_is_in_one_that_fits(
            sizes in prop::collection::vec(1..60_000u64, 150..300),
            edited in 0..150usize,
            size in 1..200_000u64,
        ) {
            let paths: Vec<_> = (0..sizes.len()).map(|number| format!("{}/{number}", number / 9)).collect();
            let mut members: Vec<_> = (paths.iter().zip(sizes))
                .map(|(path, size)| Member { path, load: Load::of(path, size, 0), is_test: false })
                .collect();
            let paths_of = |slice: Vec<&Flow>| slice.iter().map(|flow| flow.paths[0].to_owned()).collect();
            let before: Vec<Vec<String>> = pack(&flows(&members)).into_iter().map(paths_of).collect();
            members[edited].load = Load::of(&paths[edited], size, 0);
            let flows = flows(&members);
            let earlier: Vec<_> = before.iter().map(Vec::as_slice).collect();
            let after = keep(&earlier, &members, &flows, pack(&flows).len()).unwrap();

            let is_stale = |slice: &&Paths| slice.contains(&&*paths[edited]) || before.iter().all(|old| old != *slice);
            prop_assert!(after.iter().filter(is_stale).count() <= 3);
            for member in &members {
                prop_assert_eq!(after.iter().filter(|slice| slice.contains(&member.path)).count(), 1);
            }
            for slice in &after {
                let own = members.iter().filter(|member| slice.contains(&member.path));
                prop_assert!(own.map(|member| member.load).sum::<Load>().fits());
            }
        }
    }
}
