//! The error flag, and `KHR_debug`'s messages, filters and callback.

use std::collections::VecDeque;
use std::ffi::c_void;

use crate::state::prelude::*;

pub const MAX_MESSAGE_LENGTH: usize = 4096;
pub const MAX_LOGGED_MESSAGES: usize = 64;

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
pub struct Filter {
    pub source: u32,
    pub kind: u32,
    pub severity: u32,
    pub id: Option<u32>,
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
    pub error: u32,
    pub output: bool,
    pub callback: usize,
    pub user_parameter: usize,
    /// The last rule that matches decides.
    pub rules: Vec<(Filter, bool)>,
    /// For each open group, its message and the rules to go back to.
    pub groups: Vec<(Message, Vec<(Filter, bool)>)>,
    pub log: VecDeque<Message>,
    /// Messages for the callback, which must not run under the connection's lock.
    undelivered: Vec<Delivery>,
}

/// A message on its way to the callback that the application had when it arose.
pub struct Delivery {
    callback: usize,
    user_parameter: usize,
    message: Message,
}

impl Delivery {
    pub fn run(self) {
        // SAFETY: the application passed this address to `glDebugMessageCallback` as a `GLDEBUGPROC`.
        let Some(callback) = (unsafe { std::mem::transmute::<usize, Option<Callback>>(self.callback) }) else { return };
        let Message { source, kind, id, severity, mut text } = self.message;
        let length = text.len() as i32;
        text.push(0);
        // SAFETY: the text is terminated, and outlives the call.
        unsafe { callback(source, kind, id, severity, length, text.as_ptr(), self.user_parameter as *const c_void) }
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
            self.undelivered.push(Delivery { callback: self.callback, user_parameter: self.user_parameter, message });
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

    pub fn take_undelivered(&mut self) -> Vec<Delivery> {
        std::mem::take(&mut self.undelivered)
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
