//! Tells the steps that publish a release.

use std::sync::LazyLock;

use regex::Regex;

use super::model::{commands, input, is_on, text};
use crate::base::text::pattern;
use crate::repo::document::Node;

static DRY_RUN: LazyLock<Regex> = pattern!(r"--(?:dry-?run|snapshot)(?:=true)?(?:\s|$)");

/// How the step publishes, if it does.
pub fn publishing(step: &Node) -> Option<String> {
    publishing_action(step).or_else(|| publishing_command(step))
}

fn publishing_action(step: &Node) -> Option<String> {
    static ACTION: LazyLock<Regex> = pattern!(
        r"(?xi) ^ (?:
            pypa/gh-action-pypi-publish | softprops/action-gh-release | ncipollo/release-action
          | actions/create-release | actions/upload-release-asset | svenstaro/upload-release-action
          | goreleaser/goreleaser-action | js-devtools/npm-publish | rubygems/release-gem
          | taiki-e/(?:create-gh-release|upload-rust-binary)-action | katyo/publish-crates
          | haaleo/publish-vscode-extension | changesets/action ) @"
    );
    let used = text(step, "uses");
    let pushes = used.starts_with("docker/build-push-action@")
        && step.get("with").is_some_and(|with| is_on(with, "push"));
    let prepares = match used.split('@').next() {
        Some("changesets/action") => input(step, "publish").is_empty(),
        Some("goreleaser/goreleaser-action") => {
            input(step, "install-only") == "true"
                || matches!(
                    input(step, "args").split(' ').next(),
                    Some("check" | "build")
                )
        }
        _ => false,
    };
    let is_dry_run = DRY_RUN.is_match(input(step, "args")) || input(step, "dry-run") == "true";
    if pushes || (ACTION.is_match(used) && !prepares && !is_dry_run) {
        return Some(format!(
            "publishes with {}",
            used.split('@').next().unwrap_or(used)
        ));
    }
    None
}

fn publishing_command(step: &Node) -> Option<String> {
    static COMMAND: LazyLock<Regex> = pattern!(
        r"(?x) \b (?:
            (?: cargo|npm|pnpm|yarn|bun|deno|jsr|poetry|uv|flit|hatch|pdm|maturin|vsce|ovsx|lerna
              | changeset|pub|hex|gradlew? )
            (?:\s+(?:(?:--filter|--workspace|--prefix|workspace|-[FCw])\s+\S+
                   |[-+]\S+|npm|workspaces))*
            [\s.]+ publish
          | (?:twine|maturin) \s+ upload | gh \s+ release \s+ (?:create|upload)
          | gh \s+ release \s+ edit \s .* --draft=false
          | (?:docker|podman|buildah|gem|nuget|helm|trunk) (?:\s+(?:image|manifest))? \s+ push
          | docker \s+ buildx? \s .* --push | mvnw? \s .* \b deploy
          | goreleaser \s+ release | semantic-release ) \b"
    );
    static INSTALLING: LazyLock<Regex> =
        pattern!(r"^\s*(?:npm|pnpm|yarn|pip3?|pipx|uv tool) (?:install|add|i) [^`(]*$");
    static COMMENT: LazyLock<Regex> = pattern!(r#"\s#[^"']*$"#);
    let commands = commands(text(step, "run"));
    let each = commands
        .iter()
        .flat_map(|line| COMMENT.split(line))
        .flat_map(|line| line.split(['&', ';', '|']));
    let mut real = each.filter(|one| !DRY_RUN.is_match(one) && !INSTALLING.is_match(one));
    real.find_map(|command| Some(format!("runs `{}`", COMMAND.find(command)?.as_str())))
}
