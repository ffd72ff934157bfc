//! YAML as a tree whose scalars stay text and whose nodes know their lines.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use saphyr_parser::{Event, Parser, ScalarStyle, ScanError, Span, StrInput};

use super::fault::{Fault, Place, fold};
use super::variables;

const MAX_DEPTH: usize = 16;
/// With aliases expanded, counting a node as its text and `NODE_BYTES`.
const MAX_BYTES: usize = 4 << 20;
const NODE_BYTES: usize = 32;

pub const QUOTE_IT: &str =
    "put a value in 'single quotes' if it starts with punctuation or holds a comma or colon";

#[derive(Clone)]
pub struct Node {
    pub place: Place,
    pub shape: Shape,
    /// Whether it is a scalar with no quotes and no tag.
    pub is_bare: bool,
}

#[derive(Clone)]
pub enum Shape {
    /// Nothing was written, which is often punctuation that YAML took for its own.
    Missing,
    Text(String),
    List(Vec<Node>),
    Map(Vec<Entry>),
}

#[derive(Clone)]
pub struct Entry {
    pub key: String,
    pub place: Place,
    pub value: Node,
}

impl Node {
    /// The scalar, with its variables expanded. `key` names it in a fault.
    pub fn text(&self, key: &str) -> Result<String, Fault> {
        let text = match &self.shape {
            Shape::Text(text) => variables::expand(text, &self.place.file),
            Shape::Missing => {
                Err(format!("it has no value; write '' for empty text, and {QUOTE_IT}"))
            }
            Shape::List(_) => Err(format!("it takes one value, not a list; {QUOTE_IT}")),
            Shape::Map(_) => Err(format!("it takes a value, not a map; {QUOTE_IT}")),
        };
        text.map_err(|problem| self.place.fault(format!("{key}: {problem}")))
    }

    pub fn switch(&self, key: &str) -> Result<bool, Fault> {
        switch(&self.text(key)?).map_err(|problem| self.place.fault(format!("{key}: {problem}")))
    }

    /// A list's items. Anything else is a list of one.
    pub fn items(&self) -> &[Node] {
        match &self.shape {
            Shape::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }
}

pub fn switch(text: &str) -> Result<bool, &'static str> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err("write true or false"),
    }
}

pub fn find<'a>(entries: &'a [Entry], key: &str) -> Option<&'a Node> {
    entries.iter().find(|entry| fold(&entry.key) == key).map(|entry| &entry.value)
}

/// Refuses two entries to which `name` gives the same name.
pub fn refuse_repeats<'a>(
    entries: &'a [Entry],
    name: impl Fn(&'a Entry) -> Result<String, Fault>,
) -> Result<(), Fault> {
    let mut seen = HashMap::new();
    for entry in entries {
        if let Some(first) = seen.insert(name(entry)?, entry.place.line) {
            return Err(entry
                .place
                .fault(format!("{:?} repeats the key on line {first}", entry.key)));
        }
    }
    Ok(())
}

/// The entries of the one map that a job file holds.
pub fn parse(text: &str, file: &Path) -> Result<Vec<Entry>, Fault> {
    let mut reader = Reader {
        parser: Parser::new_from_str(text),
        lines: text.lines().collect(),
        file: file.into(),
        anchors: HashMap::new(),
        bytes: 0,
    };
    let mut entries = None;
    loop {
        match reader.event()? {
            (Event::StreamEnd, _) => return Ok(entries.unwrap_or_default()),
            (Event::DocumentStart(_), _) => match reader.node(0)?.map(|it| (it.shape, it.place)) {
                None | Some((Shape::Missing, _)) => {}
                Some((_, place)) if entries.is_some() => {
                    return Err(place.fault("a second document starts here; a file holds one job"));
                }
                Some((Shape::Map(map), _)) => entries = Some(map),
                Some((_, place)) => {
                    return Err(place.fault(
                        "a job file is made of \"key: value\" lines, with a space after the colon",
                    ));
                }
            },
            _ => {}
        }
    }
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    lines: Vec<&'a str>,
    file: Rc<Path>,
    /// Each anchored node with its size.
    anchors: HashMap<usize, (Shape, bool, usize)>,
    bytes: usize,
}

impl<'a> Reader<'a> {
    fn event(&mut self) -> Result<(Event<'a>, Span), Fault> {
        let event = self.parser.next().expect("reading ends with the stream");
        event.map_err(|error| self.explain(&error))
    }

