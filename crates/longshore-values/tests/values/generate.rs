//! Seeded spellings: valid, odd and broken.

use fastrand::Rng;

/// Fills templates such as `<a|b>#<|.##>`: a choice in angle brackets, `#` for any digit, `@` for
/// any hex digit, and `~` to repeat what came last up to 20 times.
pub struct Generator(Rng);

impl Generator {
    pub fn new(seed: u64) -> Generator {
        Generator(Rng::with_seed(seed))
    }

    /// About `count` distinct values; `LONGSHORE_TEST_SCALE` multiplies that for a deeper run.
    /// A third are damaged with characters from `noise`.
    pub fn values(&mut self, count: usize, template: &str, noise: &str) -> Vec<String> {
        let scale = std::env::var("LONGSHORE_TEST_SCALE").map_or(1, |n| n.parse().unwrap());
        let noise: Vec<char> = noise.chars().collect();
        let mut values: Vec<String> = (0..count * scale)
            .map(|_| {
                let mut value = Vec::new();
                self.fill(template, &mut value);
                while !noise.is_empty() && self.0.u8(..3) == 0 {
                    self.damage(&mut value, &noise);
                }
                value.into_iter().collect()
            })
            .collect();
        values.sort_unstable();
        values.dedup();
        values
    }

    fn fill(&mut self, mut template: &str, value: &mut Vec<char>) {
        while !template.is_empty() {
            let (piece, choices) = first_piece(template);
            template = &template[piece.len()..];
            let mut times = 1;
            if let Some(rest) = template.strip_prefix('~') {
                (template, times) = (rest, self.0.usize(..=20).min(self.0.usize(..=20)));
            }
            for _ in 0..times {
                match piece {
                    "#" => value.push(self.0.digit(10)),
                    "@" => value.push(
                        self.0
                            .choice("0123456789abcdefABCDEF".chars().collect::<Vec<_>>())
                            .unwrap(),
                    ),
                    _ if choices.is_empty() => value.extend(piece.chars()),
                    _ => {
                        let choice = choices[self.0.usize(..choices.len())];
                        self.fill(choice, value);
                    }
                }
            }
        }
    }

    fn damage(&mut self, value: &mut Vec<char>, noise: &[char]) {
        let at = self.0.usize(..=value.len());
        let removed = usize::from(at < value.len() && self.0.bool());
        let added = (removed == 0 || self.0.bool()).then(|| noise[self.0.usize(..noise.len())]);
        value.splice(at..at + removed, added);
    }
}

/// The first character of a template, or its first bracket with the choices inside.
fn first_piece(template: &str) -> (&str, Vec<&str>) {
    let (mut choices, mut depth, mut start) = (Vec::new(), 0, 1);
    for (at, character) in template.char_indices() {
        if depth == 1 && matches!(character, '|' | '>') {
            choices.push(&template[start..at]);
            start = at + 1;
        }
        depth += i32::from(character == '<') - i32::from(character == '>');
        if depth == 0 {
            return (&template[..at + character.len_utf8()], choices);
        }
    }
    panic!("unbalanced template {template}");
}
