//! `glGetError` and `KHR_debug`: errors, messages, groups and labels.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ffi::c_void;

use crate::prelude::*;

const MAX_MESSAGE_LENGTH: usize = 4096;
const MAX_LOGGED_MESSAGES: usize = 64;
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

#[derive(Clone)]
pub struct Message {
    pub source: u32,
    pub kind: u32,
    pub id: u32,
    pub severity: u32,
    pub text: Vec<u8>,
}

/// One `glDebugMessageControl`. `GL_DONT_CARE` matches anything.
#[derive(Clone, Copy, PartialEq)]
struct Filter {
    source: u32,
    kind: u32,
    severity: u32,
    id: Option<u32>,
}

impl Filter {
    fn matches(&self, message: &Message) -> bool {
        let fields = [(self.source, message.source), (self.kind, message.kind), (self.severity, message.severity)];
        fields.iter().all(|&(wanted, actual)| wanted == gl::DONT_CARE || wanted == actual)
            && self.id.is_none_or(|id| id == message.id)
    }
}

type Callback = unsafe extern "C" fn(u32, u32, u32, u32, i32, *const u8, *const c_void);

#[derive(Default)]
pub struct Debug {
    error: u32,
    pub output: bool,
    callback: usize,
    user_parameter: usize,
    /// The last rule that matches decides.
    rules: Vec<(Filter, bool)>,
    /// For each open group, its message and the rules to go back to.
    groups: Vec<(Message, Vec<(Filter, bool)>)>,
    log: VecDeque<Message>,
    /// Messages for the callback, which must not run under the connection's lock.
    undelivered: Vec<Message>,
}

/// Messages on their way to the application's callback.
pub struct Delivery {
    callback: usize,
    user_parameter: usize,
    messages: Vec<Message>,
}

impl Delivery {
    pub fn run(self) {
        // SAFETY: the application passed this address to `glDebugMessageCallback` as a `GLDEBUGPROC`.
        let Some(callback) = (unsafe { std::mem::transmute::<usize, Option<Callback>>(self.callback) }) else { return };
        for Message { source, kind, id, severity, mut text } in self.messages {
            let length = text.len() as i32;
            text.push(0);
            // SAFETY: the text is terminated, and outlives the call.
            unsafe { callback(source, kind, id, severity, length, text.as_ptr(), self.user_parameter as *const c_void) }
        }
    }
}

impl Debug {
    /// Keeps the first error for `glGetError`, and reports each as a message.
    pub fn record_error(&mut self, command: &str, error: Error) {
        let (code, name, why) = error.parts();
        tracing::debug!("{name} in {command}: {why}");
        if self.error == gl::NO_ERROR {
            self.error = code;
        }
        if self.output {
            let (source, kind, severity) = (gl::DEBUG_SOURCE_API, gl::DEBUG_TYPE_ERROR, gl::DEBUG_SEVERITY_HIGH);
            self.report(Message {
                source,
                kind,
                id: code,
                severity,
                text: format!("{name} in {command}: {why}").into(),
            });
        }
    }

    pub fn report(&mut self, mut message: Message) {
        let rule = self.rules.iter().rfind(|(filter, _)| filter.matches(&message));
        if !self.output || !rule.map_or(message.severity != gl::DEBUG_SEVERITY_LOW, |&(_, enabled)| enabled) {
            return;
        }
        message.text.truncate(MAX_MESSAGE_LENGTH - 1);
        if self.callback != 0 {
            self.undelivered.push(message);
        } else if self.log.len() < MAX_LOGGED_MESSAGES {
            self.log.push_back(message);
        }
    }

    #[inline]
    pub fn has_callback(&self) -> bool {
        self.callback != 0
    }

    #[inline]
    pub fn has_undelivered(&self) -> bool {
        !self.undelivered.is_empty()
    }

