//! Cuts JSON lines at line ends.

use crate::json::balance::{Balance, opens};
use crate::json::syntax::skip_space;
use crate::{Format, Input, InstructionSet, JsonDamage, ReadError, lines};

/// The length of the next chunk: whole lines, or else a last line that has no line end.
pub(super) fn cut(input: &mut Input, format: &Format, size: usize) -> Result<usize, ReadError> {
    let len = input.cut(format, size)?;
    let text = &input.pending()[..len];
    match lines::Cutter::new(format.eol())?.scan(text, len).last_end {
        Some(end) => Ok(end),
        None if is_cut_off(text, input.instructions) => {
            Err(ReadError::Json { line: input.line, damage: JsonDamage::CutOff })
        }
        None => Ok(len),
    }
}

/// Whether a line ends inside brackets or quotes.
fn is_cut_off(line: &[u8], instructions: InstructionSet) -> bool {
    let mut at = skip_space(line, 0);
    while at < line.len() {
        match Balance::default().len(&line[at..], instructions) {
            Some(len) => at = skip_space(line, at + len.max(1)),
            None => return opens(line[at]),
        }
    }
    false
}
