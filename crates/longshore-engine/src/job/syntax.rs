//! How option values are written.

use std::fmt::{self, Display};
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp};
use serde::Serialize;

/// A setting for one column, written `COLUMN=VALUE`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ForColumn<T> {
    pub column: String,
    pub value: T,
}

impl<T: FromStr<Err: Display>> FromStr for ForColumn<T> {
    type Err = String;

    fn from_str(written: &str) -> Result<ForColumn<T>, String> {
        let at = outside_quotes(written, '=').next().ok_or("write it as COLUMN=VALUE")?;
        let value = written[at + 1..].parse().map_err(|error: T::Err| error.to_string())?;
        Ok(ForColumn { column: unquote(&written[..at]), value })
    }
}

/// The names in a comma-separated list. One that holds a comma, or is `-`, goes in double quotes;
/// a bare `-` or nothing stands for no name.
pub(crate) fn names(list: &str) -> Vec<Option<String>> {
    let mut start = 0;
    let ends = outside_quotes(list, ',').chain([list.len()]);
    ends.map(|end| {
        let name = list[std::mem::replace(&mut start, end + 1)..end].trim();
        (!matches!(name, "" | "-")).then(|| unquote(name))
    })
    .collect()
}

fn outside_quotes(text: &str, wanted: char) -> impl Iterator<Item = usize> {
    let mut quoted = false;
    text.char_indices().filter_map(move |(at, character)| {
        quoted ^= character == '"';
        (character == wanted && !quoted).then_some(at)
    })
}

fn unquote(name: &str) -> String {
    let name = name.trim();
    match name.strip_prefix('"').and_then(|name| name.strip_suffix('"')) {
        Some(inner) => inner.replace("\"\"", "\""),
        None => name.into(),
    }
}

/// How many bad rows may pass.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RejectLimit(pub u64);

impl RejectLimit {
    pub const UNLIMITED: RejectLimit = RejectLimit(u64::MAX);
}

impl FromStr for RejectLimit {
    type Err = &'static str;

    fn from_str(written: &str) -> Result<RejectLimit, &'static str> {
        match written.eq_ignore_ascii_case("unlimited") {
            true => Ok(RejectLimit::UNLIMITED),
            false => {
                written.parse().map(RejectLimit).map_err(|_| "give a number of rows, or unlimited")
            }
        }
    }
}

impl Display for RejectLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == RejectLimit::UNLIMITED { f.write_str("unlimited") } else { self.0.fmt(f) }
    }
}

/// One of several parts of a file, written as GDS's `file_sequence` is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Shard {
    pub count: u32,
    /// From 1.
    pub number: u32,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(written: &str) -> Result<Shard, &'static str> {
        let (count, number) = pair(written, '-')
            .filter(|(count, number)| (1..=*count).contains(number))
            .ok_or("give the number of shards, then this one's: 3-1, 3-2 or 3-3")?;
        Ok(Shard { count, number })
    }
}

/// Where a fixed-width field lies.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Position {
    pub offset: u32,
    pub length: u32,
}

impl FromStr for Position {
    type Err = &'static str;

    fn from_str(written: &str) -> Result<Position, &'static str> {
        let (offset, length) = pair(written, ':').ok_or("write a position as OFFSET:LENGTH")?;
        Ok(Position { offset, length })
    }
}

fn pair(written: &str, between: char) -> Option<(u32, u32)> {
    let (first, second) = written.split_once(between)?;
    Some((first.trim().parse().ok()?, second.trim().parse().ok()?))
}

pub(crate) fn batch_size(written: &str) -> Result<usize, &'static str> {
    let size = parse_size::parse_size(written).ok().filter(|size| (1..=64 << 20).contains(size));
    size.map(|size| size as usize).ok_or("give a size from 1 byte to 64MiB, such as 512KiB")
}

/// A span such as `90s` or `1d 2h`; a bare number is seconds.
pub fn duration(written: &str) -> Result<Duration, &'static str> {
    if let Ok(seconds) = written.parse::<u32>() {
        return Ok(Duration::from_secs(u64::from(seconds)));
    }
    let span = written
        .parse::<Span>()
        .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    span.ok().and_then(|span| span.try_into().ok()).ok_or("give a duration such as 30s, 15m or 2h")
}

/// An instant, a local date and time, or an age.
pub(crate) fn moment(written: &str) -> Result<SystemTime, &'static str> {
    let local = || TimeZone::system().to_timestamp(written.parse::<DateTime>()?);
    // A bare number could be a year, a date or seconds.
    let has_unit = written.ends_with(char::is_alphabetic);
    let ago = || SystemTime::now().checked_sub(duration(written).ok().filter(|_| has_unit)?);
    let instant = written.parse::<Timestamp>().or_else(|_| local());
    instant.ok().and_then(|instant| instant.try_into().ok()).or_else(ago).ok_or(
        "give a time such as 2025-03-01, 2025-03-01 06:00 or 2025-03-01T06:00Z, or an age such as 24h",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn name_lists_skip_fields_and_quote_awkward_names() {
        let expected = [Some("a"), None, Some("net, price"), None, Some("-"), Some(r#"size "in""#)];
        let list = names(r#"a, -,"net, price",,"-","size ""in""""#);
        assert_eq!(list.iter().map(Option::as_deref).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_column_setting_splits_at_the_first_bare_equals_sign() {
        let setting: ForColumn<String> = r#""a=b"=x = 1"#.parse().unwrap();
        assert_eq!((setting.column.as_str(), setting.value.as_str()), ("a=b", "x = 1"));
    }

    #[test]
    fn times_are_instants_or_ages() {
        assert_eq!(
            moment("1970-01-02T00:00Z"),
            Ok(SystemTime::UNIX_EPOCH + Duration::from_secs(86_400))
        );
        assert_eq!(duration("1d 2h"), Ok(Duration::from_secs(26 * 3600)));
        assert!(moment("2d").unwrap() < moment("1h").unwrap());
        assert!(moment("2025").is_err());
    }
}
