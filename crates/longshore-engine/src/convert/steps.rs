//! Applying a column's converters.

use crate::job::Converter;

/// Two buffers that the steps pass a value between.
#[derive(Default)]
pub(super) struct Steps {
    value: String,
    next: String,
}

impl Steps {
    /// `value` is UTF-8.
    pub fn apply<'a>(&'a mut self, converters: &[Converter], value: &'a [u8]) -> &'a [u8] {
        if converters.is_empty() {
            return value;
        }
        self.value.clear();
        self.value.push_str(str::from_utf8(value).expect("the fields of a sound record are UTF-8"));
        for converter in converters {
            self.next.clear();
            step(converter, &self.value, &mut self.next);
            std::mem::swap(&mut self.value, &mut self.next);
        }
        self.value.as_bytes()
    }
}

fn step(converter: &Converter, value: &str, out: &mut String) {
    match converter {
        Converter::Trim => out.push_str(value.trim()),
        Converter::Replace { old, new } => {
            let mut parts = value.split(old.as_str());
            out.extend(parts.next());
            out.extend(parts.flat_map(|part| [new, part]));
        }
        Converter::Mask { first, last, with } => {
            let length = value.chars().count();
            let hidden = if length > first.saturating_add(*last) {
                *first..length - last
            } else {
                0..length
            };
            out.extend(
                value
                    .chars()
                    .enumerate()
                    .map(|(at, kept)| if hidden.contains(&at) { *with } else { kept }),
            );
        }
        Converter::Reverse => out.extend(value.chars().rev()),
        Converter::RemoveLineBreaks => out.extend(value.split(['\r', '\n'])),
        Converter::Cut(length) => {
            out.push_str(
                &value[..value.char_indices().nth(*length).map_or(value.len(), |(at, _)| at)],
            );
        }
        Converter::Pad(length) => {
            out.push_str(value);
            out.extend(std::iter::repeat_n(' ', length.saturating_sub(value.chars().count())));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_count_characters_and_apply_in_order() {
        for (steps, value, expected) in [
            ("trim", "\u{3000} a b\t", "a b"),
            ("replace:%3A:", "12:30:00", "123000"),
            ("replace:a:aa", "banana", "baanaanaa"),
            ("mask:3:4", "12345678910", "123****8910"),
            ("mask:3:4:#", "1234567", "#######"),
            ("mask:1:0", "张三丰", "张**"),
            ("reverse", "crème", "emèrc"),
            ("remove-line-breaks", "a\r\nb\nc", "abc"),
            ("trim cut:2 reverse", " 红绿蓝", "绿红"),
        ] {
            let converters: Vec<Converter> =
                steps.split(' ').map(|step| step.parse().unwrap()).collect();
            assert_eq!(
                Steps::default().apply(&converters, value.as_bytes()),
                expected.as_bytes(),
                "{steps}"
            );
        }
    }
}
