//! Large inputs of awkward shapes, on which quadratic work would never end.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::*;

const CHUNK: usize = 64 << 10;

struct Counted(io::Cursor<String>, Arc<AtomicUsize>);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&len| _ = self.1.fetch_add(len, Relaxed))
    }
}

/// The numbers of good and bad records, having checked that little was ever read ahead.
fn count(text: String, layout: JsonLayout) -> [usize; 2] {
    let (format, read) = (Format::Json(layout), Arc::new(AtomicUsize::new(0)));
    let reader = Box::new(Counted(io::Cursor::new(text), read.clone()));
    let mut input = Input::new(reader, &Decoding::default()).unwrap();
    let (parser, mut records, mut counts) =
        (Parser::new(&format).unwrap(), Records::default(), [0; 2]);
    while let Some(chunk) = input.next_chunk(&format, CHUNK, Vec::new()).unwrap() {
        assert!(read.load(Relaxed) - chunk.offset as usize <= 8 * CHUNK);
        let mut from = 0;
        while from < chunk.bytes.len() {
            from = parser.parse(&chunk, from, &mut records);
            records
                .iter(&chunk)
                .for_each(|record| counts[usize::from(record.flaw().is_some())] += 1);
        }
    }
    assert!(parser.unmatched_keys().len() <= 100);
    counts
}

#[test]
fn many_records_stream_whatever_is_between_them() {
    const MANY: usize = 100_000;
    let (layout, object) = (|| scalars(&["a"]), r#"{"a":1234567}"#);
    let list = vec![object; MANY].join(",");
    assert_eq!(count(object.repeat(MANY), layout()), [MANY, 0]);
    assert_eq!(count(format!("[{list}]"), layout()), [MANY, 0]);
    assert_eq!(count(format!("[{object},{}{object}]", " ".repeat(2 << 20)), layout()), [2, 0]);
    assert_eq!(count(format!("{object}{}{object}", "\n".repeat(2 << 20)), layout()), [2, 0]);
    let document = format!(r#"{{"x":[[{list}]],"d":[{object}],"y":{{"z":[{list}]}}}}"#);
    assert_eq!(count(document, rooted("d", &["a"])), [1, 0]);
    let ids = (0..MANY).map(|id| format!("{{\"{id}\":0,\"a\":1}}\n")).collect();
    assert_eq!(count(ids, layout()), [MANY, 0]);
}

#[test]
fn many_bad_records_stream_too() {
    let layout = || scalars(&["a"]);
    assert_eq!(count("{\"a\":[\n".repeat(3000), layout()), [0, 3000]);
    assert_eq!(count(format!("{{}}\n{}\n", "{x}".repeat(100_000)), layout()), [1, 100_000]);
}

#[test]
fn an_endless_record_stops_at_the_limit() {
    let reader = Box::new(b"[\n{\"a\":\"".chain(io::repeat(b'x')));
    let input = Input::new(reader, &Decoding::default()).unwrap().with_record_limit(1 << 20);
    let found = read_with(input, &scalars(&["a"]), CHUNK, InstructionSet::best());
    assert_eq!(found.damage, Some((2, JsonDamage::TooLong(1 << 20))));
}
