//! Lines that a regular expression takes apart.

mod chain;

use std::ops::Range;
use std::sync::Arc;

use regex_automata::util::captures::Captures;
use regex_automata::{Anchored, Input, meta};
use regex_syntax::hir::{self, Hir, HirKind, Look};

use crate::lines::{self, Line};
use crate::records::{Cell, text_flaw};
use crate::{DialectError, FieldKind, Flaw, LineEnd, MAX_FIELDS, Records};
use chain::{Chain, Place};

/// What a [`RegexLayout`]'s pattern matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegexRole {
    /// The line, or a part of it. The fields are the named groups, or else all groups. A group that
    /// takes no part in the match is null.
    Groups,
    /// What separates fields.
    Delimiter,
}

/// The settings of a file that is read with a regular expression.
#[derive(Clone, Debug, PartialEq)]
pub struct RegexLayout {
    /// In the syntax of the `regex` crate, which takes linear time and has no look-around.
    pub pattern: String,
    /// What the pattern matches.
    pub role: RegexRole,
    /// What ends a record.
    pub eol: LineEnd,
    /// The field that means NULL.
    pub null: Option<Vec<u8>>,
}

pub(crate) struct Splitter {
    layout: RegexLayout,
    /// The pattern for any line, and its equivalent for ASCII lines. That has far smaller automata,
    /// which can often find the groups in one pass.
    regexes: Arc<[meta::Regex; 2]>,
    /// The index and name of each group that is a field.
    groups: Vec<(usize, Option<String>)>,
    /// For ASCII lines, with the places of `groups`.
    chain: Option<(Chain, Vec<[Place; 2]>)>,
}

/// One thread's working memory for a pattern, so that threads share nothing that changes.
pub(crate) struct Workspace {
    regexes: Arc<[meta::Regex; 2]>,
    states: [(meta::Cache, Captures); 2],
    run_ends: Vec<usize>,
}

impl Splitter {
    pub fn new(layout: &RegexLayout) -> Result<Self, DialectError> {
        lines::check(&layout.eol, layout.null.as_deref())?;
        // Under another line end a newline is data, which `.` must not stop at.
        let mut parser = regex_syntax::ParserBuilder::new().dot_matches_new_line(true).build();
        let hir =
            parser.parse(&layout.pattern).map_err(|e| DialectError::BadPattern(e.to_string()))?;
        let mut groups = Vec::new();
        if layout.role == RegexRole::Groups {
            collect_groups(&hir, &mut groups);
            if groups.iter().any(|(_, name)| name.is_some()) {
                groups.retain(|(_, name)| name.is_some());
            }
            if groups.is_empty() {
                return Err(DialectError::NoGroups);
            }
        } else if hir.properties().minimum_len() == Some(0) {
            return Err(DialectError::MatchesNothing);
        }
        let build = |ascii| {
            let simple = simplify(&hir, &groups, ascii);
            meta::Builder::new().build_from_hir(&simple).map_err(|_| DialectError::PatternTooBig)
        };
        Ok(Splitter {
            layout: layout.clone(),
            regexes: Arc::new([build(false)?, build(true)?]),
            chain: Chain::new(&simplify(&hir, &groups, true))
                .filter(|(_, places)| places.len() == groups.len()),
            groups,
        })
    }

    pub fn field_names(&self) -> Option<Vec<String>> {
        let names: Option<Vec<_>> = self.groups.iter().map(|(_, name)| name.clone()).collect();
        names.filter(|names| !names.is_empty())
    }