    /// The next node, or `None` at the end of a list or map.
    fn node(&mut self, depth: usize) -> Result<Option<Node>, Fault> {
        let (event, span) = self.event()?;
        let (place, bytes_before) = (self.place(span.start.line()), self.bytes);
        if depth > MAX_DEPTH {
            return Err(place.fault(format!("it is nested more than {MAX_DEPTH} levels deep")));
        }
        let mut is_bare = matches!(event, Event::Scalar(_, ScalarStyle::Plain, _, None));
        let (shape, anchor, tag) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                self.bytes += text.len();
                let shape = self.scalar(text.into(), style, span).map_err(|it| place.fault(it))?;
                (shape, anchor, tag)
            }
            Event::SequenceStart(anchor, tag) => {
                let items = std::iter::from_fn(|| self.node(depth + 1).transpose());
                (Shape::List(items.collect::<Result<_, _>>()?), anchor, tag)
            }
            Event::MappingStart(anchor, tag) => (Shape::Map(self.entries(depth + 1)?), anchor, tag),
            Event::Alias(anchor) => {
                let anchored = self.anchors.get(&anchor).cloned();
                let (shape, was_bare, bytes) =
                    anchored.ok_or(place.fault("an alias refers to itself"))?;
                is_bare = was_bare;
                self.bytes += bytes;
                (shape, 0, None)
            }
            _ => return Ok(None),
        };
        if tag.is_some_and(|tag| !(tag.is_yaml_core_schema() && tag.suffix == "str")) {
            return Err(place.fault(format!("YAML reads a leading ! as a tag; {QUOTE_IT}")));
        }
        self.bytes += NODE_BYTES;
        if self.bytes > MAX_BYTES {
            return Err(place.fault("with its aliases expanded the file is larger than 4 MiB"));
        }
        if anchor != 0 {
            self.anchors.insert(anchor, (shape.clone(), is_bare, self.bytes - bytes_before));
        }
        Ok(Some(Node { place, shape, is_bare }))
    }

    fn entries(&mut self, depth: usize) -> Result<Vec<Entry>, Fault> {
        let mut entries = Vec::new();
        while let Some(Node { place, shape, .. }) = self.node(depth)? {
            let Shape::Text(key) = shape else {
                return Err(place.fault(format!("a key is missing or is not text; {QUOTE_IT}")));
            };
            let mut value = self.node(depth)?.expect("the parser gives every key a value");
            if matches!(value.shape, Shape::Missing) {
                value.place = place.clone();
            }
            entries.push(Entry { key, place, value });
        }
        Ok(entries)
    }

    /// Refuses the spellings that YAML would silently read as something else than was meant.
    fn scalar(&self, text: String, style: ScalarStyle, span: Span) -> Result<Shape, &'static str> {
        let is_curly = |c| matches!(c, '“' | '”' | '„' | '‘' | '’');
        let has_escaped_n = || {
            let mut lines = self.lines.iter().take(span.end.line()).skip(span.start.line() - 1);
            lines.any(|line| line.replace(r"\\", "").contains(r"\N"))
        };
        match style {
            ScalarStyle::DoubleQuoted if text.contains('\u{85}') && has_escaped_n() => {
                Err(r#"YAML reads "\N" as the character U+0085; write '\N', in single quotes"#)
            }
            ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted => Ok(Shape::Text(text)),
            ScalarStyle::Plain if text.starts_with(is_curly) && text.ends_with(is_curly) => {
                Err("the value is in curly quotes; use straight ones")
            }
            _ if text.trim_matches('\n').is_empty() => Ok(Shape::Missing),
            _ => Ok(Shape::Text(text)),
        }
    }

    fn explain(&self, error: &ScanError) -> Fault {
        let number = error.marker().line();
        let mut nearby = self.lines.iter().skip(number.saturating_sub(1)).take(2).zip(number..);
        let has_tab = |line: &str| line.trim_start_matches(' ').starts_with('\t');
        if let Some((_, number)) = nearby.find(|(line, _)| has_tab(line)) {
            return self.place(number).fault("it is indented with a tab; YAML takes only spaces");
        }
        let line = self.lines.get(number.saturating_sub(1)).unwrap_or(&"");
        let remedy = match error.info() {
            _ if line.contains('\u{a0}') => {
                "the line has no-break spaces; use ordinary ones".into()
            }
            info if info.contains("escape") => {
                "put a value with backslashes in 'single quotes'".into()
            }
            _ if line.contains("${") => "inside [ ] or { }, put '${VARIABLE}' in quotes".into(),
            _ => format!("check the indentation and the space after each colon, and {QUOTE_IT}"),
        };
        self.place(number).fault(format!("this is not valid YAML ({}); {remedy}", error.info()))
    }

    fn place(&self, line: usize) -> Place {
        Place { file: self.file.clone(), line }
    }
}
