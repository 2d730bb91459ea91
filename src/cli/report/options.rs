//! The options of a recorded command that tell its job from others, as the command line's own parser reads them.

use clap::parser::ValueSource;
use clap::{Arg, CommandFactory};

use crate::cli::arguments::Arguments;

/// The fields of those that leave the work as it is, or that the record's `model` already has.
const NEUTRAL: [&str; 10] = [
    "json",
    "quiet",
    "resume",
    "threads",
    "record",
    "work_dir",
    "checkpoint_dir",
    "time_limit",
    "constants",
    "defines",
];
/// It counts that these write, and not where.
const OUTPUTS: [&str; 3] = ["output", "blocks", "save"];

/// In the order given, if this version can parse the command.
pub fn of_job(command: &[String]) -> Option<String> {
    let mut definition = Arguments::command().no_binary_name(true);
    let matches = definition.try_get_matches_from_mut(command).ok()?;
    let (verb, matches) = matches.subcommand()?;
    let mut given = Vec::new();
    for option in definition.find_subcommand(verb).into_iter().flat_map(|verb| verb.get_arguments()) {
        let id = option.get_id().as_str();
        let is_given =
            matches.try_contains_id(id).is_ok() && matches.value_source(id) == Some(ValueSource::CommandLine);
        if is_given && !option.is_positional() && !NEUTRAL.contains(&id) {
            let texts = matches.get_raw(id).into_iter().flatten().map(|value| text(option, &value.to_string_lossy()));
            given.extend(matches.indices_of(id).into_iter().flatten().zip(texts));
        }
    }
    given.sort();
    Some(Vec::from_iter(given.into_iter().map(|(_, text)| text)).join(" "))
}

fn text(option: &Arg, value: &str) -> String {
    let short = option.get_short().map(|letter| format!("-{letter}"));
    let name = short.unwrap_or_else(|| format!("--{}", option.get_long().unwrap_or_default()));
    match value {
        _ if !option.get_action().takes_values() => name,
        _ if OUTPUTS.contains(&option.get_id().as_str()) => format!("{name} FILE"),
        _ => format!("{name} {}", for_shell([value])),
    }
}

/// As a shell would take them, so that different words never read the same.
pub fn for_shell(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quoted = |word: &str| shlex::Quoter::new().allow_nul(true).quote(word).expect("NUL is allowed").into_owned();
    let shown = |word: &str| {
        // `N=1,M=2` needs quotes only in the place of a program's name.
        let plain = word.replace(['=', ','], "_");
        if quoted(&plain) == plain { word.to_owned() } else { quoted(word) }
    };
    Vec::from_iter(words.into_iter().map(|word| shown(word.as_ref()))).join(" ")
}

#[cfg(test)]
mod tests {
    fn of_job(command: &str) -> String {
        super::of_job(&Vec::from_iter(command.split(' ').map(|word| word.replace('~', " ")))).unwrap()
    }

    #[test]
    fn only_what_changes_the_work_counts_however_it_is_spelt() {
        let neutral =
            "--json -q --resume --threads=2 --record r --work-dir w --checkpoint-dir c --time-limit 1h -DN --const N=1";
        assert_eq!(of_job(&format!("check m.pml {neutral}")), "");
        for spelling in ["-qeweak -oq.aut", "--equivalence=weak --output other.aut"] {
            assert_eq!(
                of_job(&format!("minimize {spelling} m --blocks b --save s")),
                "-e weak -o FILE --blocks FILE --save FILE"
            );
        }
        let ordered = "--ltl a --fair --memory 1G --ltl b";
        assert_eq!(of_job(&format!("check m {ordered} --ctl AG~p")), format!("{ordered} --ctl 'AG p'"));
    }

    #[test]
    fn a_value_is_taken_for_no_option_and_no_model() {
        assert_eq!(of_job("check m --only m --invariant -D<1"), "--only m --invariant '-D<1'");
        assert_ne!(of_job("check m --ltl a~b'~--ltl~'c~d"), of_job("check m --ltl a~b --ltl c~d"));
    }

    #[test]
    fn only_words_that_a_shell_would_change_are_quoted() {
        let words = ["--threads=2", "N=1,M=2", "N=1 M=2", "N={1,2}", "", "~=a"];
        assert_eq!(super::for_shell(words), "--threads=2 N=1,M=2 'N=1 M=2' 'N={1,2}' '' '~=a'");
    }
}
