//! JSON, held to `serde_json` and to PostgreSQL.

mod damage;
mod fields;
mod random;
mod shapes;
mod size;

use longshore_formats::*;

use crate::harness::{Bytes, Row, open};

fn field(path: &str, rendering: JsonRendering) -> JsonField {
    JsonField { path: path.parse().unwrap(), rendering }
}

fn scalars(paths: &[&str]) -> JsonLayout {
    let fields = paths.iter().map(|path| field(path, JsonRendering::Scalar)).collect();
    JsonLayout { fields, ..JsonLayout::default() }
}

fn rooted(root: &str, paths: &[&str]) -> JsonLayout {
    JsonLayout { root: Some(root.parse().unwrap()), ..scalars(paths) }
}

/// The records, and the damage that ended them. Originals have no white space at their ends.
#[derive(Debug, Default, PartialEq)]
struct Outcome {
    rows: Vec<Row>,
    damage: Option<(u64, JsonDamage)>,
}

fn read_with(mut input: Input, layout: &JsonLayout, size: usize, set: InstructionSet) -> Outcome {
    let format = Format::Json(layout.clone());
    let parser = Parser::new(&format).unwrap().with_instructions(set);
    let (mut rows, mut records, mut recycled) = (Vec::new(), Records::default(), Vec::new());
    input = input.with_instructions(set);
    loop {
        let chunk = match input.next_chunk(&format, size, recycled) {
            Ok(Some(chunk)) => chunk,
            Ok(None) => return Outcome { rows, damage: None },
            Err(ReadError::Json { line, damage }) => {
                return Outcome { rows, damage: Some((line, damage)) };
            }
            Err(error) => panic!("{error}"),
        };
        let (mut from, mut locator) = (0, chunk.locator(&format));
        while from < chunk.bytes.len() {
            from = parser.parse(&chunk, from, &mut records);
            for record in records.iter(&chunk) {
                let (line, original) = locator.locate(record.span());
                let fields = record.fields().map(|field| (Bytes(field.bytes.to_vec()), field.kind));
                let original = Bytes(original.trim_ascii().to_vec());
                rows.push(Row { line, original, fields: fields.collect(), flaw: record.flaw() });
            }
        }
        recycled = chunk.bytes;
    }
}

/// The outcome, which must be the same at each size, with each instruction set and read size.
fn read_at(bytes: &[u8], layout: &JsonLayout, sizes: impl IntoIterator<Item = usize>) -> Outcome {
    let (sets, decoding) = (InstructionSet::available(), Decoding::default());
    let whole = read_with(open(bytes, &decoding, 1 << 20), layout, 1 << 20, sets[2]);
    for (turn, size) in sizes.into_iter().enumerate() {
        let input = open(bytes, &decoding, [1 << 20, 100, 7, 999][turn % 4]);
        let found = read_with(input, layout, size, sets[turn % 3]);
        assert_eq!(found, whole, "size {size} of {:?}", Bytes(bytes.to_vec()));
    }
    whole
}

fn read(text: impl AsRef<[u8]>, layout: &JsonLayout) -> Outcome {
    read_at(text.as_ref(), layout, [1, 5, 30, 1 << 20])
}

/// Each record's fields, or `bad`, in a text that is not damaged.
fn values(text: impl AsRef<[u8]>, layout: &JsonLayout) -> Vec<String> {
    let Outcome { rows, damage } = read(&text, layout);
    assert_eq!(damage, None, "{:?}", Bytes(text.as_ref().to_vec()));
    rows.iter().map(|row| row.flaw.map_or_else(|| row.show(), |_| "bad".into())).collect()
}

fn flaw(text: impl AsRef<[u8]>, layout: &JsonLayout) -> Option<Flaw> {
    let Outcome { rows, damage } = read(text, layout);
    assert_eq!((rows.len(), damage), (1, None));
    rows[0].flaw
}
