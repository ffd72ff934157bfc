//! Fixed width, regular expressions and encodings.

use crate::lab::Lab;

const TABLE: &str = "CREATE TABLE t (id int, name text, day date)";

#[test]
fn fixed_width_layouts_give_the_same_rows() {
    let mut lab = Lab::new(TABLE);
    for (contents, arguments) in [
        (" 1crème 2024-01-02\r\n\r\n 2                \r\n", &["--widths", "2,6,10"][..]),
        ("idname  day       \n 1crème 2024-01-02\n 2                \n", &["--widths", "2,6,10"]),
        (
            " 1crème2024-01-02 2                ",
            &["--widths", "2,6,10", "--width-unit", "byte", "--record-length", "18"],
        ),
        (
            "20240102..crème1$        ..     2$",
            &["--positions", "15:1,10:5,0:8", "--eol", "$", "--date-format", "yyyyMMdd"],
        ),
    ] {
        lab.load("f.dat", contents, arguments).ok();
        assert_eq!(lab.rows(), ["1|crème|2024-01-02", "2|∅|∅"], "{arguments:?}");
        lab.sql("TRUNCATE t");
    }
}

#[test]
fn a_short_or_long_line_and_a_type_mismatch_are_bad_rows() {
    let mut lab = Lab::new("CREATE TABLE t (id int, code text, name text)");
    let layout = [
        "--widths",
        "2,3,5",
        "--type",
        "code=int",
        "--type",
        "name=char",
        "--convert",
        "name=cut:3",
    ];
    let arguments = [&layout[..], &["--reject-limit", "3", "--rejects", "bad.dat"]].concat();
    lab.load("f.dat", "01007abcde\n02008a    \n03009a\n04x09abcde\n05009abcdeZ\n", &arguments).ok();
    assert_eq!(
        (lab.rows(), lab.rejected_lines("bad.dat")),
        (vec!["1|7|abc".into(), "2|8|a  ".into()], vec![3, 4, 5])
    );
    lab.run(&["f.dat", "--widths", "2,3", "--reject-limit", "unlimited"])
        .fails(1, &["2 fields for 3 columns"]);
}

#[test]
fn lines_stripped_of_trailing_spaces_load_on_request() {
    let mut lab = Lab::new(TABLE);
    let layout = ["--widths", "2,6,10", "--fill-missing-fields", "--reject-limit", "1"];
    lab.load("f.dat", b" 1ash\n 2\n 3\xff\n", &layout).ok().says(&["line 3"]);
    assert_eq!(lab.rows(), ["1|ash|∅", "2|∅|∅"]);
}

#[test]
fn regular_expressions_capture_or_split() {
    let mut lab = Lab::new(TABLE);
    for (contents, arguments) in [
        ("[1] ash 2024-01-02\n", &["--pattern", r"^\[(\d+)\] (\w+) (\S+)$"][..]),
        ("2024-01-02 ash #1\n", &["--pattern", r"^(?<day>\S+) (?<name>\w+) (#)(?<id>\d+)$"]),
        ("1   ash \t2024-01-02\n", &["--delimiter-pattern", r"\s+"]),
    ] {
        lab.load("f.log", contents, arguments).ok();
        assert_eq!(lab.rows(), ["1|ash|2024-01-02"], "{arguments:?}");
        lab.sql("TRUNCATE t");
    }
    lab.run(&["f.log", "--pattern", "(?<nmae>.*)"])
        .fails(1, &["\"nmae\"", "did you mean \"name\""]);
    lab.run(&["f.log", "--pattern", "("]).fails(2, &["error"]);
}

#[test]
fn rejects_keep_the_sources_encoding_and_load_again() {
    let mut lab = Lab::new("CREATE TABLE t (id int CHECK (id > 0), name text)");
    let utf16 =
        |text: &str| -> Vec<u8> { text.encode_utf16().flat_map(u16::to_le_bytes).collect() };
    let latin1 = |text: &str| -> Vec<u8> { text.chars().map(|c| c as u8).collect() };
    for (contents, rejects, encoding) in [
        (
            utf16("\u{feff}id\tname\r\n1\tné\r\n-2\tçà"),
            utf16("\u{feff}id\tname\r\n-2\tçà\n"),
            &[][..],
        ),
        (
            latin1("id\tname\n1\tné\n-2\tçà\n"),
            latin1("id\tname\n-2\tçà\n"),
            &["--encoding", "latin1"],
        ),
    ] {
        lab.load(
            "f.txt",
            contents,
            &[encoding, &["--reject-limit", "1", "--rejects", "bad.txt"]].concat(),
        )
        .ok();
        assert_eq!(lab.read("bad.txt"), rejects);
        lab.sql("ALTER TABLE t DROP CONSTRAINT t_id_check");
        lab.run(&[encoding, &["bad.txt"]].concat()).ok();
        assert_eq!(lab.rows(), ["-2|çà", "1|né"]);
        lab.sql("TRUNCATE t; ALTER TABLE t ADD CHECK (id > 0)");
    }
}

#[test]
fn illegal_characters_are_replaced_only_on_request() {
    let mut lab = Lab::new("CREATE TABLE t (id int, name text)");
    lab.load("f.csv", b"1,a\0b\xe4\xb8c\n", &[]).fails(1, &["--replace-illegal-chars"]);
    lab.run(&["f.csv", "--replace-illegal-chars"]).ok();
    assert_eq!(lab.rows(), ["1|a b??c"]);
    lab.run(&["f.csv", "--replace-illegal-chars", "--null", "?"]).fails(2, &["space or ?"]);
}
