//! A set of words for each state and ghost, all in one array, so that they can be paged. Equal sets may share a span.

use statemill_graph::Near;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Span {
    start: usize,
    pub length: usize,
}

pub(super) struct Sets {
    words: Vec<u64>,
    spans: Vec<Span>,
    /// Once there are this many words, those of no set are dropped.
    tidy_at: usize,
}

impl Sets {
    pub fn new(count: usize) -> Self {
        Self { words: Vec::new(), spans: vec![Span::default(); count], tidy_at: 4 * count }
    }

    #[inline]
    pub fn span(&self, near: Near) -> Span {
        self.spans[near.index()]
    }

    #[inline]
    pub fn words(&self, span: Span) -> &[u64] {
        &self.words[span.start..][..span.length]
    }

    #[inline]
    pub fn get(&self, near: Near) -> &[u64] {
        self.words(self.span(near))
    }

    #[inline]
    pub fn share(&mut self, near: Near, span: Span) {
        self.spans[near.index()] = span;
    }

    #[inline]
    pub fn set(&mut self, near: Near, words: &[u64]) {
        self.share(near, Span { start: self.words.len(), length: words.len() });
        self.words.extend_from_slice(words);
    }

    /// Spans that the caller holds are void afterwards.
    pub fn tidy(&mut self) {
        if self.words.len() <= self.tidy_at {
            return;
        }
        let mut order: Vec<u32> = (0..self.spans.len() as u32).collect();
        order.sort_unstable_by_key(|&near| (self.spans[near as usize].start, self.spans[near as usize].length));
        let (mut old, mut new) = (Span::default(), Span::default());
        for near in order {
            let span = &mut self.spans[near as usize];
            if std::mem::replace(&mut old, *span) != *span {
                new = Span { start: new.start + new.length, length: span.length };
                self.words.copy_within(span.start..span.start + span.length, new.start);
            }
            *span = new;
        }
        self.words.truncate(new.start + new.length);
        self.tidy_at = 2 * self.words.len() + 4 * self.spans.len();
    }
}
