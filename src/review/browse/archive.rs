//! Opens a sealed archive, or the zip file that GitHub serves one in, to a private folder.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::base::state_dir;
use crate::output::seal::{self, Identities};

/// The name that the workflow gives a sealed run within its artifact.
const SEALED_RUN: &str = "run.age";

/// The run in the clear. It is deleted when this is dropped.
pub struct Unsealed(TempDir);

impl Unsealed {
    pub fn open(archive: &Path, identity: Option<&Path>) -> Result<Self> {
        let identity = identity
            .context("a sealed archive needs the identity that `failif seal keygen` wrote")?;
        let identities = Identities::read(identity)?;
        let scratch = tempfile::Builder::new()
            .prefix("failif-browse-")
            .tempdir()?;
        state_dir::make_private(scratch.path())?;
        let unzipped = unzip(archive, scratch.path())
            .with_context(|| format!("cannot open {}", archive.display()))?;
        let unsealed = Self(scratch);
        let sealed = unzipped.as_deref().unwrap_or(archive);
        seal::open(sealed, &identities, &unsealed.path())?;
        Ok(unsealed)
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().join("run")
    }
}

/// A path as it is typed or pasted into a page, where no shell reads it.
pub fn as_typed(path: &str) -> PathBuf {
    let path = path.trim().trim_matches(['"', '\'']);
    match path.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => path.into(),
    }
}

/// Takes the sealed run out of a zip file. Returns `None` for any other kind of file.
fn unzip(archive: &Path, folder: &Path) -> Result<Option<PathBuf>> {
    let mut file = File::open(archive)?;
    let mut signature = [0; 2];
    if file.read_exact(&mut signature).is_err() || signature != *b"PK" {
        return Ok(None);
    }
    // Ciphertext does not compress, so whatever grows beyond this is no archive.
    let largest = file.metadata()?.len().saturating_mul(2);
    let mut zipped = zip::ZipArchive::new(file)
        .ok()
        .context("the zip file is cut off or damaged; download it again")?;
    let mut sealed = Vec::new();
    for index in 0..zipped.len() {
        let name = zipped
            .by_index_raw(index)?
            .enclosed_name()
            .unwrap_or_default();
        if name.extension().is_some_and(|extension| extension == "age") {
            sealed.push((name.ends_with(SEALED_RUN), index));
        }
    }
    let (_, index) = sealed
        .into_iter()
        .max()
        .context("the zip file holds no sealed run; download the artifact `sealed-run`")?;
    let path = folder.join(SEALED_RUN);
    let mut content = zipped.by_index(index)?.take(largest);
    io::copy(&mut content, &mut File::create(&path)?)
        .context("the zip file is damaged; download it again")?;
    Ok(Some(path))
}
