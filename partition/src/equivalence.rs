//! The kinds of bisimulation. `docs/refinement.md` gives the signature of each.

use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Strong,
    Branching,
    Weak,
    Eta,
    Delay,
    Progressing,
    Orthogonal,
    Safety,
}

impl Kind {
    pub const ALL: [Self; 8] = [
        Self::Strong,
        Self::Branching,
        Self::Weak,
        Self::Eta,
        Self::Delay,
        Self::Progressing,
        Self::Orthogonal,
        Self::Safety,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Strong => "strong",
            Self::Branching => "branching",
            Self::Weak => "weak",
            Self::Eta => "eta",
            Self::Delay => "delay",
            Self::Progressing => "progressing",
            Self::Orthogonal => "orthogonal",
            Self::Safety => "safety",
        }
    }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = || format!("the equivalences are {}", Self::ALL.map(Self::name).join(", "));
        Self::ALL.into_iter().find(|kind| kind.name() == name).ok_or_else(known)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Equivalence {
    pub kind: Kind,
    /// Whether a state with an endless internal path inside its block differs from one without. Strong bisimulation
    /// always tells them apart. Under safety the path may run anywhere.
    pub divergence: bool,
}

impl Equivalence {
    pub const STRONG: Self = Self { kind: Kind::Strong, divergence: false };
    /// Where all edges are internal, this is divergence-sensitive stuttering equivalence.
    pub const STUTTERING: Self = Self { kind: Kind::Branching, divergence: true };

    /// A finer equivalence whose signatures are cheaper, to shrink the system by first.
    pub(crate) fn shortcut(self) -> Option<Self> {
        match self.kind {
            Kind::Strong | Kind::Branching => None,
            Kind::Weak | Kind::Eta | Kind::Delay | Kind::Safety => Some(Self { kind: Kind::Branching, ..self }),
            Kind::Progressing | Kind::Orthogonal => Some(Self::STRONG),
        }
    }
}
