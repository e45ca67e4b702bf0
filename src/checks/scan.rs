//! One parallel pass over the tree, which reads each file once for every check that is about it.

use std::cell::OnceCell;

use anyhow::Result;
use indexmap::IndexMap;
use rayon::prelude::*;

use super::outcome::Outcome;
use super::query::Parsed;
use super::sieve::Sieve;
use super::{Check, Kind, Test, require};
use crate::document;
use crate::text::{self, Lines, Secrets};
use crate::tree::search::Window;
use crate::tree::{Content, File, Globs, ReadError, Tree};

pub struct Scanned {
    /// One for each check given, in order; empty for a check that reads no files.
    pub outcomes: Vec<Outcome>,
    pub secrets: Secrets,
}

/// The checks, arranged so that what they have in common is done once for each file.
struct Pass<'p> {
    checks: &'p [&'p Check],
    scopes: Vec<Scope<'p>>,
    sieve: Sieve,
}

/// The checks that have the same globs and the same exclusions, by index.
struct Scope<'s> {
    files: &'s Globs,
    first: &'s Check,
    tests: Vec<(usize, &'s Test)>,
}

/// A check's share of one file.
struct Task<'t> {
    index: usize,
    check: &'t Check,
    test: &'t Test,
    outcome: Outcome,
}

pub fn scan(tree: &Tree, checks: &[&Check], explain: bool) -> Result<Scanned> {
    let pass = Pass::of(checks);
    // Most files have nothing to say to most checks, so only counts are kept for those.
    let start = || (vec![(0usize, 0usize); checks.len()], Vec::<(usize, Outcome)>::new());
    let by_thread = tree.files().par_iter().fold(start, |(mut counts, mut notable), file| {
        for Task { index, mut outcome, .. } in examine(tree, file, &pass, explain) {
            counts[index] = (counts[index].0 + 1, counts[index].1 + std::mem::take(&mut outcome.selected));
            if explain || !outcome.violations.is_empty() || !outcome.doubts.is_empty() {
                notable.push((index, outcome));
            }
        }
        (counts, notable)
    });
    let mut outcomes: Vec<_> = checks.iter().map(|_| Outcome::default()).collect();
    let mut files = vec![0; checks.len()];
    for (counts, notable) in by_thread.collect::<Vec<_>>() {
        for (index, (seen, selected)) in counts.into_iter().enumerate() {
            files[index] += seen;
            outcomes[index].selected += selected;
        }
        notable.into_iter().for_each(|(index, outcome)| outcomes[index].absorb(outcome));
    }
    for ((check, outcome), files) in checks.iter().zip(&mut outcomes).zip(files) {
        conclude(check, files, tree, outcome);
    }
    let secrets = Secrets::new(outcomes.iter().flat_map(|outcome| &outcome.secrets))?;
    Ok(Scanned { outcomes, secrets })
}

impl<'p> Pass<'p> {
    fn of(checks: &'p [&'p Check]) -> Self {
        let mut scopes = IndexMap::<_, Scope>::new();
        for (index, check) in checks.iter().enumerate() {
            let Kind::Content { files, test } = &check.kind else { continue };
            let globs: Vec<_> = std::iter::once(files).chain(&check.excluded).map(Globs::patterns).collect();
            let scope = scopes.entry(globs).or_insert_with(|| Scope { files, first: check, tests: Vec::new() });
            scope.tests.push((index, test));
        }
        Self { checks, scopes: scopes.into_values().collect(), sieve: Sieve::of(checks) }
    }

    fn tasks_for(&self, path: &str) -> Vec<Task<'p>> {
        let mut tasks = Vec::new();
        for scope in self.scopes.iter().filter(|scope| scope.files.matches(path) && !scope.first.excludes(path)) {
            let task = |&(index, test): &(usize, &'p Test)| Task {
                index,
                check: self.checks[index],
                test,
                outcome: Outcome::default(),
            };
            tasks.extend(scope.tests.iter().map(task));
        }
        tasks
    }

    fn search(&self, path: &str, window: &Window, tasks: &mut [Task]) {
        let mut wanted = vec![false; self.checks.len()];
        tasks.iter().for_each(|task| wanted[task.index] = true);
        self.sieve.narrow(window.text, &mut wanted);
        tasks.iter_mut().filter(|task| wanted[task.index]).for_each(|task| search(path, window, task));
    }
}

fn examine<'p>(tree: &Tree, file: &File, pass: &Pass<'p>, explain: bool) -> Vec<Task<'p>> {
    let path = file.path.as_str();
    let mut tasks = pass.tasks_for(path);
    if tasks.is_empty() {
        return tasks;
    }
    let examined = tree.read(file).and_then(|content| examine_content(path, content, pass, &mut tasks));
    if let Err(error) = examined.and_then(|()| pin_overflows(tree, file, &mut tasks)) {
        let doubt = format!("{path} was not checked: {error}; mend the file, or subtract it from `files`");
        tasks.iter_mut().for_each(|task| task.outcome.doubts.push(doubt.clone()));
    }
    for Task { test, outcome, .. } in tasks.iter_mut().filter(|_| explain) {
        let selected =
            matches!(test, Test::Query(_)).then(|| format!("{} selected, ", text::count(outcome.selected, "node")));
        let seen = format!("{}{}", selected.unwrap_or_default(), text::count(outcome.violations.len(), "violation"));
        outcome.looked_at.push((path.to_owned(), if outcome.doubts.is_empty() { seen } else { "not checked".into() }));
    }
    tasks
}

