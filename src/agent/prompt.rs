//! Builds a unit's prompt. The tree's files add to it as quoted data; they are never templates, and
//! remove nothing.

use std::sync::LazyLock;

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value, json};

use super::{Filed, tools};
use crate::base::digest;
use crate::base::text::Secrets;
use crate::repo::spec::Domains;
use crate::run::{Plan, Role, Tally, Unit};

/// The templates of a standing review's prompt. Its statement keeps their hash.
pub const REVIEW_TEMPLATES: [&str; 2] = [
    include_str!("../../audit-prompts/_builtin/reviewing.md"),
    include_str!("../../audit-prompts/_builtin/review.md"),
];

macro_rules! template {
    ($name:literal) => {
        template!($name, $name)
    };
    ($name:literal, $file:literal) => {
        (
            $name,
            include_str!(concat!("../../audit-prompts/_builtin/", $file, ".md")),
        )
    };
}

const TEMPLATES: &[(&str, &str)] = &[
    ("reviewing", REVIEW_TEMPLATES[0]),
    ("review", REVIEW_TEMPLATES[1]),
    template!("answering"),
    template!("brief"),
    template!("calling"),
    template!("cluster"),
    template!("compile"),
    template!("files"),
    template!("fix"),
    template!("judge"),
    template!("lens"),
    template!("profile"),
    template!("qualitative"),
    template!("refute", "judge"),
    template!("rules"),
    template!("standing"),
    template!("task"),
    template!("verify"),
];

static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_filter("quoted", quoted);
    for (name, source) in TEMPLATES {
        environment
            .add_template(name, source)
            .expect("a built-in prompt is a valid template");
    }
    environment
});

pub struct Prompt {
    /// This is the same for every unit and comes first, so that a provider can cache it.
    pub standing: String,
    pub task: String,
}

impl Prompt {
    pub fn new(
        domains: &Domains,
        unit: &Unit,
        assignment: &Value,
        by_command: bool,
    ) -> Result<Self> {
        let domain = unit.domain.as_deref().and_then(|name| domains.named(name));
        let tools = if by_command {
            usable_tools(unit, assignment)
        } else {
            Vec::new()
        };
        let context = json!({
            "tools": tools,
            "preamble": domains.preamble.trim(),
            "guidance": domain.map_or("", |domain| &domain.guidance),
            "specs": domain.map_or(&[][..], |domain| &domain.specs),
            "assignment": assignment,
            "template": if assignment["role"] == Role::Rules.name() { Role::Rules } else { unit.role() }.name(),
        });
        let render = |name| ENVIRONMENT.get_template(name)?.render(Serde(&context));
        if unit.role() == Role::Review {
            Ok(Self {
                standing: render("reviewing")?,
                task: render("review")?,
            })
        } else {
            Ok(Self {
                standing: render("standing")?,
                task: render("task")?,
            })
        }
    }

    /// What a unit's first attempt would be given.
    pub fn first(
        domains: &Domains,
        plan: &Plan,
        filed: &Filed,
        unit: &Unit,
        by_command: bool,
    ) -> Result<Self> {
        Self::new(
            domains,
            unit,
            &tools::assignment(plan, filed, unit, &Tally::default()),
            by_command,
        )
    }

    pub fn masked(self, secrets: &Secrets) -> Self {
        Self {
            standing: secrets.mask(&self.standing).into_owned(),
            task: secrets.mask(&self.task).into_owned(),
        }
    }

    pub fn whole(&self) -> String {
        format!("{}\n\n{}\n", self.standing, self.task)
    }
}

/// The definitions of the tools that are worth explaining to this unit.
fn usable_tools(unit: &Unit, assignment: &Value) -> Vec<Value> {
    let mut tools = tools::definitions(unit.role());
    tools.retain(|tool| match tool["name"].as_str() {
        Some("record_ruling") => !unit.entries.is_empty(),
        Some("record_result") => !unit.owes.is_empty(),
        Some("run_probe") => assignment["probes"] == true,
        _ => true,
    });
    tools
}

/// Fences text between tags named after its own hash, which it therefore cannot contain.
fn quoted(text: &str) -> String {
    let tag = format!("from-repository-{}", digest::key(&[text]));
    format!("<{tag}>\n{text}\n</{tag}>")
}
