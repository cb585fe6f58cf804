//! Queries, and rendering on the condition of one.

use mgpipe_core::state::QueryKind;

use crate::api::value::Scalar;
use crate::emit::buffer::storage;
use crate::emit::prelude::*;
use crate::emit::query::{activate, condition, deactivate};
use crate::state::buffer;
use crate::state::buffer::storage::Buffer;
use crate::state::query::Condition;
use crate::state::query::object::Query;
use crate::state::query::target::{SAMPLES, Target};

pub fn counts_samples(state: &GlState) -> bool {
    state.queries.active[SAMPLES].is_some()
}

/// Where the active query of this target and stream is kept.
fn validate_place(target: Target, stream: usize) -> Result<usize> {
    require(target != Target::Timestamp, InvalidEnum("a timestamp is never active"))?;
    target.places().nth(stream).ok_or(InvalidValue("the target has no such index"))
}

/// The query that is to measure `target`, made on first use, and with no result.
fn to_start(ctx: &mut Context, name: u32, target: Target) -> Result<Object<Query>> {
    let state = &ctx.state;
    let query = state.queries.names.get_or_make(name, state.has(COMPAT), || Query::new(target));
    let query = query.ok_or(InvalidOperation("the name is not from glGenQueries"))?;
    require(query.borrow().target == target, InvalidOperation("the query has another target"))?;
    require(!state.queries.is_active(&query), InvalidOperation("the query is active"))?;
    if state.queries.unsettled.as_ref().is_some_and(|condition| condition.query == query) {
        condition::settle(ctx);
    }
    query.borrow_mut().reset(&ctx.state);
    Ok(query)
}

/// `GL_TIMESTAMP`, which is the one piece of state that only the device knows.
pub fn timestamp(ctx: &mut Context) -> Result<u64> {
    let mut query = Query::new(ctx.state.parse(gl::TIMESTAMP)?);
    query.stamp(ctx)?;
    Ok(query.result(ctx, true).unwrap_or(0))
}

#[doc(alias = "glGenQueries")]
pub fn generate(state: &mut GlState, names: &mut [u32]) {
    state.queries.names.generate(names);
}

#[doc(alias = "glCreateQueries")]
pub fn create(state: &mut GlState, target: Target, names: &mut [u32]) {
    names.fill_with(|| state.queries.names.create(Query::new(target)).name());
}

#[doc(alias = "glIsQuery")]
pub fn is_query(state: &GlState, name: u32) -> bool {
    state.queries.names.get(name).is_some()
}

#[doc(alias = "glDeleteQueries")]
pub fn delete(ctx: &mut Context, names: &[u32]) -> Result {
    for &name in names {
        let Some(query) = ctx.state.queries.names.remove(name) else { continue };
        if let Some(place) = ctx.state.queries.place_of(&query) {
            deactivate(ctx, place)?;
        }
    }
    Ok(())
}

#[doc(alias = "glBeginQueryIndexed")]
pub fn begin_indexed(ctx: &mut Context, target: Target, stream: usize, name: u32) -> Result {
    let place = validate_place(target, stream)?;
    require(ctx.state.queries.active[place].is_none(), InvalidOperation("a query of this kind is active"))?;
    let query = to_start(ctx, name, target)?;
    activate(ctx, place, &query)
}

#[doc(alias = "glBeginQuery")]
pub fn begin(ctx: &mut Context, target: Target, name: u32) -> Result {
    begin_indexed(ctx, target, 0, name)
}

fn active(state: &GlState, target: Target, stream: usize) -> Result<Option<Object<Query>>> {
    let place = validate_place(target, stream)?;
    Ok(state.queries.active[place].clone().filter(|query| query.borrow().target == target))
}