    pub fn take_delivery(&mut self) -> Delivery {
        let messages = std::mem::take(&mut self.undelivered);
        Delivery { callback: self.callback, user_parameter: self.user_parameter, messages }
    }

    /// The answers of `glGetPointerv`.
    pub fn pointer(&self, name: u32) -> Option<usize> {
        match name {
            gl::DEBUG_CALLBACK_FUNCTION => Some(self.callback),
            gl::DEBUG_CALLBACK_USER_PARAM => Some(self.user_parameter),
            _ => None,
        }
    }
}

state_table! {
    pub fn state(ctx) {
        MAX_DEBUG_MESSAGE_LENGTH => MAX_MESSAGE_LENGTH,
        MAX_DEBUG_LOGGED_MESSAGES => MAX_LOGGED_MESSAGES,
        MAX_DEBUG_GROUP_STACK_DEPTH => MAX_GROUP_DEPTH,
        MAX_LABEL_LENGTH => MAX_LABEL_LENGTH,
        DEBUG_LOGGED_MESSAGES => ctx.debug.log.len(),
        DEBUG_NEXT_LOGGED_MESSAGE_LENGTH => ctx.debug.log.front().map_or(0, |message| message.text.len() + 1),
        DEBUG_GROUP_STACK_DEPTH => ctx.debug.groups.len() + 1,
    }
}

#[doc(alias = "glGetError")]
pub fn get_error(ctx: &mut Context) -> u32 {
    crate::pixel::read_ahead::pass_over(ctx);
    ctx.collect_late_errors();
    std::mem::take(&mut ctx.debug.error)
}

#[doc(alias = "glDebugMessageCallback")]
pub fn set_callback(ctx: &mut Context, callback: usize, user_parameter: usize) {
    (ctx.debug.callback, ctx.debug.user_parameter) = (callback, user_parameter);
}

