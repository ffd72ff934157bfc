//! What a segment's headers mean.

use std::str::FromStr;
use std::time::Duration;

use percent_encoding::percent_decode_str;

use super::Options;
use super::http::Head;
use crate::sessions::Step;
use crate::store::{Refusal, Shape, Wish};

/// Far more than any cluster has. It bounds what a session remembers.
const MOST_SEGMENTS: u32 = 100_000;

pub(super) struct Request {
    pub wish: Wish,
    /// The same for all the requests of one scan or unload.
    pub key: Option<String>,
    pub segment: u32,
    /// Protocol 1. Protocol 0 is the bare rows.
    pub is_framed: bool,
    pub zstd: bool,
}

impl Request {
    pub fn parse(head: &Head, options: Options) -> Result<Request, Refusal> {
        let is_framed = match head.get("X-GP-PROTO") {
            None => options.usual_protocol.ok_or_else(|| invalid("no gp-proto"))? == 1,
            Some("0") => false,
            Some("1") => true,
            Some(_) => return Err(invalid("invalid gp-proto")),
        };
        let path = decode(&head.target)?;
        let transform = head.get("X-GP-TRANSFORM").map(str::to_owned);
        let key = match ["X-GP-XID", "X-GP-CID", "X-GP-SN"].map(|name| head.get(name)) {
            [None, None, None] => None,
            [Some(transaction), Some(command), Some(scan)] => {
                // Two clusters may use the same ids, but not the same port and database as well.
                let cluster = ["X-GP-MASTER_PORT", "X-GP-DATABASE"].map(|name| head.get(name));
                let ids = (transaction, command, scan, cluster);
                Some(format!("{ids:?} {is_framed} {transform:?} {path}"))
            }
            _ => return Err(invalid("missing X-GP-* header")),
        };
        let count = number(head, "X-GP-SEGMENT-COUNT")?.unwrap_or(MOST_SEGMENTS);
        let segment = number(head, "X-GP-SEGMENT-ID")?.unwrap_or(0);
        if segment >= count || count > MOST_SEGMENTS {
            return Err(invalid("X-GP-SEGMENT-ID is out of range"));
        }
        let zstd = options.compress && head.says("X-GP-ZSTD", "1");
        let zstd = zstd && (is_framed || head.method == "POST");
        let wish = Wish { path, transform, shape: shape(head)? };
        Ok(Request { wish, key, segment, is_framed, zstd })
    }
}

pub(super) fn decode(target: &str) -> Result<String, Refusal> {
    let path = percent_decode_str(target).decode_utf8().ok();
    let path = path.filter(|path| path.starts_with('/') && !path.contains('\0'));
    Ok(path.ok_or_else(|| invalid("unable to set path"))?.into())
}

pub(super) fn step(head: &Head, wait: Duration) -> Result<Step, Refusal> {
    // Done repeats the last batch's number.
    if head.get("X-GP-DONE").is_some() {
        let of_segments = number(head, "X-GP-SEGMENT-COUNT")?.unwrap_or(MOST_SEGMENTS);
        return Ok(Step::Done { of_segments, wait });
    }
    Ok(number(head, "X-GP-SEQ")?.map_or(Step::Unnumbered, Step::Numbered))
}

fn invalid(why: &str) -> Refusal {
    Refusal::new(400, format!("invalid request ({why})"))
}

fn number<T: FromStr>(head: &Head, name: &str) -> Result<Option<T>, Refusal> {
    let parsed = head.get(name).map(str::parse).transpose();
    parsed.map_err(|_| invalid(&format!("{name} is out of range")))
}

fn shape(head: &Head) -> Result<Shape, Refusal> {
    let mut shape = csv_options(head.get("X-GP-CSVOPT").unwrap_or("m0x92q0n0h0"))
        .ok_or_else(|| Refusal::new(400, "bad request, csvopt doesn't match the format"))?;
    if let Some(hex) = head.get("X-GP-LINE-DELIM-STR").filter(|hex| !hex.is_empty()) {
        let byte = |at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok();
        let bytes: Option<Vec<u8>> = (0..hex.len()).step_by(2).map(byte).collect();
        let bytes = bytes.ok_or_else(|| Refusal::new(400, "invalid EOL encoding"))?;
        if !head.says("X-GP-LINE-DELIM-LENGTH", &bytes.len().to_string()) {
            return Err(Refusal::new(400, "invalid EOL length"));
        }
        shape.terminator = Some(bytes);
    }
    Ok(shape)
}

/// Reads the likes of `m1x 34q 34n0h1`: letters in any order, each with a padded number.
fn csv_options(text: &str) -> Option<Shape> {
    let value = |letter: char| {
        let digits = text.split_once(letter)?.1.split(char::is_alphabetic).next()?;
        // A byte over 127 is printed as a signed one.
        digits.trim().parse::<i16>().ok().filter(|it| (-128..256).contains(it)).map(|it| it as u8)
    };
    let terminator = match if text.contains('n') { value('n')? } else { 0 } {
        0 => None,
        1 => Some(b"\n".into()),
        2 => Some(b"\r".into()),
        3 => Some(b"\r\n".into()),
        _ => return None,
    };
    let quote = Some(value('q')?).filter(|_| value('m') != Some(0));
    value('m')?;
    Some(Shape { quote, escape: Some(value('x')?), terminator, has_header: value('h')? != 0 })
}
