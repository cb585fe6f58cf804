//! Queries, and rendering on the condition of one.

use mgpipe_core::state::QueryKind;
use mgpipe_pipe::WaitReason;

use crate::prelude::*;
use crate::{sync, tracker};

const TIMERS: Features = ext::ARB_timer_query.or(GL_3_3);
/// The samples reported where a device can only tell that there were some. Programs compare them with thresholds.
const SOME_SAMPLES: u64 = i32::MAX as u64;

gl_enum! {
    pub enum Target ("unknown query target") {
        Samples = SAMPLES_PASSED if DESKTOP,
        AnySamples = ANY_SAMPLES_PASSED,
        MaybeAnySamples = ANY_SAMPLES_PASSED_CONSERVATIVE if ES.or(ext::ARB_ES3_compatibility),
        PrimitivesGenerated = PRIMITIVES_GENERATED if GL_3_0.or(ES_3_2),
        PrimitivesWritten = TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN if GL_3_0.or(ES_3_0),
        TimeElapsed = TIME_ELAPSED if TIMERS,
        Timestamp = TIMESTAMP if TIMERS,
    }
}

impl Target {
    /// Its place among the active queries. Those that count samples share one.
    fn place(self) -> Result<usize> {
        match self {
            Self::Samples | Self::AnySamples | Self::MaybeAnySamples => Ok(0),
            Self::PrimitivesGenerated => Ok(GENERATED),
            Self::PrimitivesWritten => Ok(2),
            Self::TimeElapsed => Ok(3),
            Self::Timestamp => Err(InvalidEnum("a timestamp is never active")),
        }
    }

    /// What the device measures for it, if it can.
    fn kind(self, ctx: &Context) -> Option<QueryKind> {
        let (kind, needs) = match self {
            Self::Samples if ctx.can(Ability::SAMPLE_COUNT_QUERY) => (QueryKind::Samples, Ability::empty()),
            Self::Samples | Self::AnySamples | Self::MaybeAnySamples => (QueryKind::AnySamples, Ability::empty()),
            Self::PrimitivesGenerated => (QueryKind::PrimitivesGenerated, Ability::PRIMITIVES_GENERATED_QUERY),
            Self::PrimitivesWritten => (QueryKind::PrimitivesWritten, Ability::TRANSFORM_FEEDBACK),
            Self::TimeElapsed => (QueryKind::TimeElapsed, Ability::TIMER_QUERY),
            Self::Timestamp => (QueryKind::Timestamp, Ability::TIMER_QUERY),
        };
        ctx.can(needs).then_some(kind)
    }
}

const GENERATED: usize = 1;

pub struct Query {
    target: Target,
    /// `None` if the device cannot measure the target. Primitives are then counted here, and times are zero.
    remote: Option<Owned<kind::Query>>,
    counted: u64,
    /// Whether a flush has followed its end, so that the result will come.
    flushed: bool,
}

#[derive(Default)]
pub struct State {
    pub names: Names<Query>,
    active: [Option<Object<Query>>; 4],
    is_conditional: bool,
    /// Whether conditional rendering drops draws, clears and blits.
    pub discards: bool,
}

/// Whether draws must report their primitives to [`count_primitives`].
pub fn counts_primitives(ctx: &Context) -> bool {
    ctx.queries.active[GENERATED].is_some() && !ctx.can(Ability::PRIMITIVES_GENERATED_QUERY)
}

pub fn counts_samples(ctx: &Context) -> bool {
    ctx.queries.active[0].is_some()
}

pub fn count_primitives(ctx: &mut Context, primitives: usize) {
    if let Some(query) = &ctx.queries.active[GENERATED] {
        query.borrow_mut().counted += primitives as u64;
    }
}

fn create(ctx: &mut Context, target: Target) -> Result<Query> {
    let remote = target.kind(ctx).map(|kind| {
        let query = ctx.connection.mint()?;
        ctx.connection.pipe.create_query(&calls::CreateQuery { query: query.handle(), kind, ..Default::default() });
        Ok(query)
    });
    Ok(Query { target, remote: remote.transpose()?, counted: 0, flushed: false })
}

