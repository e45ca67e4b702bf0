//! Files saved with a BOM, CRLF or UTF-16 read like clean ones.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Encoding {
    Utf8 { bom: bool },
    Utf16 { big_endian: bool, bom: bool },
}

impl Encoding {
    pub fn of(bytes: &[u8]) -> Self {
        // Without a BOM, UTF-16 shows as ASCII with a NUL beside every letter.
        let ascii_at = |letter: usize| {
            let printable = |byte: u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
            let pairs = || bytes.chunks_exact(2).take(64);
            let plain = pairs().filter(|pair| printable(pair[letter]) && pair[1 - letter] == 0).count();
            bytes.len() >= 4 && plain * 10 >= pairs().count() * 9
        };
        match bytes {
            [0xEF, 0xBB, 0xBF, ..] => Self::Utf8 { bom: true },
            [0xFF, 0xFE, ..] => Self::Utf16 { big_endian: false, bom: true },
            [0xFE, 0xFF, ..] => Self::Utf16 { big_endian: true, bom: true },
            [_, 0, ..] if ascii_at(0) => Self::Utf16 { big_endian: false, bom: false },
            [0, ..] if ascii_at(1) => Self::Utf16 { big_endian: true, bom: false },
            _ => Self::Utf8 { bom: false },
        }
    }

    /// Whether the bytes only pose as UTF-16: a shell would still run the ASCII in them.
    pub fn disguises_ascii(bytes: &[u8]) -> bool {
        let mut runs = bytes.split(|byte| !(byte.is_ascii_graphic() || byte.is_ascii_whitespace()));
        matches!(Self::of(bytes), Self::Utf16 { .. }) && runs.any(|run| run.len() >= 6)
    }

    fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        match self {
            Self::Utf8 { bom } => {
                let bytes = &bytes[if bom { 3 } else { 0 }..];
                str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
            }
            Self::Utf16 { big_endian, bom } => {
                let unit = if big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
                let units = bytes.chunks_exact(2).skip(usize::from(bom)).map(|pair| unit([pair[0], pair[1]]));
                char::decode_utf16(units).map(|letter| letter.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
            }
        }
    }

    fn encode(self, text: &str) -> Vec<u8> {
        let (Self::Utf8 { bom } | Self::Utf16 { bom, .. }) = self;
        let text = if bom { format!("\u{feff}{text}") } else { text.to_owned() };
        match self {
            Self::Utf8 { .. } => text.into_bytes(),
            Self::Utf16 { big_endian: true, .. } => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            Self::Utf16 { .. } => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        }
    }
}

/// Any bytes as UTF-8 with LF line ends. What is not valid becomes U+FFFD, so that `.` still matches it.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let text = Encoding::of(bytes).decode(bytes);
    if memchr::memchr(b'\r', text.as_bytes()).is_some() { text.replace("\r\n", "\n").into() } else { text }
}

/// The text of bytes that open with the BOM of UTF-32, which no file of failif's own may be in.
pub fn as_utf32(bytes: &[u8]) -> Option<String> {
    let (units, unit): (_, fn([u8; 4]) -> u32) = match bytes {
        [0xFF, 0xFE, 0, 0, rest @ ..] => (rest, u32::from_le_bytes),
        [0, 0, 0xFE, 0xFF, rest @ ..] => (rest, u32::from_be_bytes),
        _ => return None,
    };
    let letter = |bytes: &[u8; 4]| char::from_u32(unit(*bytes)).unwrap_or(char::REPLACEMENT_CHARACTER);
    Some(units.as_chunks().0.iter().map(letter).collect::<String>().replace("\r\n", "\n"))
}

/// A file that the user named, decoded.
pub fn read(path: &Path) -> Result<String> {
    Ok(decode(&std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?).into_owned())
}

/// For a file too large to hold: drops a BOM and turns UTF-16 into UTF-8.
pub fn decoding_reader(bytes: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

/// A user's file, edited line by line and saved as it was found.
pub struct Editable {
    /// Each with its own line end.
    pub lines: Vec<String>,
    encoding: Encoding,
}

impl Editable {
    /// `None` when saving would not give the same bytes back, as with a legacy code page.
    pub fn open(bytes: &[u8]) -> Option<Self> {
        let encoding = Encoding::of(bytes);
        let lines = encoding.decode(bytes).split_inclusive('\n').map(str::to_owned).collect();
        Some(Self { lines, encoding }).filter(|file| file.bytes() == bytes)
    }

    /// Inserts a line before the one at this index, counted from 0.
    pub fn insert(&mut self, index: usize, line: &str) {
        let end = if self.lines.first().is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" };
        if let Some(before) = self.lines[..index].last_mut().filter(|line| !line.ends_with('\n')) {
            before.push_str(end);
        }
        self.lines.insert(index, format!("{line}{end}"));
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.encoding.encode(&self.lines.concat())
    }
}