/// Nothing tells the unlisted violations apart, so their waiver lasts only while the file is as it was.
fn pin_overflows(tree: &Tree, file: &File, tasks: &mut [Task]) -> Result<(), ReadError> {
    for overflow in tasks.iter_mut().filter_map(|task| task.outcome.overflow()) {
        overflow.stand_for_file(&tree.fingerprint(file)?.sha256);
    }
    Ok(())
}

fn examine_content(path: &str, mut content: Content, pass: &Pass, tasks: &mut [Task]) -> Result<(), ReadError> {
    if tasks.iter().any(|task| !matches!(task.test, Test::Query(_))) {
        content.windows(|window| pass.search(path, window, tasks))?;
    }
    let bytes = if let Content::Whole(bytes) = &content { Some(bytes.as_slice()) } else { None };
    let (text, parsed) = (OnceCell::new(), OnceCell::new());
    for task in tasks {
        match (task.test, bytes) {
            (Test::Require(pattern), _) => require::conclude(pattern, path, &mut task.outcome),
            (Test::Forbid(forbid), _) => forbid.search_line_ends(path, bytes, task.check.secret, &mut task.outcome),
            (Test::Query(_), None) => {
                task.outcome.doubts.push(format!("{path} was not parsed: {}", ReadError::TooLarge))
            }
            (Test::Query(query), Some(bytes)) => {
                match parsed.get_or_init(|| parse(path, text.get_or_init(|| text::decode(bytes)))) {
                    Ok(parsed) => query.examine(parsed, task.check.secret, &mut task.outcome),
                    Err(doubt) => task.outcome.doubts.push(doubt.clone()),
                }
            }
        }
    }
    Ok(())
}

fn search(path: &str, window: &Window, task: &mut Task) {
    match task.test {
        Test::Forbid(forbid) => forbid.search(path, window, task.check.secret, &mut task.outcome),
        Test::Require(pattern) => require::search(pattern, window, &mut task.outcome),
        Test::Query(_) => {}
    }
}

fn parse<'p>(path: &'p str, text: &'p str) -> Result<Parsed<'p>, String> {
    let documents = document::parse(path, text).map_err(|error| {
        format!("{path}:{} does not parse: {}; mend the file, or leave it out of the check", error.line, error.message)
    })?;
    let documents = documents.into_iter().map(|node| {
        let json = node.to_json();
        (node, json)
    });
    Ok(Parsed { path, lines: Lines::new(text), documents: documents.collect() })
}

fn conclude(check: &Check, files: usize, tree: &Tree, outcome: &mut Outcome) {
    let Kind::Content { files: globs, test } = &check.kind else { return };
    outcome.doubts.extend(unread_doubts(check, globs, tree));
    let counted = text::count(files, "file");
    let nothing = match test {
        _ if files == 0 => Some(format!("`{globs}` matches no file")),
        Test::Query(query) if query.must_select() && outcome.selected == 0 => {
            Some(format!("`{}` selects nothing in {counted}", query.source))
        }
        _ => None,
    };
    outcome.summary = match (nothing, test) {
        (Some(nothing), _) if !check.optional && outcome.doubts.is_empty() => {
            let ignored = tree.git().filter(|_| files == 0).and_then(|git| git.ignored().ok()).unwrap_or_default();
            let mend = match ignored
                .iter()
                .find(|path| globs.matches(path) || globs.names_outright(path.trim_end_matches('/')))
            {
                Some(path) => format!("git ignores {path}, so commit it with `git add --force`, or mend the glob"),
                None => "mend it, or add `optional: true` if there may be nothing to check".to_owned(),
            };
            outcome.doubts.push(format!("{nothing}; {mend}"));
            nothing
        }
        (Some(_), _) => "does not apply: there is nothing to look at".into(),
        (None, Test::Query(_)) => format!("{} selected in {counted}", text::count(outcome.selected, "node")),
        (None, _) => format!("{counted} searched"),
    };
}

/// What was not read, where the check cannot do without it.
pub fn unread_doubts(check: &Check, globs: &Globs, tree: &Tree) -> Vec<String> {
    let needed = tree.not_read().iter().filter(|entry| entry.matters_to(globs) && !check.excludes(&entry.path));
    needed
        .map(|entry| {
            format!(
                "{} is {} and was not read; put its files in the tree, or leave it out of the check",
                entry.path,
                entry.reason.words()
            )
        })
        .collect()
}
