//! What a check found.

use std::ops::Range;

use crate::base::digest;
use crate::base::text::{self, Secrets};
use crate::repo::config::Severity;
use crate::repo::tree::search::Hit;
use crate::run::evidence::InLine;
use crate::run::{Answer, Citation, Event, Evidence, Finding, Item, Obstacle, Status};

/// Past this many in one file, one more violation stands for the rest.
pub const MOST_PER_FILE: usize = 1000;
const LONGEST_CONTEXT: usize = 4000;
const LONGEST_INDENT: usize = 160;
const LONGEST_DOUBT: usize = 2000;

/// The hint of an obstacle that has none of its own. An answer's summary leaves it out.
pub const DEFAULT_HINT: &str = "leave the file out of the check";

#[derive(Default)]
pub struct Outcome {
    pub violations: Vec<Violation>,
    /// Why the check cannot be decided.
    pub doubts: Vec<Obstacle>,
    /// What held, when nothing is violated or in doubt.
    pub summary: String,
    /// Each file that was looked at, and what was seen there, for `--explain`.
    pub looked_at: Vec<(String, String)>,
    /// How many nodes a query selected.
    pub(super) selected: usize,
    /// The path and the text of each match of a `secret: true` check.
    pub secrets: Vec<(String, String)>,
}

/// The text of a violation is masked later, when every file has been read for secrets.
#[derive(Clone)]
pub struct Violation {
    place: Option<Place>,
    context: String,
    focus: Range<usize>,
    /// A hash of the whole offending text, if `context` holds only a part of it.
    whole: Option<String>,
    /// A hash of the statement, if it is wrapped over several lines.
    unwrapped: Option<String>,
    message: Message,
    downgrade: Option<Downgrade>,
}

#[derive(Clone)]
pub enum Message {
    Whole(String),
    /// The rule's own words say what is wrong, and this follows them.
    AfterRule(String),
}

impl From<String> for Message {
    fn from(whole: String) -> Self {
        Self::Whole(whole)
    }
}

/// The rule that an outcome belongs to, and the options of its check.
#[derive(Clone, Copy)]
pub(super) struct Reporting<'r> {
    pub rule: &'r str,
    pub wording: &'r str,
    pub severity: Severity,
    pub is_secret: bool,
    pub secrets: &'r Secrets,
}

#[derive(Clone)]
struct Place {
    path: String,
    line: usize,
}

/// The severity and the cause of a violation that is only a finding, such as a SARIF warning.
#[derive(Clone)]
struct Downgrade {
    severity: Severity,
    /// Without one, the cause is the rule.
    cause: Option<String>,
}

impl Violation {
    /// `context` is quoted, and is what a waiver matches. If it is empty, the message is.
    pub(super) fn at(path: &str, line: usize, context: &str, message: impl Into<Message>) -> Self {
        let kept = &context[..context.floor_char_boundary(LONGEST_CONTEXT)];
        let place = Some(Place {
            path: path.to_owned(),
            line,
        });
        Self {
            place,
            ..Self::nowhere(kept, message)
        }
        .about(context)
    }

    pub(super) fn of_hit(path: &str, hit: &Hit, message: Message) -> Self {
        let place = Some(Place {
            path: path.to_owned(),
            line: hit.line,
        });
        let context = hit.context[..hit
            .context
            .floor_char_boundary(hit.focus.start + LONGEST_CONTEXT)]
            .to_owned();
        Self {
            place,
            focus: hit.focus.start..hit.focus.end.min(context.len()),
            context,
            whole: None,
            unwrapped: hit.wrapped_statement().map(Citation::hash_of_statement),
            message,
            downgrade: None,
        }
        .about(hit.lines())
    }

    pub(super) fn nowhere(seen: &str, message: impl Into<Message>) -> Self {
        Self {
            place: None,
            context: seen.to_owned(),
            focus: 0..0,
            whole: None,
            unwrapped: None,
            message: message.into(),
            downgrade: None,
        }
    }

    /// Makes a waiver name all of this text, even where the quote cannot show it.
    pub(super) fn about(self, text: &str) -> Self {
        if self.context.contains(text) {
            self
        } else {
            Self {
                whole: Some(hash_of(text)),
                ..self
            }
        }
    }

