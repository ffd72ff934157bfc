//! The encodings: their names, their byte sequences, and where PostgreSQL reads them differently
//! from the web's Encoding Standard, whose tables `encoding_rs` has.

use std::ops::RangeInclusive;

use encoding_rs as web;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Endian {
    Little,
    Big,
}

/// Which byte sequences are characters, whether or not Unicode has them.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scheme {
    Utf8,
    Utf16(Option<Endian>),
    /// One byte a character, with control characters from 0x80 to 0x9F.
    Iso8859,
    SingleByte,
    Gbk,
    Gb18030,
    Big5,
    ShiftJis,
    Uhc,
    Euc,
    EucJp,
}

impl Scheme {
    /// The length of the well-formed character of several bytes that `bytes` start with.
    pub fn sequence_len(self, bytes: &[u8]) -> Option<usize> {
        use Scheme::*;
        Some(match (self, bytes) {
            (Gbk | Gb18030, [0x81..=0xFE, 0x40..=0x7E | 0x80..=0xFE, ..])
            | (Big5, [0x81..=0xFE, 0x40..=0x7E | 0xA1..=0xFE, ..])
            | (ShiftJis, [0x81..=0x9F | 0xE0..=0xFC, 0x40..=0x7E | 0x80..=0xFC, ..])
            | (Uhc, [0x81..=0xFE, b'A'..=b'Z' | b'a'..=b'z' | 0x81..=0xFE, ..])
            | (Euc | EucJp, [0xA1..=0xFE, 0xA1..=0xFE, ..])
            | (EucJp, [0x8E, 0xA1..=0xDF, ..]) => 2,
            (EucJp, [0x8F, 0xA1..=0xFE, 0xA1..=0xFE, ..]) => 3,
            (Gb18030, [0x81..=0xFE, b'0'..=b'9', 0x81..=0xFE, b'0'..=b'9', ..]) => 4,
            _ => return None,
        })
    }
}

/// A character's bytes as one big-endian number.
type Code = u32;

pub(super) struct Definition {
    /// Separated by spaces, the usual one first.
    pub names: &'static str,
    pub scheme: Scheme,
    web: &'static web::Encoding,
    /// Codes that the web reads and PostgreSQL does not.
    refused: &'static [RangeInclusive<Code>],
    /// Runs of codes that PostgreSQL reads otherwise, with the code point of each run's first.
    remapped: &'static [(RangeInclusive<Code>, u32)],
}

impl Definition {
    /// What these bytes mean, if they are one character beyond ASCII.
    pub fn character(&self, bytes: &[u8]) -> Option<char> {
        let code = bytes.iter().fold(0, |code, &byte| code << 8 | Code::from(byte));
        if let Some((run, first)) = self.remapped.iter().find(|(run, _)| run.contains(&code)) {
            return char::from_u32(first + (code - run.start()));
        }
        if self.scheme == Scheme::Iso8859 && code < 0xA0 {
            return char::from_u32(code);
        }
        if self.refused.iter().any(|run| run.contains(&code)) {
            return None;
        }
        let (mut decoder, mut units) = (self.web.new_decoder_without_bom_handling(), [0; 8]);
        let (result, _, len) = decoder.decode_to_utf16_without_replacement(bytes, &mut units, true);
        let character = char::decode_utf16(units[..len].iter().copied()).next()?.ok()?;
        // The web fills gaps with control and private-use characters.
        let is_filler = matches!(character, '\u{80}'..='\u{9F}' | '\u{E000}'..='\u{F8FF}');
        (result == web::DecoderResult::InputEmpty && (!is_filler || self.scheme == Scheme::Gb18030))
            .then_some(character)
    }

    /// The bytes of a character of more than two, which no table holds.
    pub fn encode_long(&self, character: char) -> Vec<u8> {
        match self.web.encode(character.encode_utf8(&mut [0; 4])) {
            (bytes, _, false) => bytes.into_owned(),
            _ => b"?".to_vec(),
        }
    }
}

const fn like(names: &'static str, scheme: Scheme, web: &'static web::Encoding) -> Definition {
    Definition { names, scheme, web, refused: &[], remapped: &[] }
}

