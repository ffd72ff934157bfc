//! Finds the end of a value by its quotes and brackets alone, valid or not.

use super::syntax::is_space;
use crate::InstructionSet;
use crate::simd::{BLOCK, Kernel, Simd, alternate, following};

/// The search for one value's end.
#[derive(Default)]
pub(super) struct Balance {
    /// The state at this multiple of [`BLOCK`].
    at: usize,
    depth: u32,
    /// All ones or all zeros.
    in_string: u64,
    /// One if the next byte is escaped.
    escaped: u64,
    /// One if the next byte follows a brace in a string.
    after_brace: u64,
    /// Whether a string seemed to hold the start of an object. After a lost or stray quote the
    /// strings are inside out, and a second one rights them many records later.
    pub may_be_inside_out: bool,
}

impl Balance {
    /// The length of the value that `text` starts with, if that is certain. If not, call it again
    /// with more text. A closing bracket of either kind counts, and a bare word may be empty.
    #[inline]
    pub fn len(&mut self, text: &[u8], instructions: InstructionSet) -> Option<usize> {
        if opens(*text.first()?) {
            return instructions.run(Scan { balance: self, text });
        }
        let ends_word = |&byte: &u8| is_space(byte) || opens(byte) || b",:]}".contains(&byte);
        let from = std::mem::replace(&mut self.at, text.len());
        Some(from + text[from..].iter().position(ends_word)?)
    }
}

/// Whether a value that starts so has a last byte that closes it.
pub(super) fn opens(byte: u8) -> bool {
    matches!(byte, b'{' | b'[' | b'"')
}

struct Scan<'a> {
    balance: &'a mut Balance,
    text: &'a [u8],
}

impl Kernel for Scan<'_> {
    type Output = Option<usize>;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Option<usize> {
        let Balance { mut at, mut depth, mut in_string, mut escaped, mut after_brace, .. } =
            *self.balance;
        let mut may_be_inside_out = self.balance.may_be_inside_out;
        let is_string = self.text[0] == b'"';
        while at < self.text.len() {
            *self.balance =
                Balance { at, depth, in_string, escaped, after_brace, may_be_inside_out };
            let (block, _) = simd.load_at(self.text, at);
            let escapes = alternate(simd.equal(block, b'\\') & !escaped);
            let quotes = simd.equal(block, b'"') & !(escapes << 1 | escaped);
            let strings = simd.running_parity(quotes) ^ in_string;
            (in_string, escaped) = ((strings as i64 >> 63) as u64, escapes >> 63);

            let braces = simd.equal(block, b'{');
            // JSON that is meant to be in a string has its quotes escaped.
            let doubts = following(braces & strings, &mut after_brace) & !escapes;

            let (opens, closes) = if is_string {
                (quotes & strings, quotes & !strings)
            } else {
                let opens = braces | simd.equal(block, b'[');
                let closes = simd.equal(block, b'}') | simd.equal(block, b']');
                (opens & !strings, closes & !strings)
            };
            let (mut rest, mut closed) = (closes, 0);
            while rest != 0 {
                closed += 1;
                let so_far = rest ^ (rest - 1);
                if depth + (opens & so_far).count_ones() == closed {
                    self.balance.may_be_inside_out |= doubts & so_far != 0;
                    return Some(at + rest.trailing_zeros() as usize + 1);
                }
                rest &= rest - 1;
            }
            depth = depth + opens.count_ones() - closed;
            may_be_inside_out |= doubts != 0;
            at += BLOCK;
        }
        None
    }
}