    /// Makes a waiver name `mark` too, which tells this violation from one that reads the same.
    pub(super) fn known_by(self, mark: &str) -> Self {
        let text = self.whole.as_deref().unwrap_or(self.context.trim());
        Self {
            whole: Some(digest::key(&["violation", text, mark])),
            ..self
        }
    }

    pub(super) fn downgraded_to(self, severity: Severity, cause: &str) -> Self {
        Self {
            downgrade: Some(Downgrade {
                severity,
                cause: Some(cause.to_owned()),
            }),
            ..self
        }
    }

    pub(super) fn only_a_warning(self) -> Self {
        Self {
            downgrade: Some(Downgrade {
                severity: Severity::Warning,
                cause: None,
            }),
            ..self
        }
    }

    pub(super) fn stand_for_file(&mut self, sha256: &str) {
        self.whole = Some(hash_of(sha256));
    }

    pub(super) fn is_error(&self) -> bool {
        self.downgrade.is_none()
    }

    /// Narrows the quote to one of several values on a line, so that a waiver can tell them apart.
    pub(super) fn narrowed_to(self, value: &str) -> Self {
        Self {
            context: value.to_owned(),
            focus: 0..value.len(),
            whole: None,
            ..self
        }
    }

    pub(super) fn focused_on(self, value: &str) -> Self {
        let focus = match self.context.find(value) {
            Some(start) => start..start + value.len(),
            None => 0..self.context.len(),
        };
        Self { focus, ..self }
    }

    /// A blocker fails the rule, and anything milder is a finding.
    fn event(&self, reporting: Reporting, evidence: Evidence) -> Event {
        let Reporting {
            rule,
            wording,
            severity,
            secrets,
            ..
        } = reporting;
        let summary = match &self.message {
            Message::Whole(whole) => secrets.mask(whole).into_owned(),
            Message::AfterRule(rest) => secrets.mask(&format!("{wording}{rest}")).into_owned(),
        };
        let downgrade = self.downgrade.as_ref();
        let severity = downgrade.map_or(severity, |downgrade| severity.min(downgrade.severity));
        if severity == Severity::Blocker {
            let item = Item::whole(rule);
            return Event::Result(Answer::new(item, Status::Fail, summary, vec![evidence]));
        }
        let cause = downgrade.and_then(|downgrade| downgrade.cause.as_deref());
        let cause = cause.unwrap_or(rule);
        let bare = Finding::bare(severity, &secrets.mask(cause), &summary);
        Event::Finding(Finding {
            at: evidence.citation().cloned(),
            rule: Some(rule.to_owned()),
            ..bare
        })
    }

    fn evidence(&self, is_secret: bool, secrets: &Secrets) -> Evidence {
        let Some(Place { path, line }) = &self.place else {
            return Evidence::Seen {
                quote: secrets.mask(&self.context).into_owned(),
            };
        };
        let quote = secrets.excerpt(path, &self.context, self.focus.clone(), is_secret);
        let is_cut = Secrets::excerpted(&self.context, &self.focus).len() < self.context.len();
        let whole = self
            .whole
            .clone()
            .or_else(|| is_cut.then(|| hash_of(&self.context)));
        Evidence::Quote(Citation::seen_by_code(path, *line, quote).part_of(whole))
    }

    /// Adds to the evidence what shows it in its line, and what finds it again once it is wrapped.
    fn with_layout(&self, evidence: Evidence, is_secret: bool) -> Evidence {
        let Evidence::Quote(at) = evidence else {
            return evidence;
        };
        if is_secret {
            return Evidence::Quote(at);
        }
        let indent = self.context.len() - self.context.trim_start().len();
        let is_whole_line = at.quote() == self.context.trim();
        let focus = self.focus.start.saturating_sub(indent)..self.focus.end.saturating_sub(indent);
        let in_line = InLine {
            before: self.context[..self.context.floor_char_boundary(indent.min(LONGEST_INDENT))]
                .to_owned(),
            after: String::new(),
            focus: (!focus.is_empty()).then_some(focus),
        };
        let at = at.wrapped_from(self.unwrapped.clone());
        Evidence::Quote(if is_whole_line { at.lying(in_line) } else { at })
    }
}

