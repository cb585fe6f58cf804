//! Queries. A Vulkan query cannot outlast its render pass, so a run is the sum of as many segments as it needs.

use crate::{
    Vulkan,
    record::{Counting, Segment},
};
use ash::vk;
use mgpipe_backend::{Result, State};
use mgpipe_core::{Handle, kind, state::QueryKind};

pub(crate) struct Query {
    kind: QueryKind,
    stream: u32,
    handle: Handle<kind::Query>,
    /// Counts the runs, so that an earlier one's segments are ignored.
    run: u32,
    total: u64,
}

impl Query {
    pub fn new(handle: Handle<kind::Query>, kind: QueryKind, stream: u8) -> Self {
        Self { kind, stream: stream.into(), handle, run: 0, total: 0 }
    }

    fn restart(&mut self) {
        (self.run, self.total) = (self.run.wrapping_add(1), 0);
    }

    fn segment(&self, is_start: bool) -> Segment {
        let kind = match self.kind {
            QueryKind::Samples | QueryKind::AnySamples => vk::QueryType::OCCLUSION,
            QueryKind::PrimitivesGenerated => vk::QueryType::PRIMITIVES_GENERATED_EXT,
            QueryKind::PrimitivesWritten => vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT,
            QueryKind::TimeElapsed | QueryKind::Timestamp => vk::QueryType::TIMESTAMP,
        };
        Segment { query: self.handle, run: self.run, kind, is_start }
    }
}

impl Vulkan {
    pub(crate) fn start_run(&mut self, handle: Handle<kind::Query>) -> Result {
        self.stop_counting(handle);
        let query = &mut self.queries[handle];
        query.restart();
        if query.kind == QueryKind::TimeElapsed { self.write_timestamp(handle, true) } else { Ok(()) }
    }

    pub(crate) fn end_run(&mut self, handle: Handle<kind::Query>) -> Result {
        match self.queries[handle].kind {
            QueryKind::Timestamp => self.queries[handle].restart(),
            QueryKind::TimeElapsed => {}
            _ => {
                self.stop_counting(handle);
                return Ok(());
            }
        }
        self.write_timestamp(handle, false)
    }

    fn write_timestamp(&mut self, handle: Handle<kind::Query>, is_start: bool) -> Result {
        self.recorder.pace()?;
        let commands = self.recorder.latest()?;
        let slot = self.recorder.fresh_query(self.queries[handle].segment(is_start))?;
        // SAFETY: the query was reset ahead of this command, and the queue has timestamps.
        unsafe {
            self.device.cmd_write_timestamp(commands, vk::PipelineStageFlags::BOTTOM_OF_PIPE, slot.pool, slot.index)
        };
        Ok(())
    }

    /// Ends the segment of a query that is counting in the open pass.
    pub(crate) fn stop_counting(&mut self, handle: Handle<kind::Query>) {
        if let Some(pass) = &mut self.recorder.pass
            && let Some(index) = pass.counting.iter().position(|counting| counting.is_some_and(|it| it.query == handle))
        {
            pass.stop_counting(&self.device, index);
            self.bound.note_paused();
        }
    }

    /// Makes the state's queries, and no others, count in the pass that has begun.
    pub(crate) fn count_draws(&mut self, commands: vk::CommandBuffer, state: &State) -> Result {
        let Some(pass) = &mut self.recorder.pass else { return Ok(()) };
        for (index, &wanted) in state.queries.iter().enumerate() {
            if pass.counting[index].is_some_and(|counting| counting.query != wanted) {
                pass.stop_counting(&self.device, index);
            }
        }
        let mut counting = pass.counting;
        let started = state.queries.iter().zip(&mut counting).try_for_each(|(&wanted, counting)| {
            if counting.is_none() && !wanted.is_null() {
                *counting = Some(self.start_counting(commands, wanted)?);
            }
            Ok(())
        });
        if let Some(pass) = &mut self.recorder.pass {
            pass.counting = counting;
        }
        started
    }

    fn start_counting(&mut self, commands: vk::CommandBuffer, handle: Handle<kind::Query>) -> Result<Counting> {
        let query = &self.queries[handle];
        let segment = query.segment(false);
        let slot = self.recorder.fresh_query(segment)?;
        let stream = Some(query.stream).filter(|_| segment.kind != vk::QueryType::OCCLUSION);
        let flags = if query.kind == QueryKind::Samples { vk::QueryControlFlags::PRECISE } else { Default::default() };
        // SAFETY: the query was reset ahead of the pass, and the server allows one of each kind and stream at a time.
        unsafe {
            match stream {
                Some(stream) => {
                    (self.device.feedback.cmd_begin_query_indexed_ext)(commands, slot.pool, slot.index, flags, stream)
                }
                None => self.device.cmd_begin_query(commands, slot.pool, slot.index, flags),
            }
        }
        Ok(Counting { query: handle, slot, stream })
    }

    /// Adds what finished batches measured to the runs that are still wanted.
    pub(crate) fn collect_segments(&mut self) {
        for (segment, value) in self.recorder.queue.measured.drain(..) {
            let query = self.queries.get_mut(segment.query);
            if let Some(query) = query.filter(|query| (query.handle, query.run) == (segment.query, segment.run)) {
                query.total =
                    if segment.is_start { query.total.wrapping_sub(value) } else { query.total.wrapping_add(value) };
            }
        }
    }

    pub(crate) fn result_of(&mut self, handle: Handle<kind::Query>) -> u64 {
        self.collect_segments();
        let Query { kind, total, .. } = self.queries[handle];
        match kind {
            QueryKind::AnySamples => total.min(1),
            QueryKind::TimeElapsed | QueryKind::Timestamp => {
                let ticks = total & u64::MAX.unbounded_shr(u64::BITS - self.device.timestamp_bits);
                // Fixed point, since a double would round away the low bits of a clock that has run for months.
                let period = (f64::from(self.device.limits().timestamp_period) * f64::from(1 << 24)) as u128;
                ((u128::from(ticks) * period) >> 24) as u64
            }
            _ => total,
        }
    }
}
