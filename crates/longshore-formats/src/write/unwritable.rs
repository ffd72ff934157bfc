//! Why a value cannot be written.

use crate::Encoding;

/// A value that would not be read back as it is.
#[derive(Clone, Debug, PartialEq)]
pub struct Unwritable {
    /// From 0.
    pub column: usize,
    pub obstacle: Obstacle,
}

/// Each message follows the value, and gives the remedy.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Obstacle {
    #[error(
        "would be split at a delimiter or line end; turn quoting or escaping on, or choose other separators"
    )]
    Separator,
    #[error(
        "would be split at a line end, which fixed width cannot protect; choose another format"
    )]
    LineEnd,
    #[error("starts with a byte-order mark, which a reader would drop")]
    ByteOrderMark,
    #[error("needs a width of {needed}, but has {width}")]
    TooWide { needed: usize, width: usize },
    #[error("has {character:?} (U+{:04X}), which {encoding} lacks; choose another --encoding", u32::from(*.character))]
    NotInEncoding { character: char, encoding: Encoding },
    #[error("would load back as NULL; choose another --null")]
    NullMarker,
    #[error("would load back as NULL, as a blank field does; choose another format")]
    Blank,
    #[error("would lose its outer spaces to the padding; choose another format")]
    Padding,
    #[error("is JSON's null, which would load back as SQL's; choose another format")]
    JsonNull,
    #[error("would lose its line breaks or outer spaces; cast the column to jsonb")]
    JsonSpacing,
}

impl Obstacle {
    /// Whether the file would still be sound, and lose only a distinction that many do not need.
    pub fn is_only_lossy(&self) -> bool {
        use Obstacle::*;
        matches!(self, NullMarker | Blank | Padding | JsonNull | JsonSpacing)
    }

    #[cold]
    pub(super) fn at(self, column: usize) -> Unwritable {
        Unwritable { column, obstacle: self }
    }
}
