//! Names the variable that takes an expression's place, and spells how a script reads it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::text::pattern;
use crate::checks::workflows::expression::{Embedded, Expression};
use crate::checks::workflows::model::{WorkflowJob, pairs, scalars, text};
use crate::checks::workflows::shell::{Quoting, Script};
use crate::repo::document::Node;

pub struct Variable {
    pub name: String,
    /// Whether the step does not have it yet.
    pub is_new: bool,
}

/// The stretch of a script to replace, and what to put there.
type Reading = (Range<usize>, String);

pub fn for_expression(
    job: WorkflowJob,
    step: &Node,
    script: &str,
    embedded: &Embedded,
) -> Variable {
    static IDENTIFIER: LazyLock<Regex> = pattern!(r"^[A-Za-z_][A-Za-z0-9_]*$");
    let written = &script[embedded.span.clone()];
    let same = pairs(step.get("env")).find(|(_, value)| value.text() == Some(written));
    let named = embedded
        .source
        .strip_prefix("env.")
        .or(same.map(|(name, _)| name));
    if let Some(name) = named
        && IDENTIFIER.is_match(name)
        && job.variable(step, name).is_some()
        && !script.contains(&format!("{name}="))
    {
        return Variable {
            name: name.to_owned(),
            is_new: false,
        };
    }
    let stem = stem(embedded.source);
    let is_taken = |name: &str| script.contains(name) || job.variable(step, name).is_some();
    let mut name = stem.clone();
    for number in 2.. {
        if !is_taken(&name) {
            break;
        }
        name = format!("{stem}_{number}");
    }
    Variable { name, is_new: true }
}

/// Two words of the path, such as `ISSUE_TITLE`. One alone could be `PATH`.
fn stem(source: &str) -> String {
    let parsed = Expression::parse(source);
    let paths: Vec<_> = parsed
        .iter()
        .flat_map(Expression::walk)
        .filter_map(Expression::path)
        .collect();
    let words: Vec<_> = match &paths[..] {
        [only] => only.split('.').filter(|word| *word != "*").collect(),
        _ => Vec::new(),
    };
    let stem = match words[..] {
        ["github", "head_ref"] => "head_ref".to_owned(),
        [.., "outputs", last] => format!("output_{last}"),
        [.., before, last] if before != "github" => format!("{before}_{last}"),
        _ => "untrusted_text".to_owned(),
    };
    stem.to_uppercase()
        .replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")
}

pub fn in_shell(
    job: WorkflowJob,
    step: &Node,
    source: &str,
    embedded: &Embedded,
    name: &str,
) -> Result<Reading, &'static str> {
    if !runs_in_sh(job, step) {
        return Err("the script's shell may be neither bash nor sh");
    }
    let span = embedded.span.clone();
    let script = Script::parse(source);
    let quoting = script.expansions_in(&span).first().map(|own| own.quoting);
    if source[..span.start].ends_with(['\\', '$']) || is_code(source, &script, &span) {
        return Err("the script would still run the text as code");
    }
    let is_one_word = |one: &Expression| match one {
        Expression::Call(..) => false,
        _ => one
            .string()
            .is_none_or(|word| !word.is_empty() && !word.contains([' ', '$', '*'])),
    };
    let reading = match quoting {
        Some(Quoting::Double | Quoting::Document | Quoting::Comment) => format!("${{{name}}}"),
        Some(Quoting::Single) if source[..span.start].contains("$'") => {
            return Err("a string in `$'…'` would lose its escapes");
        }
        Some(Quoting::Single) => return Ok(in_single_quotes(source, span, name)),
        Some(Quoting::Bare)
            if Expression::parse(embedded.source)
                .is_some_and(|all| all.walk().all(is_one_word)) =>
        {
            format!("\"${{{name}}}\"")
        }
        Some(Quoting::Bare) => {
            return Err("the expression may stand for several words, or for none");
        }
        Some(Quoting::QuotedDocument) | None => {
            return Err("a quoted here-document reads no variable");
        }
    };
    Ok((span, reading))
}

