//! A target's input, taken as a series of choices.

/// Bytes that read as zero once they run out. Zero is always the plainest choice.
pub struct Choices<'a>(pub &'a [u8]);

impl<'a> Choices<'a> {
    pub fn is_spent(&self) -> bool {
        self.0.is_empty()
    }

    /// Up to `count` bytes.
    pub fn bytes(&mut self, count: usize) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(count.min(self.0.len()));
        taken
    }

    /// A little-endian number of `size` bytes.
    pub fn number(&mut self, size: usize) -> u64 {
        self.bytes(size).iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.number(if limit > 256 { 2 } else { 1 }) as usize % limit.max(1)
    }

    /// True about once in `times`.
    pub fn once_in(&mut self, times: usize) -> bool {
        self.below(times) == times - 1
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    /// A run of bytes after its 16-bit length.
    pub fn run(&mut self) -> &'a [u8] {
        let length = self.number(2);
        self.bytes(length as usize)
    }
}

/// Floats at which arithmetic goes wrong, after the plain ones.
pub const FLOATS: [f32; 10] = [0.0, 1.0, 0.5, 16.0, -1.0, 3.0, 1e9, f32::MIN, f32::INFINITY, f32::NAN];

/// Things to choose among, where a choice can name one. So seeds keep their meaning as the list grows.
pub struct Menu<T>(Vec<(u32, T)>);

impl<T> Menu<T> {
    pub fn new(items: impl IntoIterator<Item = (&'static str, T)>) -> Self {
        let mut items: Vec<_> = items.into_iter().map(|(name, item)| (key(name), item)).collect();
        items.sort_by_key(|item| item.0);
        Self(items)
    }

    /// The one that has this [`key`].
    pub fn find(&self, key: u32) -> Option<&T> {
        self.0.binary_search_by_key(&key, |item| item.0).ok().map(|index| &self.0[index].1)
    }

    /// The same, or else any.
    pub fn choose(&self, key: u32) -> &T {
        self.find(key).unwrap_or(&self.0[key as usize % self.0.len()].1)
    }
}

/// The choice that names an item of a [`Menu`].
pub fn key(name: &str) -> u32 {
    xxhash_rust::xxh3::xxh3_64(name.as_bytes()) as u32
}
