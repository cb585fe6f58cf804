//! A context's state objects of one kind, by content.

use mgpipe_core::Handle;
use mgpipe_core::cso::{self, Content};

use super::{Connection, Destructible, Owned};
use crate::api::error::Result;

/// Holds up to `N` objects. Its user binds each that it finds, so the least recently used is never the bound one.
pub struct Cache<Key, K, const N: usize> {
    /// Each key's handle, and its place in `owners`.
    entries: Box<cso::Cache<Key, (Handle<K>, usize), N>>,
    owners: Vec<Owned<K>>,
    /// The place in `owners` that the last eviction left unused.
    spare: Option<usize>,
    /// Since they were last reported.
    pub hits: u64,
    pub misses: u64,
}

impl<Key: Content, K, const N: usize> Default for Cache<Key, K, N> {
    fn default() -> Self {
        Self { entries: Box::default(), owners: Vec::new(), spare: None, hits: 0, misses: 0 }
    }
}

impl<Key: Content + Clone, K: Destructible, const N: usize> Cache<Key, K, N> {
    /// The object for `key`. If there is none yet, `create` sends the call that makes it.
    #[inline]
    pub fn find(
        &mut self,
        connection: &mut Connection,
        key: &Key,
        create: impl FnOnce(&mut Connection, Handle<K>),
    ) -> Result<Handle<K>> {
        if let Some((handle, _)) = self.entries.get(key) {
            self.hits += 1;
            return Ok(handle);
        }
        self.misses += 1;
        let owner = connection.mint()?;
        let (handle, place) = (owner.handle(), self.spare.unwrap_or(self.owners.len()));
        create(connection, handle);
        match self.owners.get_mut(place) {
            Some(evicted) => *evicted = owner,
            None => self.owners.push(owner),
        }
        self.spare = self.entries.insert(key.clone(), (handle, place), |_| false).ok().flatten().map(|old| old.1);
        Ok(handle)
    }

    /// A handle remembered elsewhere is good for as long as this stays the same.
    #[inline]
    pub fn evictions(&self) -> u64 {
        self.entries.evictions()
    }
}