fn is_active(ctx: &Context, query: &Object<Query>) -> bool {
    ctx.queries.active.iter().flatten().any(|active| active == query)
}

/// The query that is to measure `target`, made on first use.
fn to_start(ctx: &mut Context, name: u32, target: Target) -> Result<Object<Query>> {
    let is_usable = name != 0 && (ctx.has(COMPAT) || ctx.queries.names.is_taken(name));
    require(is_usable, InvalidOperation("the name is not from glGenQueries"))?;
    let query = match ctx.queries.names.get(name) {
        Some(query) => query,
        None => create(ctx, target).map(|query| ctx.queries.names.insert(name, query))?,
    };
    require(query.borrow().target == target, InvalidOperation("the query has another target"))?;
    require(!is_active(ctx, &query), InvalidOperation("the query is active"))?;
    Ok(query)
}

fn finish(ctx: &mut Context, query: &mut Query) {
    query.flushed = false;
    if let Some(query) = query.remote.as_ref().map(Owned::handle) {
        tracker::take_turn(ctx);
        ctx.connection.pipe.end_query(&calls::EndQuery { query, ticket: ctx.device.inbox.expect_query(query) });
    }
}

/// The result, if it has come or `waits`. Asking makes sure that it will come.
fn result(ctx: &mut Context, query: &mut Query, waits: bool) -> Option<u64> {
    let Some(handle) = query.remote.as_ref().map(Owned::handle) else { return Some(query.counted) };
    let mut value = ctx.device.inbox.query_value(handle);
    if value.is_none() {
        if !std::mem::replace(&mut query.flushed, true) {
            sync::submit(ctx);
        }
        // Queries are not shared, so this one's borrow may span the wait.
        value = ctx.wait(|device| {
            device.waiter.poll();
            if waits && device.inbox.query_value(handle).is_none() {
                device.waiter.wait(WaitReason::RoundTrip, None, &|| device.inbox.query_value(handle).is_some());
            }
            device.inbox.query_value(handle).or(device.inbox.is_lost().then_some(0))
        });
    }
    value.map(|value| match query.target {
        Target::Samples if !ctx.can(Ability::SAMPLE_COUNT_QUERY) => value.min(1) * SOME_SAMPLES,
        Target::AnySamples | Target::MaybeAnySamples => value.min(1),
        _ => value,
    })
}

/// `GL_TIMESTAMP`, which is the one piece of state that only the device knows.
pub fn timestamp(ctx: &mut Context) -> Result<u64> {
    let mut query = ctx.parse(gl::TIMESTAMP).and_then(|target| create(ctx, target))?;
    finish(ctx, &mut query);
    Ok(result(ctx, &mut query, true).unwrap_or(0))
}

#[doc(alias = "glGenQueries")]
pub fn generate(ctx: &mut Context, names: &mut [u32]) {
    ctx.queries.names.generate(names);
}

#[doc(alias = "glIsQuery")]
pub fn is_query(ctx: &mut Context, name: u32) -> bool {
    ctx.queries.names.get(name).is_some()
}

#[doc(alias = "glDeleteQueries")]
pub fn delete(ctx: &mut Context, names: &[u32]) -> Result {
    for &name in names {
        if let Some(query) = ctx.queries.names.remove(name).filter(|query| is_active(ctx, query)) {
            let target = query.borrow().target;
            end(ctx, target)?;
        }
    }
    Ok(())
}

#[doc(alias = "glBeginQuery")]
pub fn begin(ctx: &mut Context, target: Target, name: u32) -> Result {
    let place = target.place()?;
    require(ctx.queries.active[place].is_none(), InvalidOperation("a query of this kind is active"))?;
    let query = to_start(ctx, name, target)?;
    query.borrow_mut().counted = 0;
    if let Some(remote) = &query.borrow().remote {
        tracker::take_turn(ctx);
        ctx.connection.pipe.begin_query(&calls::BeginQuery { query: remote.handle() });
    }
    ctx.queries.active[place] = Some(query);
    ctx.dirty |= Dirty::CHECKS;
    Ok(())
}

