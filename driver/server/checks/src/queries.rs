//! Queries.

use crate::{
    Event, Session,
    contexts::{Context, forget, forget_all},
    fault::{Checked, Stop, decline_unless, ensure},
};
use mgpipe_backend::{Backend, Dirty, FIRST_STATISTIC};
use mgpipe_core::{
    Handle,
    calls::*,
    capabilities::Features,
    kind,
    state::{QueryKind, Statistic},
};

/// The places in a state's queries: one for samples, then a run for each of the two primitive counts, then the statistics.
const STREAMS: u8 = (FIRST_STATISTIC as u8 - 1) / 2;

#[derive(Clone, Copy)]
pub(crate) struct Query {
    kind: QueryKind,
    stream: u8,
    run: Run,
    /// That of the latest run, once it is known.
    pub result: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Run {
    Idle,
    Active,
    Ended,
    /// The client takes it to be active, but the back end refused to begin.
    Refused,
}

impl Query {
    /// Where a context holds this query while it is active. A timestamp never is.
    fn place(self, context: &mut Context) -> Option<&mut Handle<kind::Query>> {
        let index = match self.kind {
            QueryKind::Samples | QueryKind::AnySamples => 0,
            QueryKind::PrimitivesGenerated => 1 + self.stream,
            QueryKind::PrimitivesWritten => 1 + STREAMS + self.stream,
            QueryKind::Statistic => FIRST_STATISTIC as u8 + self.stream,
            QueryKind::TimeElapsed => return Some(&mut context.timer),
            QueryKind::Timestamp => return None,
        };
        Some(&mut context.state.queries[usize::from(index)])
    }
}

fn features(kind: QueryKind) -> Features {
    match kind {
        QueryKind::AnySamples => Features::empty(),
        QueryKind::Samples => Features::SAMPLE_COUNT_QUERY,
        QueryKind::PrimitivesGenerated => Features::PRIMITIVES_GENERATED_QUERY,
        QueryKind::PrimitivesWritten => Features::TRANSFORM_FEEDBACK,
        QueryKind::TimeElapsed | QueryKind::Timestamp => Features::TIMER_QUERY,
        QueryKind::Statistic => Features::STATISTICS_QUERY,
    }
}

impl Session {
    pub(crate) fn create_query(&mut self, call: &CreateQuery) -> Checked {
        let CreateQuery { query, kind, stream, .. } = *call;
        let counts_primitives = matches!(kind, QueryKind::PrimitivesGenerated | QueryKind::PrimitivesWritten);
        let others = if kind == QueryKind::Statistic { Statistic::ALL.len() as u8 } else { 1 };
        ensure!(
            stream < if counts_primitives { STREAMS } else { others },
            "a query of {kind:?} has no stream {stream}"
        );
        self.create(query, |session| {
            session.need(features(kind))?;
            let streams = session.capabilities.limits.feedback_streams.max(1);
            decline_unless!(
                !counts_primitives || u32::from(stream) < streams,
                "stream {stream} is past the device's {streams}"
            );
            session.backend.create_query(call)?;
            Ok(Query { kind, stream, run: Run::Idle, result: None })
        })
    }

    pub(crate) fn destroy_query(&mut self, &DestroyQuery { query }: &DestroyQuery) -> Checked {
        let removed = self.objects.remove(query)?;
        self.unbind(|context| forget(&mut context.condition.query, query, Dirty::empty()));
        let Some(Query { run, .. }) = removed else { return Ok(()) };
        self.progress.drop_result(query);
        let mut ended = Ok(());
        if run == Run::Active {
            self.unbind(|context| {
                forget(&mut context.timer, query, Dirty::empty())
                    | forget_all(&mut context.state.queries, |&place| place == query, Dirty::QUERIES)
            });
            ended = self.backend.end_query(query);
        }
        self.backend.destroy_query(query);
        Ok(ended?)
    }

    pub(crate) fn begin_query(&mut self, &BeginQuery { query: handle }: &BeginQuery) -> Checked {
        self.current.change(Dirty::QUERIES)?;
        let query = self.objects.queries.get_mut(handle)?;
        ensure!(query.run != Run::Active, "{handle:?} is already active");
        let Some(place) = query.place(&mut self.current.context).filter(|place| place.is_null()) else {
            return Err(Stop::broken(format_args!("a query of {:?} cannot begin, or another is active", query.kind)));
        };
        self.progress.drop_result(handle);
        (query.run, query.result) = (Run::Refused, None);
        self.backend.begin_query(handle)?;
        query.run = Run::Active;
        *place = handle;
        Ok(())
    }

    /// A query that cannot run reads as zero, as the client may be waiting for it.
    pub(crate) fn end_query(&mut self, &EndQuery { query, ticket }: &EndQuery) -> Checked {
        self.current.change(Dirty::QUERIES)?;
        let ended = self.stop_counting(query);
        match ended.as_ref().map_err(Box::as_ref) {
            Ok(()) => self.progress.await_result(query, ticket),
            Err(Stop::Refused(..)) => {
                self.progress.drop_result(query);
                self.outbox.push(Event::QueryResult { query, value: 0, ticket });
            }
            Err(_) => {}
        }
        ended
    }

    fn stop_counting(&mut self, handle: Handle<kind::Query>) -> Checked {
        let query = self.objects.queries.get_mut(handle)?;
        decline_unless!(query.run != Run::Refused, "the query's beginning was refused");
        if let Some(place) = query.place(&mut self.current.context) {
            ensure!(*place == handle, "{handle:?} is not active in this context");
            *place = Handle::NULL;
        }
        let ended = self.backend.end_query(handle);
        (query.run, query.result) = (if ended.is_ok() { Run::Ended } else { Run::Idle }, None);
        Ok(ended?)
    }

    /// A query's result, if no wait is needed. One that has never run, or was refused, reads as zero.
    pub(crate) fn known_result(&self, handle: Handle<kind::Query>) -> Checked<Option<u64>> {
        ensure!(!handle.is_null(), "the query is null");
        let Some(query) = self.objects.queries.find(handle)? else { return Ok(Some(0)) };
        decline_unless!(query.run != Run::Active, "{handle:?} is active");
        Ok(if query.run == Run::Ended { query.result } else { Some(0) })
    }

    /// Ends the active queries of a context that is going. No ticket asks for their results.
    pub(crate) fn abandon_queries(&mut self, context: &Context) -> Checked {
        let mut outcome = Ok(());
        for query in context.state.queries.into_iter().chain([context.timer]).filter_map(Handle::non_null) {
            self.objects.queries.get_mut(query)?.run = Run::Idle;
            outcome = outcome.and(self.backend.end_query(query));
        }
        Ok(outcome?)
    }
}
