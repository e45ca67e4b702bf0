//! The `propose_check` tool. It tries each proposal, so that the agent can correct a bad one.

use std::ops::RangeInclusive;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::session::{Rejection, Session};
use super::tool::{Roles, Tool};
use crate::agent::Workspace;
use crate::base::problem::Problems;
use crate::base::process::Clock;
use crate::base::text::{self, Lines};
use crate::checks::examples::Candidates;
use crate::checks::{self, Commands, RuleChecks, sites};
use crate::repo::code::LazyMap;
use crate::repo::spec::{CheckBlock, Rule};
use crate::repo::tree::Tree;
use crate::run::{Answer, Aspect, Edit, Event, Proposal, Role, Status};

const EDITS: RangeInclusive<usize> = 2..=8;
/// Edits that are closer than this would not apply together as seeds.
const APART_LINES: usize = 3;

/// Proposes a check for the rule. It is accepted only if it passes on today's tree and fails after
/// each edit, taken alone, or has a site in the file of each edit that it does not fail on. A later proposal replaces an earlier one.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProposeCheck {
    /// The YAML of the check block, without its fence.
    check: String,
    /// It decides the whole rule, so that no model need look again.
    whole: bool,
    /// For the maintainer: what it catches, and what it cannot.
    reason: String,
    /// From 2 to 8 of {path, find, replace, why, clause}, each breaking the rule in another way.
    /// `find` is text that is in the file exactly once; leave it out to make a new file. `clause`
    /// is the letter, for a rule that has clauses.
    #[schemars(with = "Vec<BreakingEditSchema>")]
    edits: Vec<Edit>,
}

#[derive(JsonSchema)]
#[allow(dead_code, reason = "it only describes `Edit` to models")]
struct BreakingEditSchema {
    path: String,
    find: Option<String>,
    replace: String,
    why: String,
    clause: Option<String>,
}

/// The lines of a file that an edit replaces.
struct Span<'s> {
    path: &'s str,
    first: usize,
    last: usize,
}

impl Span<'_> {
    fn is_near(&self, other: &Self) -> bool {
        self.path == other.path
            && self.first <= other.last + APART_LINES
            && other.first <= self.last + APART_LINES
    }
}

impl Tool for ProposeCheck {
    const NAME: &str = "propose_check";
    const ROLES: Roles = Roles::Only(&[Role::Compile]);

    async fn call(self, session: &Session<'_>) -> Result<Value, Rejection> {
        let Self {
            check,
            whole,
            reason,
            edits,
        } = self;
        // The check is tried exactly as the spec would hold it.
        let check = check
            .trim_matches('\n')
            .lines()
            .map(|line| line.trim_end().to_owned() + "\n")
            .collect();
        let mut proposal = Proposal {
            check,
            whole,
            reason,
            edits,
        };
        let checks = parse_check(session, &proposal.check)?;
        if !checks.sites.is_empty() {
            proposal.whole = false;
            try_listing(session, &checks)?;
        }
        if !EDITS.contains(&proposal.edits.len()) {
            return Err("give from 2 to 8 `edits`, each breaking the rule in another way".into());
        }
        let edited = edited_texts(session, &proposal.edits)?;
        // The copy is masked, or a check could spell out a secret by passing and failing.
        let scratch = tempfile::tempdir().map_err(|error| cannot_try(error.into()))?;
        let copy = scratch.path();
        let files: Vec<_> = session.workspace.tree.files().iter().collect();
        session
            .workspace
            .masked()
            .copy(&files, copy)
            .map_err(cannot_try)?;
        try_unedited(session, &checks, copy).await?;
        try_edits(session, &checks, &proposal.edits, &edited, copy).await?;
        try_accepted(session, &checks, &proposal, &edited, copy).await?;
        // A check that reads its own spec would fail on its examples, so it goes without them.
        let illustrated = with_examples(session, &checks, &proposal, &edited);
        if parse_check(session, &illustrated.check).is_ok()
            && try_accepted(session, &checks, &illustrated, &edited, copy)
                .await
                .is_ok()
        {
            proposal = illustrated;
        }
        session.note(Event::Proposal(proposal))?;
        Ok(json!({ "recorded": "the check passes today, and fails after each edit" }))
    }
}

