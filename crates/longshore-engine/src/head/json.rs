//! Matching a JSON source's keys to targets.

use std::collections::VecDeque;
use std::io::Cursor;

use longshore_formats::{
    Chunk, Decoding, FieldKind, Format, Input, JsonElement, JsonField, JsonLayout, JsonPath,
    JsonRendering, JsonValue, Parser, Records, likely_json_roots, values_outside_root,
};
use longshore_storage::{OpenOptions, Source};
use longshore_values::Type;

use super::{Problem, Starter};
use crate::mapping::Target;

/// The records that start within this many bytes of the first show which keys a source has.
const SAMPLE: u64 = 64 << 10;

/// What a JSON source gives.
pub(super) struct Keys {
    pub layout: JsonLayout,
    /// The target of each of the layout's fields.
    pub targets: Vec<usize>,
    pub sometimes_absent: Vec<usize>,
    pub outside: Vec<(usize, JsonValue)>,
    /// What was read to learn this.
    pub chunks: VecDeque<Chunk>,
    pub has_more: bool,
}

/// A path that starts so leads from the top of the document, and not from a record.
const DOCUMENT: &str = "$.";

pub(super) fn find(
    starter: &Starter,
    source: &Source,
    input: &mut Input,
    mut layout: JsonLayout,
) -> Result<Keys, Problem> {
    let mapping = &starter.mapping;
    let listed = mapping.in_order();
    let mut wanted = Vec::new();
    for (index, target) in mapping.targets.iter().enumerate() {
        let is_operand = target.column.is_none() && mapping.listed.is_none();
        if target.takes_a_field()
            && (listed.contains(&Some(index)) || is_operand || target.path.is_some())
        {
            wanted.push((index, field(target, layout.root.as_ref())?));
        }
    }
    let (chunks, has_more) = first_chunks(input, &layout, starter.job.batch_size())?;
    layout.fields = wanted.iter().map(|(_, field)| field.clone()).collect();
    let seen = Seen::among(&chunks, &layout)?;

    // A path that the records lack may lead to a value beside them.
    let path_of = |field: usize| mapping.targets[wanted[field].0].path.as_deref();
    let from_document =
        |field: usize| path_of(field).is_some_and(|path| path.starts_with(DOCUMENT));
    let may_be_outside = |&field: &usize| {
        let is_unseen = path_of(field).is_some() && seen.present[field] == 0;
        layout.root.is_some() && (is_unseen || from_document(field))
    };
    let candidates: Vec<usize> = (0..wanted.len()).filter(may_be_outside).collect();
    let mut outside = Vec::new();
    for (&field, value) in
        candidates.iter().zip(look_outside(starter, source, &layout, &candidates)?)
    {
        match value.kind {
            FieldKind::Absent if from_document(field) && seen.records > 0 => {
                return Err(
                    format!("the document has no {}; check --path", wanted[field].1.path).into()
                );
            }
            FieldKind::Absent => {}
            _ => outside.push((wanted[field].0, value)),
        }
    }

    let is_inside = |&field: &usize| outside.iter().all(|(target, _)| *target != wanted[field].0);
    let inside: Vec<usize> = (0..wanted.len()).filter(is_inside).collect();
    check_match(starter, &layout, &chunks, &seen)?;
    for &field in inside.iter().filter(|&&field| seen.present[field] == 0 && seen.records > 0) {
        if let Some(path) = path_of(field) {
            let fact = format!("none of the first records has {path}, which --path names");
            starter.control.note_on(source.name(), &fact);
        }
    }
    layout.fields = inside.iter().map(|&field| wanted[field].1.clone()).collect();
    Ok(Keys {
        layout,
        targets: inside.iter().map(|&field| wanted[field].0).collect(),
        sometimes_absent: (0..inside.len())
            .filter(|&at| seen.present[inside[at]] < seen.records)
            .collect(),
        outside,
        chunks,
        has_more,
    })
}

fn field(target: &Target, root: Option<&JsonPath>) -> Result<JsonField, Problem> {
    let path = match &target.path {
        None => JsonPath::name(&target.name),
        Some(written) => {
            let written = written.strip_prefix(DOCUMENT).unwrap_or(written);
            let below_root = root.and_then(|root| written.strip_prefix(&format!("{root}.")));
            below_root.unwrap_or(written).parse()?
        }
    };
    let element = |ty: &Type| match ty {
        Type::Json | Type::Jsonb => JsonElement::Json,
        Type::Int2 | Type::Int4 | Type::Int8 => JsonElement::Integer,
        _ => JsonElement::Scalar,
    };
    let rendering = match (&target.ty.values, element(&target.ty.values)) {
        (Type::Array { element: ty, delimiter }, _) => {
            JsonRendering::PgArray { element: element(ty), delimiter: *delimiter }
        }
        (_, JsonElement::Json) => JsonRendering::Json,
        (_, JsonElement::Integer) => JsonRendering::Integer,
        (_, JsonElement::Scalar) => JsonRendering::Scalar,
    };
    Ok(JsonField { path, rendering })
}

