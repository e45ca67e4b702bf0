//! Looks up what a `review` check demands. It hashes every file itself: no verdict rests on the cache.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use anyhow::Result;

use super::hierarchy::Unit;
use super::staleness::State;
use super::statement::Finding;
use super::{Cache, Kind, Level, Settings, Survey, UnitId};
use crate::checks::review::{Breach, Demand, Looked};
use crate::tree::Tree;

struct Lookup<'l> {
    survey: &'l Survey<'l>,
    demand: &'l Demand,
    kind: Kind,
    /// By the path that holds the bytes, the path that the rule matched.
    files: BTreeMap<String, &'l str>,
    looked: Looked,
}

pub fn look_up(tree: &Tree, data_root: Option<&Path>, demand: &Demand, excludes: &dyn Fn(&str) -> bool) -> Looked {
    let attempt = || -> Result<Looked> {
        let settings = Settings { data_root: data_root.map(Path::to_owned), ..Settings::from_environment() };
        let survey = Survey::open(tree, &settings, Cache::none())?;
        let matching = tree.matching(&demand.files).filter(|file| !excludes(&file.path));
        let files = matching.map(|file| (file.target(), file.path.as_str())).collect();
        let kind = demand.kind.parse().map_err(anyhow::Error::msg)?;
        let mut lookup = Lookup { survey: &survey, demand, kind, files, looked: Looked::default() };
        let unread = tree.not_read().iter().filter(|entry| entry.matters_to(&demand.files) && !excludes(&entry.path));
        lookup
            .looked
            .doubts
            .extend(unread.map(|entry| format!("{} is {}; subtract it in `files`", entry.path, entry.reason.words())));
        lookup.freshness();
        lookup.findings()?;
        Ok(lookup.looked)
    };
    attempt().unwrap_or_else(|error| Looked {
        doubts: vec![format!("the reviews cannot be read: {error:#}")],
        ..Looked::default()
    })
}

