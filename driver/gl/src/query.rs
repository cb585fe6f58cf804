//! Queries, and rendering on the condition of one.

use mgpipe_core::state::QueryKind;
use mgpipe_pipe::WaitReason;

use crate::buffer::{self, Buffer};
use crate::connection::Device;
use crate::entry::Scalar;
use crate::prelude::*;
use crate::{sync, tracker};

pub const STREAMS: usize = 4;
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

/// The places of active queries. Those that count samples share one, and primitives have one for each stream.
const SAMPLES: usize = 0;
const TIME: usize = 1;
const GENERATED: usize = 2;
const WRITTEN: usize = GENERATED + STREAMS;
/// For transform feedback's own counts of what was written.
const TALLIES: usize = WRITTEN + STREAMS;

impl Target {
    fn place(self, ctx: &Context, stream: usize) -> Result<usize> {
        let (first, streams) = match self {
            Self::Samples | Self::AnySamples | Self::MaybeAnySamples => (SAMPLES, 1),
            Self::TimeElapsed => (TIME, 1),
            Self::PrimitivesGenerated => (GENERATED, stream_count(ctx)),
            Self::PrimitivesWritten => (WRITTEN, stream_count(ctx)),
            Self::Timestamp => return Err(InvalidEnum("a timestamp is never active")),
        };
        require(stream < streams, InvalidValue("the target has no such index")).map(|()| first + stream)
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

/// `GL_MAX_VERTEX_STREAMS`.
pub fn stream_count(ctx: &Context) -> usize {
    (ctx.limits().feedback_streams as usize).clamp(1, STREAMS)
}

pub struct Query {
    target: Target,
    stream: usize,
    /// The device's queries, whose results add up to this one's. It has one count of written primitives at a time, so
    /// a program's query and a tally that overlap share some. There are none if the device cannot measure the target:
    /// primitives are then counted here, and times are zero.
    parts: Vec<Owned<kind::Query>>,
    counted: u64,
    /// Whether a flush has followed its end, so that the result will come.
    flushed: bool,
}

impl Query {
    pub fn new(target: Target, stream: usize) -> Self {
        Self { target, stream, parts: Vec::new(), counted: 0, flushed: false }
    }

    /// Forgets its result. A part that nothing else shares is kept, to run again.
    fn reset(&mut self, stream: usize) {
        if self.target == Target::PrimitivesWritten || self.stream != stream {
            self.parts.clear();
        }
        (self.stream, self.counted) = (stream, 0);
    }

    fn add_part(&mut self, ctx: &mut Context) -> Result {
        let Some(kind) = self.target.kind(ctx) else { return Ok(()) };
        if self.parts.is_empty() || self.target == Target::PrimitivesWritten {
            let (part, stream) = (ctx.connection.mint()?, self.stream as u8);
            let call = calls::CreateQuery { query: part.handle(), kind, stream, ..Default::default() };
            ctx.connection.pipe.create_query(&call);
            self.parts.push(part);
        }
        Ok(())
    }

    fn begin_part(&mut self, ctx: &mut Context) -> Result {
        self.add_part(ctx)?;
        if let Some(part) = self.parts.last() {
            tracker::take_turn(ctx);
            ctx.connection.pipe.begin_query(&calls::BeginQuery { query: part.handle() });
        }
        Ok(())
    }

    fn end_part(&mut self, ctx: &mut Context) {
        self.flushed = false;
        if let Some(query) = self.parts.last().map(Owned::handle) {
            tracker::take_turn(ctx);
            ctx.connection.pipe.end_query(&calls::EndQuery { query, ticket: ctx.device.inbox.expect_query(query) });
        }
    }

    /// The result, if it has come or `waits`. Asking makes sure that it will come.
    pub fn result(&mut self, ctx: &mut Context, waits: bool) -> Option<u64> {
        let parts = &self.parts;
        let sum =
            |device: &Device| parts.iter().map(|part| device.inbox.query_value(part.handle())).sum::<Option<u64>>();
        let mut value = sum(&ctx.device);
        if value.is_none() {
            if !std::mem::replace(&mut self.flushed, true) {
                sync::submit(ctx);
            }
            // Queries are not shared, so this one may be read without the lock.
            value = ctx.wait(|device| {
                device.waiter.poll();
                if waits && sum(device).is_none() {
                    device.waiter.wait(WaitReason::RoundTrip, None, &|| sum(device).is_some());
                }
                sum(device).or(device.inbox.is_lost().then_some(0))
            });
        }
        value.map(|value| match self.target {
            _ if parts.is_empty() => self.counted,
            Target::Samples if !ctx.can(Ability::SAMPLE_COUNT_QUERY) => value.min(1) * SOME_SAMPLES,
            Target::AnySamples | Target::MaybeAnySamples => value.min(1),
            _ => value,
        })
    }
}

#[derive(Default)]
pub struct State {
    pub names: Names<Query>,
    active: [Option<Object<Query>>; TALLIES + STREAMS],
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
    if let Some(query) = &ctx.queries.active[GENERATED] {
        query.borrow_mut().counted += primitives as u64;
    }
}

fn is_active(ctx: &Context, query: &Object<Query>) -> bool {
    ctx.queries.active.iter().flatten().any(|active| active == query)
}

/// The other active query that counts what the one in this place does.
fn partner(ctx: &Context, place: usize) -> Option<Object<Query>> {
    let offset = place.checked_sub(WRITTEN)?;
    ctx.queries.active[WRITTEN + (offset + STREAMS) % (2 * STREAMS)].clone()
}

fn activate(ctx: &mut Context, place: usize, query: &Object<Query>) -> Result {
    let partner = partner(ctx, place);
    partner.iter().for_each(|partner| partner.borrow_mut().end_part(ctx));
    query.borrow_mut().begin_part(ctx)?;
    partner.iter().for_each(|partner| partner.borrow_mut().parts.extend(query.borrow().parts.last().cloned()));
    ctx.queries.active[place] = Some(query.clone());
    ctx.dirty |= Dirty::CHECKS;
    Ok(())
}

fn deactivate(ctx: &mut Context, place: usize) -> Result {
    let Some(query) = ctx.queries.active[place].take() else { return Ok(()) };
    query.borrow_mut().end_part(ctx);
    ctx.dirty |= Dirty::CHECKS;
    partner(ctx, place).map_or(Ok(()), |partner| partner.borrow_mut().begin_part(ctx))
}

/// Has these queries, one for each stream from the first, add up the primitives written, and no others.
pub fn set_tallies(ctx: &mut Context, tallies: &[Object<Query>]) -> Result {
    (TALLIES..TALLIES + STREAMS).try_for_each(|place| deactivate(ctx, place))?;
    (TALLIES..).zip(tallies).try_for_each(|(place, tally)| activate(ctx, place, tally))
}

/// The query that is to measure `target`, made on first use, and with no result.
fn to_start(ctx: &mut Context, name: u32, target: Target, stream: usize) -> Result<Object<Query>> {
    let query = ctx.queries.names.get_or_make(name, ctx.has(COMPAT), || Query::new(target, stream));
    let query = query.ok_or(InvalidOperation("the name is not from glGenQueries"))?;
    require(query.borrow().target == target, InvalidOperation("the query has another target"))?;
    require(!is_active(ctx, &query), InvalidOperation("the query is active"))?;
    query.borrow_mut().reset(stream);
    Ok(query)
}

fn stamp(ctx: &mut Context, query: &mut Query) -> Result {
    query.add_part(ctx).map(|()| query.end_part(ctx))
}

/// `GL_TIMESTAMP`, which is the one piece of state that only the device knows.
pub fn timestamp(ctx: &mut Context) -> Result<u64> {
    let mut query = Query::new(ctx.parse(gl::TIMESTAMP)?, 0);
    stamp(ctx, &mut query)?;
    Ok(query.result(ctx, true).unwrap_or(0))
}

#[doc(alias = "glGenQueries")]
pub fn generate(ctx: &mut Context, names: &mut [u32]) {
    ctx.queries.names.generate(names);
}

#[doc(alias = "glCreateQueries")]
pub fn create(ctx: &mut Context, target: Target, names: &mut [u32]) {
    names.fill_with(|| ctx.queries.names.create(Query::new(target, 0)).name());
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
    let query = to_start(ctx, name, target, stream)?;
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
    let query = to_start(ctx, name, target, 0)?;
    stamp(ctx, &mut query.borrow_mut())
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
    buffer::data::check_range(&buffer, answer.address(), size).or(Err(InvalidOperation("the result does not fit")))?;
    if let Some(value) = parameter(ctx, name, wanted)? {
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
    let is_usable = query.borrow().target.place(ctx, 0) == Ok(SAMPLES) && !is_active(ctx, &query);
    require(is_usable, InvalidOperation("the query is active, or counts no samples"))?;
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
