//! The units that read slices. Each makes its qualitative pass and answers its rules in one sitting.

use std::collections::HashSet;

use super::question::Question;
use crate::jobs::Project;
use crate::jobs::slices::{self, Owed, Slice};
use crate::repo::spec::{Domain, Tier};
use crate::repo::tree::File;
use crate::run::{Item, Site, Task, Unit};

pub struct Readers<'r> {
    project: &'r Project,
    questions: &'r [Question<'r>],
    rules_per_unit: usize,
    /// The units of the run whose answers may be reused.
    earlier: &'r [Unit],
    /// The files that some slice has been asked about. Domains may overlap, and one answer is enough.
    asked: HashSet<String>,
}

/// One rule, as far as it is about one slice.
struct Share<'s> {
    question: &'s Question<'s>,
    paths: Vec<&'s String>,
    sites: Vec<Site>,
}

impl<'r> Readers<'r> {
    pub fn new(
        project: &'r Project,
        questions: &'r [Question<'r>],
        rules_per_unit: usize,
        earlier: &'r [Unit],
    ) -> Self {
        Self {
            project,
            questions,
            rules_per_unit,
            earlier,
            asked: HashSet::new(),
        }
    }

    /// A unit for each slice of the domain's qualitative pass, after a brief if there are several.
    pub fn of_domain(&mut self, domain: &Domain, scope: &[&File]) -> Vec<Unit> {
        let is_own =
            |unit: &Unit| unit.task.is_qualitative() && unit.domain.as_ref() == Some(&domain.name);
        let slices = self.cut(scope, is_own);
        let mut units = Vec::new();
        if slices.len() > 1 {
            units.push(Unit::new(
                format!("{}.brief", domain.name),
                Task::Brief,
                Some(&domain.name),
            ));
        }
        for slice in &slices {
            let mut reader = Unit {
                scope: slice.scope.clone(),
                files: slice.must_read.clone(),
                parts: slice.parts.clone(),
                ..Unit::new(
                    id_of(&domain.name, "qualitative", slice),
                    Task::Qualitative,
                    Some(&domain.name),
                )
            };
            let shares = self.shares(slice);
            let mut batches = shares.chunks(self.rules_per_unit);
            self.give(&mut reader, batches.next().unwrap_or_default());
            reader.tier = self.tier(&reader);
            units.push(reader);
            let id = id_of(&domain.name, "more-rules", slice);
            for (number, batch) in (1..).zip(batches) {
                units.push(self.for_rules_alone(format!("{id}-{number}"), slice, batch));
            }
        }
        for brief in units.iter_mut().filter(|unit| unit.is_optional()) {
            brief.tier = domain.tier;
        }
        self.asked
            .extend(slices.into_iter().flat_map(|slice| slice.must_read));
        units
    }

    /// Units for the files that a rule is about, and that no qualitative pass of this run reads.
    pub fn of_the_rest(&self, files: &[&File]) -> Vec<Unit> {
        let is_wanted = |file: &&File| {
            !self.asked.contains(&file.path)
                && self
                    .questions
                    .iter()
                    .any(|question| question.is_about(&file.path))
                && self.owed(file).is_some()
        };
        let files: Vec<_> = files.iter().copied().filter(is_wanted).collect();
        let mut units = Vec::new();
        for slice in self.cut(&files, |unit| !unit.task.is_qualitative()) {
            for (number, batch) in (1..).zip(self.shares(&slice).chunks(self.rules_per_unit)) {
                let domain = self.project.domain_of(batch[0].question.rule);
                let id = format!("{}-{number}", id_of(domain, "only-rules", &slice));
                units.push(self.for_rules_alone(id, &slice, batch));
            }
        }
        units
    }

    /// Keeps the slices of those earlier units that `is_alike` accepts.
    fn cut(&self, files: &[&File], is_alike: impl Fn(&Unit) -> bool) -> Vec<Slice> {
        let alike = self.earlier.iter().filter(|unit| is_alike(unit));
        let earlier: Vec<_> = alike.map(|unit| unit.files.as_slice()).collect();
        slices::cut_like(&earlier, self.project, files, |file| self.owed(file))
    }

    fn owed(&self, file: &File) -> Option<Owed> {
        let sites = self
            .questions
            .iter()
            .map(|question| question.count_sites(&file.path))
            .sum();
        (sites > 0 || self.project.tree.is_required_reading(file)).then_some(Owed { sites })
    }

    fn shares<'s>(&'s self, slice: &'s Slice) -> Vec<Share<'s>> {
        let mut shares = Vec::new();
        for question in self.questions {
            let is_asked = |path: &&String| !self.asked.contains(*path) && question.is_about(path);
            let paths: Vec<_> = slice.must_read.iter().filter(is_asked).collect();
            let sites: Vec<_> = paths
                .iter()
                .flat_map(|path| question.sites_in(slice, path))
                .collect();
            let is_empty = if question.has_sites() {
                sites.is_empty()
            } else {
                paths.is_empty()
            };
            if !is_empty {
                shares.push(Share {
                    question,
                    paths,
                    sites,
                });
            }
        }
        shares
    }

    fn give(&self, unit: &mut Unit, shares: &[Share]) {
        for Share {
            question, sites, ..
        } in shares
        {
            let rule = question.rule;
            unit.owes.extend(Item::all_of(&rule.id, &rule.clauses));
            if question.has_sites() {
                unit.sites.insert(rule.id.clone(), sites.clone());
            }
        }
    }

    fn for_rules_alone(&self, id: String, slice: &Slice, shares: &[Share]) -> Unit {
        let asked: HashSet<_> = shares.iter().flat_map(|share| &share.paths).collect();
        let files: Vec<_> = slice
            .must_read
            .iter()
            .filter(|path| asked.contains(path))
            .cloned()
            .collect();
        let domain = self.project.domain_of(shares[0].question.rule);
        let mut unit = Unit {
            scope: files.clone(),
            files,
            parts: slice.parts.clone(),
            ..Unit::new(id, Task::Rules, Some(domain))
        };
        self.give(&mut unit, shares);
        unit.tier = self.tier(&unit);
        unit
    }

    /// A rule of a domain with the deep model gets that model, whoever reads its sites.
    fn tier(&self, unit: &Unit) -> Tier {
        let ids = unit.rule_ids();
        let rules = self.questions.iter().map(|question| question.rule);
        let of_rules = rules
            .filter(|rule| ids.contains(&rule.id.as_str()))
            .map(|rule| self.project.domain_of(rule));
        let mut domains = of_rules
            .chain(unit.domain.as_deref())
            .map(|name| self.project.domains.named(name));
        if domains.all(|domain| domain.is_some_and(|domain| domain.tier == Tier::Fast)) {
            Tier::Fast
        } else {
            Tier::Deep
        }
    }
}

fn id_of(domain: &str, kind: &str, slice: &Slice) -> String {
    let dot = if slice.name.is_empty() { "" } else { "." };
    format!("{domain}.{kind}{dot}{}", slice.name)
}
