//! The way from text to an encoding: the decoder's tables turned round, so that whatever is
//! written reads back as the same character.

use std::sync::OnceLock;

use super::Encoding;
use super::catalog::{self, Definition, Endian, Scheme};

/// Encodes UTF-8 text.
#[derive(Clone, Copy)]
pub(crate) struct Encoder {
    definition: &'static Definition,
    /// The bytes of each character up to U+FFFF as a big-endian number, or 0 if it has none.
    codes: &'static [u32],
}

impl Encoder {
    /// `None` for UTF-8, which needs none.
    pub fn new(encoding: Encoding) -> Option<Encoder> {
        static CODES: [OnceLock<Vec<u32>>; catalog::COUNT] = [const { OnceLock::new() }; _];
        let definition = encoding.definition();
        let codes = match definition.scheme {
            Scheme::Utf8 => return None,
            Scheme::Utf16(_) => &[][..],
            _ => CODES[encoding.0].get_or_init(|| codes(definition)),
        };
        Some(Encoder { definition, codes })
    }

    pub fn is_utf16(&self) -> bool {
        matches!(self.definition.scheme, Scheme::Utf16(_))
    }

    /// Whether the encoding's name leaves the byte order to a mark.
    pub fn needs_mark(&self) -> bool {
        self.definition.scheme == Scheme::Utf16(None)
    }

    /// Appends the text, or gives its first character that the encoding lacks.
    pub fn encode(&self, text: &str, out: &mut Vec<u8>) -> Result<(), char> {
        match self.definition.scheme {
            Scheme::Utf16(Some(Endian::Big)) => {
                text.encode_utf16().for_each(|unit| out.extend(unit.to_be_bytes()));
            }
            Scheme::Utf16(_) => text.encode_utf16().for_each(|unit| out.extend(unit.to_le_bytes())),
            _ => {
                for character in text.chars() {
                    self.encode_character(character, out)?;
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn encode_character(&self, character: char, out: &mut Vec<u8>) -> Result<(), char> {
        match self.codes.get(character as usize) {
            _ if character.is_ascii() => out.push(character as u8),
            Some(0) => return Err(character),
            Some(code) => out.extend(&code.to_be_bytes()[code.leading_zeros() as usize / 8..]),
            None => out.extend(usual_bytes(self.definition, character).ok_or(character)?),
        }
        Ok(())
    }
}

fn codes(definition: &Definition) -> Vec<u32> {
    let scheme = definition.scheme;
    let pairs = 0x8100..=0xFEFE;
    let triples = (0x8F_A1A1..=0x8F_FEFE).filter(|_| scheme == Scheme::EucJp);
    let quads = (0x81..=0x84).filter(|_| scheme == Scheme::Gb18030).flat_map(|first: u32| {
        let half = |lead: u32| (0x30..=0x39).map(move |digit| lead << 8 | digit);
        half(first)
            .flat_map(move |high| (0x81..=0xFE).flat_map(half).map(move |low| high << 16 | low))
    });
    let mut codes = vec![0; 1 << 16];
    for code in (0x80..=0xFF).chain(pairs).chain(triples).chain(quads) {
        let bytes = &u32::to_be_bytes(code)[code.leading_zeros() as usize / 8..];
        if (bytes.len() == 1 || scheme.sequence_len(bytes) == Some(bytes.len()))
            && let Some(character) = definition.character(bytes)
            && let Some(known) = codes.get_mut(character as usize)
            && (*known == 0 || usual_bytes(definition, character).as_deref() == Some(bytes))
        {
            *known = code;
        }
    }
    codes
}

/// What the web writes for a character, which settles the choice where it has two codes.
fn usual_bytes(definition: &Definition, character: char) -> Option<Vec<u8>> {
    let bytes = definition.encode_long(character);
    (definition.character(&bytes) == Some(character)).then_some(bytes)
}
