//! Lists the separators of one batch of records.

use super::lexer::{Block, Lexer, Pass};
use crate::records::batch_is_full;
use crate::simd::{BLOCK, SET_BITS, Simd};
use crate::{Dialect, InstructionSet, MAX_FIELDS};

/// The blocks lexed before any is listed. Separate loops keep their state in registers.
const STRIDE: usize = 32;

/// The separators of a batch. The end of the text, if it was reached, counts as a line end.
#[derive(Default)]
pub(crate) struct Marks {
    /// Where each field ends.
    pub(super) field_ends: List,
    /// The index of each record's last field.
    pub(super) last_fields: List,
    /// The indexes of the fields that must be read byte by byte, rising, perhaps with repeats.
    pub(super) irregular: List,
    /// Whether any field may be quoted.
    pub(super) has_quotes: bool,
    /// Whether the text ended inside quotes.
    pub(super) ends_in_quotes: bool,
}

/// Numbers with room after them, which may be written before it is known how many count.
#[derive(Default)]
pub(super) struct List {
    slots: Vec<u32>,
    len: usize,
}

impl List {
    pub fn as_slice(&self) -> &[u32] {
        &self.slots[..self.len]
    }

    /// All slots, with room for a stride's worth of new numbers.
    fn slots(&mut self) -> &mut [u32] {
        self.slots.resize(self.slots.len().max(self.len + (STRIDE + 1) * BLOCK), 0);
        &mut self.slots
    }

    fn push(&mut self, number: usize) {
        let len = self.len;
        self.slots()[len] = number as u32;
        self.len += 1;
    }
}

impl Marks {
    pub(super) fn find(&mut self, dialect: &Dialect, text: &[u8], instructions: InstructionSet) {
        (self.field_ends.len, self.last_fields.len, self.irregular.len) = (0, 0, 0);
        (self.has_quotes, self.ends_in_quotes) = (false, false);
        Lexer::new(dialect).run(instructions, Find { marks: self, text });
    }

    /// Lists blocks of which the first starts at `at`.
    #[inline(always)]
    fn list(&mut self, blocks: &[Block], at: usize) {
        let first_field = self.field_ends.len as u32;
        let (mut len, slots) = (self.field_ends.len, self.field_ends.slots());
        // Knowing the lanes to be equal, the compiler would fill the vector anew for each use.
        let mut bases = std::hint::black_box([at as u32; 8]);
        for block in blocks {
            if block.separators != 0 {
                list_bits(block.separators, bases, room(slots, len));
                len += block.separators.count_ones() as usize;
            }
            bases = bases.map(|base| base + BLOCK as u32);
        }
        self.field_ends.len = len;
        list_fields(&mut self.last_fields, blocks, first_field, |block| block.record_ends);
        if blocks.iter().any(|block| block.irregular != 0) {
            list_fields(&mut self.irregular, blocks, first_field, |block| {
                // Adding the bits to a field's run of ones carries into the bit of its separator,
                // or out of the block. So each field is listed once, not once a bit.
                let inside = !block.separators;
                let (sum, runs_on) = inside.overflowing_add(block.irregular & inside);
                (sum | block.irregular) & block.separators | u64::from(runs_on) << 63
            });
        }
    }
}

struct Find<'a> {
    marks: &'a mut Marks,
    text: &'a [u8],
}

impl<'a> Pass<'a> for Find<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S, mut lexer: Lexer<'a>) {
        let Find { marks, text } = self;
        let mut stride = [Block::default(); STRIDE];
        while lexer.at < text.len() {
            let at = lexer.at;
            let mut quoted = 0;
            let mut keep = |next: Block, block: &mut Block| {
                (block.separators, block.record_ends) = (next.separators, next.record_ends);
                block.irregular = next.irregular;
                quoted |= next.quoted;
            };
            let (whole, _) = text[at..].as_chunks();
            let blocks = &mut stride[..whole.len().clamp(1, STRIDE)];
            for (block, bytes) in blocks.iter_mut().zip(whole) {
                keep(lexer.next_loaded(simd, text, simd.load(bytes), !0), block);
            }
            if whole.is_empty() {
                keep(lexer.next(simd, text), &mut blocks[0]);
            }
            marks.has_quotes |= quoted != 0;

            let (records, fields) = (marks.last_fields.len, marks.field_ends.len);
            let ended = marks.last_fields.as_slice().last().map_or(0, |&last| last as usize + 1);
            if fields - ended > MAX_FIELDS {
                // The record has all the fields that it may keep, so only its end matters.
                let rest = blocks.iter_mut().take_while(|block| block.record_ends == 0);
                rest.for_each(|block| *block = Block::default());
            }
            marks.list(blocks, at);
            if marks.last_fields.len > records
                && batch_is_full(lexer.at, marks.last_fields.len, marks.field_ends.len)
            {
                return;
            }
        }
        marks.ends_in_quotes = lexer.in_quotes();
        if marks.ends_in_quotes {
            marks.irregular.push(marks.field_ends.len);
        }
        marks.last_fields.push(marks.field_ends.len);
        marks.field_ends.push(text.len());
    }
}

#[inline(always)]
fn room(slots: &mut [u32], len: usize) -> &mut [u32; BLOCK] {
    slots[len..].first_chunk_mut().expect("a list has room for a stride")
}

/// For each of the blocks' `bits`, lists the index of the field that holds it or ends at it.
#[inline(always)]
fn list_fields(list: &mut List, blocks: &[Block], mut field: u32, bits: impl Fn(&Block) -> u64) {
    let (mut len, slots) = (list.len, list.slots());
    for block in blocks {
        let mut bits = bits(block);
        let count = bits.count_ones() as usize;
        // Writing one entry whether or not it counts saves a branch that is hard to predict.
        let room = room(slots, len);
        let field_of =
            |bits: u64| field + (block.separators & !bits & bits.wrapping_sub(1)).count_ones();
        room[0] = field_of(bits);
        for slot in &mut room[1..count.max(1)] {
            bits &= bits - 1;
            *slot = field_of(bits);
        }
        len += count;
        field += block.separators.count_ones();
    }
    list.len = len;
}

/// Writes `bases` plus the position of each set bit, then rubbish. It has no branches, so it is as
/// quick for uneven and for very short fields.
#[inline(always)]
fn list_bits(bits: u64, mut bases: [u32; 8], out: &mut [u32; BLOCK]) {
    let mut len = 0;
    for byte in bits.to_le_bytes() {
        let set = &SET_BITS[usize::from(byte)];
        let positions: [u32; 8] = std::array::from_fn(|i| bases[i] + u32::from(set[i]));
        out[len..len + 8].copy_from_slice(&positions);
        len += byte.count_ones() as usize;
        bases = bases.map(|base| base + 8);
    }
}
