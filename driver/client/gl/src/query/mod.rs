//! Queries, and rendering on the condition of one.

mod object;
mod suspend;
mod target;

use mgpipe_core::state::QueryKind;
pub use object::Query;
pub use suspend::{Group, add, watches_primitives, without};
use target::{GENERATED, OVERFLOWS, PLACES, SAMPLES, TALLIES, WRITTEN};
pub use target::{STREAMS, Target};

use crate::buffer::{self, Buffer};
use crate::entry::Scalar;
use crate::feedback;
use crate::prelude::*;

/// `GL_MAX_VERTEX_STREAMS`.
pub fn stream_count(ctx: &Context) -> usize {
    (ctx.limits().feedback_streams as usize).clamp(1, STREAMS)
}

#[derive(Default)]
pub struct State {
    pub names: Names<Query>,
    active: [Option<Object<Query>>; PLACES],
    /// The device's counts of primitives that are running.
    counts: Vec<Owned<kind::Query>>,
    is_conditional: bool,
    /// Whether conditional rendering drops draws, clears and blits.
    pub discards: bool,
}

pub fn counts_samples(ctx: &Context) -> bool {
    ctx.queries.active[SAMPLES].is_some()
}

/// Whether draws must report their primitives to [`count_primitives`].
pub fn counts_primitives(ctx: &Context) -> bool {
    ctx.queries.active[GENERATED].is_some() && !ctx.can(Ability::PRIMITIVES_GENERATED_QUERY)
}

pub fn count_primitives(ctx: &mut Context, primitives: usize) {
    if counts_primitives(ctx) {
        add(ctx, Target::PrimitivesGenerated, primitives);
    }
}

/// Whether a query would notice the device being given more primitives than the application drew.
pub fn device_counts_primitives(ctx: &Context) -> bool {
    !ctx.queries.counts.is_empty()
}

/// Runs `work` while the device counts no primitives as generated or written.
pub fn without_counting_primitives(ctx: &mut Context, work: impl FnOnce(&mut Context) -> Result) -> Result {
    while let Some(count) = ctx.queries.counts.pop() {
        object::end(ctx, &count);
    }
    work(ctx).and(recount(ctx))
}

fn is_active(ctx: &Context, query: &Object<Query>) -> bool {
    ctx.queries.active.iter().flatten().any(|active| active == query)
}

/// The places of the queries that depend on one of the device's counts of primitives.
fn listeners(kind: QueryKind, stream: usize, is_capturing: bool) -> impl Iterator<Item = usize> {
    let is_written = kind == QueryKind::PrimitivesWritten;
    let own = [Some(if is_written { WRITTEN } else { GENERATED } + stream), is_written.then_some(TALLIES + stream)];
    let overflows = [OVERFLOWS + stream, OVERFLOWS + STREAMS].into_iter().filter(move |_| is_capturing);
    own.into_iter().flatten().chain(overflows)
}

/// The device runs one count of each kind and stream at a time, which several queries may want. So when those change,
/// every count ends, and each that is still wanted begins anew as a part of all that want it.
fn recount(ctx: &mut Context) -> Result {
    while let Some(count) = ctx.queries.counts.pop() {
        object::end(ctx, &count);
    }
    for kind in [Target::PrimitivesGenerated, Target::PrimitivesWritten].map(|it| it.kind(ctx)).into_iter().flatten() {
        for stream in 0..stream_count(ctx) {
            let places = listeners(kind, stream, feedback::is_capturing(ctx));
            let queries: Vec<_> = places.filter_map(|place| ctx.queries.active[place].clone()).collect();
            if !queries.is_empty() {
                let count = object::create(ctx, kind, stream)?;
                object::begin(ctx, &count);
                queries.iter().for_each(|query| query.borrow_mut().add_count(kind, &count));
                ctx.queries.counts.push(count);
            }
        }
    }
    Ok(())
}

fn activate(ctx: &mut Context, place: usize, query: &Object<Query>) -> Result {
    if place < GENERATED {
        query.borrow_mut().begin(ctx)?;
    }
    ctx.queries.active[place] = Some(query.clone());
    ctx.dirty |= Dirty::CHECKS;
    if place < GENERATED { Ok(()) } else { recount(ctx) }
}

