//! Making a generated program smaller. It has one statement a line, and indents what a statement holds.

/// Removes and unwraps statements for as long as `keeps` holds of the result.
pub fn shrink(program: &str, keeps: impl Fn(&str) -> bool) -> String {
    let mut lines: Vec<String> = program.lines().map(|line| format!("{line}\n")).collect();
    loop {
        let before = lines.len();
        let mut start = 0;
        while start < lines.len() {
            let end = start + statement_length(&lines[start..]);
            let replaced = |inner: Vec<String>| [&lines[..start], &inner, &lines[end..]].concat();
            let mut candidates = replacements(&lines[start..end]).into_iter().map(replaced);
            match candidates.find(|candidate| keeps(&candidate.concat())) {
                Some(smaller) => lines = smaller,
                None => start += 1,
            }
        }
        if lines.len() == before {
            return lines.concat();
        }
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn is_closer(line: &str) -> bool {
    ["}", "fi", "od"].iter().any(|closer| line.trim_start().starts_with(closer))
}

fn statement_length(lines: &[String]) -> usize {
    let own = indent(&lines[0]);
    1 + lines[1..].iter().take_while(|line| indent(line) > own || (indent(line) == own && is_closer(line))).count()
}

/// Nothing, or the content of one of the statement's blocks or options.
fn replacements(statement: &[String]) -> Vec<Vec<String>> {
    let own = indent(&statement[0]);
    if is_closer(&statement[0]) {
        return Vec::new();
    }
    let is_divider = |line: &String| indent(line) == own || (indent(line) == own + 2 && line.trim() == "::");
    let blocks =
        statement.split(is_divider).filter(|block| !block.is_empty() && own > 0 && statement[0].trim() != "::");
    let outdented = |block: &[String]| block.iter().map(|line| line[indent(&block[0]) - own..].to_owned()).collect();
    std::iter::once(Vec::new()).chain(blocks.map(outdented)).collect()
}

#[test]
fn shrinking_keeps_only_what_matters() {
    let program =
        "byte x;\ninit {\n  a;\n  if\n    ::\n      b;\n    ::\n      atomic {\n        c;\n      };\n  fi;\n}\n";
    assert_eq!(shrink(program, |text| text.contains("c;")), "init {\n  c;\n}\n");
}
