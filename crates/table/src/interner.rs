//! Numbers distinct labels in the order in which they first appear.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// The longest label that fits in a key, which then tells it from every other.
const SHORT: usize = size_of::<u64>();

/// The labels lie end to end in one string, so a new one costs no allocation of its own.
#[derive(Default)]
pub(crate) struct Interner {
    text: String,
    ends: Vec<usize>,
    codes: HashTable<Entry>,
    hasher: RandomState,
}

/// Most labels are short, and are then found without a look at the text.
#[derive(Clone, Copy)]
struct Entry {
    /// The bytes of a short label, or the hash of a long one.
    key: u64,
    length: u32,
    code: u32,
}

/// Bytes from both ends of a short label, which with its length determine it.
#[inline]
fn packed(bytes: &[u8]) -> u64 {
    match (bytes.first_chunk(), bytes.last_chunk()) {
        (Some(&head), Some(&tail)) => {
            u64::from(u32::from_le_bytes(head)) << 32 | u64::from(u32::from_le_bytes(tail))
        }
        _ => bytes.iter().fold(0, |key, &byte| key << 8 | u64::from(byte)),
    }
}

fn label<'a>(text: &'a str, ends: &[usize], code: usize) -> &'a str {
    &text[code.checked_sub(1).map_or(0, |before| ends[before])..ends[code]]
}

impl Interner {
    #[inline]
    pub(crate) fn code(&mut self, new: &str) -> u32 {
        let Self { text, ends, codes, hasher } = self;
        let (short, length) = (new.len() <= SHORT, new.len() as u32);
        let key = if short { packed(new.as_bytes()) } else { hasher.hash_one(new) };
        let is_same = |old: &Entry| {
            (old.key, old.length) == (key, length)
                && (short || label(text, ends, old.code as usize) == new)
        };
        let hash = hasher.hash_one(key);
        if let Some(old) = codes.find(hash, is_same) {
            return old.code;
        }
        let code = ends.len() as u32;
        text.push_str(new);
        ends.push(text.len());
        codes.insert_unique(hash, Entry { key, length, code }, |old| hasher.hash_one(old.key));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_of_every_length_keep_their_own_codes() {
        let spell = |bits: u32, length| {
            (0..length).map(|k| ['\0', 'a'][(bits >> k & 1) as usize]).collect()
        };
        let labels: Vec<String> = (0..11)
            .flat_map(|length| (0..1 << length).map(move |bits| spell(bits, length)))
            .collect();
        let mut interner = Interner::default();
        for _ in 0..2 {
            assert!(labels.iter().map(|label| interner.code(label)).eq(0..labels.len() as u32));
        }
    }
}
