//! The reductions that `--reduce` permits.

use std::str::FromStr;

use crate::record::LeftOut;

const NOT_BUILT: [&str; 3] = ["por", "symmetry", "slice"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reductions {
    pub quotient: bool,
    /// Which of `NOT_BUILT` were asked for by name.
    named: [bool; 3],
}

impl Reductions {
    pub const NONE: Self = Self { quotient: false, named: [false; 3] };
    pub const ALL: Self = Self { quotient: true, ..Self::NONE };

    /// Those that are permitted and that this version has.
    pub(crate) fn in_use(self) -> Vec<&'static str> {
        self.quotient.then_some("quotient").into_iter().collect()
    }

    pub(crate) fn unavailable(self) -> Vec<LeftOut> {
        let named = NOT_BUILT.into_iter().zip(self.named).filter(|(_, is_named)| *is_named);
        named
            .map(|(reduction, _)| LeftOut {
                reduction: reduction.into(),
                reason: "this version does not have it".into(),
            })
            .collect()
    }
}

impl FromStr for Reductions {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let mut reductions = Self::NONE;
        for name in list.split(',').map(str::trim) {
            match (name, NOT_BUILT.iter().position(|known| *known == name)) {
                ("all" | "quotient", _) => reductions.quotient = true,
                ("none", _) if !list.contains(',') => {}
                (_, Some(position)) => reductions.named[position] = true,
                _ => return Err("give `all`, `none`, or a list of `por`, `symmetry`, `slice` and `quotient`".into()),
            }
        }
        Ok(reductions)
    }
}
