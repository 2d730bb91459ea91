//! The operators of formulas, in all their spellings.

use statemill_model::Formula;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Prefix {
    Not,
    Next,
    Eventually,
    Always,
    Exists,
    ForAll,
}

impl Prefix {
    /// The operators that a token spells, outermost first: `AG` and `GF` are two each.
    pub fn spelled(text: &str) -> Option<Vec<Self>> {
        let letter = |letter| match letter {
            '!' => Some(Self::Not),
            'X' => Some(Self::Next),
            'F' => Some(Self::Eventually),
            'G' => Some(Self::Always),
            'E' => Some(Self::Exists),
            'A' => Some(Self::ForAll),
            _ => None,
        };
        match text {
            "[]" | "always" => Some(vec![Self::Always]),
            "<>" | "eventually" => Some(vec![Self::Eventually]),
            "next" => Some(vec![Self::Next]),
            "" => None,
            _ => text.chars().map(letter).collect(),
        }
    }

    pub fn is_quantifier(self) -> bool {
        matches!(self, Self::Exists | Self::ForAll)
    }

    pub fn apply<Atom>(self, operand: Formula<Atom>) -> Formula<Atom> {
        let make = match self {
            Self::Not => Formula::Not,
            Self::Next => Formula::Next,
            Self::Eventually => Formula::Eventually,
            Self::Always => Formula::Always,
            Self::Exists => Formula::Exists,
            Self::ForAll => Formula::ForAll,
        };
        make(Box::new(operand))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Infix {
    Implies,
    Iff,
    Or,
    And,
    Until,
    WeakUntil,
    Release,
}

impl Infix {
    pub fn spelled(text: &str) -> Option<Self> {
        Some(match text {
            "->" | "implies" => Self::Implies,
            "<->" | "equivalent" => Self::Iff,
            "||" | "\\/" | "|" => Self::Or,
            "&&" | "/\\" | "&" => Self::And,
            "U" | "until" | "stronguntil" => Self::Until,
            "W" | "weakuntil" => Self::WeakUntil,
            "V" | "R" | "release" => Self::Release,
            _ => return None,
        })
    }

    /// Higher binds tighter.
    pub fn level(self) -> u8 {
        match self {
            Self::Implies | Self::Iff => 0,
            Self::Or => 1,
            Self::And => 2,
            Self::Until | Self::WeakUntil | Self::Release => 3,
        }
    }

    pub fn is_temporal(self) -> bool {
        matches!(self, Self::Until | Self::WeakUntil | Self::Release)
    }

    pub fn apply<Atom>(self, left: Formula<Atom>, right: Formula<Atom>) -> Formula<Atom> {
        match self {
            Self::Or => Formula::Or(vec![left, right]),
            Self::And => Formula::And(vec![left, right]),
            Self::Implies => left.implies(right),
            Self::Iff => Formula::Iff(Box::new([left, right])),
            Self::Until => Formula::Until(Box::new([left, right])),
            Self::WeakUntil => Formula::WeakUntil(Box::new([left, right])),
            Self::Release => Formula::Release(Box::new([left, right])),
        }
    }
}
