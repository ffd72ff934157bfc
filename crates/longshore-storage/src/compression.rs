//! Tells compression from a source's first bytes, and undoes it.

use std::fmt;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use crate::error::{Context, Error};

/// One tar header, the longest of the signatures.
const HEAD_SIZE: usize = 512;

/// The largest window that `zstd --long` can ask for. Memory goes only to the one it did ask for.
const ZSTD_WINDOW_LOG_MAX: u32 = if usize::BITS == 64 { 31 } else { 30 };

/// A compression that is undone while reading, through every member, frame or stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Zstd,
    Bzip2,
    Xz,
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Compression::Gzip => "gzip",
            Compression::Zstd => "zstd",
            Compression::Bzip2 => "bzip2",
            Compression::Xz => "xz",
        })
    }
}

impl Compression {
    /// The compression that a file's name ends in.
    pub fn from_name(path: &Path) -> Option<Compression> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "gz" | "gzip" => Some(Compression::Gzip),
            "zst" | "zstd" => Some(Compression::Zstd),
            "bz2" | "bzip2" => Some(Compression::Bzip2),
            "xz" => Some(Compression::Xz),
            _ => None,
        }
    }

    fn from_content(head: &[u8]) -> Option<Compression> {
        match head {
            [0x1f, 0x8b, 0x08, ..] => Some(Compression::Gzip),
            // A frame, or a skippable frame.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Some(Compression::Zstd)
            }
            // Text may begin "BZh9", so the start of a block, or the end of the stream, must follow.
            [b'B', b'Z', b'h', b'1'..=b'9', rest @ ..]
                if rest.starts_with(b"1AY&SY") || rest.starts_with(b"\x17\x72\x45\x38\x50\x90") =>
            {
                Some(Compression::Bzip2)
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Compression::Xz),
            _ => None,
        }
    }

    fn decoder(self, input: impl BufRead + Send + 'static) -> io::Result<Box<dyn Read + Send>> {
        Ok(match self {
            Compression::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            Compression::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(input)?;
                decoder.window_log_max(ZSTD_WINDOW_LOG_MAX)?;
                Box::new(decoder)
            }
            Compression::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
            Compression::Xz => Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(input)),
        })
    }
}

/// Gives a reader of the content, and the compression that it undoes.
pub(crate) fn decode(
    mut stored: impl Read + Send + 'static,
    name: &Arc<str>,
    buffer_size: usize,
) -> Result<(Box<dyn Read + Send>, Option<Compression>), Error> {
    let head = read_head(&mut stored).doing("read", &**name)?;
    // A browser may unpack a download and keep its name, so a suffix counts only against content
    // that is not text. The decoder then says what is wrong with it.
    let by_suffix = || Compression::from_name(Path::new(&**name)).filter(|_| !is_plain_text(&head));
    let compression = match Compression::from_content(&head) {
        None => refuse_packed(&head, name).map(|()| by_suffix())?,
        found => found,
    };
    let is_empty = head.is_empty();
    let whole = Cursor::new(head).chain(stored);
    let Some(compression) = compression else { return Ok((Box::new(whole), None)) };
    if is_empty {
        return Err(damaged(name, compression, "it is empty"));
    }
    let decoder = compression.decoder(BufReader::with_capacity(buffer_size, whole));
    let decoder = decoder.doing("decompress", &**name)?;
    let reader = Decoded { decoder, compression, name: name.clone(), head: None, failure: None };
    Ok((Box::new(reader), Some(compression)))
}

fn read_head(reader: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(HEAD_SIZE);
    reader.take(HEAD_SIZE as u64).read_to_end(&mut head)?;
    Ok(head)
}

/// Whether the head is UTF-8 text, and not the printable start of a compressed file.
fn is_plain_text(head: &[u8]) -> bool {
    let is_cut_signature = matches!(head, [] | [0x1f] | [0x28] | [b'B'] | [b'B', b'Z'])
        || (head.starts_with(b"BZh") && head.len() < b"BZh91AY&SY".len());
    let is_utf8 = match str::from_utf8(head) {
        Ok(_) => true,
        Err(error) => error.error_len().is_none() && head.len() == HEAD_SIZE,
    };
    is_utf8 && !is_cut_signature && !head.contains(&0)
}

fn refuse_packed(head: &[u8], name: &str) -> Result<(), Error> {
    const UNPACK: &str = "unpack it first";
    let (what, remedy) = match head {
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] | [b'P', b'K', 7, 8, ..] => (
            "a zip archive or a workbook",
            "unpack it, pipe it in from `unzip -p`, or save the workbook as CSV",
        ),
        [0xd0, 0xcf, 0x11, 0xe0, 0xa1, 0xb1, 0x1a, 0xe1, ..] => {
            ("an old or encrypted Office document", "save it as CSV")
        }
        [b'7', b'z', 0xbc, 0xaf, 0x27, 0x1c, ..] => ("a 7-Zip archive", UNPACK),
        [b'R', b'a', b'r', b'!', 0x1a, 0x07, ..] => ("a RAR archive", UNPACK),
        [0x04, 0x22, 0x4d, 0x18, ..] => ("LZ4 data", "pipe it in from `lz4 -dc`"),
        [0x1f, 0x9d, ..] => ("data packed by `compress`", "pipe it in from `gzip -dc`"),
        _ if matches!(head.get(257..265), Some(b"ustar\x0000" | b"ustar  \0")) => {
            ("a tar archive", "unpack it, or pipe one member in from `tar -xOf`")
        }
        _ if Compression::from_content(head).is_some() => ("data that is compressed twice", UNPACK),
        _ => return Ok(()),
    };
    Err(Error::Packed { name: name.into(), what, remedy })
}

fn damaged(name: &str, compression: Compression, reason: impl Into<String>) -> Error {
    Error::Damaged { name: name.into(), compression, reason: reason.into() }
}

/// A decoder whose errors name the file, and which never follows an error with a clean end.
struct Decoded {
    decoder: Box<dyn Read + Send>,
    compression: Compression,
    name: Arc<str>,
    /// The first of the output, once it has been checked for an archive.
    head: Option<Cursor<Vec<u8>>>,
    failure: Option<String>,
}

impl Decoded {
    fn read_content(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let head = match &mut self.head {
            Some(head) => head,
            None => {
                let head = read_head(&mut self.decoder)?;
                refuse_packed(&head, &self.name)?;
                self.head.insert(Cursor::new(head))
            }
        };
        head.chain(&mut self.decoder).read(buffer)
    }

    fn explain(&self, error: io::Error) -> Error {
        error.downcast().unwrap_or_else(|error| {
            let reason = match error.kind() {
                io::ErrorKind::UnexpectedEof => {
                    "it is cut off, or has stray bytes at its end".into()
                }
                _ => format!("it is corrupt, or has other data after its end ({error})"),
            };
            damaged(&self.name, self.compression, reason)
        })
    }
}

impl Read for Decoded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(message) = &self.failure {
            return Err(io::Error::other(message.clone()));
        }
        if buffer.is_empty() {
            return Ok(0);
        }
        self.read_content(buffer).map_err(|error| {
            let error = self.explain(error);
            self.failure = Some(error.to_string());
            error.into()
        })
    }
}