/// The edits serve as examples for each check that was proposed without any.
fn with_examples(
    session: &Session<'_>,
    checks: &RuleChecks,
    proposal: &Proposal,
    edited: &[String],
) -> Proposal {
    let mut candidates = Candidates::default();
    for (edit, after) in proposal.edits.iter().zip(edited) {
        candidates.failing.push([edit.replace.as_str(), after]);
        candidates.passing.push(&edit.find);
    }
    Proposal {
        check: candidates.added_to(&proposal.check, &checks.checks, session.workspace.tree),
        ..proposal.clone()
    }
}

fn cannot_try(error: anyhow::Error) -> Rejection {
    format!("the edits cannot be tried: {error:#}")
}

/// The sites must be listed without an obstacle, as an audit would list them.
fn try_listing(session: &Session<'_>, checks: &RuleChecks) -> Result<(), Rejection> {
    let Workspace { tree, map, .. } = *session.workspace;
    let listing = sites::list(&checks.sites, &tree.visible_to_agents(), tree, map)
        .map_err(|error| format!("{error:#}"))?;
    listing
        .obstacles
        .first()
        .map_or(Ok(()), |obstacle| Err(obstacle.to_string()))
}

fn has_site(checks: &RuleChecks, tree: &Tree, path: &str, text: &str) -> bool {
    let files = Vec::from_iter(tree.file(path));
    let listing = sites::list(&checks.sites, &files, tree, &LazyMap::of_text(path, text));
    listing.is_ok_and(|listing| listing.by_file.contains_key(path))
}

/// The check must pass on the tree as it is.
async fn try_unedited(
    session: &Session<'_>,
    checks: &RuleChecks,
    copy: &Path,
) -> Result<(), Rejection> {
    let tree = Tree::open_whole(copy.to_owned()).map_err(cannot_try)?;
    if let Some(today) = objections(session, checks, &tree).await?.first() {
        let place = today
            .evidence
            .first()
            .map(|evidence| format!(" ({evidence})"))
            .unwrap_or_default();
        return Err(format!(
            "the check does not pass on today's tree: {}{place}; mend it, unless the rule is \
             truly broken",
            today.summary
        ));
    }
    Ok(())
}

/// The check must fail after each edit, taken alone.
async fn try_edits(
    session: &Session<'_>,
    checks: &RuleChecks,
    edits: &[Edit],
    edited: &[String],
    copy: &Path,
) -> Result<(), Rejection> {
    for (number, (edit, text)) in (1..).zip(edits.iter().zip(edited)) {
        let path = copy.join(&edit.path);
        let before = std::fs::read(&path).ok();
        write(&path, Some(text.as_bytes())).map_err(cannot_try)?;
        let tree = Tree::open(copy.to_owned(), false).map_err(cannot_try)?;
        // A copy can differ from the tree, so the failure must be where the edit is.
        let fails_here = |answer: &Answer| {
            answer.status == Status::Fail && cited_paths(answer).any(|path| path == edit.path)
        };
        if !objections(session, checks, &tree)
            .await?
            .iter()
            .any(fails_here)
            && !has_site(checks, &tree, &edit.path, text)
        {
            return Err(format!(
                "the check does not fail in {} after edit {number}, and has no site there; widen it, \
                 or say `whole: false` and give another edit",
                edit.path
            ));
        }
        write(&path, before.as_deref()).map_err(cannot_try)?;
    }
    Ok(())
}