fn deactivate(ctx: &mut Context, place: usize) -> Result {
    let Some(query) = ctx.queries.active[place].take() else { return Ok(()) };
    ctx.dirty |= Dirty::CHECKS;
    if place >= GENERATED {
        return recount(ctx);
    }
    query.borrow_mut().end(ctx);
    Ok(())
}

/// Has these queries, one for each stream from the first, add up the primitives written, and no others. It is also
/// called whenever transform feedback starts or stops capturing.
pub fn set_tallies(ctx: &mut Context, tallies: &[Object<Query>]) -> Result {
    (0..STREAMS).for_each(|stream| ctx.queries.active[TALLIES + stream] = tallies.get(stream).cloned());
    recount(ctx)
}

/// The query that is to measure `target`, made on first use, and with no result.
fn to_start(ctx: &mut Context, name: u32, target: Target) -> Result<Object<Query>> {
    let query = ctx.queries.names.get_or_make(name, ctx.has(COMPAT), || Query::new(target));
    let query = query.ok_or(InvalidOperation("the name is not from glGenQueries"))?;
    require(query.borrow().target == target, InvalidOperation("the query has another target"))?;
    require(!is_active(ctx, &query), InvalidOperation("the query is active"))?;
    query.borrow_mut().reset(ctx);
    Ok(query)
}

/// `GL_TIMESTAMP`, which is the one piece of state that only the device knows.
pub fn timestamp(ctx: &mut Context) -> Result<u64> {
    let mut query = Query::new(ctx.parse(gl::TIMESTAMP)?);
    query.stamp(ctx)?;
    Ok(query.result(ctx, true).unwrap_or(0))
}

#[doc(alias = "glGenQueries")]
pub fn generate(ctx: &mut Context, names: &mut [u32]) {
    ctx.queries.names.generate(names);
}

#[doc(alias = "glCreateQueries")]
pub fn create(ctx: &mut Context, target: Target, names: &mut [u32]) {
    names.fill_with(|| ctx.queries.names.create(Query::new(target)).name());
}

#[doc(alias = "glIsQuery")]
pub fn is_query(ctx: &mut Context, name: u32) -> bool {
    ctx.queries.names.get(name).is_some()
}

#[doc(alias = "glDeleteQueries")]
pub fn delete(ctx: &mut Context, names: &[u32]) -> Result {
    for &name in names {
        let Some(query) = ctx.queries.names.remove(name) else { continue };
        if let Some(place) = ctx.queries.active.iter().position(|active| active.as_ref() == Some(&query)) {
            deactivate(ctx, place)?;
        }
    }
    Ok(())
}

#[doc(alias = "glBeginQueryIndexed")]
pub fn begin_indexed(ctx: &mut Context, target: Target, stream: usize, name: u32) -> Result {
    let place = target.place(ctx, stream)?;
    require(ctx.queries.active[place].is_none(), InvalidOperation("a query of this kind is active"))?;
    let query = to_start(ctx, name, target)?;
    activate(ctx, place, &query)
}

#[doc(alias = "glBeginQuery")]
pub fn begin(ctx: &mut Context, target: Target, name: u32) -> Result {
    begin_indexed(ctx, target, 0, name)
}

fn active(ctx: &Context, target: Target, stream: usize) -> Result<Option<Object<Query>>> {
    Ok(ctx.queries.active[target.place(ctx, stream)?].clone().filter(|query| query.borrow().target == target))
}

#[doc(alias = "glEndQueryIndexed")]
pub fn end_indexed(ctx: &mut Context, target: Target, stream: usize) -> Result {
    require(active(ctx, target, stream)?.is_some(), InvalidOperation("no query of this target is active"))?;
    deactivate(ctx, target.place(ctx, stream)?)
}

#[doc(alias = "glEndQuery")]
pub fn end(ctx: &mut Context, target: Target) -> Result {
    end_indexed(ctx, target, 0)
}

#[doc(alias = "glQueryCounter")]
pub fn counter(ctx: &mut Context, name: u32, target: Target) -> Result {
    require(target == Target::Timestamp, InvalidEnum("only a timestamp is a counter"))?;
    let query = to_start(ctx, name, target)?;
    query.borrow_mut().stamp(ctx)
}

