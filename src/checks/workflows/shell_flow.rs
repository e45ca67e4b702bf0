//! Follows values through a shell script: into variables, outputs, the environment and git.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::hazard::Site;
use super::programs::{filtered, read_by};
use super::runner::{Effects, Runner};
use super::scope::Scope;
use super::shell::{Script, Statement};
use super::value::{ANY, Danger, Value};
use crate::base::text::pattern;

/// A redirection to one of the files that the runner reads back.
static TARGET: LazyLock<Regex> = pattern!(
    r#"(?ix) (?: > | \b(?:tee|out-file|add-content)\b [^|>]*? ) \s* ["']? (?: \$\{?(?:env:)? | % | \$\{\{\s*(?:env\.)? )
    github[_.](env|output|path)\b"#
);

pub fn follow<'w>(
    site: &Site<'w>,
    script: &Script<'w>,
    scope: &Scope,
    runner: &mut Runner<'w>,
) -> Effects<'w> {
    let mut flow = Flow {
        site,
        script,
        scope,
        runner,
        variables: HashMap::new(),
        multiline: None,
        effects: Effects::default(),
    };
    let targets = targets(site.value(), &script.statements);
    for (statement, target) in script.statements.iter().zip(targets) {
        flow.statement(statement, target);
    }
    flow.effects
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Target {
    Env,
    Output,
    Path,
}

/// Where each statement writes, by its own redirection or by that of the group around it.
fn targets(text: &str, statements: &[Statement]) -> Vec<Option<Target>> {
    let mut targets = Vec::new();
    let mut groups = Vec::new();
    for statement in statements {
        let code = &text[statement.span.clone()];
        let target = TARGET
            .captures(code)
            .map(|found| match found[1].to_lowercase().as_str() {
                "env" => Target::Env,
                "path" => Target::Path,
                _ => Target::Output,
            });
        if code
            .trim_start_matches("then")
            .trim_start()
            .starts_with(['{', '('])
        {
            groups.push(targets.len());
        }
        if code.starts_with(['}', ')'])
            && let Some(start) = groups.pop()
            && target.is_some()
        {
            targets[start..].fill(target);
        }
        targets.push(target);
    }
    targets
}

struct Flow<'f, 'w> {
    site: &'f Site<'w>,
    script: &'f Script<'w>,
    scope: &'f Scope,
    runner: &'f mut Runner<'w>,
    variables: HashMap<&'w str, Value>,
    /// The `NAME<<DELIMITER` that is being written.
    multiline: Option<Multiline<'w>>,
    effects: Effects<'w>,
}

#[derive(Clone, Copy)]
struct Multiline<'w> {
    name: &'w str,
    /// Text cannot end the value early if it cannot guess the delimiter.
    is_random: bool,
}