/// Once accepted, the check's own text is in the spec and the edits are in the pool, where it
/// may match them.
async fn try_accepted(
    session: &Session<'_>,
    checks: &RuleChecks,
    proposal: &Proposal,
    edited: &[String],
    copy: &Path,
) -> Result<(), Rejection> {
    let patch = |(edit, after): (&Edit, &String)| {
        let before = std::fs::read_to_string(copy.join(&edit.path)).ok();
        format!(
            "{}\n{}",
            edit.why,
            text::patch(&edit.path, before.as_deref(), Some(after), 1)
        )
    };
    let seeds: String = proposal.edits.iter().zip(edited).map(patch).collect();
    let rule = session
        .unit
        .task
        .rule_to_compile()
        .and_then(|id| session.workspace.run.plan.rule(id));
    let spec = rule.map(|rule| {
        (
            rule.spec.as_str(),
            proposal.check.as_str(),
            rule.spec.as_str(),
        )
    });
    for (path, added, subtracted) in [("canaries/compiled.patch", seeds.as_str(), "canaries/**")]
        .into_iter()
        .chain(spec)
    {
        let file = copy.join(path);
        let before = std::fs::read(&file).unwrap_or_default();
        let after = [&before, added.as_bytes()].join(&b'\n');
        let tree = write(&file, Some(&after))
            .and_then(|()| Tree::open(copy.to_owned(), false))
            .map_err(|error| format!("the check cannot be tried: {error:#}"))?;
        let objections = objections(session, checks, &tree).await?;
        if objections
            .iter()
            .flat_map(cited_paths)
            .any(|cited| cited == path)
        {
            return Err(format!(
                "once accepted, the check would fail on itself or its edits; subtract \
                 {subtracted}"
            ));
        }
    }
    Ok(())
}

fn parse_check(session: &Session<'_>, source: &str) -> Result<RuleChecks, Rejection> {
    if source.contains("```")
        || source.contains("~~~")
        || source.contains(|letter: char| letter.is_control() && letter != '\n')
    {
        return Err("give the block's YAML alone, with no fence, tab or control character".into());
    }
    // It must be possible to append the line `judge: true`.
    let lines = || {
        source
            .lines()
            .filter(|line| !line.is_empty() && !line.trim_start().starts_with('#'))
    };
    if lines()
        .next()
        .is_some_and(|first| first.starts_with([' ', '{', '[']))
        || lines().any(|line| matches!(line, "---" | "..."))
    {
        return Err(
            "write the block with one key or `-` to a line, from the first column, and no \
            `---`"
                .into(),
        );
    }
    let id = session
        .unit
        .task
        .rule_to_compile()
        .unwrap_or_default()
        .to_owned();
    let rule = Rule {
        id,
        spec: "check".into(),
        checks: vec![CheckBlock {
            source: source.into(),
            line: 0,
        }],
        ..Rule::default()
    };
    let mut problems = Problems::default();
    let checks = RuleChecks::of(&rule, session.workspace.config, &mut problems);
    if let Some(checks) = &checks {
        checks.try_out(session.workspace.tree, &mut problems.of(&rule.spec));
    }
    if let Some(problem) = problems.sorted().first() {
        return Err(format!(
            "line {} of the check: {}; {}",
            problem.line, problem.message, problem.hint
        ));
    }
    let reads_files = |checks: &RuleChecks| {
        checks
            .checks
            .iter()
            .all(|check| check.aspect() == Aspect::Tree && check.fails_its_rule())
    };
    let checks =
        checks.filter(|checks| reads_files(checks) && (!checks.judge || !checks.sites.is_empty()));
    checks.ok_or_else(|| {
        "use only forbid, require, forbid_code, require_code, query, exists, missing and sites, \
         with no `severity` and no `judge`"
            .into()
    })
}