impl Lookup<'_> {
    fn freshness(&mut self) {
        let hierarchy = &self.survey.hierarchy;
        let mut units = HashMap::<&str, Vec<&Unit>>::new();
        for unit in hierarchy.units.iter().filter(|unit| unit.level() == Level::File) {
            units.entry(&unit.path).or_default().push(unit);
        }
        let reasons: HashMap<_, _> = hierarchy.left_out.iter().map(|each| (&each.path, each.reason.as_str())).collect();
        if let Some(why) = self.survey.broken_standards().filter(|_| self.demand.current_inputs) {
            self.looked.doubts.push(format!("the standards cannot be read: {why}"));
        }
        for (real, path) in &self.files {
            let lack = match units.get(real.as_str()) {
                // A file that two modules compile is reviewed in each.
                Some(units) => units.iter().find_map(|unit| self.lack(unit)),
                // The scope of reviews does not narrow a written rule.
                None => {
                    let reason = reasons.get(real).unwrap_or(&"no adapter takes it");
                    Some((
                        "excluded",
                        format!(
                            "it is in no unit ({reason}); include it in .quality/scope.json, or subtract it in `files`"
                        ),
                    ))
                }
            };
            self.looked.files.push((path.to_string(), lack.as_ref().map_or("fresh", |(word, _)| word).to_owned()));
            self.looked.breaches.extend(lack.map(|(word, mend)| Breach {
                path: path.to_string(),
                line: 1,
                label: format!("{} review: {word}", self.kind),
                message: format!("this file has no {} review that counts: {mend}", self.kind),
            }));
        }
    }

    /// A word for what a file's review lacks, and its cause and mend.
    fn lack(&self, file: &Unit) -> Option<(&'static str, String)> {
        let (status, kind, least) = (self.survey.status(file, self.kind), self.kind, self.demand.min_score);
        let (word, reason) = (status.state.word(), status.reason.unwrap_or_default());
        let run = format!("`failif review run --kind {kind} --level file` reviews it");
        let score = status.statement.map_or(0, |statement| statement.grade.score);
        match status.state {
            State::Invalid => Some((word, format!("{reason}; delete that sidecar, and {run}"))),
            State::Unsupported => Some((word, format!("{reason}; subtract it in `files`"))),
            State::Missing => Some((word, format!("none is in {}; {run}", self.survey.data_root().display()))),
            State::Stale | State::PartiallyStale | State::Orphaned => {
                Some((word, format!("it has changed since; {run}")))
            }
            State::Fresh if self.demand.current_inputs && (status.inputs_stale || status.inputs_incomplete) => {
                Some(("inputs-stale", format!("its reviewer was not given all of today's standards; {run}")))
            }
            State::Fresh => (score < least)
                .then(|| ("low-score", format!("it scores {score}, and needs {least}; mend it, and {run}"))),
        }
    }

    /// At every level. A finding is open until a later review of its unit has let it go.
    fn findings(&mut self) -> Result<()> {
        let Some(least) = self.demand.fail_on else { return Ok(()) };
        let (survey, kind) = (self.survey, self.kind);
        // Each unit that holds one of the files or is part of one, and one such file.
        let mut related = HashMap::<UnitId, &str>::new();
        for unit in &survey.hierarchy.units {
            let Some(path) =
                survey.hierarchy.files_under(unit).iter().filter_map(|file| self.files.get(&file.path)).min()
            else {
                continue;
            };
            let parts = survey.functions(unit).units.iter();
            related.extend(parts.chain([unit]).map(|unit| (unit.id, *path)));
        }
        let strays = survey.strays();
        let keys: HashSet<_> = related.keys().map(|id| (id.key(), kind)).collect();
        let unparsed =
            survey.store.sidecars.iter().filter_map(|sidecar| Some((sidecar, sidecar.statement.as_ref().err()?)));
        for (sidecar, why) in unparsed.filter(|(sidecar, _)| sidecar.named().is_some_and(|named| keys.contains(&named)))
        {
            self.looked
                .doubts
                .push(format!("{} is invalid, and may hide a finding: {why}; mend or delete it", sidecar.path));
        }

        let orphans: HashSet<_> = strays.iter().filter_map(|stray| Some(stray.statement?.unit.id)).collect();
        let unfinished = survey.store.unfinished(kind)?;
        let stated = survey.store.sidecars.iter().filter_map(|sidecar| sidecar.statement.as_ref().ok());
        let stated = stated
            .filter(|said| said.kind == kind)
            .map(|said| (said.unit.id, &said.findings, orphans.contains(&said.unit.id)));
        let is_gone = |id: UnitId| !related.contains_key(&id) && survey.index_of(id).is_none();
        let cut_short = unfinished.iter().map(|left| (left.unit, &left.findings, is_gone(left.unit)));
        for (unit, findings, is_orphan) in stated.chain(cut_short) {
            // Moving a file to another module gives it a new ID, and mends nothing.
            let stands = |finding: &&Finding| finding.severity >= least && (!is_orphan || self.is_as_it_was(finding));
            let breaches: Vec<_> = findings
                .iter()
                .filter(stands)
                .filter_map(|finding| self.breach(unit, finding, related.get(&unit).copied()))
                .collect();
            self.looked.breaches.extend(breaches);
        }
        Ok(())
    }

    fn is_as_it_was(&self, finding: &Finding) -> bool {
        let is_there = |anchor: &super::statement::Anchor| {
            self.survey.sources.text_at(&anchor.path).is_ok_and(|text| text.contains(&anchor.captured_excerpt.text))
                || self.survey.content(&anchor.path) == Ok(anchor.captured_excerpt.content_hash.0)
        };
        finding.anchors.first().is_some_and(is_there)
    }

    /// A finding is in the files if it is located there, is of one of them, or is of a unit above them and has no place.
    fn breach(&self, unit: UnitId, finding: &Finding, related: Option<&str>) -> Option<Breach> {
        let located = finding.locations.iter().find_map(|at| Some((*self.files.get(&at.path)?, at.range)));
        let by_unit = related.filter(|_| !unit.level.is_aggregate() || finding.locations.is_empty());
        let (path, range) = located.or(by_unit.map(|path| (path, None)))?;
        let (severity, level, title) = (finding.severity.word(), unit.level, &finding.title);
        Some(Breach {
            path: path.to_owned(),
            line: range.map_or(1, |range| range.start.line),
            label: format!("{} finding {}", self.kind, finding.id),
            message: format!(
                "a {level} review has an open {severity} finding: {title}; mend it, and review that {level} again"
            ),
        })
    }
}
