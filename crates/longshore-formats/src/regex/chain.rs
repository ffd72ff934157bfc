//! A quick first try at a pattern that is only literals and runs of a class, as most for logs are.
//!
//! It backtracks in the order that defines a match, so what it finds is the match. It gives up
//! early to stay linear, and then nothing is known.

use regex_syntax::hir::{Class, Hir, HirKind, Look};

/// The most steps for each byte of a line.
const EFFORT: usize = 16;

pub(super) struct Chain {
    links: Vec<Link>,
    is_anchored_at_end: bool,
}

/// A run, and then a literal. Either may be empty.
struct Link {
    class: Box<[bool; 256]>,
    least: usize,
    most: usize,
    /// Whether the class has all of ASCII.
    takes_any: bool,
    literal: Vec<u8>,
}

/// A place in a match: this far past the end of a link's run.
#[derive(Clone, Copy)]
pub(super) struct Place {
    link: usize,
    offset: usize,
}

impl Place {
    #[inline]
    pub fn among(self, run_ends: &[usize]) -> usize {
        run_ends[self.link] + self.offset
    }
}

impl Chain {
    /// The chain for a pattern over ASCII, with the start and end of each group in order.
    pub fn new(hir: &Hir) -> Option<(Chain, Vec<[Place; 2]>)> {
        let (mut chain, mut groups) =
            (Chain { links: Vec::new(), is_anchored_at_end: false }, Vec::new());
        chain.add_run([false; 256], 0, 0);
        chain.add(hir, &mut groups)?;
        Some((chain, groups))
    }

    fn add(&mut self, hir: &Hir, groups: &mut Vec<[Place; 2]>) -> Option<()> {
        let start = self.end();
        match hir.kind() {
            _ if self.is_anchored_at_end => return None,
            HirKind::Empty => {}
            HirKind::Look(Look::Start) if (start.link, start.offset) == (0, 0) => {}
            HirKind::Look(Look::End) => self.is_anchored_at_end = true,
            HirKind::Literal(literal) => self.links[start.link].literal.extend(&literal.0),
            HirKind::Class(_) => self.add_run(class_of(hir)?, 1, 1),
            HirKind::Repetition(run) if run.greedy => {
                let most = run.max.map_or(usize::MAX, |most| most as usize);
                self.add_run(class_of(&run.sub)?, run.min as usize, most);
            }
            HirKind::Concat(subs) => subs.iter().try_for_each(|sub| self.add(sub, groups))?,
            HirKind::Capture(group) => {
                let index = groups.len();
                groups.push([start; 2]);
                self.add(&group.sub, groups)?;
                groups[index][1] = self.end();
            }
            _ => return None,
        }
        Some(())
    }

    fn add_run(&mut self, class: [bool; 256], least: usize, most: usize) {
        let takes_any = !class[..0x80].contains(&false);
        self.links.push(Link { class: class.into(), least, most, takes_any, literal: Vec::new() });
    }

    fn end(&self) -> Place {
        let link = self.links.len() - 1;
        Place { link, offset: self.links[link].literal.len() }
    }

    /// Whether a match at the start of an ASCII line was found with little effort.
    #[inline]
    pub fn matches(&self, line: &[u8], run_ends: &mut Vec<usize>) -> bool {
        run_ends.resize(self.links.len(), 0);
        let (mut index, mut start, mut effort) = (0, 0, 0);
        let mut longest = None;
        while effort <= EFFORT * (line.len() + self.links.len()) {
            let Some(link) = self.links.get(index) else { return true };
            let end = longest.take().unwrap_or_else(|| {
                let len = link.run_len(&line[start..]);
                effort += len;
                start + len
            });
            let must_end_line = self.is_anchored_at_end && index + 1 == self.links.len();
            let fits = |&end: &usize| link.literal_follows(&line[end..], must_end_line);
            let found = (start + link.least..end + 1).rfind(fits);
            effort += 1 + end - found.unwrap_or(start);
            if let Some(end) = found {
                run_ends[index] = end;
                (index, start) = (index + 1, end + link.literal.len());
                continue;
            }
            // The last run that can gives back a byte.
            let start_of = |index: usize| run_ends[index - 1] + self.links[index - 1].literal.len();
            let can_shrink =
                |&index: &usize| run_ends[index] > start_of(index) + self.links[index].least;
            let Some(earlier) = (1..index).rfind(can_shrink) else { return false };
            (index, start, longest) = (earlier, start_of(earlier), Some(run_ends[earlier] - 1));
        }
        false
    }
}

impl Link {
    #[inline(always)]
    fn run_len(&self, text: &[u8]) -> usize {
        let text = &text[..self.most.min(text.len())];
        match self.takes_any {
            true => text.len(),
            false => text.iter().take_while(|&&byte| self.class[usize::from(byte)]).count(),
        }
    }

    #[inline(always)]
    fn literal_follows(&self, text: &[u8], is_all: bool) -> bool {
        // Literals are too short to be worth a call to `memcmp`.
        let len = self.literal.len();
        (text.len() == len || text.len() > len && !is_all)
            && text.iter().zip(&self.literal).all(|(a, b)| a == b)
    }
}

/// The bytes that `hir` matches, if it matches exactly one.
fn class_of(hir: &Hir) -> Option<[bool; 256]> {
    let class = match hir.kind() {
        HirKind::Literal(literal) if literal.0.len() == 1 => {
            return Some(std::array::from_fn(|byte| byte == usize::from(literal.0[0])));
        }
        HirKind::Class(Class::Unicode(class)) => class.to_byte_class()?,
        HirKind::Class(Class::Bytes(class)) => class.clone(),
        _ => return None,
    };
    let has = |byte| class.iter().any(|range| (range.start()..=range.end()).contains(&byte));
    Some(std::array::from_fn(|byte| has(byte as u8)))
}
