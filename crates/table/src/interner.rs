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

impl Interner {
    #[inline(always)]
    fn key(&self, label: &str) -> u64 {
        if label.len() <= SHORT { packed(label.as_bytes()) } else { self.hasher.hash_one(label) }
    }

    /// The code of a label that has been seen.
    #[inline(always)]
    pub(crate) fn find(&self, wanted: &str) -> Option<u32> {
        let key = self.key(wanted);
        let is_same = |old: &Entry| {
            (old.key, old.length as usize) == (key, wanted.len())
                && (wanted.len() <= SHORT || self.label(old.code as usize) == wanted)
        };
        self.codes.find(self.hasher.hash_one(key), is_same).map(|old| old.code)
    }

    /// The code of a label, which may be new.
    #[inline]
    pub(crate) fn code(&mut self, label: &str) -> u32 {
        self.find(label).unwrap_or_else(|| {
            let (key, code) = (self.key(label), self.count());
            self.text.push_str(label);
            self.ends.push(self.text.len());
            let hash = |entry: &Entry| self.hasher.hash_one(entry.key);
            let entry = Entry { key, length: label.len() as u32, code };
            self.codes.insert_unique(hash(&entry), entry, hash);
            code
        })
    }

    pub(crate) fn count(&self) -> u32 {
        self.ends.len() as u32
    }

    fn label(&self, code: usize) -> &str {
        &self.text[code.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[code]]
    }

    pub(crate) fn clear(&mut self) {
        self.text.clear();
        self.ends.clear();
        self.codes.clear();
    }

    /// The labels, in the order of their codes.
    pub(crate) fn labels(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.ends.len()).map(|code| self.label(code))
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
