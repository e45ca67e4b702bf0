//! Reads a listed file, and refuses any version of it but the one that was listed.

use std::io::{self, Read, Seek};
use std::sync::PoisonError;

use sha2::{Digest, Sha256};

use super::walk::Stamp;
use super::{File, Tree};
use crate::{digest, text};

/// A larger file is searched as a stream, and cannot be parsed or quoted.
const LARGEST_WHOLE: u64 = 32 << 20;

/// Past either of these a file is data or generated, and no agent is made to read all of it.
const LARGEST_SOURCE: usize = 200_000;
const LONGEST_SOURCE_LINE: usize = 10_000;

pub enum Content {
    Whole(Vec<u8>),
    Huge(std::fs::File),
}

#[derive(Clone, Debug)]
pub struct Fingerprint {
    pub sha256: String,
    /// Text that a model could read from end to end.
    pub legible: bool,
}

#[derive(Debug)]
pub enum ReadError {
    Io(io::Error),
    Drifted,
    TooLarge,
}

impl Tree {
    pub fn read(&self, file: &File) -> Result<Content, ReadError> {
        let (mut opened, stamp) = self.open_listed(file)?;
        if stamp.size > LARGEST_WHOLE {
            let intact = stamp == file.stamp || self.same_content(file);
            return if intact { Ok(Content::Huge(opened)) } else { Err(self.note_drift(file)) };
        }
        // Asking for one byte more than it should have shows its end without a second call.
        let mut bytes = vec![0; stamp.size as usize + 1];
        let length = opened.read(&mut bytes)?;
        bytes.truncate(length);
        if length as u64 != stamp.size {
            opened.take(LARGEST_WHOLE + 1).read_to_end(&mut bytes)?;
        }
        if stamp != file.stamp || bytes.len() as u64 != stamp.size {
            // Touched or saved again with the same bytes is no change.
            if file.fingerprint.get().is_none_or(|known| known.sha256 != digest::sha256(&bytes)) {
                return Err(self.note_drift(file));
            }
        } else if self.fingerprinting {
            file.fingerprint.get_or_init(|| Fingerprint::of(&bytes));
        }
        Ok(Content::Whole(bytes))
    }

    /// Reads the file only if nothing has yet.
    pub fn fingerprint<'f>(&self, file: &'f File) -> Result<&'f Fingerprint, ReadError> {
        if let Some(known) = file.fingerprint.get() {
            return Ok(known);
        }
        Ok(match self.read(file)? {
            Content::Whole(bytes) => file.fingerprint.get_or_init(|| Fingerprint::of(&bytes)),
            Content::Huge(opened) => {
                let sha256 = hash_stream(opened)?;
                file.fingerprint.get_or_init(|| Fingerprint { sha256, legible: false })
            }
        })
    }

    /// Whether the file on disk still has the bytes that were fingerprinted.
    pub(super) fn same_content(&self, file: &File) -> bool {
        let now = self.open_listed(file).ok().and_then(|(opened, _)| hash_stream(opened).ok());
        file.fingerprint.get().is_some_and(|known| Some(&known.sha256) == now.as_ref())
    }

    fn open_listed(&self, file: &File) -> Result<(std::fs::File, Stamp), ReadError> {
        let mut options = std::fs::OpenOptions::new();
        // Since the walk it may have become a link, or a pipe that would block.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::custom_flags(
            &mut options,
            (rustix::fs::OFlags::NOFOLLOW | rustix::fs::OFlags::NONBLOCK).bits() as i32,
        );
        let opened = options.read(true).open(self.root.join(&file.real))?;
        let metadata = opened.metadata()?;
        if metadata.is_file() { Ok((opened, Stamp::of(&metadata))) } else { Err(self.note_drift(file)) }
    }

    fn note_drift(&self, file: &File) -> ReadError {
        self.drifted.lock().unwrap_or_else(PoisonError::into_inner).insert(file.path.clone());
        ReadError::Drifted
    }
}

impl Fingerprint {
    fn of(bytes: &[u8]) -> Self {
        let legible = bytes.len() <= LARGEST_SOURCE && {
            let text = text::decode(bytes);
            !text::is_binary(&text, bytes.len()) && text.lines().all(|line| line.len() <= LONGEST_SOURCE_LINE)
        };
        Self { sha256: digest::sha256(bytes), legible }
    }
}

fn hash_stream(mut opened: std::fs::File) -> io::Result<String> {
    opened.rewind()?;
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 1 << 18]);
    loop {
        match opened.read(&mut buffer)? {
            0 => return Ok(digest::hex(&hasher.finalize())),
            length => hasher.update(&buffer[..length]),
        }
    }
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl std::fmt::Display for ReadError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Io(error) => write!(formatter, "it cannot be read ({error})"),
            Self::Drifted => write!(formatter, "it changed during the run"),
            Self::TooLarge => {
                write!(formatter, "it is larger than {} MiB, so it can only be searched", LARGEST_WHOLE >> 20)
            }
        }
    }
}

impl std::error::Error for ReadError {}