/// The chunks that hold the sample, and whether the input may have more.
fn first_chunks(
    input: &mut Input,
    layout: &JsonLayout,
    size: usize,
) -> Result<(VecDeque<Chunk>, bool), Problem> {
    let (format, mut chunks) = (Format::Json(layout.clone()), VecDeque::<Chunk>::new());
    while let Some(chunk) = input.next_chunk(&format, size, Vec::new())? {
        let end = chunk.offset + chunk.bytes.len() as u64;
        chunks.push_back(chunk);
        if end >= chunks[0].offset + SAMPLE {
            return Ok((chunks, true));
        }
    }
    Ok((chunks, false))
}

/// What the first sound records hold.
struct Seen {
    records: usize,
    /// For each field, the records that have it.
    present: Vec<usize>,
    unmatched: Vec<JsonPath>,
}

impl Seen {
    fn among(chunks: &VecDeque<Chunk>, layout: &JsonLayout) -> Result<Seen, Problem> {
        let parser = Parser::new(&Format::Json(layout.clone()))?;
        let (mut count, mut present, mut records) =
            (0, vec![0; layout.fields.len()], Records::default());
        for chunk in chunks {
            let end = (chunks[0].offset + SAMPLE).saturating_sub(chunk.offset) as usize;
            let mut from = 0;
            while from < chunk.bytes.len().min(end) {
                from = parser.parse(chunk, from, &mut records);
                let sampled = records.iter(chunk).take_while(|record| record.span().start < end);
                for record in sampled.filter(|record| record.flaw().is_none()) {
                    count += 1;
                    for (times, field) in present.iter_mut().zip(record.fields()) {
                        *times += usize::from(field.kind != FieldKind::Absent);
                    }
                }
            }
        }
        Ok(Seen { records: count, present, unmatched: parser.unmatched_keys() })
    }

    fn matches(&self) -> usize {
        self.present.iter().filter(|&&times| times > 0).count()
    }
}

fn look_outside(
    starter: &Starter,
    source: &Source,
    layout: &JsonLayout,
    fields: &[usize],
) -> Result<Vec<JsonValue>, Problem> {
    if fields.is_empty() {
        return Ok(Vec::new());
    }
    let fields: Vec<_> = fields.iter().map(|&field| layout.fields[field].clone()).collect();
    let input =
        Input::new(source.open(&OpenOptions::default())?.reader, &starter.options.decoding)?;
    Ok(values_outside_root(input, layout, &fields)?)
}

/// Refuses a source whose keys name no column, and a wrapper that would load as one row.
fn check_match(
    starter: &Starter,
    layout: &JsonLayout,
    chunks: &VecDeque<Chunk>,
    seen: &Seen,
) -> Result<(), Problem> {
    let may_wrap = layout.root.is_none() && (seen.records == 1 || seen.matches() == 0);
    let start = chunks
        .front()
        .filter(|_| may_wrap)
        .map(|chunk| &chunk.bytes[..chunk.bytes.len().min(1 << 20)]);
    let fits_better = |root: &&JsonPath| {
        let layout = JsonLayout { root: Some((*root).clone()), ..layout.clone() };
        let text = Box::new(Cursor::new(start.unwrap_or_default().to_vec()));
        let inner = Input::new(text, &Decoding::default()).ok().and_then(|mut input| {
            let chunk =
                input.next_chunk(&Format::Json(layout.clone()), SAMPLE as usize, Vec::new());
            Seen::among(&chunk.ok()?.into_iter().collect(), &layout).ok()
        });
        inner.is_some_and(|inner| inner.matches() > seen.matches())
    };
    if let Some(root) = start.map(likely_json_roots).unwrap_or_default().iter().find(fits_better) {
        let whole =
            if seen.matches() > 0 { ", or --json-root . if the whole is one record" } else { "" };
        return Err(
            format!("its records seem to be in {root}; pass --json-root {root}{whole}").into()
        );
    }
    if seen.matches() > 0 || seen.records == 0 {
        return Ok(());
    }
    let keys: Vec<_> = seen.unmatched.iter().take(8).map(ToString::to_string).collect();
    Err(format!(
        "no key of its first records ({}) names a column of {}; map them with --path COLUMN=PATH, \
         where . is the whole record, or name the array of records with --json-root",
        keys.join(", "),
        starter.mapping.table.sql
    )
    .into())
}
