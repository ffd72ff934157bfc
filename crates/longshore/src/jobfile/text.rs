//! A job file's text, from its bytes as editors save them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

const MAX_BYTES: u64 = 1 << 20;

pub fn read(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| error.to_string())?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err("it is larger than 1 MiB, the limit for a job file".into());
    }
    let text = match bytes.as_slice() {
        [0xFF, 0xFE, units @ ..] => utf16(units, u16::from_le_bytes)?,
        [0xFE, 0xFF, units @ ..] => utf16(units, u16::from_be_bytes)?,
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => {
            String::from_utf8(rest.into()).map_err(|error| {
                let lines = rest[..error.utf8_error().valid_up_to()].split(|byte| *byte == b'\n');
                format!("line {} is not UTF-8; save the file as UTF-8", lines.count())
            })?
        }
    };
    if text.contains('\0') {
        return Err(
            "it holds NUL bytes, as binary files and UTF-16 without a byte-order mark do; \
                    save it as UTF-8"
                .into(),
        );
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, &'static str> {
    let (pairs, odd) = bytes.as_chunks();
    let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>();
    text.ok().filter(|_| odd.is_empty()).ok_or("it is damaged UTF-16; save it as UTF-8")
}