/// Each edit's file, as that edit alone would leave it.
fn edited_texts(session: &Session<'_>, edits: &[Edit]) -> Result<Vec<String>, Rejection> {
    let tree = session.workspace.tree;
    let mut spans = Vec::<Span>::new();
    let mut texts = Vec::new();
    for (number, edit) in (1..).zip(edits) {
        let is_setup = session
            .workspace
            .run
            .plan
            .setup
            .as_ref()
            .is_some_and(|setup| setup.files.contains_key(&edit.path));
        let is_barred = edit.path.starts_with("canaries/")
            || (is_setup && !edit.path.starts_with(".github/workflows/"));
        // A seed's `Expect` separates its paths with commas.
        if !edit.has_plain_path()
            || edit.path.contains(',')
            || is_barred
            || edit.why.trim().is_empty()
        {
            return Err(format!(
                "edit {number} needs a `why`, and a plain path from the root that is not the \
                 audit's own"
            ));
        }
        let before = session
            .workspace
            .file(&edit.path)
            .and_then(|file| tree.exact_text(file));
        if before.is_none() && tree.root().join(&edit.path).symlink_metadata().is_ok() {
            return Err(format!(
                "edit {number}: {} cannot be edited; choose a text file of the tree",
                edit.path
            ));
        }
        let after = session
            .apply(edit, before.as_deref())
            .map_err(|why| format!("edit {number}: {why}"))?;
        let before = before.unwrap_or_default();
        let lines = Lines::new(&before);
        let at = before.find(&edit.find).unwrap_or(0);
        let span = Span {
            path: &edit.path,
            first: lines.number_at(at),
            last: lines.number_at(at + edit.find.len()),
        };
        if spans.iter().any(|other| span.is_near(other)) {
            return Err(format!(
                "edit {number} is within {APART_LINES} lines of another; move it, or put it \
                 in a new file"
            ));
        }
        spans.push(span);
        texts.push(
            session
                .workspace
                .secrets
                .mask_known(&edit.path, &after)
                .into_owned(),
        );
    }
    Ok(texts)
}

/// Each result of the checks that is not a PASS.
async fn objections(
    session: &Session<'_>,
    rule: &RuleChecks,
    tree: &Tree,
) -> Result<Vec<Answer>, Rejection> {
    let secrets = session.workspace.secrets;
    let all = rule.checks.iter().collect::<Vec<_>>();
    let mut outcomes = checks::scan(tree, &all, false, session.workspace.clock())
        .map_err(|cutoff| format!("the check {}", cutoff.explanation()))?
        .outcomes;
    let commands = Commands::new(
        tree,
        &session.workspace.config.commands,
        false,
        Clock::stopped(),
        secrets,
    );
    for (check, outcome) in all.iter().zip(&mut outcomes) {
        if let Some(settled) = check
            .evaluate(tree, &commands, None, &checks::Database::None)
            .await
        {
            *outcome = settled;
        }
    }
    let events = rule.events(&all.into_iter().zip(&outcomes).collect::<Vec<_>>(), secrets);
    let results = events.into_iter().filter_map(|event| {
        if let Event::Result(answer) = event {
            Some(answer)
        } else {
            None
        }
    });
    let mut results: Vec<_> = results
        .filter(|answer| answer.status != Status::Pass)
        .collect();
    // A check can search what an agent may not see, and must not show it.
    let is_shown = |path: &str| {
        session.workspace.file(path).is_some() || session.workspace.tree.file(path).is_none()
    };
    for answer in &mut results {
        if !cited_paths(answer).all(is_shown) {
            answer.summary = "it matches under canaries/, so subtract that".into();
            answer.evidence.clear();
        }
        answer.summary = text::clip(&answer.summary, 600);
    }
    Ok(results)
}

fn cited_paths(answer: &Answer) -> impl Iterator<Item = &str> {
    answer
        .evidence
        .iter()
        .filter_map(|evidence| evidence.citation())
        .map(|at| at.path())
}

/// Writes the file, or removes it if there are no bytes.
fn write(path: &Path, bytes: Option<&[u8]>) -> anyhow::Result<()> {
    match bytes {
        Some(bytes) => crate::base::state_dir::rewrite(path, bytes),
        None => Ok(std::fs::remove_file(path)?),
    }
}
