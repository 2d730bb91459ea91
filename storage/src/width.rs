//! The length of a packed state as a type, so that hot loops are compiled once for each common length.

pub const WORD_BITS: usize = u64::BITS as usize;

pub trait Width: Copy {
    fn words(self) -> usize;
}

#[derive(Clone, Copy, Debug)]
pub struct FixedWidth<const WORDS: usize>;

#[derive(Clone, Copy, Debug)]
pub struct AnyWidth(pub usize);

impl<const WORDS: usize> Width for FixedWidth<WORDS> {
    #[inline(always)]
    fn words(self) -> usize {
        WORDS
    }
}

impl Width for AnyWidth {
    #[inline(always)]
    fn words(self) -> usize {
        self.0
    }
}

/// Evaluates `$body` with `$width` bound to a [`Width`] of `$words` words.
#[macro_export]
macro_rules! with_width {
    ($words:expr, |$width:ident| $body:expr) => {
        $crate::with_width!($words, |$width| $body, 1 2 3 4 5 6 7 8)
    };
    ($words:expr, |$width:ident| $body:expr, $($fixed:literal)*) => {
        match $words {
            $($fixed => {
                let $width = $crate::FixedWidth::<$fixed>;
                $body
            })*
            words => {
                let $width = $crate::AnyWidth(words);
                $body
            }
        }
    };
}
