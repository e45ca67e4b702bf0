//! The commit that a tag or a branch names.

use super::{Client, Error, ErrorKind, Repository, segment};

/// A tag may name another tag. No honest chain is this long.
const MOST_TAGS: usize = 5;

impl Client {
    /// A tag wins over a branch of the same name, as it does in a workflow. `None` if there is neither.
    pub async fn commit_of(
        &self,
        repository: &Repository,
        name: &str,
    ) -> Result<Option<String>, Error> {
        // git allows no such name, and in an address it could lead to another route.
        if name
            .split('/')
            .any(|part| part.is_empty() || part.starts_with('.'))
        {
            return Ok(None);
        }
        let name: Vec<_> = name.split('/').map(segment).collect();
        for kind in ["tags", "heads"] {
            let route = repository.route(&format!("/git/ref/{kind}/{}", name.join("/")));
            match self.peel(repository, route).await {
                Err(Error {
                    kind: ErrorKind::NotFound(_),
                    ..
                }) => {}
                found => return found.map(Some),
            }
        }
        Ok(None)
    }

    /// An annotated tag has a hash of its own, which is not that of its commit.
    async fn peel(&self, repository: &Repository, mut route: String) -> Result<String, Error> {
        for _ in 0..MOST_TAGS {
            let reply = self.get(&route).await?;
            let is_hash =
                |sha: &&str| sha.len() == 40 && sha.bytes().all(|byte| byte.is_ascii_hexdigit());
            let sha = reply["object"]["sha"].as_str().filter(is_hash);
            match (reply["object"]["type"].as_str(), sha) {
                (Some("commit"), Some(sha)) => return Ok(sha.to_owned()),
                (Some("tag"), Some(sha)) => route = repository.route(&format!("/git/tags/{sha}")),
                _ => break,
            }
        }
        Err(Error::new(
            &route,
            ErrorKind::Other("it names no commit".into()),
        ))
    }
}
