//! Random encoded inputs, built from characters whose bytes and text are both known.

use fastrand::Rng;
use longshore_formats::*;

use crate::harness::*;

type Pair = (&'static [u8], &'static str);

/// An encoding with some of its characters, and a byte that is broken if a space follows it. Trail
/// bytes are `|` and `\` where they can be. Empty text is a character that Unicode lacks.
const SAMPLES: [(&str, &[Pair], u8); 8] = [
    ("GBK", &[(b"\x83|", "億"), (b"\xD5\\", "誠"), (b"\xBC\xD7", "甲"), (b"\xAA\xA1", "")], 0xBC),
    ("GB18030", &[(b"\x83|", "億"), (b"\x819\xEE9", "㐀"), (b"\x949\xFC6", "😀")], 0x81),
    ("BIG5", &[(b"\xB3\\", "許"), (b"\xB7|", "會"), (b"\xFA\xA1", "")], 0xB3),
    ("SJIS", &[(b"\x95\\", "表"), (b"\x83|", "ポ"), (b"\xB1", "ｱ")], 0x95),
    ("EUC_JP", &[(b"\xC9\xBD", "表"), (b"\x8E\xB1", "ｱ"), (b"\x8F\xB0\xA1", "丂")], 0x8F),
    ("WIN1252", &[(b"\x80", "€"), (b"\xE9", "é")], 0x81),
    ("UTF8", &[(b"\xC3\xA9", "é"), (b"\xE7\x94\xB2", "甲"), (b"\xF0\x9F\x98\x80", "😀")], 0xE7),
    ("UTF-16BE", &[(b"\x0A\x0A", "ਊ"), (b"\x2C\x22", "Ⱒ"), (b"\xD8\x3D\xDE\x00", "😀")], 0xD8),
];

#[derive(Default)]
pub struct Source {
    pub decoding: Decoding,
    pub bytes: Vec<u8>,
    pub text: Vec<u8>,
    /// Where each character ends, in `bytes` and in `text`.
    pub ends: Vec<(usize, usize)>,
}

impl Source {
    /// The ASCII of `skeleton`, with other characters for its `a`s. If there is a `frame`, no
    /// character crosses a multiple of it, though half of one may end there.
    pub fn random(rng: &mut Rng, skeleton: &[u8], frame: Option<usize>) -> Source {
        let (name, characters, half) = pick(rng, &SAMPLES);
        let encoding = Some(Encoding::named(name).unwrap());
        let decoding = Decoding { encoding, replace_illegal: rng.u8(..3) == 0 };
        let broken: &[u8] = match (decoding.replace_illegal, name) {
            (true, _) => b"?",
            (false, "UTF8") => &[half],
            (false, _) => b"\xFF",
        };
        let nul = if decoding.replace_illegal { b' ' } else { 0 };
        let wide = usize::from(name == "UTF-16BE");
        let mut source = Source { decoding, ..Source::default() };
        let mut push = |bytes: &[u8], text: &[u8]| {
            let room = frame.map_or(usize::MAX, |frame| frame - source.bytes.len() % frame);
            let (bytes, text) = match room {
                _ if bytes.len() <= room => (bytes, text),
                1 => (&[half][..], broken),
                _ => return,
            };
            source.bytes.extend(bytes);
            source.text.extend(text);
            source.ends.push((source.bytes.len(), source.text.len()));
        };
        for &byte in skeleton.iter().filter(|byte| byte.is_ascii()) {
            match (byte, pick(rng, characters)) {
                (b'a', _) if rng.u8(..12) == 0 => {
                    push(&[half, 1][..1 + wide], broken);
                    push(&[0, b' '][1 - wide..], b" ");
                }
                (b'a', (bytes, "")) => push(bytes, broken),
                (b'a', (bytes, text)) => push(bytes, text.as_bytes()),
                _ => push(&[0, byte][1 - wide..], &[if byte == 0 { nul } else { byte }]),
            }
        }
        source
    }

    /// The position in `bytes` of a position in `text`.
    pub fn position(&self, text: usize) -> usize {
        let before = self.ends.partition_point(|&(_, end)| end <= text);
        before.checked_sub(1).map_or(0, |last| self.ends[last].0)
    }

    /// Checks that `bytes` read as `text` is `expected` to, but with their own originals.
    pub fn assert_reads_as(&self, mut expected: Reading, format: &Format, rng: &mut Rng) {
        let mut at = 0;
        for row in &mut expected.rows {
            let start = self.position(at);
            at += row.original.0.len();
            row.original = Bytes(self.bytes[start..self.position(at)].to_vec());
        }
        assert_reads_as(&expected, &self.bytes, &self.decoding, format, some_sizes(rng));
    }
}
