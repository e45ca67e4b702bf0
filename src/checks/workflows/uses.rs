//! What a `uses` names, and whether that can change.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::text::pattern;

pub enum Uses<'u> {
    /// A path in this repository.
    Local(&'u str),
    Image(&'u str),
    Remote(Remote<'u>),
}

pub struct Remote<'u> {
    /// `OWNER/NAME`.
    pub repository: &'u str,
    pub path: &'u str,
    /// A tag, a branch or a commit.
    pub reference: &'u str,
}

impl<'u> Uses<'u> {
    pub fn parse(used: &'u str) -> Self {
        let used = used.trim();
        if let Some(path) = used.strip_prefix("./").or(used.strip_prefix("$/")) {
            return Self::Local(path);
        }
        if let Some(image) = used.strip_prefix("docker://") {
            return Self::Image(image);
        }
        let (name, reference) = used.split_once('@').unwrap_or((used, ""));
        let second_slash = name.match_indices('/').nth(1);
        let (repository, path) = name.split_at(second_slash.map_or(name.len(), |(at, _)| at));
        Self::Remote(Remote {
            repository,
            path,
            reference,
        })
    }
}

impl Remote<'_> {
    pub fn is_pinned(&self) -> bool {
        static RELEASE: LazyLock<Regex> = pattern!(r"^v[0-9]+\.[0-9]+\.[0-9]+$");
        // Its provenance verifies only when it is called by a release tag.
        let is_slsa = self
            .repository
            .eq_ignore_ascii_case("slsa-framework/slsa-github-generator");
        is_hash(self.reference, 40) || (is_slsa && RELEASE.is_match(self.reference))
    }
}

pub fn has_digest(image: &str) -> bool {
    let digest = image.trim().rsplit_once("@sha256:");
    digest.is_some_and(|(_, digest)| is_hash(digest, 64))
}

pub fn is_hash(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
