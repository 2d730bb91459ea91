//! The text of each output format. A transition's line is `before source`, the source, a text that depends on the
//! label, the target, and another such text.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Aut,
    Dot,
}

impl Syntax {
    pub fn header(self, initial: u64, transitions: u64, states: u64) -> String {
        match self {
            Self::Aut => format!("des ({initial},{transitions},{states})\n"),
            Self::Dot => {
                format!("digraph lts {{\n  node [shape=circle];\n  start [shape=point];\n  start -> {initial};\n")
            }
        }
    }

    pub fn footer(self) -> &'static [u8] {
        match self {
            Self::Aut => b"",
            Self::Dot => b"}\n",
        }
    }

    pub fn before_source(self) -> &'static [u8] {
        match self {
            Self::Aut => b"(",
            Self::Dot => b"  ",
        }
    }

    pub fn around_target(self, label: &[u8]) -> [Vec<u8>; 2] {
        match self {
            Self::Aut => {
                let one_line = label.iter().map(|&byte| if byte == b'\n' { b' ' } else { byte });
                [b",\"".iter().copied().chain(one_line).chain(*b"\",").collect(), b")\n".into()]
            }
            Self::Dot => {
                // Graphviz reads escapes such as `\N` and entities such as `&lt;` inside quotes.
                let text = String::from_utf8_lossy(label).replace(char::is_control, " ");
                let escaped = text.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;");
                [b" -> ".into(), format!(" [label=\"{escaped}\"];\n").into()]
            }
        }
    }
}
