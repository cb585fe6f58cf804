//! Queries. A counter runs only across the draws that hold it, so its result is the sum of several host queries.

use crate::{
    Gles,
    enums::ToGl,
    gl,
    host::{Extensions, Gl, HostContext},
};
use mgpipe_backend::{ACTIVE_QUERIES, Dirty, Failure, Result};
use mgpipe_core::{Handle, calls::SetCondition, kind, state::QueryKind};

pub struct Query {
    pub kind: QueryKind,
    /// The host queries of the latest run that have not been read, each with the context that owns it.
    segments: Vec<(HostContext, u32)>,
    /// What those already read came to.
    total: u64,
    /// The buffer in which shaders count the samples of the latest run, or 0. The host says only whether any passed.
    tally: u32,
}

impl Query {
    pub fn new(kind: QueryKind) -> Self {
        Self { kind, segments: Vec::new(), total: 0, tally: 0 }
    }

    fn is_timer(&self) -> bool {
        matches!(self.kind, QueryKind::TimeElapsed | QueryKind::Timestamp)
    }
}

impl Gles {
    /// Ends any run, and forgets it.
    pub fn reset_query(&mut self, handle: Handle<kind::Query>) {
        self.stop_counter(handle);
        self.finish_counting(handle);
        let query = &mut self.queries[handle];
        query.total = 0;
        self.gl.delete(Gl::DeleteBuffers, std::mem::take(&mut query.tally));
        for (owner, name) in query.segments.drain(..) {
            let mut contexts = self.other_contexts.iter_mut().chain([&mut self.context]);
            if let Some(context) = contexts.find(|context| context.host == owner) {
                context.spare_queries.push((query.kind.gl(), name));
            }
        }
    }

    pub fn start_query(&mut self, handle: Handle<kind::Query>) {
        self.reset_query(handle);
        if self.queries[handle].is_timer() {
            self.take_timestamp(handle);
        }
    }

    pub fn finish_query(&mut self, handle: Handle<kind::Query>) {
        match self.queries[handle].kind {
            QueryKind::Timestamp => self.start_query(handle),
            QueryKind::TimeElapsed => self.take_timestamp(handle),
            QueryKind::Samples => {
                self.stop_counter(handle);
                self.finish_counting(handle);
                self.gl.MemoryBarrier(gl::BUFFER_UPDATE_BARRIER_BIT);
            }
            _ => self.stop_counter(handle),
        }
        // Only this thread can read its host queries, and another may be the one that asks for the result.
        if !self.other_contexts.is_empty() {
            self.collect_segments(handle);
        }
    }

    pub fn read_query(&mut self, handle: Handle<kind::Query>) -> Result<u64> {
        self.collect_segments(handle);
        match &self.queries[handle] {
            query if !query.segments.is_empty() => Err(Failure::unsupported("reading a query that another thread ran")),
            Query { kind: QueryKind::AnySamples, total, .. } => Ok((*total != 0).into()),
            Query { kind: QueryKind::Samples, total: 1.., tally: tally @ 1.., .. } => {
                let mut count = [0; 4];
                self.gl.BindBuffer(gl::COPY_READ_BUFFER, *tally);
                self.gl.lend_buffer(gl::COPY_READ_BUFFER, 0, 4, |bytes| bytes.copy_to(&mut count))?;
                Ok(u32::from_ne_bytes(count).into())
            }
            query => Ok(query.total),
        }
    }

    /// The host's query and mode for a condition, if the host can test it. OpenGL ES has no inverted modes.
    pub fn host_condition(&self, condition: &SetCondition) -> Option<(u32, u32)> {
        let Query { kind: QueryKind::Samples | QueryKind::AnySamples, segments, total: 0, .. } =
            &self.queries[condition.query]
        else {
            return None;
        };
        let &[(owner, name)] = segments.as_slice() else { return None };
        let can_test = self.has(Extensions::CONDITIONAL_RENDER) && owner == self.context.host && !condition.is_inverted;
        can_test.then_some((name, if condition.waits { gl::QUERY_WAIT } else { gl::QUERY_NO_WAIT }))
    }

    /// The buffer in which a draw is about to count samples.
    pub fn use_tally(&mut self, handle: Handle<kind::Query>) -> u32 {
        let tally = &mut self.queries[handle].tally;
        if *tally == 0 {
            *tally = self.gl.generate(Gl::GenBuffers);
            self.gl.BindBuffer(gl::ATOMIC_COUNTER_BUFFER, *tally);
            self.gl.fill_buffer(gl::ATOMIC_COUNTER_BUFFER, &[0; 4], gl::STREAM_READ);
        }
        *tally
    }

    fn collect_segments(&mut self, handle: Handle<kind::Query>) {
        let query = &mut self.queries[handle];
        let (is_timer, target) = (query.is_timer(), query.kind.gl());
        for (_, name) in query.segments.extract_if(.., |(owner, _)| *owner == self.context.host) {
            if is_timer {
                // The second timestamp of a pair leaves their difference.
                let mut time = 0;
                self.gl.GetQueryObjectui64v(name, gl::QUERY_RESULT, &mut time);
                query.total = time.saturating_sub(query.total);
            } else {
                let mut count = 0;
                self.gl.GetQueryObjectuiv(name, gl::QUERY_RESULT, &mut count);
                query.total += u64::from(count);
            }
            self.context.spare_queries.push((target, name));
        }
    }

    fn take_timestamp(&mut self, handle: Handle<kind::Query>) {
        let name = self.add_segment(handle);
        self.gl.QueryCounter(name, gl::TIMESTAMP);
    }

    fn add_segment(&mut self, handle: Handle<kind::Query>) -> u32 {
        let (query, spares) = (&mut self.queries[handle], &mut self.context.spare_queries);
        let spare = spares.iter().rposition(|&(target, _)| target == query.kind.gl());
        let name = spare.map_or_else(|| self.gl.generate(Gl::GenQueries), |place| spares.swap_remove(place).1);
        query.segments.push((self.context.host, name));
        name
    }

    fn stop_counter(&mut self, handle: Handle<kind::Query>) {
        for running in &mut self.context.shadow.queries {
            if let Some((_, target)) = running.take_if(|(query, _)| *query == handle) {
                self.gl.EndQuery(target);
                self.context.stale |= Dirty::QUERIES;
            }
        }
    }

    /// Makes `wanted` the counters that run.
    pub fn run_queries(&mut self, wanted: &[Handle<kind::Query>; ACTIVE_QUERIES]) {
        for (running, wanted) in self.context.shadow.queries.iter_mut().zip(wanted) {
            if let Some((_, target)) = running.take_if(|(query, _)| query != wanted) {
                self.gl.EndQuery(target);
            }
        }
        for (place, &handle) in wanted.iter().enumerate() {
            if !handle.is_null() && self.context.shadow.queries[place].is_none() {
                let (target, name) = (self.queries[handle].kind.gl(), self.add_segment(handle));
                self.gl.BeginQuery(target, name);
                self.context.shadow.queries[place] = Some((handle, target));
            }
        }
    }
}