    /// Fills `out` from the start of `text`. Returns the number of bytes used.
    pub fn split(&self, text: &[u8], out: &mut Records) -> usize {
        let kept = out.regex.take().filter(|kept| Arc::ptr_eq(&kept.regexes, &self.regexes));
        let mut workspace = kept.unwrap_or_else(|| {
            let states = self.regexes.each_ref().map(|r| (r.create_cache(), r.create_captures()));
            Box::new(Workspace { regexes: self.regexes.clone(), states, run_ends: Vec::new() })
        });
        let mut start = 0;
        while start < text.len() && !out.is_full(start) {
            let line = Line::first(&text[start..], &self.layout.eol);
            let is_ascii = line.content.is_ascii();
            let (which, run_ends) = (usize::from(is_ascii), &mut workspace.run_ends);
            let (regex, (cache, captures)) = (&self.regexes[which], &mut workspace.states[which]);
            let first_cell = out.cells.len();
            let mut push = |span: Option<Range<usize>>| {
                let is_null = |span: &Range<usize>| {
                    self.layout.null.as_deref() == Some(&line.content[span.clone()])
                };
                let kind = if span.as_ref().is_none_or(is_null) {
                    FieldKind::Null
                } else {
                    FieldKind::Plain
                };
                let span = span.unwrap_or_default();
                out.cells.push(Cell::in_text(start + span.start..start + span.end, kind));
            };
            let mut flaw = line.flaw;
            if self.layout.role == RegexRole::Delimiter {
                split_line(regex, cache, line.content, &mut push);
            } else if let Some((chain, places)) = &self.chain
                && is_ascii
                && chain.matches(line.content, run_ends)
            {
                for [start, end] in places {
                    push(Some(start.among(run_ends)..end.among(run_ends)));
                }
            } else if capture(regex, cache, line.content, captures) {
                self.groups
                    .iter()
                    .for_each(|&(i, _)| push(captures.get_group(i).map(|s| s.range())));
            } else {
                push(Some(0..line.content.len()));
                // A blank line is an empty row, as in the other formats.
                flaw = flaw.or((!line.content.is_empty()).then_some(Flaw::NoMatch));
            }
            // Bad bytes end a match early, so even outside the groups they flaw the line.
            flaw = text_flaw(line.content, None).or(flaw);
            out.push_row(start..start + line.len, first_cell..out.cells.len(), flaw);
            start += line.len;
        }
        out.regex = Some(workspace);
        start
    }
}

/// Finds the first match. Most start the line, and only an anchored search can take one pass.
fn capture(
    regex: &meta::Regex,
    cache: &mut meta::Cache,
    line: &[u8],
    groups: &mut Captures,
) -> bool {
    [Anchored::Yes, Anchored::No].into_iter().any(|anchored| {
        regex.search_captures_with(cache, &Input::new(line).anchored(anchored), groups);
        groups.is_match()
    })
}

fn split_line(
    regex: &meta::Regex,
    cache: &mut meta::Cache,
    line: &[u8],
    mut push: impl FnMut(Option<Range<usize>>),
) {
    let mut start = 0;
    for _ in 0..MAX_FIELDS {
        let Some(found) = regex.search_with(cache, &Input::new(line).range(start..)) else { break };
        push(Some(start..found.start()));
        start = found.end();
    }
    push(Some(start..line.len()));
}

fn collect_groups(hir: &Hir, groups: &mut Vec<(usize, Option<String>)>) {
    if let HirKind::Capture(group) = hir.kind() {
        groups.push((group.index as usize, group.name.as_deref().map(str::to_owned)));
    }
    hir.kind().subs().iter().for_each(|sub| collect_groups(sub, groups));
}

/// The pattern with no groups but `groups`, and if `ascii`, for ASCII lines only.
fn simplify(hir: &Hir, groups: &[(usize, Option<String>)], ascii: bool) -> Hir {
    let inner = |sub| simplify(sub, groups, ascii);
    match hir.kind() {
        HirKind::Capture(hir::Capture { index, sub, .. }) => {
            match groups.binary_search_by_key(&(*index as usize), |group| group.0) {
                Ok(_) => {
                    Hir::capture(hir::Capture { index: *index, name: None, sub: inner(sub).into() })
                }
                Err(_) => inner(sub),
            }
        }
        HirKind::Repetition(repetition) => Hir::repetition(repetition.with(inner(&repetition.sub))),
        HirKind::Concat(subs) => Hir::concat(subs.iter().map(inner).collect()),
        HirKind::Alternation(subs) => Hir::alternation(subs.iter().map(inner).collect()),
        HirKind::Class(hir::Class::Unicode(class)) if ascii => {
            let mut narrow = hir::ClassUnicode::new([hir::ClassUnicodeRange::new('\0', '\x7F')]);
            narrow.intersect(class);
            Hir::class(hir::Class::Unicode(narrow))
        }
        HirKind::Look(Look::WordUnicode) if ascii => Hir::look(Look::WordAscii),
        HirKind::Look(Look::WordUnicodeNegate) if ascii => Hir::look(Look::WordAsciiNegate),
        _ => hir.clone(),
    }
}
