//! Lists the separators of one batch of records.

use super::lexer::Lexer;
use crate::records::batch_is_full;
use crate::simd::{BLOCK, Kernel, Simd};
use crate::{Dialect, InstructionSet, MAX_FIELDS};

/// The separators of a batch. The end of the text, if it was reached, counts as a line end.
#[derive(Default)]
pub(crate) struct Marks {
    /// Where each field ends. Only as many are meaningful as `last_fields` refers to.
    pub(super) field_ends: Vec<u32>,
    /// The index of each record's last field.
    pub(super) last_fields: Vec<u32>,
    /// The indexes of the fields that must be read byte by byte, rising, perhaps with repeats.
    pub(super) irregular: Vec<u32>,
    /// Whether the text ended inside quotes.
    pub(super) ends_in_quotes: bool,
}

impl Marks {
    pub(super) fn find(&mut self, dialect: &Dialect, text: &[u8], instructions: InstructionSet) {
        self.last_fields.clear();
        self.irregular.clear();
        self.ends_in_quotes = false;
        instructions.run(Find { marks: self, lexer: Lexer::new(dialect), text });
    }
}

struct Find<'a> {
    marks: &'a mut Marks,
    lexer: Lexer<'a>,
    text: &'a [u8],
}

impl Kernel for Find<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Find { marks, mut lexer, text } = self;
        let (mut fields, mut records) = (0, 0);
        while lexer.at < text.len() {
            let at = lexer.at;
            let mut block = lexer.next(simd, text);
            if fields > MAX_FIELDS
                && fields - first_field(&marks.last_fields[..records]) > MAX_FIELDS
            {
                // The record has all the fields that it may keep, so only its end matters.
                block.record_ends &= block.record_ends.wrapping_neg();
                (block.separators, block.irregular) = (block.record_ends, 0);
            }
            // The index of the field that holds, or ends at, the first of these bits.
            let field_of = |bits: u64| {
                let before = !bits & bits.wrapping_sub(1);
                fields as u32 + (block.separators & before).count_ones()
            };

            let mut irregular = block.irregular;
            while irregular != 0 {
                marks.irregular.push(field_of(irregular));
                let later_separators = block.separators & (irregular | irregular.wrapping_neg());
                irregular &= later_separators ^ later_separators.wrapping_neg();
            }
            if block.separators == 0 {
                continue;
            }

            // Writing one entry whether or not it counts saves a branch that is hard to predict.
            let mut ends = block.record_ends;
            for slot in room(&mut marks.last_fields, records) {
                *slot = field_of(ends);
                ends &= ends.wrapping_sub(1);
                if ends == 0 {
                    break;
                }
            }
            records += block.record_ends.count_ones() as usize;
            list_bits(block.separators, at as u32, room(&mut marks.field_ends, fields));
            fields += block.separators.count_ones() as usize;
            if batch_is_full(at, records, fields) && block.record_ends != 0 {
                marks.last_fields.truncate(records);
                return;
            }
        }
        room(&mut marks.field_ends, fields)[0] = text.len() as u32;
        marks.last_fields.truncate(records);
        marks.last_fields.push(fields as u32);
        if lexer.in_quotes() {
            marks.ends_in_quotes = true;
            marks.irregular.push(fields as u32);
        }
    }
}

/// The index of the first field after these records.
fn first_field(last_fields: &[u32]) -> usize {
    last_fields.last().map_or(0, |&last| last as usize + 1)
}

/// A block's worth of entries from `list[len]`.
#[inline(always)]
fn room(list: &mut Vec<u32>, len: usize) -> &mut [u32; BLOCK] {
    if list.len() < len + BLOCK {
        list.resize(len + 16 * BLOCK, 0);
    }
    list[len..].first_chunk_mut().expect("the list was just made long enough")
}

/// For each byte, the positions of its set bits.
static SET_BITS: [[u32; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut byte = 0;
    while byte < 256 {
        let (mut rest, mut i) = (byte, 0);
        while rest != 0 {
            table[byte][i] = usize::trailing_zeros(rest);
            (rest, i) = (rest & (rest - 1), i + 1);
        }
        byte += 1;
    }
    table
};

/// Writes `base` plus the position of each set bit, then rubbish. It has no branches, so it is as
/// quick for irregular and for very short fields.
#[inline(always)]
fn list_bits(bits: u64, base: u32, out: &mut [u32; BLOCK]) {
    let mut len = 0;
    for (i, byte) in bits.to_le_bytes().into_iter().enumerate() {
        let positions = SET_BITS[usize::from(byte)].map(|bit| base + 8 * i as u32 + bit);
        out[len..len + 8].copy_from_slice(&positions);
        len += byte.count_ones() as usize;
    }
}