#[doc(alias = "glDebugMessageControl")]
pub fn control(ctx: &mut Context, source: u32, kind: u32, severity: u32, ids: &[u32], enabled: bool) -> Result {
    let known = |value, values: &[u32]| value == gl::DONT_CARE || values.contains(&value);
    let all_known = known(source, &SOURCES) && known(kind, &KINDS) && known(severity, &SEVERITIES);
    require(all_known, InvalidEnum("unknown message source, type or severity"))?;
    let names_ids = source != gl::DONT_CARE && kind != gl::DONT_CARE && severity == gl::DONT_CARE;
    require(ids.is_empty() || names_ids, InvalidOperation("ids need a source and a type, and no severity"))?;
    for id in ids.iter().copied().map(Some).chain(ids.is_empty().then_some(None)) {
        let filter = Filter { source, kind, severity, id };
        ctx.debug.rules.retain(|(earlier, _)| *earlier != filter);
        ctx.debug.rules.push((filter, enabled));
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
pub fn insert(ctx: &mut Context, source: u32, kind: u32, id: u32, severity: u32, length: i32, text: In<u8>) -> Result {
    ctx.debug.report(application_message(source, kind, id, severity, text.string(length)?)?);
    Ok(())
}

#[doc(alias = "glPushDebugGroup")]
pub fn push_group(ctx: &mut Context, source: u32, id: u32, length: i32, text: In<u8>) -> Result {
    let (kind, severity) = (gl::DEBUG_TYPE_PUSH_GROUP, gl::DEBUG_SEVERITY_NOTIFICATION);
    let message = application_message(source, kind, id, severity, text.string(length)?)?;
    require(ctx.debug.groups.len() + 1 < MAX_GROUP_DEPTH, StackOverflow("too many debug groups"))?;
    ctx.debug.groups.push((message.clone(), ctx.debug.rules.clone()));
    ctx.debug.report(message);
    Ok(())
}

#[doc(alias = "glPopDebugGroup")]
pub fn pop_group(ctx: &mut Context) -> Result {
    let (message, rules) = ctx.debug.groups.pop().ok_or(StackUnderflow("no debug group is open"))?;
    ctx.debug.rules = rules;
    ctx.debug.report(Message { kind: gl::DEBUG_TYPE_POP_GROUP, ..message });
    Ok(())
}

#[doc(alias = "glGetDebugMessageLog")]
pub fn get_log(
    ctx: &mut Context,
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
    while let Some(message) = ctx.debug.log.front().filter(|_| fetched < count as usize) {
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
        ctx.debug.log.pop_front();
        (fetched, used) = (fetched + 1, end);
    }
    Ok(fetched)
}

type Label = RefCell<Box<[u8]>>;

fn with_label(ctx: &Context, namespace: u32, name: u32, action: &dyn Fn(&Label)) -> Result {
    let shared = &ctx.shared;
    let found = match namespace {
        gl::BUFFER => shared.buffers.get(name).map(|object| action(object.label())),
        gl::SHADER => shared.programs.shaders.get(name).map(|object| action(object.label())),
        gl::PROGRAM => shared.programs.programs.get(name).map(|object| action(object.label())),
        gl::PROGRAM_PIPELINE => ctx.programs.pipelines.get(name).map(|object| action(object.label())),
        gl::VERTEX_ARRAY => ctx.vertices.names.get(name).map(|object| action(object.label())),
        gl::QUERY => ctx.queries.names.get(name).map(|object| action(object.label())),
        gl::TRANSFORM_FEEDBACK => ctx.feedback.names.get(name).map(|object| action(object.label())),
        gl::TEXTURE => shared.textures.textures.get(name).map(|object| action(object.label())),
        gl::SAMPLER => shared.textures.samplers.get(name).map(|object| action(object.label())),
        gl::RENDERBUFFER => shared.framebuffers.renderbuffers.get(name).map(|object| action(object.label())),
        gl::FRAMEBUFFER => ctx.framebuffers.names.get(name).map(|object| action(object.label())),
        _ => return Err(InvalidEnum("unknown kind of object")),
    };
    found.ok_or(InvalidValue("no object of this kind has this name"))
}

fn new_label<'a>(length: i32, text: In<u8>) -> Result<&'a [u8]> {
    let text = if text.is_null() { &[] } else { text.string(length)? };
    require(text.len() < MAX_LABEL_LENGTH, InvalidValue("the label exceeds GL_MAX_LABEL_LENGTH"))?;
    Ok(text)
}

fn return_label(label: &Label, capacity: usize, length: Out<i32>, text: Out<u8>) {
    // With nowhere to put the text, the caller is asking for its length.
    text.string(capacity, length, &*label.borrow());
    if text.is_null() || capacity == 0 {
        length.set(label.borrow().len() as i32);
    }
}

#[doc(alias = "glObjectLabel")]
pub fn set_label(ctx: &mut Context, namespace: u32, name: u32, length: i32, text: In<u8>) -> Result {
    let text = new_label(length, text)?;
    with_label(ctx, namespace, name, &|label| *label.borrow_mut() = text.into())
}

#[doc(alias = "glGetObjectLabel")]
pub fn get_label(ctx: &mut Context, kind: u32, name: u32, capacity: usize, length: Out<i32>, text: Out<u8>) -> Result {
    with_label(ctx, kind, name, &|label| return_label(label, capacity, length, text))
}

#[doc(alias = "glObjectPtrLabel")]
pub fn set_sync_label(ctx: &mut Context, sync: usize, length: i32, text: In<u8>) -> Result {
    *crate::sync::find(ctx, sync)?.label().borrow_mut() = new_label(length, text)?.into();
    Ok(())
}

#[doc(alias = "glGetObjectPtrLabel")]
pub fn get_sync_label(ctx: &mut Context, sync: usize, capacity: usize, length: Out<i32>, text: Out<u8>) -> Result {
    return_label(crate::sync::find(ctx, sync)?.label(), capacity, length, text);
    Ok(())
}
