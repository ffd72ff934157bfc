//! Column names for a header's cells and for JSON's keys.
//!
//! Loads match headers by these functions too, so a change here would cut existing tables off
//! from their files.

use std::collections::{HashMap, HashSet};

use longshore_formats::fold_name;
use longshore_postgres::define::{self, LONGEST_NAME};

/// A name that needs no quotes, or nothing if the text has no letter or digit.
pub(crate) fn usable(text: &str) -> String {
    let text = text.to_lowercase().replace('%', " pct ").replace('#', " no ");
    let words = text.split(|c| !is_word(c)).filter(|word| !word.is_empty());
    let mut name = words.collect::<Vec<_>>().join("_");
    if name.starts_with(char::is_numeric) {
        name.insert(0, '_');
    } else if define::is_reserved(&name) {
        name.push('_');
    }
    if name.len() <= LONGEST_NAME {
        return name;
    }
    // Long names often differ only at their ends. This is FNV-1a.
    let hash = name
        .bytes()
        .fold(0x811c_9dc5u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    with_suffix(&name, &format!("_{hash:08x}"))
}

/// A different name for each cell.
pub(crate) fn of_header(cells: &[String]) -> Vec<String> {
    let wanted: Vec<String> = cells.iter().map(|cell| usable(cell)).collect();
    let mut spellings: HashMap<&str, HashSet<String>> = HashMap::new();
    for (name, cell) in wanted.iter().zip(cells) {
        spellings.entry(name).or_default().insert(fold_name(cell));
    }
    // Numbering `Price ($)` and `Price (€)` would swap them silently if the columns moved.
    let first_choice = |(name, cell): (&String, &String)| {
        let is_shared = spellings[name.as_str()].len() > 1 && fold_name(cell) != *name;
        if is_shared && !name.is_empty() && can_name(cell) { cell.clone() } else { name.clone() }
    };
    let mut names: Vec<String> = wanted.iter().zip(cells).map(first_choice).collect();

    let mut taken: HashSet<String> = names.iter().cloned().collect();
    let mut repeats: HashMap<String, usize> = HashMap::new();
    for (place, name) in (1..).zip(&mut names) {
        let count = repeats.entry(name.clone()).or_insert(0);
        *count += 1;
        let (is_free, from) = match name.is_empty() {
            true => {
                *name = by_place(place);
                (taken.insert(name.clone()), 2)
            }
            false => (*count == 1, *count),
        };
        if !is_free {
            let mut numbered = (from..).map(|count| with_suffix(name, &format!("_{count}")));
            *name = numbered.find(|numbered| taken.insert(numbered.clone())).expect("one is free");
        }
    }
    names
}

/// The name of the field at this place, from 1, if it has no other.
pub(super) fn by_place(place: usize) -> String {
    format!("column_{place}")
}

/// The name that a key is matched to, given all the keys. `None` if no column can have it.
pub(super) fn of_key(key: &str, all: &[String]) -> Option<String> {
    let folded = fold_name(key);
    let is_plain = folded.chars().all(is_word) && can_name(&folded);
    let is_alone = || all.iter().filter(|other| fold_name(other) == folded).count() == 1;
    if is_plain && is_alone() { Some(folded) } else { can_name(key).then(|| key.into()) }
}

fn is_word(character: char) -> bool {
    unicode_ident::is_xid_continue(character)
}

fn can_name(text: &str) -> bool {
    (1..=LONGEST_NAME).contains(&text.len())
        && !text.contains(char::is_control)
        && !define::SYSTEM_COLUMNS.contains(&text)
}

fn with_suffix(name: &str, suffix: &str) -> String {
    format!("{}{suffix}", &name[..name.floor_char_boundary(LONGEST_NAME - suffix.len())])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_get_names_that_never_change() {
        for (header, expected) in [
            (" Unit Price ,E-Mail,Growth %,Order #", "unit_price,e_mail,growth_pct,order_no"),
            ("Order,xmin,2024,,?", "order_,xmin_,_2024,column_4,column_5"),
            ("Größe (m),名称,नमस्ते", "größe_m,名称,नमस्ते"),
            ("a,A,a_2,a", "a,a_3,a_2,a_4"),
            (",column_1", "column_1_2,column_1"),
            ("Price ($),price,Price (€)", "Price ($),price,Price (€)"),
        ] {
            let cells: Vec<String> = header.split(',').map(Into::into).collect();
            assert_eq!(of_header(&cells).join(","), expected);
        }
        assert_eq!(usable(&"é".repeat(40)), format!("{}_da5a8f25", "é".repeat(27)));
    }
}
