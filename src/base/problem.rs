//! What is wrong with the files that a user wrote, each at its line and with a hint.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde::Serialize;

use crate::base::text::{self, Secrets, escape};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ProblemKind {
    /// `lint` shows it and still passes.
    Warning,
    /// `lint` fails, but an audit can still run.
    Gap,
    /// Each file parses, but together they do not say who audits what.
    Conflict,
    /// The file cannot be understood.
    Malformed,
}

#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    pub weight: ProblemKind,
    pub path: String,
    pub line: usize,
    pub message: String,
    #[serde(rename = "mend")]
    pub hint: String,
}

/// Problems are collected and reported together, so that one round of edits can fix them all.
#[derive(Debug, Default)]
pub struct Problems {
    list: Vec<Problem>,
    sources: HashMap<String, String>,
}

impl Problems {
    /// Keeps a file's text, to show the lines that problems point at.
    pub fn keep_source(&mut self, path: &str, text: &str) {
        self.sources.insert(path.to_owned(), text.to_owned());
    }

    pub fn add(
        &mut self,
        weight: ProblemKind,
        path: &str,
        line: usize,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) {
        self.list.push(Problem {
            weight,
            path: path.to_owned(),
            line,
            message: message.into(),
            hint: hint.into(),
        });
    }

    pub fn merge(&mut self, mut other: Self) {
        self.list.append(&mut other.list);
    }

    /// A handle for reporting on one file.
    pub fn of<'p>(&'p mut self, path: &'p str) -> FileProblems<'p> {
        FileProblems { all: self, path }
    }

    pub fn worst(&self) -> Option<ProblemKind> {
        self.list.iter().map(|problem| problem.weight).max()
    }

    /// Fails with the problems that make an audit impossible, if there are any.
    pub fn refuse_if_blocking(mut self) -> Result<(), Self> {
        self.list
            .retain(|problem| problem.weight >= ProblemKind::Conflict);
        if self.list.is_empty() {
            Ok(())
        } else {
            Err(self)
        }
    }

    pub fn sorted(&self) -> Vec<&Problem> {
        let mut sorted: Vec<_> = self.list.iter().collect();
        sorted.sort_by_key(|problem| (&problem.path, problem.line));
        sorted
    }

    pub fn warnings_and_errors(&self) -> (Vec<&Problem>, Vec<&Problem>) {
        self.sorted()
            .into_iter()
            .partition(|problem| problem.weight == ProblemKind::Warning)
    }

    pub fn render(&self, renderer: &Renderer) -> String {
        const MOST: usize = 200;
        let (warnings, mut errors) = self.warnings_and_errors();
        errors.truncate(MOST);
        // Errors come last, where the reader's eye is, and no number of warnings crowds one out.
        let shown = warnings.into_iter().take(MOST - errors.len()).chain(errors);
        let mut rendered: String = shown
            .map(|problem| self.render_one(problem, renderer) + "\n\n")
            .collect();
        if self.list.len() > MOST {
            rendered += &format!("… and {} more.\n", self.list.len() - MOST);
        }
        rendered
    }

    fn render_one(&self, problem: &Problem, renderer: &Renderer) -> String {
        let level = if problem.weight == ProblemKind::Warning {
            Level::WARNING
        } else {
            Level::ERROR
        };
        let secrets = Secrets::credentials();
        let title = escape::line(&text::clip(&secrets.mask(&problem.message), 600));
        let group = Group::with_title(level.primary_title(title));
        let source = self
            .sources
            .get(&problem.path)
            .and_then(|text| text.lines().nth(problem.line.saturating_sub(1)));
        let source = secrets.mask(source.unwrap_or_default());
        let group = point_at(
            group,
            &problem.path,
            problem.line,
            &source,
            AnnotationKind::Primary,
        );
        renderer.render(&[group.element(Level::HELP.message(escape::lines(&problem.hint)))])
    }

    pub fn annotations(&self) -> String {
        let annotate = |problem: &Problem| {
            let level = if problem.weight == ProblemKind::Warning {
                "warning"
            } else {
                "error"
            };
            let message = format!("{}: {}", problem.message, problem.hint);
            escape::annotation(level, Some((&problem.path, problem.line)), &message)
        };
        self.sorted().into_iter().map(annotate).collect()
    }
}

/// Adds `path:line` to a diagnostic, with that line's text underlined.
pub fn point_at<'g>(
    group: Group<'g>,
    path: &str,
    line: usize,
    source: &str,
    kind: AnnotationKind,
) -> Group<'g> {
    let source = source.trim();
    point_within(group, path, line, (source, 0..source.len()), kind)
}

/// As `point_at`, with only a span of the line marked.
pub fn point_within<'g>(
    group: Group<'g>,
    path: &str,
    line: usize,
    (source, span): (&str, Range<usize>),
    kind: AnnotationKind,
) -> Group<'g> {
    let path = escape::line(path);
    let [before, marked, after] = [
        &source[..span.start],
        &source[span.clone()],
        &source[span.end..],
    ]
    .map(|part| escape::line(&text::clip(&part.replace('\t', "    "), 500)));
    if marked.is_empty() {
        return group.element(Origin::path(path).line(line));
    }
    let mark = kind.span(before.len()..before.len() + marked.len());
    group.element(
        Snippet::source(before + &marked + &after)
            .path(path)
            .line_start(line)
            .annotation(mark),
    )
}

impl fmt::Display for Problems {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.render(&Renderer::plain()).trim_end())
    }
}

impl std::error::Error for Problems {}

pub struct FileProblems<'p> {
    all: &'p mut Problems,
    pub path: &'p str,
}

impl FileProblems<'_> {
    pub fn malformed(&mut self, line: usize, message: impl Into<String>, hint: impl Into<String>) {
        self.add(ProblemKind::Malformed, line, message, hint);
    }

    pub fn add(
        &mut self,
        weight: ProblemKind,
        line: usize,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) {
        self.all.add(weight, self.path, line, message, hint);
    }
}