#[doc(alias = "glGetQueryIndexediv")]
pub fn get_indexed_target(ctx: &mut Context, target: Target, stream: usize, name: u32, answer: Answer) -> Result {
    let active = if target == Target::Timestamp { None } else { active(ctx, target, stream)? };
    answer.put(match (name, target.kind(ctx)) {
        (gl::CURRENT_QUERY, _) => name_of(&active),
        (gl::QUERY_COUNTER_BITS, _) if ctx.has(ES) => return Err(InvalidEnum("ES does not tell a counter's size")),
        (gl::QUERY_COUNTER_BITS, Some(QueryKind::AnySamples)) => u32::from(target != Target::Samples),
        (gl::QUERY_COUNTER_BITS, None) if target != Target::PrimitivesGenerated => 0,
        (gl::QUERY_COUNTER_BITS, _) => 64,
        _ => return Err(InvalidEnum("unknown query parameter")),
    });
    Ok(())
}

#[doc(alias = "glGetQueryiv")]
pub fn get_target(ctx: &mut Context, target: Target, name: u32, answer: Answer) -> Result {
    get_indexed_target(ctx, target, 0, name, answer)
}

/// `None` for a result that has not come, and is not waited for.
fn parameter(ctx: &mut Context, name: u32, parameter: u32) -> Result<Option<u64>> {
    let query = ctx.queries.names.get(name).filter(|query| !is_active(ctx, query));
    let query = query.ok_or(InvalidOperation("no finished query has this name"))?;
    let mut query = query.borrow_mut();
    Ok(match parameter {
        gl::QUERY_RESULT => query.result(ctx, true),
        gl::QUERY_RESULT_NO_WAIT if ctx.has(ext::ARB_query_buffer_object) => query.result(ctx, false),
        gl::QUERY_RESULT_AVAILABLE => Some(query.result(ctx, false).is_some().into()),
        gl::QUERY_TARGET if ctx.has(DESKTOP) => Some(query.target.to_gl().into()),
        _ => return Err(InvalidEnum("unknown query parameter")),
    })
}

#[doc(alias = "glGetQueryObject{i,ui,i64,ui64}v")]
pub fn get(ctx: &mut Context, name: u32, wanted: u32, answer: Answer) -> Result {
    if let Some(buffer) = buffer::binding(ctx, buffer::Target::Query) {
        return get_into(ctx, name, buffer, wanted, answer);
    }
    parameter(ctx, name, wanted).map(|value| value.into_iter().for_each(|value| answer.put(value)))
}

/// The result passes through here on its way to the buffer, in which `answer` is an offset.
#[doc(alias = "glGetQueryBufferObject{i,ui,i64,ui64}v")]
pub fn get_into(ctx: &mut Context, name: u32, buffer: Object<Buffer>, wanted: u32, answer: Answer) -> Result {
    let (size, largest) = match answer.scalar {
        Scalar::I32 => (4, i32::MAX as u64),
        Scalar::U32 => (4, u32::MAX.into()),
        _ => (8, u64::MAX),
    };
    require(answer.address() as isize >= 0, InvalidValue("the offset is negative"))?;
    let check = || {
        buffer::data::check_range(&buffer, answer.address(), size).or(Err(InvalidOperation("the result does not fit")))
    };
    check()?;
    if let Some(value) = parameter(ctx, name, wanted)? {
        // Another thread may have changed the buffer during the wait.
        check()?;
        buffer::write(ctx, &buffer, answer.address(), &value.min(largest).to_le_bytes()[..size]);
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
    let target = query.borrow().target;
    let is_condition = target.place(ctx, 0) == Ok(SAMPLES) || target.is_overflow();
    require(is_condition && !is_active(ctx, &query), InvalidOperation("the query is active, or is no condition"))?;
    ctx.queries.discards = query.borrow_mut().result(ctx, waits).is_some_and(|value| (value == 0) != inverted);
    ctx.queries.is_conditional = true;
    Ok(())
}

#[doc(alias = "glEndConditionalRender")]
pub fn end_conditional(ctx: &mut Context) -> Result {
    require(ctx.queries.is_conditional, InvalidOperation("rendering is not conditional"))?;
    (ctx.queries.is_conditional, ctx.queries.discards) = (false, false);
    Ok(())
}
