//! Constant state objects, addressed by their content.
//!
//! A client looks its current state up in a [`Cache`]. On a hit it sends only the handle; on a miss it creates the
//! object, and destroys the one that the cache gives up in exchange.

use crate::field::Field;
use zerocopy::IntoBytes;

/// A value whose bytes are its identity.
pub trait Content {
    /// The bytes that are hashed and compared.
    fn content(&self) -> &[u8];
}

impl<T: Field> Content for T {
    #[inline]
    fn content(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl<T: Field, const N: usize> Content for heapless::Vec<T, N> {
    #[inline]
    fn content(&self) -> &[u8] {
        self.as_slice().as_bytes()
    }
}

/// The hash that a [`Cache`] files content under. It is not cryptographic: a hit is always confirmed by comparing.
#[inline]
pub fn hash(content: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(content)
}

/// Every entry of a full cache is in use, so none can be evicted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[error("every cached state object is bound")]
pub struct AllBound;

/// An index into the entries, or [`NONE`].
type Link = u16;
const NONE: Link = Link::MAX;

#[derive(Debug)]
struct Entry<K, V> {
    key: K,
    value: V,
    hash: u64,
    next_in_bucket: Link,
    older: Link,
    newer: Link,
}

/// Up to `N` values by content, evicting the least recently used. `N` is from 1 to 65,535.
#[derive(Debug)]
pub struct Cache<K, V, const N: usize> {
    entries: heapless::Vec<Entry<K, V>, N>,
    buckets: [Link; N],
    oldest: Link,
    newest: Link,
    evictions: u64,
}

impl<K: Content, V: Copy, const N: usize> Default for Cache<K, V, N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Content, V: Copy, const N: usize> Cache<K, V, N> {
    /// An empty cache.
    pub const fn new() -> Self {
        const { assert!(N > 0 && N <= NONE as usize) };
        Self { entries: heapless::Vec::new(), buckets: [NONE; N], oldest: NONE, newest: NONE, evictions: 0 }
    }

    /// The value for `key`, which becomes the most recently used.
    #[inline]
    pub fn get(&mut self, key: &K) -> Option<V> {
        let hash = hash(key.content());
        let mut link = self.buckets[Self::bucket(hash)];
        loop {
            let entry = self.entries.get(usize::from(link))?;
            if entry.hash == hash && entry.key.content() == key.content() {
                let value = entry.value;
                self.leave_order(link);
                self.join_order(link);
                return Some(value);
            }
            link = entry.next_in_bucket;
        }
    }

    /// Adds a key that [`get`](Self::get) has just missed.
    ///
    /// A full cache evicts and returns its least recently used value for which `is_bound` is false.
    pub fn insert(&mut self, key: K, value: V, is_bound: impl Fn(&V) -> bool) -> Result<Option<V>, AllBound> {
        let hash = hash(key.content());
        let entry = Entry { key, value, hash, next_in_bucket: NONE, older: NONE, newer: NONE };
        let (link, evicted) = match self.entries.push(entry) {
            Ok(()) => (self.entries.len() as Link - 1, None),
            Err(entry) => {
                let link = self.victim(is_bound).ok_or(AllBound)?;
                self.leave_bucket(link);
                self.leave_order(link);
                self.evictions += 1;
                (link, Some(core::mem::replace(self.at(link), entry).value))
            }
        };
        self.at(link).next_in_bucket = core::mem::replace(&mut self.buckets[Self::bucket(hash)], link);
        self.join_order(link);
        Ok(evicted)
    }

    /// How many values have been evicted. A value remembered elsewhere is good for as long as this stays the same.
    #[inline]
    pub fn evictions(&self) -> u64 {
        self.evictions
    }

    /// Every cached value, in no order.
    pub fn values(&self) -> impl Iterator<Item = V> {
        self.entries.iter().map(|entry| entry.value)
    }

    fn bucket(hash: u64) -> usize {
        (hash % N as u64) as usize
    }

    fn at(&mut self, link: Link) -> &mut Entry<K, V> {
        &mut self.entries[usize::from(link)]
    }

    fn victim(&self, is_bound: impl Fn(&V) -> bool) -> Option<Link> {
        let mut link = self.oldest;
        loop {
            let entry = self.entries.get(usize::from(link))?;
            if !is_bound(&entry.value) {
                return Some(link);
            }
            link = entry.newer;
        }
    }

    fn leave_bucket(&mut self, link: Link) {
        let (bucket, next) = (Self::bucket(self.at(link).hash), self.at(link).next_in_bucket);
        let mut previous = self.buckets[bucket];
        if previous == link {
            self.buckets[bucket] = next;
            return;
        }
        while self.at(previous).next_in_bucket != link {
            previous = self.at(previous).next_in_bucket;
        }
        self.at(previous).next_in_bucket = next;
    }

    fn leave_order(&mut self, link: Link) {
        let Entry { older, newer, .. } = *self.at(link);
        match older {
            NONE => self.oldest = newer,
            _ => self.at(older).newer = newer,
        }
        match newer {
            NONE => self.newest = older,
            _ => self.at(newer).older = older,
        }
    }

    fn join_order(&mut self, link: Link) {
        let older = core::mem::replace(&mut self.newest, link);
        let entry = self.at(link);
        (entry.older, entry.newer) = (older, NONE);
        match older {
            NONE => self.oldest = link,
            _ => self.at(older).newer = link,
        }
    }
}
