//! The uses of a query's result that need not go by way of the client: conditions on draws, and writes to buffers.

use crate::{
    Session,
    fault::{Checked, ensure},
};
use mgpipe_backend::Backend;
use mgpipe_core::{
    Handle,
    calls::{SetCondition, WriteBuffer, WriteQueryResult},
    capabilities::Features,
    kind,
};

impl Session {
    pub(crate) fn set_condition(&mut self, call: &SetCondition) -> Checked {
        self.current.ensure_present()?;
        self.need(Features::QUERY_VERBS)?;
        self.objects.queries.find(call.query)?;
        self.current.context.condition = *call;
        Ok(())
    }

    pub(crate) fn write_query_result(&mut self, call: &WriteQueryResult) -> Checked {
        let WriteQueryResult { query, range, largest } = *call;
        ensure!(matches!(range.size, 4 | 8), "a result takes 4 or 8 bytes, not {}", range.size);
        self.need(Features::QUERY_VERBS)?;
        self.check_range(&range)?;
        let bytes = self.await_result(query)?.min(largest).to_le_bytes();
        let write = WriteBuffer { buffer: range.buffer, offset: range.offset, ..Default::default() };
        Ok(self.backend.write_buffer(&write, bytes[..range.size as usize].into())?)
    }

    /// Makes a draw, subject to the context's condition.
    #[inline]
    pub(crate) fn conditionally(&mut self, mut draw: impl FnMut(&mut Self) -> Checked) -> Checked {
        if self.current.context.condition.query.is_null() { draw(self) } else { self.draw_on_condition(&mut draw) }
    }

    #[cold]
    fn draw_on_condition(&mut self, draw: &mut dyn FnMut(&mut Self) -> Checked) -> Checked {
        let condition = self.current.context.condition;
        let result = match self.known_result(condition.query)? {
            None if self.backend.begin_condition(&condition)? => {
                let outcome = draw(self);
                self.backend.end_condition();
                return outcome;
            }
            None if condition.waits => Some(self.await_result(condition.query)?),
            known => known,
        };
        if result.is_some_and(|result| (result == 0) != condition.is_inverted) { Ok(()) } else { draw(self) }
    }

    fn await_result(&mut self, query: Handle<kind::Query>) -> Checked<u64> {
        if let Some(result) = self.known_result(query)? {
            return Ok(result);
        }
        let result = self.backend.query_result(query)?;
        self.objects.queries.get_mut(query)?.result = Some(result);
        Ok(result)
    }
}