fn hash_of(text: &str) -> String {
    digest::key(&["violation", text.trim()])
}

impl Outcome {
    pub(super) fn held(summary: String) -> Self {
        Self {
            summary,
            ..Self::default()
        }
    }

    pub(super) fn violated(violations: Vec<Violation>) -> Self {
        Self {
            violations,
            ..Self::default()
        }
    }

    pub(super) fn unverifiable(obstacle: Obstacle) -> Self {
        Self {
            doubts: vec![obstacle],
            ..Self::default()
        }
    }

    /// Adds a violation to the outcome of a single file, up to the limit for a file.
    pub(super) fn add(&mut self, path: &str, line: usize, violation: impl FnOnce() -> Violation) {
        match self.violations.len() {
            ..MOST_PER_FILE => self.violations.push(violation()),
            MOST_PER_FILE => {
                let message = format!(
                    "from here on the file has more violations, after {MOST_PER_FILE} above"
                );
                self.violations.push(Violation::at(path, line, "", message));
            }
            _ => {}
        }
    }

    /// The violation that stands for those that are not listed, if the file has so many.
    pub(super) fn overflow(&mut self) -> Option<&mut Violation> {
        self.violations.get_mut(MOST_PER_FILE)
    }

    /// The first line of a file that has a violation in this outcome, and none in the other.
    pub(super) fn first_line_beyond(&self, other: &Self) -> Option<usize> {
        let line = |violation: &Violation| violation.place.as_ref().map(|place| place.line);
        let known: Vec<_> = other.violations.iter().filter_map(line).collect();
        let mut lines = self.violations.iter().filter_map(line);
        lines.find(|line| !known.contains(line))
    }

    /// Whether it has nothing to report of the file that it is about.
    pub(super) fn is_blank(&self) -> bool {
        self.violations.is_empty()
            && self.doubts.is_empty()
            && self.looked_at.is_empty()
            && self.secrets.is_empty()
    }

    pub(super) fn merge(&mut self, mut other: Self) {
        self.violations.append(&mut other.violations);
        self.doubts.append(&mut other.doubts);
        self.looked_at.append(&mut other.looked_at);
        self.secrets.append(&mut other.secrets);
        self.selected += other.selected;
    }

    pub(super) fn events(&self, reporting: Reporting) -> Vec<Event> {
        let Reporting {
            rule,
            is_secret,
            secrets,
            ..
        } = reporting;
        let mut events = Vec::new();
        let mut last = None;
        for violation in &self.violations {
            let evidence = violation.evidence(is_secret, secrets);
            // Two matches on one line are one violation.
            let bare = Some(violation.event(reporting, evidence.clone()));
            if bare != last {
                events.push(violation.event(reporting, violation.with_layout(evidence, is_secret)));
            }
            last = bare;
        }
        events.extend(
            self.doubts
                .iter()
                .map(|obstacle| unverifiable(rule, obstacle, secrets)),
        );
        events
    }
}

fn unverifiable(rule: &str, obstacle: &Obstacle, secrets: &Secrets) -> Event {
    let mask = |text: &str| secrets.mask(&text::clip(text, LONGEST_DOUBT)).into_owned();
    let sentence = if obstacle.hint == DEFAULT_HINT {
        obstacle.cause.clone()
    } else {
        obstacle.to_string()
    };
    Event::Result(Answer {
        item: Item::whole(rule),
        status: Status::Unverifiable,
        summary: mask(&sentence),
        evidence: Vec::new(),
        sites: Vec::new(),
        finding: None,
        obstacle: Some(Obstacle {
            code: obstacle.code.clone(),
            // The subject is not clipped, because two long ones could then be the same.
            subject: secrets.mask(&obstacle.subject).into_owned(),
            cause: mask(&obstacle.cause),
            hint: mask(&obstacle.hint),
            content: obstacle.content.clone(),
        }),
    })
}
