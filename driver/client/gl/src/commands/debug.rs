//! `glGetError` and `KHR_debug`: errors, messages, groups and labels.

use std::cell::RefCell;

use super::sync;
use crate::emit::pixel::read_ahead;
use crate::emit::prelude::*;
use crate::state::debug::{Filter, MAX_LOGGED_MESSAGES, MAX_MESSAGE_LENGTH, Message};

const MAX_GROUP_DEPTH: usize = 64;
const MAX_LABEL_LENGTH: usize = 256;

const SOURCES: [u32; 6] = [
    gl::DEBUG_SOURCE_APPLICATION,
    gl::DEBUG_SOURCE_THIRD_PARTY,
    gl::DEBUG_SOURCE_API,
    gl::DEBUG_SOURCE_WINDOW_SYSTEM,
    gl::DEBUG_SOURCE_SHADER_COMPILER,
    gl::DEBUG_SOURCE_OTHER,
];
/// The sources that an application may claim.
const APPLICATION_SOURCES: [u32; 2] = [SOURCES[0], SOURCES[1]];
const KINDS: [u32; 9] = [
    gl::DEBUG_TYPE_ERROR,
    gl::DEBUG_TYPE_DEPRECATED_BEHAVIOR,
    gl::DEBUG_TYPE_UNDEFINED_BEHAVIOR,
    gl::DEBUG_TYPE_PORTABILITY,
    gl::DEBUG_TYPE_PERFORMANCE,
    gl::DEBUG_TYPE_OTHER,
    gl::DEBUG_TYPE_MARKER,
    gl::DEBUG_TYPE_PUSH_GROUP,
    gl::DEBUG_TYPE_POP_GROUP,
];
const SEVERITIES: [u32; 4] =
    [gl::DEBUG_SEVERITY_HIGH, gl::DEBUG_SEVERITY_MEDIUM, gl::DEBUG_SEVERITY_LOW, gl::DEBUG_SEVERITY_NOTIFICATION];

state_table! {
    pub fn get_value(state) {
        MAX_DEBUG_MESSAGE_LENGTH => MAX_MESSAGE_LENGTH,
        MAX_DEBUG_LOGGED_MESSAGES => MAX_LOGGED_MESSAGES,
        MAX_DEBUG_GROUP_STACK_DEPTH => MAX_GROUP_DEPTH,
        MAX_LABEL_LENGTH => MAX_LABEL_LENGTH,
        DEBUG_LOGGED_MESSAGES => state.debug.log.len(),
        DEBUG_NEXT_LOGGED_MESSAGE_LENGTH => state.debug.log.front().map_or(0, |message| message.text.len() + 1),
        DEBUG_GROUP_STACK_DEPTH => state.debug.groups.len() + 1,
    }
}

#[doc(alias = "glGetError")]
pub fn get_error(ctx: &mut Context) -> u32 {
    read_ahead::pass_over(ctx);
    ctx.collect_late_errors();
    std::mem::take(&mut ctx.state.debug.error)
}

#[doc(alias = "glDebugMessageCallback")]
pub fn set_callback(state: &mut GlState, callback: usize, user_parameter: usize) {
    (state.debug.callback, state.debug.user_parameter) = (callback, user_parameter);
}

#[doc(alias = "glDebugMessageControl")]
pub fn control(state: &mut GlState, source: u32, kind: u32, severity: u32, ids: &[u32], enabled: bool) -> Result {
    let known = |value, values: &[u32]| value == gl::DONT_CARE || values.contains(&value);
    let all_known = known(source, &SOURCES) && known(kind, &KINDS) && known(severity, &SEVERITIES);
    require(all_known, InvalidEnum("unknown message source, type or severity"))?;
    let names_ids = source != gl::DONT_CARE && kind != gl::DONT_CARE && severity == gl::DONT_CARE;
    require(ids.is_empty() || names_ids, InvalidOperation("ids need a source and a type, and no severity"))?;
    for id in ids.iter().copied().map(Some).chain(ids.is_empty().then_some(None)) {
        let filter = Filter { source, kind, severity, id };
        state.debug.rules.retain(|(earlier, _)| *earlier != filter);
        state.debug.rules.push((filter, enabled));
    }
    Ok(())
}