impl<'w> Flow<'_, 'w> {
    fn statement(&mut self, statement: &Statement, target: Option<Target>) {
        static KEYWORDS: LazyLock<Regex> = pattern!(
            r"^(?:(?:if|elif|then|else|do|!|export|local|readonly|declare(?: -\w+)?)\s+|[{(]\s*)*"
        );
        static ASSIGNMENT: LazyLock<Regex> =
            pattern!(r"^(?:([A-Za-z_][A-Za-z0-9_]*)\+?=|\$([A-Za-z_][A-Za-z0-9_]*)\s*=)");
        static BINDING: LazyLock<Regex> =
            pattern!(r"^(?:for\s+(\w+)\s+in\s|(?:IFS=\S*\s+)?read\s+(?:-\w+\s+)*([\w ]+)<)");
        static EVALUATION: LazyLock<Regex> = pattern!(
            r#"(?xi) ^(?:sudo\s+)? (?: (?:eval|iex|invoke-expression)\s.*
              | (?:(?:ba|z|da)?sh|python3?|node|perl|ruby)\s+-[a-z]*[ce]\s+(?:"(?:[^"\\]|\\.)*"|\$\S+) )
            | ^(?:echo|printf)\s[^|]*\|\s*(?:ba|z|da)?sh\s*$"#
        );
        let keywords = KEYWORDS.find(self.code(&statement.span));
        let span =
            statement.span.start + keywords.map_or(0, |found| found.end())..statement.span.end;
        let code = self.code(&span);
        let assigned = ASSIGNMENT
            .captures(code)
            .filter(|_| !BINDING.is_match(code))
            .and_then(|found| found.get(1).or(found.get(2)));
        if let Some(name) = assigned.map(|name| name.as_str()) {
            // An assignment may stand in a branch, so only one from the variable itself replaces it.
            let mut read = self
                .script
                .expansions_in(&span)
                .iter()
                .skip(usize::from(code.starts_with('$')));
            let is_rewritten = read.any(|one| one.variable == Some(name));
            let value = self.value(&span);
            let value = if is_rewritten {
                value
            } else {
                value.or(&self.variable(name))
            };
            self.variables.insert(name, value);
        } else if let Some(found) = BINDING.captures(code) {
            let value = self.value(&span);
            let names = found
                .get(1)
                .or(found.get(2))
                .map_or("", |names| names.as_str());
            for name in names.split_whitespace() {
                self.variables.insert(name, value.clone());
            }
        } else if code.starts_with("[[")
            && let Some((_, regex)) = code.split_once("=~")
        {
            self.test_against(regex, &span);
        } else if let Some(found) = EVALUATION.find(code) {
            let evaluated = span.start..span.start + found.end();
            let variables = self
                .script
                .expansions_in(&evaluated)
                .iter()
                .filter_map(|one| one.variable);
            let value = variables.fold(Value::default(), |all, name| all.or(&self.variable(name)));
            let value = filtered(value, self.code(&evaluated));
            self.effects
                .evaluations
                .push((self.site.part(span.clone()), value));
        }
        if let Some(target) = target.or(code.contains("::set-output ").then_some(Target::Output)) {
            self.write_all(&span, statement.document.as_ref(), target);
        }
        if !code.starts_with("echo") && !code.starts_with("printf") {
            self.git(&span);
        }
    }

    /// A regex that spans the whole text, and has no wildcard, is taken to be a validation.
    fn test_against(&mut self, regex: &str, span: &Range<usize>) {
        let is_narrow = !regex.contains(".*") && !regex.contains(".+");
        let most = if is_narrow {
            Danger::Derived
        } else {
            Danger::Text
        };
        self.variables
            .insert("BASH_REMATCH", self.value(span).at_most(most));
        if regex.trim_start().starts_with('^') && regex.contains("$ ") {
            let tested = self.script.expansions_in(span).iter();
            for name in tested.filter_map(|one| one.variable) {
                self.variables
                    .insert(name, self.variable(name).at_most(most));
            }
        }
    }

    fn code(&self, span: &Range<usize>) -> &'w str {
        &self.site.value()[span.clone()]
    }

    fn variable(&self, name: &str) -> Value {
        let own = self.variables.get(name).cloned();
        own.unwrap_or_else(|| self.scope.variable(name))
    }

    /// What this stretch of the script prints or assigns.
    fn value(&self, span: &Range<usize>) -> Value {
        let code = self.code(span);
        let mut value = Value::default();
        for expansion in self.script.expansions_in(span) {
            value = value.or(&match expansion.variable {
                Some(name) => self.variable(name),
                None => self.scope.expand(self.code(&expansion.span)),
            });
        }
        let read = read_by(code, &value, self.runner.has_outsiders_files);
        value = value.or(&read);
        value.literals.clear();
        filtered(value, code).with_json(false)
    }

    fn write_all(&mut self, span: &Range<usize>, document: Option<&Range<usize>>, target: Target) {
        let Some(document) = document else {
            return self.write(span, target);
        };
        let mut start = document.start;
        for line in self.code(document).split_inclusive('\n') {
            self.write(&(start..start + line.trim_end().len()), target);
            start += line.len();
        }
    }

    fn write(&mut self, span: &Range<usize>, target: Target) {
        static NAME: LazyLock<Regex> = pattern!(
            r#"(?xi) ^\s* (?:(?:echo|printf|write-output)\s+(?:-\w+\s+)*)? ["']? (?:::set-output\ name=)?
            ([\w.-]+) (=|::|<<["']*\$?)"#
        );
        let value = self.value(span);
        let found = NAME.captures(self.code(span));
        if let Some((_, [name, operator])) = found.as_ref().map(|found| found.extract()) {
            self.multiline = operator.starts_with("<<").then_some(Multiline {
                name,
                is_random: operator.ends_with('$'),
            });
        }
        let named = found
            .and_then(|found| found.get(1))
            .map(|name| name.as_str());
        let name = named
            .or(self.multiline.map(|open| open.name))
            .unwrap_or(ANY);
        match target {
            Target::Output => return self.effects.outputs.add(name, &value),
            Target::Env if name != ANY => self.runner.exported.add(name, &value),
            Target::Env | Target::Path => {}
        }
        let danger = value.source.as_ref().map(|source| source.danger);
        let is_one_value = target == Target::Env
            && name != ANY
            && (danger == Some(Danger::Line) || self.multiline.is_some_and(|open| open.is_random));
        if !is_one_value {
            self.effects
                .exports
                .push((self.site.part(span.clone()), value));
        }
    }

    fn git(&mut self, span: &Range<usize>) {
        static COMMAND: LazyLock<Regex> = pattern!(
            r"(?x) \b(?:gh|hub)\s+pr\s+(checkout)\b
            | \bgit\s+(?:-[cC]\s+\S+\s+)* (fetch|checkout|switch|reset|merge|pull|rebase|cherry-pick|clone|worktree)\s"
        );
        let code = self.code(span);
        let Some(found) = COMMAND.captures(code) else {
            return;
        };
        let site = self
            .site
            .part(span.start + found.get_match().start()..span.end);
        let Some(verb) = found.get(2) else {
            return self.effects.checkouts.push(site);
        };
        let is_fork = self.value(span).is_fork;
        let names_fetched = |fetch: &mut Site| {
            let mut words = fetch.value()[fetch.span.clone()].split_whitespace();
            let branch =
                words.find_map(|word| Some(word.trim_matches(['"', '\'']).split_once(':')?.1));
            let mut arguments = code
                .split_whitespace()
                .map(|word| word.trim_matches(['"', '\'']));
            arguments.any(|word| word == "FETCH_HEAD" || Some(word) == branch)
        };
        if verb.as_str() == "fetch" {
            self.runner.fetched = is_fork.then_some(site).or(self.runner.fetched.take());
        } else if is_fork {
            self.effects.checkouts.push(site);
        } else {
            self.effects
                .checkouts
                .extend(self.runner.fetched.take_if(names_fetched));
        }
    }
}
