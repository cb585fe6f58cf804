//! Begins and ends the parts of a query, and reads its result.

use mgpipe_core::state::QueryKind;
use mgpipe_pipe::WaitReason;

use crate::connection::Device;
use crate::emit::context::Lock;
use crate::emit::prelude::*;
use crate::emit::{sync, tracker};
use crate::state::query::object::Query;
use crate::state::query::target::Target;

/// The samples reported where a device can only tell that there were some. Programs compare them with thresholds.
const SOME_SAMPLES: u64 = i32::MAX as u64;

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
        let (parts, mut sum) = (&self.parts, self.counted);
        for (part, is_subtracted) in parts {
            let value = part_value(ctx, part.handle(), &mut self.flushed, waits, lock)?;
            sum = if *is_subtracted { sum.wrapping_sub(value) } else { sum.wrapping_add(value) };
        }
        Some(match self.target {
            Target::Samples if !ctx.state.can(Ability::SAMPLE_COUNT_QUERY) => sum.min(1) * SOME_SAMPLES,
            Target::AnySamples | Target::MaybeAnySamples | Target::StreamOverflow | Target::AnyOverflow => sum.min(1),
            _ => sum,
        })
    }
}

/// The value of one of the device's queries, as for [`Query::result`]. A lost device counts nothing.
fn part_value(
    ctx: &mut Context,
    part: Handle<kind::Query>,
    flushed: &mut bool,
    waits: bool,
    lock: Lock,
) -> Option<u64> {
    let value = |device: &Device| device.inbox.query_value(part);
    value(&ctx.state.device).or_else(|| {
        if !std::mem::replace(flushed, true) {
            sync::submit(ctx);
        }
        ctx.wait_with(lock, |device| {
            device.waiter.poll();
            if waits && value(device).is_none() {
                device.waiter.wait(WaitReason::RoundTrip, None, &|| value(device).is_some());
            }
            value(device).or(device.inbox.is_lost().then_some(0))
        })
    })
}