#[doc(alias = "glEndQueryIndexed")]
pub fn end_indexed(ctx: &mut Context, target: Target, stream: usize) -> Result {
    require(active(&ctx.state, target, stream)?.is_some(), InvalidOperation("no query of this target is active"))?;
    deactivate(ctx, validate_place(target, stream)?)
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
pub fn get_indexed_target(state: &GlState, target: Target, stream: usize, name: u32, answer: Answer) -> Result {
    let active = if target == Target::Timestamp { None } else { active(state, target, stream)? };
    answer.put(match (name, target.kind(state)) {
        (gl::CURRENT_QUERY, _) => name_of(&active),
        (gl::QUERY_COUNTER_BITS, _) if !state.has(DESKTOP.or(ext::EXT_disjoint_timer_query)) => {
            return Err(InvalidEnum("ES does not tell a counter's size"));
        }
        (gl::QUERY_COUNTER_BITS, Some(QueryKind::AnySamples)) => u32::from(target != Target::Samples),
        (gl::QUERY_COUNTER_BITS, None) if !target.can_be_counted_here() => 0,
        (gl::QUERY_COUNTER_BITS, _) => 64,
        _ => return Err(InvalidEnum("unknown query parameter")),
    });
    Ok(())
}

#[doc(alias = "glGetQueryiv")]
pub fn get_target(state: &GlState, target: Target, name: u32, answer: Answer) -> Result {
    get_indexed_target(state, target, 0, name, answer)
}

fn finished(state: &GlState, name: u32) -> Result<Object<Query>> {
    let query = state.queries.names.get(name).filter(|query| !state.queries.is_active(query));
    query.ok_or(InvalidOperation("no finished query has this name"))
}

/// `None` for a result that has not come, and is not waited for.
fn parameter(ctx: &mut Context, name: u32, parameter: u32) -> Result<Option<u64>> {
    let query = finished(&ctx.state, name)?;
    let mut query = query.borrow_mut();
    Ok(match parameter {
        gl::QUERY_RESULT => query.result(ctx, true),
        gl::QUERY_RESULT_NO_WAIT if ctx.state.has(ext::ARB_query_buffer_object) => query.result(ctx, false),
        gl::QUERY_RESULT_AVAILABLE => Some(query.result(ctx, false).is_some().into()),
        gl::QUERY_TARGET if ctx.state.has(DESKTOP) => Some(query.target.to_gl().into()),
        _ => return Err(InvalidEnum("unknown query parameter")),
    })
}

#[doc(alias = "glGetQueryObject{i,ui,i64,ui64}v")]
pub fn get(ctx: &mut Context, name: u32, wanted: u32, answer: Answer) -> Result {
    if let Some(buffer) = buffer::binding(&ctx.state, buffer::Target::Query) {
        return get_into(ctx, name, buffer, wanted, answer);
    }
    parameter(ctx, name, wanted).map(|value| value.into_iter().for_each(|value| answer.put(value)))
}

/// `answer` is an offset in the buffer.
#[doc(alias = "glGetQueryBufferObject{i,ui,i64,ui64}v")]
pub fn get_into(ctx: &mut Context, name: u32, buffer: Object<Buffer>, wanted: u32, answer: Answer) -> Result {
    let (size, largest) = match answer.scalar {
        Scalar::I32 => (4, i32::MAX as u64),
        Scalar::U32 => (4, u32::MAX.into()),
        _ => (8, u64::MAX),
    };
    require(answer.address() as isize >= 0, InvalidValue("the offset is negative"))?;
    let check =
        || require(buffer.borrow().is_usable(answer.address(), size), InvalidOperation("the result does not fit"));
    check()?;
    let (query, bytes) = (finished(&ctx.state, name)?, answer.address()..answer.address() + size);
    if wanted == gl::QUERY_RESULT && query.borrow().write_result(ctx, &mut buffer.borrow_mut(), bytes, largest) {
        return Ok(());
    }
    if let Some(value) = parameter(ctx, name, wanted)? {
        // Another thread may have changed the buffer during the wait.
        check()?;
        storage::write(ctx, &buffer, answer.address(), &value.min(largest).to_le_bytes()[..size]);
    }
    Ok(())
}

fn validate_condition(state: &GlState, name: u32, mode: u32) -> Result<Condition> {
    require(!state.queries.is_conditional, InvalidOperation("rendering is conditional already"))?;
    let query = state.queries.names.get(name).ok_or(InvalidValue("no query has this name"))?;
    let inverted = (gl::QUERY_WAIT_INVERTED..=gl::QUERY_BY_REGION_NO_WAIT_INVERTED).contains(&mode)
        && state.has(ext::ARB_conditional_render_inverted);
    let waits = match mode.wrapping_sub(if inverted { gl::QUERY_WAIT_INVERTED - gl::QUERY_WAIT } else { 0 }) {
        gl::QUERY_WAIT | gl::QUERY_BY_REGION_WAIT => true,
        gl::QUERY_NO_WAIT | gl::QUERY_BY_REGION_NO_WAIT => false,
        _ => return Err(InvalidEnum("unknown mode")),
    };
    let target = query.borrow().target;
    let is_condition = target.places().contains(&SAMPLES) || target.is_overflow();
    require(
        is_condition && !state.queries.is_active(&query),
        InvalidOperation("the query is active, or is no condition"),
    )?;
    Ok(Condition { query, waits, is_inverted: inverted })
}

#[doc(alias = "glBeginConditionalRender")]
pub fn begin_conditional(ctx: &mut Context, name: u32, mode: u32) -> Result {
    condition::begin(ctx, validate_condition(&ctx.state, name, mode)?);
    ctx.state.queries.is_conditional = true;
    Ok(())
}

#[doc(alias = "glEndConditionalRender")]
pub fn end_conditional(ctx: &mut Context) -> Result {
    require(ctx.state.queries.is_conditional, InvalidOperation("rendering is not conditional"))?;
    condition::end(ctx);
    ctx.state.queries.is_conditional = false;
    Ok(())
}
