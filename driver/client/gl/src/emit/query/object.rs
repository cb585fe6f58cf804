//! Begins and ends the parts of a query, and reads its result.

use std::ops::Range;

use mgpipe_core::state::QueryKind;
use mgpipe_pipe::WaitReason;

use crate::emit::buffer::persistent;
use crate::emit::context::Lock;
use crate::emit::prelude::*;
use crate::emit::tracker;
use crate::state::buffer::storage::Buffer;
use crate::state::query::object::Query;

pub fn create(ctx: &mut Context, kind: QueryKind, stream: usize) -> Result<Owned<kind::Query>> {
    let query = ctx.connection.mint()?;
    let call = calls::CreateQuery { query: query.handle(), kind, stream: stream as u8, ..Default::default() };
    ctx.connection.pipe.create_query(&call);
    Ok(query)
}

pub fn begin(ctx: &mut Context, query: &Owned<kind::Query>) {
    tracker::activate(ctx);
    ctx.connection.pipe.begin_query(&calls::BeginQuery { query: query.handle() });
}

pub fn end(ctx: &mut Context, query: &Owned<kind::Query>) {
    tracker::activate(ctx);
    let ticket = ctx.state.device.inbox.expect_query(query.handle());
    ctx.connection.pipe.end_query(&calls::EndQuery { query: query.handle(), ticket });
    ctx.state.queries.last_end = Some(ctx.connection.next_fence());
}

impl Query {
    fn own_part(&mut self, ctx: &mut Context) -> Result<Option<&Owned<kind::Query>>> {
        if let Some(kind) = self.target.kind(&ctx.state).filter(|_| self.parts.is_empty()) {
            let which = if kind == QueryKind::Statistic { self.target as usize } else { 0 };
            self.parts.push((create(ctx, kind, which)?, false));
        }
        Ok(self.parts.first().map(|(part, _)| part))
    }

    pub fn begin(&mut self, ctx: &mut Context) -> Result {
        self.own_part(ctx).map(|part| part.into_iter().for_each(|part| begin(ctx, part)))
    }

    pub fn end(&mut self, ctx: &mut Context) {
        self.parts.last().into_iter().for_each(|(part, _)| end(ctx, part));
    }

    /// Goes on after [`Self::end`], in a further part.
    pub fn resume(&mut self, ctx: &mut Context) -> Result {
        let earlier = std::mem::take(&mut self.parts);
        let begun = self.begin(ctx);
        self.parts.splice(..0, earlier);
        begun
    }

    pub fn stamp(&mut self, ctx: &mut Context) -> Result {
        self.own_part(ctx).map(|part| part.into_iter().for_each(|part| end(ctx, part)))
    }

    /// The result, if it has come or `waits`. Asking makes sure that it will come, and may let go of the lock.
    pub fn result(&mut self, ctx: &mut Context, waits: bool) -> Option<u64> {
        self.result_with(ctx, waits, Lock::Release)
    }

    pub fn result_with(&mut self, ctx: &mut Context, waits: bool, lock: Lock) -> Option<u64> {
        if let Some(result) = self.known(&ctx.state) {
            return Some(result);
        }
        if !std::mem::replace(&mut self.flushed, true)
            && ctx.state.queries.last_end == Some(ctx.connection.next_fence())
        {
            ctx.connection.flush();
        }
        for part in self.parts.iter().map(|(part, _)| part.handle()) {
            ctx.wait_with(lock, |device| {
                let has_come = || device.inbox.query_value(part).is_some();
                device.waiter.poll();
                if waits && !has_come() {
                    device.waiter.wait(WaitReason::RoundTrip, None, &has_come);
                }
            });
        }
        self.known(&ctx.state)
    }

    /// Has the server write the result, at most `largest`, to bytes of a buffer. Says whether that was needed and possible.
    pub fn write_result(&self, ctx: &mut Context, buffer: &mut Buffer, bytes: Range<usize>, largest: u64) -> bool {
        let Some(query) = self.sole_part(&ctx.state).filter(|_| self.known(&ctx.state).is_none()) else { return false };
        persistent::send_changes(&mut ctx.connection, buffer, bytes.clone());
        let range = buffer.range(bytes.start, bytes.len());
        ctx.connection.pipe.write_query_result(&calls::WriteQueryResult { query, range, largest });
        buffer.written_by_device();
        true
    }
}
