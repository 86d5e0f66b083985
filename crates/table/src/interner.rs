//! Numbers distinct labels in the order in which they first appear.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// The labels lie end to end in one string, so a new one costs no allocation of its own.
#[derive(Default)]
pub(crate) struct Interner {
    text: String,
    ends: Vec<usize>,
    codes: HashTable<u32>,
    hasher: RandomState,
}

fn label<'a>(text: &'a str, ends: &[usize], code: usize) -> &'a str {
    &text[code.checked_sub(1).map_or(0, |before| ends[before])..ends[code]]
}

impl Interner {
    #[inline]
    pub(crate) fn code(&mut self, new: &str) -> u32 {
        let Self { text, ends, codes, hasher } = self;
        let hash = hasher.hash_one(new);
        if let Some(&code) = codes.find(hash, |&code| label(text, ends, code as usize) == new) {
            return code;
        }
        let code = ends.len() as u32;
        text.push_str(new);
        ends.push(text.len());
        codes.insert_unique(hash, code, |&code| hasher.hash_one(label(text, ends, code as usize)));
        code
    }

    pub(crate) fn clear(&mut self) {
        self.text.clear();
        self.ends.clear();
        self.codes.clear();
    }

    /// The labels, in the order of their codes.
    pub(crate) fn labels(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.ends.len()).map(|code| label(&self.text, &self.ends, code))
    }
}