fn in_single_quotes(source: &str, span: Range<usize>, name: &str) -> Reading {
    if source[..span.start].ends_with('\'') && source[span.end..].starts_with('\'') {
        (span.start - 1..span.end + 1, format!("\"${{{name}}}\""))
    } else {
        (span, format!("'\"${{{name}}}\"'"))
    }
}

fn runs_in_sh(job: WorkflowJob, step: &Node) -> bool {
    let defaults = [job.node, &job.workflow.root].map(|holder| holder.get("defaults")?.get("run"));
    let mut holders = [step].into_iter().chain(defaults.into_iter().flatten());
    if let Some(holder) = holders.find(|holder| holder.get("shell").is_some()) {
        return matches!(text(holder, "shell").split(' ').next(), Some("bash" | "sh"));
    }
    // Only Windows has another shell by default.
    let texts = |key| {
        job.node
            .get(key)
            .into_iter()
            .flat_map(scalars)
            .map(|(_, text)| text.to_lowercase())
    };
    let mut labels: Vec<_> = texts("runs-on").collect();
    if labels.iter().any(|label| label.contains("matrix.")) {
        labels.extend(texts("strategy"));
    }
    let mentions = |word| labels.iter().any(|label| label.contains(word));
    !mentions("windows") && ["ubuntu", "linux", "macos"].into_iter().any(mentions)
}

/// Whether the text at this place is a command, or a part of another program's code.
fn is_code(source: &str, script: &Script, span: &Range<usize>) -> bool {
    static LEADS_TO_CODE: LazyLock<Regex> = pattern!(
        r#"(?xs) (?: ^ | [|(`{] | \b(?:sudo|then|do|else|if|xargs|exec)\s ) \s*
          (?: ["']?\z | (?:eval|ssh|awk|sed|jq|yq|trap|let|alias|psql|mysql|sqlite3)\s )
        | \b(?:(?:ba|z|da)?sh|su|python[0-9.]*|node|perl|ruby|php|pwsh)\s(?:.*\s)?-\w*[cepr]\s | \(\("#
    );
    static RUNS_LATER: LazyLock<Regex> = pattern!(
        r"\|\s*(?:sudo\s+)?(?:(?:ba|z|da)?sh|python3?|node)\s*$|>\s*\S+\.(?:sh|py|js)\b|\s-(?:eq|ne|[lg][te])\s"
    );
    for statement in &script.statements {
        let code = &source[statement.span.clone()];
        if statement
            .document
            .as_ref()
            .is_some_and(|body| body.contains(&span.start))
        {
            return !code.contains("cat") || RUNS_LATER.is_match(code);
        }
        if statement.span.contains(&span.start) {
            let before = &source[statement.span.start..span.start];
            return LEADS_TO_CODE.is_match(before) || RUNS_LATER.is_match(code);
        }
    }
    false
}

/// Only a string that holds nothing else is replaced, since any other needs JavaScript's grammar.
pub fn in_javascript(
    source: &str,
    embedded: &Embedded,
    name: &str,
) -> Result<Reading, &'static str> {
    let Range { start, end } = embedded.span;
    let line = source[..start].rsplit('\n').next().unwrap_or_default();
    let is_whole_string = |quote: char| {
        line.strip_suffix(quote).is_some_and(|before| {
            let is_closed = |quote| before.matches(quote).count().is_multiple_of(2);
            let is_in_template = source[..start - 1].matches('`').count() % 2 == 1;
            is_closed('"') && is_closed('\'') && !is_in_template && source[end..].starts_with(quote)
        })
    };
    if ['"', '\'', '`'].into_iter().any(is_whole_string) && !line.contains("eval(") {
        Ok((start - 1..end + 1, format!("process.env.{name}")))
    } else {
        Err("the expression is not a string by itself")
    }
}
