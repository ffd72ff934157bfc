//! Cuts JSON into chunks of whole records.

mod cursor;
mod document;
mod guess;
mod lines;
mod outside;

use std::ops::Range;

use super::JsonLayout;
use crate::{Format, Input, ReadError};
use cursor::Cursor;
use document::Walk;
pub use guess::{likely_json_roots, looks_like_json};
use outside::Outside;
pub use outside::{JsonValue, values_outside_root};

/// What an input has shown of its JSON so far.
#[derive(Clone, Copy, Default)]
pub(crate) enum Framer {
    #[default]
    Unread,
    /// A line end always ends a record, so a bad line cannot harm the next.
    Lines,
    /// Records end where their brackets balance.
    Documents(Walk),
}

impl Framer {
    /// The length of the next chunk, which is pending on return, and unless it is lines, where
    /// its records are. Text before its first record is consumed.
    pub fn cut(
        input: &mut Input,
        format: &Format,
        layout: &JsonLayout,
        size: usize,
    ) -> Result<(usize, Vec<Range<u32>>), ReadError> {
        let size = size.clamp(1, input.record_limit);
        if matches!(input.json, Framer::Unread) {
            let is_lines = layout.root.is_none() && guess::is_lines(input, layout)?;
            input.json = if is_lines { Framer::Lines } else { Framer::Documents(Walk::default()) };
        }
        let Framer::Documents(mut walk) = input.json else {
            return Ok((lines::cut(input, format, size)?, Vec::new()));
        };

        let (mut cursor, outside) = (Cursor::new(input, layout), &mut Outside::default());
        if !walk.next_record(&mut cursor, outside)? {
            cursor.release();
            input.json = Framer::Documents(walk);
            return Ok((0, Vec::new()));
        }
        cursor.release();
        let mut end = cursor.record()?.end;
        let mut spans = Vec::from_iter(std::iter::once(0..end as u32));

        // Whatever stops this, be it the window's end or damage, the next cut meets it again.
        cursor.confine(size)?;
        let mut ahead = walk;
        while let Ok(true) = ahead.next_record(&mut cursor, outside)
            && let Ok(span) = cursor.record()
        {
            (walk, end) = (ahead, span.end);
            spans.push(span.start as u32..span.end as u32);
        }
        input.json = Framer::Documents(walk);
        Ok((end, spans))
    }
}