fn application_message(source: u32, kind: u32, id: u32, severity: u32, text: &[u8]) -> Result<Message> {
    let known = APPLICATION_SOURCES.contains(&source) && KINDS.contains(&kind) && SEVERITIES.contains(&severity);
    require(known, InvalidEnum("an application cannot send this source, type or severity"))?;
    require(text.len() < MAX_MESSAGE_LENGTH, InvalidValue("the message exceeds GL_MAX_DEBUG_MESSAGE_LENGTH"))?;
    Ok(Message { source, kind, id, severity, text: text.into() })
}

#[doc(alias = "glDebugMessageInsert")]
pub fn insert(state: &mut GlState, source: u32, kind: u32, id: u32, severity: u32, text: Text) -> Result {
    state.debug.report(application_message(source, kind, id, severity, text.bytes()?)?);
    Ok(())
}

#[doc(alias = "glPushDebugGroup")]
pub fn push_group(state: &mut GlState, source: u32, id: u32, text: Text) -> Result {
    let (kind, severity) = (gl::DEBUG_TYPE_PUSH_GROUP, gl::DEBUG_SEVERITY_NOTIFICATION);
    let message = application_message(source, kind, id, severity, text.bytes()?)?;
    require(state.debug.groups.len() + 1 < MAX_GROUP_DEPTH, StackOverflow("too many debug groups"))?;
    state.debug.groups.push((message.clone(), state.debug.rules.clone()));
    state.debug.report(message);
    Ok(())
}

#[doc(alias = "glPopDebugGroup")]
pub fn pop_group(state: &mut GlState) -> Result {
    let (message, rules) = state.debug.groups.pop().ok_or(StackUnderflow("no debug group is open"))?;
    state.debug.rules = rules;
    state.debug.report(Message { kind: gl::DEBUG_TYPE_POP_GROUP, ..message });
    Ok(())
}

#[doc(alias = "glGetDebugMessageLog")]
pub fn get_log(
    state: &mut GlState,
    count: u32,
    capacity: i32,
    sources: Out<u32>,
    kinds: Out<u32>,
    ids: Out<u32>,
    severities: Out<u32>,
    lengths: Out<i32>,
    texts: Out<u8>,
) -> Result<usize> {
    require(texts.is_null() || capacity >= 0, InvalidValue("the buffer's size is negative"))?;
    let (mut fetched, mut used) = (0, 0);
    while let Some(message) = state.debug.log.front().filter(|_| fetched < count as usize) {
        let end = used + message.text.len() + 1;
        if !texts.is_null() && end > capacity as usize {
            break;
        }
        (used..end).zip(message.text.iter().chain(&[0])).for_each(|(index, &byte)| texts.set_at(index, byte));
        sources.set_at(fetched, message.source);
        kinds.set_at(fetched, message.kind);
        ids.set_at(fetched, message.id);
        severities.set_at(fetched, message.severity);
        lengths.set_at(fetched, (end - used) as i32);
        state.debug.log.pop_front();
        (fetched, used) = (fetched + 1, end);
    }
    Ok(fetched)
}

type Label = RefCell<Box<[u8]>>;

fn with_label(state: &GlState, namespace: u32, name: u32, action: &dyn Fn(&Label)) -> Result {
    let shared = &state.shared;
    let found = match namespace {
        gl::BUFFER => shared.buffers.get(name).map(|object| action(object.label())),
        gl::SHADER => shared.programs.shaders.get(name).map(|object| action(object.label())),
        gl::PROGRAM => shared.programs.programs.get(name).map(|object| action(object.label())),
        gl::PROGRAM_PIPELINE => state.programs.pipelines.get(name).map(|object| action(object.label())),
        gl::VERTEX_ARRAY => state.vertices.names.get(name).map(|object| action(object.label())),
        gl::QUERY => state.queries.names.get(name).map(|object| action(object.label())),
        gl::TRANSFORM_FEEDBACK => state.feedback.names.get(name).map(|object| action(object.label())),
        gl::TEXTURE => shared.textures.textures.get(name).map(|object| action(object.label())),
        gl::SAMPLER => shared.textures.samplers.get(name).map(|object| action(object.label())),
        gl::RENDERBUFFER => shared.framebuffers.renderbuffers.get(name).map(|object| action(object.label())),
        gl::FRAMEBUFFER => state.framebuffers.names.get(name).map(|object| action(object.label())),
        gl::DISPLAY_LIST if state.has(COMPAT) => {
            let exists = shared.lists.names.borrow().contains(&name);
            exists.then(|| action(shared.lists.labels.borrow_mut().entry(name).or_default()))
        }
        _ => return Err(InvalidEnum("unknown kind of object")),
    };
    found.ok_or(InvalidValue("no object of this kind has this name"))
}