#[doc(alias = "glEndQuery")]
pub fn end(ctx: &mut Context, target: Target) -> Result {
    let query = ctx.queries.active[target.place()?].take_if(|query| query.borrow().target == target);
    finish(ctx, &mut query.ok_or(InvalidOperation("no query of this target is active"))?.borrow_mut());
    ctx.dirty |= Dirty::CHECKS;
    Ok(())
}

#[doc(alias = "glQueryCounter")]
pub fn counter(ctx: &mut Context, name: u32, target: Target) -> Result {
    require(target == Target::Timestamp, InvalidEnum("only a timestamp is a counter"))?;
    let query = to_start(ctx, name, target)?;
    finish(ctx, &mut query.borrow_mut());
    Ok(())
}

#[doc(alias = "glGetQueryiv")]
pub fn get_target(ctx: &mut Context, target: Target, name: u32, answer: Answer) -> Result {
    let active = target.place().ok().and_then(|place| ctx.queries.active[place].clone());
    answer.put(match (name, target.kind(ctx)) {
        (gl::CURRENT_QUERY, _) => name_of(&active.filter(|query| query.borrow().target == target)),
        (gl::QUERY_COUNTER_BITS, _) if ctx.has(ES) => return Err(InvalidEnum("ES does not tell a counter's size")),
        (gl::QUERY_COUNTER_BITS, Some(QueryKind::AnySamples)) if target != Target::Samples => 1,
        (gl::QUERY_COUNTER_BITS, None) if target != Target::PrimitivesGenerated => 0,
        (gl::QUERY_COUNTER_BITS, _) => 64,
        _ => return Err(InvalidEnum("unknown query parameter")),
    });
    Ok(())
}

#[doc(alias = "glGetQueryObject{i,ui,i64,ui64}v")]
pub fn get_result(ctx: &mut Context, name: u32, parameter: u32, answer: Answer) -> Result {
    let query = ctx.queries.names.get(name).filter(|query| !is_active(ctx, query));
    let query = query.ok_or(InvalidOperation("no finished query has this name"))?;
    match parameter {
        gl::QUERY_RESULT => answer.put(result(ctx, &mut query.borrow_mut(), true).unwrap_or(0)),
        gl::QUERY_RESULT_AVAILABLE => answer.put(result(ctx, &mut query.borrow_mut(), false).is_some()),
        _ => return Err(InvalidEnum("unknown query parameter")),
    }
    Ok(())
}

/// The condition is settled here and now, so every command can test it for free.
#[doc(alias = "glBeginConditionalRender")]
pub fn begin_conditional(ctx: &mut Context, name: u32, mode: u32) -> Result {
    require(!ctx.queries.is_conditional, InvalidOperation("rendering is conditional already"))?;
    let query = ctx.queries.names.get(name).ok_or(InvalidValue("no query has this name"))?;
    let inverted = (gl::QUERY_WAIT_INVERTED..=gl::QUERY_BY_REGION_NO_WAIT_INVERTED).contains(&mode)
        && ctx.has(ext::ARB_conditional_render_inverted);
    let waits = match mode.wrapping_sub(if inverted { gl::QUERY_WAIT_INVERTED - gl::QUERY_WAIT } else { 0 }) {
        gl::QUERY_WAIT | gl::QUERY_BY_REGION_WAIT => true,
        gl::QUERY_NO_WAIT | gl::QUERY_BY_REGION_NO_WAIT => false,
        _ => return Err(InvalidEnum("unknown mode")),
    };
    let is_usable = query.borrow().target.place() == Ok(0) && !is_active(ctx, &query);
    require(is_usable, InvalidOperation("the query is active, or counts no samples"))?;
    ctx.queries.discards = result(ctx, &mut query.borrow_mut(), waits).is_some_and(|value| (value == 0) != inverted);
    ctx.queries.is_conditional = true;
    Ok(())
}

#[doc(alias = "glEndConditionalRender")]
pub fn end_conditional(ctx: &mut Context) -> Result {
    require(ctx.queries.is_conditional, InvalidOperation("rendering is not conditional"))?;
    (ctx.queries.is_conditional, ctx.queries.discards) = (false, false);
    Ok(())
}
