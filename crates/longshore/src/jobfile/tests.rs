//! Any command line, printed as a job file and read again, gives the same options.

use std::ffi::OsString;

use clap::{Arg, Command, CommandFactory};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::keys::{self, Key};
use super::*;

const AWKWARD: &[&str] = &[
    "", " ", "NULL", "null", "~", "off", "no", "007", "1.10", "0x1F", "-", "--", "---", "...", "|",
    ">", "#", " #", ":", ": ", ",", "'", "\"", "\\", "\\N", "\t", "\n", "\r\n", "\u{1}", "\u{85}",
    "\u{a0}", "\u{2028}", "\u{feff}", "$", "${", "${HOME}", "}", "[", "{", "&a", "*", "!", "%",
    "@", "`", "=", "?", "<<", "“", "”", "表", "😀", "a",
];

/// For the options that do not take just any text. One that takes none of these is left out.
const TYPED: &[&str] = &["7", "3-1", "0:2", "2h", "a=trim", "'", "2025-03-01 06:00"];

fn awkward() -> impl Strategy<Value = String> {
    let piece = prop_oneof![4 => select(AWKWARD).prop_map(String::from), 1 => "[^\0]"];
    prop::collection::vec(piece, 1..5).prop_map(|pieces| pieces.concat())
}

fn word(arg: &Arg, text: &str, choice: Index) -> Option<OsString> {
    let mut others: Vec<String> = TYPED.iter().map(|text| text.to_string()).collect();
    if arg.is_switch() {
        return arg.word(&"true".into());
    } else if arg.is_connection() {
        return arg.word(&"host=db1 application_name='a \\'b: #'".into());
    }
    others.extend(arg.get_possible_values().iter().map(|value| value.get_name().into()));
    let first = choice.index(others.len());
    others.rotate_left(first);
    let texts = [text.into(), format!("a={text}")].into_iter().chain(others).map(OsString::from);
    arg.word(&texts.into_iter().find(|text| arg.check(text).is_ok())?)
}

/// Each option's values as the command itself receives them.
fn options(command: &Command, words: &[OsString]) -> Option<Vec<(String, Vec<OsString>)>> {
    let matches = Cli::command().try_get_matches_from(words).ok()?;
    let given = matches.subcommand_matches(command.get_name())?;
    let values = |arg: &Arg| given.get_raw(arg.get_id().as_str()).into_iter().flatten();
    Some(keys::of(command).map(|arg| (arg.key(), values(arg).map(Into::into).collect())).collect())
}

/// The least that the command needs, then each of the `picks` that goes with what it has.
fn command_line(command: &Command, text: &str, picks: &[(Index, String)]) -> Vec<OsString> {
    let (positional, named): (Vec<_>, Vec<_>) =
        keys::of(command).partition(|it| it.is_positional());
    let given = |arg: &&Arg| word(arg, &format!("{text}x"), picks[0].0);
    let mut words: Vec<OsString> = vec!["longshore".into(), command.get_name().into()];
    words.extend(
        named.iter().filter(|arg| arg.is_required_set() || arg.key() == "table").filter_map(given),
    );
    let mut end = words.len();
    words.push("--".into());
    words.extend(positional.iter().filter_map(given));
    for (choice, text) in picks {
        let Some(word) = word(named[choice.index(named.len())], text, *choice) else { continue };
        words.insert(end, word);
        match options(command, &words) {
            Some(_) => end += 1,
            None => drop(words.remove(end)),
        }
    }
    words
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_printed_job_gives_the_same_options(
        command in select(keys::commands()),
        text in awkward(),
        picks in prop::collection::vec((any::<Index>(), awkward()), 1..16),
    ) {
        let words = command_line(&command, &text, &picks);
        let expected = options(&command, &words);
        prop_assert!(expected.is_some(), "{words:?}");

        let (file, printed) = (tempfile::NamedTempFile::new()?, printed(&words).unwrap());
        std::fs::write(&file, &printed)?;
        let run = RunCommand { job: file.path().into(), overrides: vec![], print_job: false };
        let (command, settings, _) = gather(&run, &mut Layers::default())
            .map_err(|fault| TestCaseError::fail(format!("{fault}\n{printed}")))?;
        prop_assert_eq!(options(&command, &settings.words(&command)), expected, "{}", printed);
    }
}

#[test]
fn no_option_hides_another_key() {
    for command in keys::commands() {
        let mut names: Vec<_> = keys::of(&command).map(Key::key).collect();
        names.extend(translate::FILE_KEYS.map(String::from));
        names.sort();
        let repeated = names.windows(2).find(|pair| pair[0] == pair[1]);
        assert_eq!(repeated, None, "{}", command.get_name());
    }
}