fn new_label(text: Text<'_>) -> Result<&[u8]> {
    let text = if text.is_null() { &[] } else { text.bytes()? };
    require(text.len() < MAX_LABEL_LENGTH, InvalidValue("the label exceeds GL_MAX_LABEL_LENGTH"))?;
    Ok(text)
}

fn return_label(label: &Label, capacity: usize, length: &Out<i32>, text: &Out<u8>) {
    // With nowhere to put the text, the caller is asking for its length.
    text.string(capacity, length, &*label.borrow());
    if text.is_null() || capacity == 0 {
        length.set(label.borrow().len() as i32);
    }
}

#[doc(alias = "glObjectLabel")]
pub fn set_label(state: &mut GlState, namespace: u32, name: u32, text: Text) -> Result {
    let text = new_label(text)?;
    with_label(state, namespace, name, &|label| *label.borrow_mut() = text.into())
}

#[doc(alias = "glGetObjectLabel")]
pub fn get_label(state: &GlState, kind: u32, name: u32, capacity: usize, length: Out<i32>, text: Out<u8>) -> Result {
    with_label(state, kind, name, &|label| return_label(label, capacity, &length, &text))
}

#[doc(alias = "glObjectPtrLabel")]
pub fn set_sync_label(state: &mut GlState, sync: usize, text: Text) -> Result {
    *sync::find(state, sync)?.label().borrow_mut() = new_label(text)?.into();
    Ok(())
}

#[doc(alias = "glGetObjectPtrLabel")]
pub fn get_sync_label(state: &GlState, sync: usize, capacity: usize, length: Out<i32>, text: Out<u8>) -> Result {
    return_label(sync::find(state, sync)?.label(), capacity, &length, &text);
    Ok(())
}

/// `EXT_debug_label` has its own names for some kinds of object, and its own error for a missing one.
fn with_older_label(state: &GlState, kind: u32, name: u32, action: &dyn Fn(&Label)) -> Result {
    let namespace = match kind {
        gl::BUFFER_OBJECT_EXT => gl::BUFFER,
        gl::SHADER_OBJECT_EXT => gl::SHADER,
        gl::PROGRAM_OBJECT_EXT => gl::PROGRAM,
        gl::PROGRAM_PIPELINE_OBJECT_EXT => gl::PROGRAM_PIPELINE,
        gl::VERTEX_ARRAY_OBJECT_EXT => gl::VERTEX_ARRAY,
        gl::QUERY_OBJECT_EXT => gl::QUERY,
        same => same,
    };
    with_label(state, namespace, name, action).map_err(|error| match error {
        InvalidValue(why) => InvalidOperation(why),
        other => other,
    })
}

#[doc(alias = "glLabelObjectEXT")]
pub fn set_older_label(state: &mut GlState, kind: u32, name: u32, text: Text) -> Result {
    let text = if text.is_null() { &[] } else { text.bytes()? };
    with_older_label(state, kind, name, &|label| *label.borrow_mut() = text.into())
}

#[doc(alias = "glGetObjectLabelEXT")]
pub fn get_older_label(
    state: &GlState,
    kind: u32,
    name: u32,
    capacity: usize,
    length: Out<i32>,
    text: Out<u8>,
) -> Result {
    with_older_label(state, kind, name, &|label| return_label(label, capacity, &length, &text))
}
