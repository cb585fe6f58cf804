//! Queries. A Vulkan query cannot outlast its render pass, so a run is the sum of as many segments as it needs.

use crate::{
    Vulkan,
    record::{Counting, QuerySlot, Recorder, Segment, Storage},
};
use ash::vk;
use mgpipe_backend::{FIRST_STATISTIC, Result, State};
use mgpipe_core::{Handle, kind, state::QueryKind};

pub(crate) struct Query {
    kind: QueryKind,
    stream: u32,
    handle: Handle<kind::Query>,
    /// Counts the runs, so that an earlier one's segments are ignored.
    run: u32,
    total: u64,
    /// The latest batch that measures the run.
    pub batch: u64,
    pub samples: Samples,
    /// The run's count of samples, once a condition has needed it on the device.
    pub predicate: Option<Storage>,
}

/// The Vulkan queries that count a run's samples.
#[derive(Clone, Copy)]
pub(crate) enum Samples {
    None,
    /// With the number of its render pass.
    One(QuerySlot, u64),
    Several,
}

impl Query {
    pub fn new(handle: Handle<kind::Query>, kind: QueryKind, stream: u8) -> Self {
        Self {
            kind,
            stream: stream.into(),
            handle,
            run: 0,
            total: 0,
            batch: 0,
            samples: Samples::None,
            predicate: None,
        }
    }

    pub fn restart(&mut self, recorder: &mut Recorder) {
        (self.run, self.total, self.batch, self.samples) = (self.run.wrapping_add(1), 0, 0, Samples::None);
        self.predicate.take().into_iter().for_each(|predicate| recorder.queue.release(predicate));
    }

    /// One more segment, which the current batch measures.
    fn segment(&mut self, recorder: &Recorder, is_start: bool) -> Segment {
        self.batch = recorder.queue.current.number;
        let kind = match self.kind {
            QueryKind::Samples | QueryKind::AnySamples => vk::QueryType::OCCLUSION,
            QueryKind::PrimitivesGenerated => vk::QueryType::PRIMITIVES_GENERATED_EXT,
            QueryKind::PrimitivesWritten => vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT,
            QueryKind::TimeElapsed | QueryKind::Timestamp => vk::QueryType::TIMESTAMP,
            QueryKind::Statistic => vk::QueryType::PIPELINE_STATISTICS,
        };
        // A feedback query gives two numbers, of which the first is the primitives written.
        let result = if self.kind == QueryKind::Statistic { self.stream as u8 } else { 0 };
        Segment { query: self.handle, run: self.run, kind, is_start, result }
    }
}

impl Vulkan {
    pub(crate) fn start_run(&mut self, handle: Handle<kind::Query>) -> Result {
        self.stop_counting(handle);
        let query = &mut self.queries[handle];
        query.restart(&mut self.recorder);
        if query.kind == QueryKind::TimeElapsed { self.write_timestamp(handle, true) } else { Ok(()) }
    }

    pub(crate) fn end_run(&mut self, handle: Handle<kind::Query>) -> Result {
        match self.queries[handle].kind {
            QueryKind::Timestamp => self.queries[handle].restart(&mut self.recorder),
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
        let segment = self.queries[handle].segment(&self.recorder, is_start);
        let slot = self.recorder.fresh_query(segment)?;
        // SAFETY: the query was reset ahead of this command, and the queue has timestamps.
        unsafe {
            self.device.cmd_write_timestamp(commands, vk::PipelineStageFlags::BOTTOM_OF_PIPE, slot.pool, slot.index)
        };
        Ok(())
    }

    /// Ends the segment of a query that is counting in the open pass.
    pub(crate) fn stop_counting(&mut self, handle: Handle<kind::Query>) {
        let shared = (self.queries[handle].kind == QueryKind::Statistic).then_some(FIRST_STATISTIC);
        let is_own = |counting: &Option<Counting>| counting.is_some_and(|it| it.query == handle);
        if let Some(pass) = &mut self.recorder.pass
            && let Some(index) = shared.or_else(|| pass.counting.iter().position(is_own))
        {
            pass.stop_counting(&self.device, index);
            self.bound.note_paused();
        }
    }

    /// Makes the state's queries, and no others, count in the pass that has begun.
    pub(crate) fn count_draws(&mut self, commands: vk::CommandBuffer, state: &State) -> Result {
        let Some(pass) = &mut self.recorder.pass else { return Ok(()) };
        pass.stop_counting(&self.device, FIRST_STATISTIC);
        let counters = &state.queries[..FIRST_STATISTIC];
        for (index, &wanted) in counters.iter().enumerate() {
            if pass.counting[index].is_some_and(|counting| counting.query != wanted) {
                pass.stop_counting(&self.device, index);
            }
        }
        let mut counting = pass.counting;
        let started = counters.iter().zip(&mut counting).try_for_each(|(&wanted, counting)| {
            if counting.is_none() && !wanted.is_null() {
                *counting = Some(self.start_counting(commands, wanted)?);
            }
            Ok(())
        });
        let started = started.and_then(|()| self.start_statistics(commands, state)).map(|slot| {
            counting[FIRST_STATISTIC] = slot.map(|slot| Counting { query: Handle::NULL, slot, stream: None });
        });
        if let Some(pass) = &mut self.recorder.pass {
            pass.counting = counting;
        }
        started.map(|()| self.start_condition(commands))
    }

    /// Begins one Vulkan query for all of the state's statistics, since only one may be active.
    pub(crate) fn start_statistics(&mut self, commands: vk::CommandBuffer, state: &State) -> Result<Option<QuerySlot>> {
        let mut active = state.queries[FIRST_STATISTIC..].iter().filter(|query| !query.is_null());
        let Some(&first) = active.next() else { return Ok(None) };
        let segment = self.queries[first].segment(&self.recorder, false);
        let slot = self.recorder.fresh_query(segment)?;
        for &query in active {
            let segment = self.queries[query].segment(&self.recorder, false);
            self.recorder.queue.current.share_query(slot, segment);
        }
        // SAFETY: the query was reset ahead of this command, and no other of its kind is active.
        unsafe { self.device.cmd_begin_query(commands, slot.pool, slot.index, Default::default()) };
        Ok(Some(slot))
    }

    fn start_counting(&mut self, commands: vk::CommandBuffer, handle: Handle<kind::Query>) -> Result<Counting> {
        let query = &mut self.queries[handle];
        let segment = query.segment(&self.recorder, false);
        let slot = self.recorder.fresh_query(segment)?;
        query.samples = match query.samples {
            Samples::None if segment.kind == vk::QueryType::OCCLUSION => Samples::One(slot, self.recorder.pass_number),
            _ => Samples::Several,
        };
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

    pub(crate) fn result_of(&mut self, handle: Handle<kind::Query>) -> Result<u64> {
        if self.queries[handle].batch > self.recorder.queue.finished {
            self.recorder.wait_for(self.queries[handle].batch)?;
        }
        self.collect_segments();
        let Query { kind, total, .. } = self.queries[handle];
        Ok(match kind {
            QueryKind::AnySamples => total.min(1),
            QueryKind::TimeElapsed | QueryKind::Timestamp => {
                let ticks = total & u64::MAX.unbounded_shr(u64::BITS - self.device.timestamp_bits);
                // Fixed point, since a double would round away the low bits of a clock that has run for months.
                let period = (f64::from(self.device.limits().timestamp_period) * f64::from(1 << 24)) as u128;
                ((u128::from(ticks) * period) >> 24) as u64
            }
            _ => total,
        })
    }
}
