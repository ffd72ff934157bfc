//! The way from decoded text back to the source's bytes.

use std::ops::Range;

use super::codec::{Codec, Point};

/// The source's bytes for a chunk.
pub(crate) struct Original {
    pub(super) codec: Codec,
    pub(super) bytes: Vec<u8>,
    pub(super) points: Vec<Point>,
}

impl Original {
    pub fn cursor(&self) -> Cursor<'_> {
        Cursor::new(self.codec, &self.bytes, &self.points)
    }
}

/// A position in both a source and its text. It moves only forwards, by jumping to the last point
/// that the transcoder noted and decoding again from there.
#[derive(Clone)]
pub(crate) struct Cursor<'a> {
    codec: Codec,
    source: &'a [u8],
    /// The ends of the pieces that are still ahead.
    points: &'a [Point],
    at: Point,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(codec: Codec, source: &'a [u8], points: &'a [Point]) -> Self {
        Cursor { codec, source, points, at: Point::default() }
    }

    pub fn position(&self) -> Point {
        self.at
    }

    /// Moves to this position of the text, or on to the end of the character there.
    pub fn seek_text(&mut self, text: usize) -> Point {
        self.seek(Point { source: usize::MAX, text })
    }

    /// The source's bytes for a span of the text. Moves to its start.
    pub fn source_of(&mut self, span: Range<usize>) -> &'a [u8] {
        let start = self.seek_text(span.start).source;
        &self.source[start..self.clone().seek_text(span.end).source]
    }

    /// Moves to the first character boundary that reaches either coordinate of `goal`.
    #[inline(always)]
    pub fn seek(&mut self, goal: Point) -> Point {
        if self.points.first().is_some_and(|point| point.is_within(goal)) {
            let passed = self.points.partition_point(|point| point.is_within(goal));
            (self.at, self.points) = (self.points[passed - 1], &self.points[passed..]);
        }
        if let Some(end) = self.points.first().filter(|_| self.at.is_before(goal)) {
            let piece = &self.source[self.at.source..end.source];
            self.at = self.at + self.codec.measure(piece, goal - self.at);
        }
        self.at
    }
}
