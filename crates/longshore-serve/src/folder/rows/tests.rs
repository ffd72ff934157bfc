use super::*;

/// Gives its bytes a few at a time, as a pipe may.
struct Drip(io::Cursor<Vec<u8>>, fastrand::Rng);

impl Read for Drip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = buffer.len().min(self.1.usize(1..90));
        self.0.read(&mut buffer[..len])
    }
}

/// Where rows end by PostgreSQL's rule, a byte at a time.
fn plain_ends(text: &[u8], shape: &Shape) -> Vec<usize> {
    let terminator = shape.terminator.as_deref().unwrap();
    let (mut ends, mut at, mut in_quotes) = (Vec::new(), 0, false);
    while at < text.len() {
        let byte = Some(text[at]);
        if byte == shape.quote {
            in_quotes = !in_quotes;
        } else if byte == shape.escape && (in_quotes || shape.quote.is_none()) {
            at += 1;
        } else if !in_quotes && text[at..].starts_with(terminator) {
            at += terminator.len() - 1;
            ends.push(at + 1);
        }
        at += 1;
    }
    ends
}

#[test]
fn blocks_end_only_where_rows_do_and_know_their_lines() {
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..3000 {
        let (quote, escape) =
            [(None, b'\\'), (Some(b'"'), b'"'), (Some(b'"'), b'\\')][random.usize(..3)];
        let terminator = [&b"\n"[..], b"\r\n", b"\r"][random.usize(..3)];
        let has_header = quote.is_some() && random.bool();
        let shape =
            Shape { quote, escape: Some(escape), terminator: Some(terminator.into()), has_header };
        let pieces = [&b"abc"[..], b" ", b",", b"\"", b"\\", b"\n", b"\r", terminator];
        let text: Vec<u8> =
            (0..random.usize(..400)).flat_map(|_| pieces[random.usize(..8)]).copied().collect();
        let ends = plain_ends(&text, &shape);
        if has_header && ends.is_empty() {
            continue;
        }

        let reader = Box::new(Drip(io::Cursor::new(text.clone()), random.fork()));
        let content = Content::new(reader, "f".into(), random.bool(), usize::MAX);
        let mut rows = content.begin(&shape, b"\n").unwrap();
        let (mut block, mut at) = (Block::default(), if has_header { ends[0] } else { 0 });
        while rows.next(&mut block, random.usize(1..200), false).unwrap() {
            let Origin { offset, line, .. } = block.origin.take().unwrap();
            let lines = text[..at].iter().filter(|byte| Some(*byte) == terminator.last()).count();
            assert_eq!((offset, line), (at as u64, lines as u64 + 1));
            assert!(text[at..].starts_with(&block.buffer[block.rows.clone()]));
            at += block.rows.len();
            assert!(ends.contains(&at) || at == text.len(), "{shape:?} {at} {text:?}");
        }
        assert_eq!(at, text.len());
    }
}
