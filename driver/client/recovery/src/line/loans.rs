//! Staging memory that the journal keeps. An upload is then copied no more often than the link alone would copy it.

use std::ptr::NonNull;
use std::sync::mpsc;

use mgpipe_core::Bulk;
use mgpipe_pipe::StagedBlock;

use super::Line;

/// A block that goes back to its line when it is dropped. The line is kept until then.
pub struct Loan {
    start: NonNull<u8>,
    length: usize,
    token: u64,
    back: mpsc::Sender<StagedBlock>,
}

// SAFETY: no thread owns the memory, and this type only gives out its address.
unsafe impl Send for Loan {}
// SAFETY: as for `Send`.
unsafe impl Sync for Loan {}

impl Loan {
    pub fn holds(&self, bytes: Bulk<'_>) -> bool {
        let offset = bytes.as_ptr().addr().wrapping_sub(self.start.addr().get());
        offset <= self.length && bytes.len() <= self.length - offset
    }

    pub fn is(&self, block: &StagedBlock) -> bool {
        self.start == block.start()
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        // SAFETY: this is the block that the link lent.
        let _ = self.back.send(unsafe { StagedBlock::new(self.start, self.length, self.token) });
    }
}

pub struct Lender {
    returns: (mpsc::Sender<StagedBlock>, mpsc::Receiver<StagedBlock>),
    lent: usize,
}

impl Lender {
    pub fn new() -> Self {
        Self { returns: mpsc::channel(), lent: 0 }
    }
}

impl Line {
    /// The block lasts as long as the loan does.
    pub fn lend(&mut self, length: usize) -> Option<(StagedBlock, Loan)> {
        self.collect_loans();
        let block = self.pipe.stage(length)?;
        self.lender.lent += 1;
        let loan = Loan { start: block.start(), length, token: block.token, back: self.lender.returns.0.clone() };
        Some((block, loan))
    }

    /// Takes back the blocks that are free, and says whether any are still out.
    pub fn collect_loans(&mut self) -> bool {
        for block in self.lender.returns.1.try_iter() {
            self.pipe.unstage(block);
            self.lender.lent -= 1;
        }
        self.lender.lent != 0
    }
}