const fn iso(names: &'static str, web: &'static web::Encoding) -> Definition {
    like(names, Scheme::Iso8859, web)
}

const fn single(names: &'static str, web: &'static web::Encoding) -> Definition {
    like(names, Scheme::SingleByte, web)
}

pub(super) const COUNT: usize = 41;

#[rustfmt::skip]
pub(super) static ALL: [Definition; COUNT] = [
    // To a UTF-8 server SQL_ASCII means bytes that are checked but not converted.
    like("UTF8 Unicode SQL_ASCII", Scheme::Utf8, web::UTF_8),
    like("UTF-16", Scheme::Utf16(None), web::UTF_16BE),
    like("UTF-16LE", Scheme::Utf16(Some(Endian::Little)), web::UTF_16LE),
    like("UTF-16BE", Scheme::Utf16(Some(Endian::Big)), web::UTF_16BE),
    Definition { refused: &[0x80..=0xFF], ..single("US-ASCII ASCII", web::WINDOWS_1252) },
    iso("LATIN1 ISO-8859-1 L1", web::WINDOWS_1252),
    iso("LATIN2 ISO-8859-2 L2", web::ISO_8859_2),
    iso("LATIN3 ISO-8859-3 L3", web::ISO_8859_3),
    iso("LATIN4 ISO-8859-4 L4", web::ISO_8859_4),
    iso("LATIN5 ISO-8859-9 L5", web::WINDOWS_1254),
    iso("LATIN6 ISO-8859-10 L6", web::ISO_8859_10),
    iso("LATIN7 ISO-8859-13", web::ISO_8859_13),
    iso("LATIN8 ISO-8859-14 L8", web::ISO_8859_14),
    iso("LATIN9 ISO-8859-15", web::ISO_8859_15),
    iso("LATIN10 ISO-8859-16 L10", web::ISO_8859_16),
    iso("ISO_8859_5 Cyrillic", web::ISO_8859_5),
    iso("ISO_8859_6 Arabic", web::ISO_8859_6),
    iso("ISO_8859_7 Greek", web::ISO_8859_7),
    iso("ISO_8859_8 Hebrew", web::ISO_8859_8),
    iso("ISO-8859-11 TIS-620", web::WINDOWS_874),
    single("KOI8R KOI8", web::KOI8_R),
    Definition {
        remapped: &[(0xAE..=0xAE, 0x255D), (0xBE..=0xBE, 0x256C)],
        ..single("KOI8U", web::KOI8_U)
    },
    single("WIN866 Windows-866 IBM866 CP866 ALT", web::IBM866),
    single("WIN874 Windows-874 CP874", web::WINDOWS_874),
    single("WIN1250 Windows-1250 CP1250", web::WINDOWS_1250),
    single("WIN1251 Windows-1251 CP1251 WIN", web::WINDOWS_1251),
    single("WIN1252 Windows-1252 CP1252", web::WINDOWS_1252),
    single("WIN1253 Windows-1253 CP1253", web::WINDOWS_1253),
    single("WIN1254 Windows-1254 CP1254", web::WINDOWS_1254),
    Definition { refused: &[0xCA..=0xCA], ..single("WIN1255 Windows-1255 CP1255", web::WINDOWS_1255) },
    single("WIN1256 Windows-1256 CP1256", web::WINDOWS_1256),
    single("WIN1257 Windows-1257 CP1257", web::WINDOWS_1257),
    single("WIN1258 Windows-1258 CP1258 ABC TCVN TCVN5712 VSCII", web::WINDOWS_1258),
    Definition {
        refused: &[
            0x80..=0x80, 0xA2E3..=0xA2E3, 0xA3A0..=0xA3A0, 0xA6D9..=0xA6DF, 0xA6EC..=0xA6ED,
            0xA6F3..=0xA6F3, 0xA8BC..=0xA8BC, 0xA8BF..=0xA8BF, 0xA989..=0xA995, 0xFE50..=0xFEA0,
        ],
        ..like("GBK WIN936 Windows-936 CP936 MS936", Scheme::Gbk, web::GBK)
    },
    // PostgreSQL follows the edition of 2000, and the web that of 2022.
    Definition {
        refused: &[0x80..=0x80],
        remapped: &[
            (0xA3A0..=0xA3A0, 0xE5E5), (0xA6D9..=0xA6DF, 0xE78D), (0xA6EC..=0xA6ED, 0xE794),
            (0xA6F3..=0xA6F3, 0xE796), (0xA8BC..=0xA8BC, 0xE7C7), (0xFE59..=0xFE59, 0xE81E),
            (0xFE61..=0xFE61, 0xE826), (0xFE66..=0xFE67, 0xE82B), (0xFE6D..=0xFE6D, 0xE832),
            (0xFE7E..=0xFE7E, 0xE843), (0xFE90..=0xFE90, 0xE854), (0xFEA0..=0xFEA0, 0xE864),
            (0x8135_F437..=0x8135_F437, 0x1E3F),
        ],
        ..like("GB18030", Scheme::Gb18030, web::GB18030)
    },
    Definition {
        refused: &[0x80..=0x80, 0xA2A1..=0xA2AA, 0xA2E3..=0xA2E3, 0xA6D9..=0xA6F5, 0xA8BB..=0xA8C0],
        remapped: &[(0xA1A4..=0xA1A4, 0x30FB), (0xA1AA..=0xA1AA, 0x2015)],
        ..like("EUC_CN GB2312", Scheme::Euc, web::GBK)
    },
    // Seven codes that PostgreSQL turns into U+FFFD keep the web's meaning.
    Definition {
        refused: &[0x8140..=0xA0FE, 0xA3C0..=0xA3E1, 0xC7FD..=0xC8FE, 0xF9DD..=0xFEFE],
        remapped: &[
            (0xA145..=0xA145, 0x2022), (0xA14E..=0xA14E, 0xFF64), (0xA1C2..=0xA1C2, 0x203E),
            (0xA1E3..=0xA1E3, 0x223C), (0xA1F2..=0xA1F2, 0x2641), (0xA1F3..=0xA1F3, 0x2609),
            (0xA241..=0xA241, 0xFF0F), (0xA242..=0xA242, 0xFF3C), (0xA244..=0xA244, 0x00A5),
            (0xA246..=0xA247, 0x00A2), (0xC6A1..=0xC6A1, 0x30FE), (0xC6A2..=0xC6A3, 0x309D),
            (0xC6A4..=0xC6A4, 0x3005), (0xC6A5..=0xC6F7, 0x3041), (0xC6F8..=0xC6FE, 0x30A1),
            (0xC740..=0xC77E, 0x30A8), (0xC7A1..=0xC7B0, 0x30E7), (0xC7B1..=0xC7B2, 0x0414),
            (0xC7B3..=0xC7B3, 0x0401), (0xC7B4..=0xC7BA, 0x0416), (0xC7BB..=0xC7CD, 0x0423),
            (0xC7CE..=0xC7CE, 0x0451), (0xC7CF..=0xC7E8, 0x0436), (0xC7E9..=0xC7F2, 0x2460),
            (0xC7F3..=0xC7FC, 0x2474),
        ],
        ..like("BIG5 WIN950 Windows-950 CP950", Scheme::Big5, web::BIG5)
    },
    like("SJIS Shift_JIS MS_Kanji Windows-31J WIN932 Windows-932 CP932", Scheme::ShiftJis, web::SHIFT_JIS),
    // PostgreSQL also reads IBM's extensions, from 0x8FF3F3 on, which the web has no table for.
    Definition {
        refused: &[0xF9A1..=0xFCFE, 0x8F_A2B7..=0x8F_A2B7],
        remapped: &[(0x8F_A2C3..=0x8F_A2C3, 0xFFE4)],
        ..like("EUC_JP", Scheme::EucJp, web::EUC_JP)
    },
    Definition { remapped: &[(0xA2E8..=0xA2E8, 0x327E)], ..like("EUC_KR", Scheme::Euc, web::EUC_KR) },
    Definition {
        remapped: &[(0xA2E8..=0xA2E8, 0x327E), (0xC9A1..=0xC9FE, 0xE000), (0xFEA1..=0xFEFE, 0xE05E)],
        ..like("UHC WIN949 Windows-949 CP949 KS_C_5601-1987", Scheme::Uhc, web::EUC_KR)
    },
];
