//! Named statistics.

/// Counts of named happenings, such as `fallback.stencil_by_bits`, on their way to the client's statistics.
#[derive(Debug, Default)]
pub struct Counters(Vec<(&'static str, u64)>);

impl Counters {
    /// Adds `amount` to the count called `name`. It searches a short list, so keep it off the path of a plain draw.
    pub fn add(&mut self, name: &'static str, amount: u64) {
        match self.0.iter_mut().find(|(known, _)| *known == name) {
            Some((_, count)) => *count += amount,
            None => self.0.push((name, amount)),
        }
    }

    /// Takes the counts made since the last time.
    pub fn drain(&mut self) -> impl Iterator<Item = (&'static str, u64)> {
        self.0.drain(..)
    }
}
