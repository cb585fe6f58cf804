//! The bytes of one buffer, or of one level of a texture. Those that nothing has written are zero, and take no room.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use crate::store::{Life, Piece, Store};

/// A write of a whole page is kept by reference. A smaller one has to bring the page into memory.
const PAGE_BYTES: usize = 64 << 10;
/// A shorter page costs less where it is than it would in the file.
const SMALLEST_SHED: usize = 1 << 10;

/// The bytes of a write.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Bytes(&'a [u8]),
    Piece(&'a Arc<Piece>),
}

impl Source<'_> {
    pub fn len(self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Piece(piece) => piece.len(),
        }
    }

    pub fn view<T>(self, reader: impl FnOnce(&[u8]) -> T) -> io::Result<T> {
        match self {
            Self::Bytes(bytes) => Ok(reader(bytes)),
            Self::Piece(piece) => piece.view(reader),
        }
    }
}

/// The start of a page. The rest is zero.
enum Page {
    Own(Vec<u8>),
    Part(Arc<Piece>, Range<usize>),
}

impl Page {
    fn len(&self) -> usize {
        match self {
            Self::Own(bytes) => bytes.len(),
            Self::Part(_, range) => range.len(),
        }
    }

    fn read(&self, offset: usize, target: &mut [u8]) -> io::Result<()> {
        match self {
            Self::Own(bytes) => target.copy_from_slice(&bytes[offset..][..target.len()]),
            Self::Part(piece, range) => piece.read(range.start + offset, target)?,
        }
        Ok(())
    }

    /// These bytes, if they are in memory of its own.
    #[inline]
    fn own_part(&mut self, offset: usize, length: usize) -> Option<&mut [u8]> {
        if let Self::Own(bytes) = self { bytes.get_mut(offset..offset + length) } else { None }
    }

    #[inline]
    fn write(&mut self, offset: usize, source: &[u8], grown: &mut usize) -> io::Result<()> {
        let bytes = self.own(offset, grown)?;
        let (within, beyond) = source.split_at(source.len().min(bytes.len() - offset));
        bytes[offset..][..within.len()].copy_from_slice(within);
        *grown += (offset + source.len()).saturating_sub(bytes.len().max(SMALLEST_SHED));
        bytes.extend_from_slice(beyond);
        Ok(())
    }

    /// Its bytes, in memory of its own and at least `length` long.
    #[inline]
    fn own(&mut self, length: usize, grown: &mut usize) -> io::Result<&mut Vec<u8>> {
        if let Self::Part(..) = self {
            let mut bytes = vec![0; self.len()];
            self.read(0, &mut bytes)?;
            *grown += bytes.len();
            *self = Self::Own(bytes);
        }
        let Self::Own(bytes) = self else { unreachable!("it has just been made so") };
        if bytes.len() < length {
            *grown += length.saturating_sub(bytes.len().max(SMALLEST_SHED));
            bytes.resize(length, 0);
        }
        Ok(bytes)
    }
}

/// The page, the offset in it, and the part of the `length` bytes from `offset` that lies there.
fn spans(offset: usize, length: usize) -> impl Iterator<Item = (usize, usize, Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let (page, within) = ((offset + done) / PAGE_BYTES, (offset + done) % PAGE_BYTES);
        let part = done..length.min(done + PAGE_BYTES - within);
        done = part.end;
        (!part.is_empty()).then_some((page, within, part))
    })
}

#[derive(Default)]
pub struct Contents(Vec<Page>);

impl Contents {
    /// `grown` counts the memory that [`shed`](Self::shed) could free.
    #[inline]
    pub fn write(&mut self, offset: usize, source: Source<'_>, grown: &mut usize) -> io::Result<()> {
        for (index, within, part) in spans(offset, source.len()) {
            if self.0.len() <= index {
                // Most buffers have one page, and a vector would start with room for four.
                self.0.reserve_exact(usize::from(index == 0));
                self.0.resize_with(index + 1, || Page::Own(Vec::new()));
            }
            let (page, end) = (&mut self.0[index], within + part.len());
            match source {
                Source::Piece(piece) if within == 0 && page.len() <= end => *page = Page::Part(Arc::clone(piece), part),
                Source::Piece(piece) => piece.read(part.start, &mut page.own(end, grown)?[within..end])?,
                Source::Bytes(bytes) => page.write(within, &bytes[part], grown)?,
            }
        }
        Ok(())
    }

    /// Writes `bytes` as rows of `length`, from `offset` on and `stride` apart.
    pub fn write_rows(
        &mut self,
        offset: usize,
        (length, stride): (usize, usize),
        bytes: &[u8],
        grown: &mut usize,
    ) -> io::Result<()> {
        for (row, offset) in bytes.chunks(length).zip((offset..).step_by(stride)) {
            let page = self.0.get_mut(offset / PAGE_BYTES);
            match page.and_then(|page| page.own_part(offset % PAGE_BYTES, row.len())) {
                Some(part) => part.copy_from_slice(row),
                None => self.write(offset, Source::Bytes(row), grown)?,
            }
        }
        Ok(())
    }

    /// Forgets every byte.
    #[inline]
    pub fn discard(&mut self) {
        match self.0.as_mut_slice() {
            [Page::Own(bytes)] => bytes.clear(),
            _ => self.0.clear(),
        }
    }

    /// These bytes, unless nothing has written any of them.
    pub fn read(&self, offset: usize, length: usize) -> io::Result<Option<Vec<u8>>> {
        let mut bytes = None;
        for (index, within, part) in spans(offset, length) {
            if let Some(page) = self.0.get(index).filter(|page| page.len() > within) {
                let target = &mut bytes.get_or_insert_with(|| vec![0; length])[part];
                let length = target.len().min(page.len() - within);
                page.read(within, &mut target[..length])?;
            }
        }
        Ok(bytes)
    }

    pub fn sheddable_bytes(&self) -> usize {
        self.0.iter().filter(|page| matches!(page, Page::Own(_)) && page.len() >= SMALLEST_SHED).map(Page::len).sum()
    }

    /// Hands its own memory to the store, which will move it to the file.
    pub fn shed(&mut self, store: &Arc<Store>) {
        for page in &mut self.0 {
            if let Page::Own(bytes) = page
                && let length @ SMALLEST_SHED.. = bytes.len()
            {
                *page = Page::Part(store.keep(std::mem::take(bytes), Life::Lasting), 0..length);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_writes_read_back_as_a_plain_array_would() {
        let (store, mut contents, mut plain) = (Store::new(Vec::new()), Contents::default(), vec![0; 5 * PAGE_BYTES]);
        assert_eq!(contents.read(0, plain.len()).unwrap(), None);
        let edges = [0, 1, 5000, PAGE_BYTES - 1, PAGE_BYTES, PAGE_BYTES + 7, 2 * PAGE_BYTES];
        for step in 0..7 * 7 * 3 {
            let (offset, length) = (edges[step * 3 % 7], edges[step / 7 % 7]);
            let bytes = vec![step as u8 + 1; length];
            let piece = store.keep(bytes.clone(), Life::Fleeting);
            let source = if step % 3 == 0 { Source::Bytes(&bytes) } else { Source::Piece(&piece) };
            match step % 11 {
                4 => contents.shed(&store),
                10 => (_, _) = (contents.discard(), plain.fill(0)),
                _ => {}
            }
            contents.write(offset, source, &mut 0).unwrap();
            plain[offset..][..length].copy_from_slice(&bytes);
            let read = contents.read(3, plain.len() - 3).unwrap().unwrap_or_else(|| vec![0; plain.len() - 3]);
            assert!(read == plain[3..], "step {step}");
        }
    }
}
