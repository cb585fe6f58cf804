//! The ways in which a call can stop short.

use mgpipe_backend::Failure;
use mgpipe_core::{events::Refusal, handle::HandleError};
use std::fmt;

/// Why a connection must end.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct Fault(Box<Cause>);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
enum Cause {
    #[error("{call}: {rule}")]
    Broken { call: &'static str, rule: String },
    #[error(transparent)]
    Device(Failure),
}

impl Fault {
    /// Whether the device failed, through no fault of the client's.
    pub fn is_device_loss(&self) -> bool {
        matches!(*self.0, Cause::Device(_))
    }

    pub(crate) fn broken(call: &'static str, rule: String) -> Self {
        Self(Box::new(Cause::Broken { call, rule }))
    }

    pub(crate) fn device_loss(failure: Failure) -> Self {
        Self(Box::new(Cause::Device(failure)))
    }
}

/// The outcome of a call or of one of its checks. The error is boxed, so that success travels in a register.
pub(crate) type Checked<T = ()> = Result<T, Box<Stop>>;

/// Why a call did nothing.
#[derive(Debug)]
pub(crate) enum Stop {
    /// The client broke this rule.
    Broken(String),
    /// The connection lives on.
    Refused(Refusal, String),
    /// The device cannot go on.
    Lost(Failure),
}

impl Stop {
    #[cold]
    pub fn broken(rule: fmt::Arguments<'_>) -> Box<Self> {
        Box::new(Self::Broken(rule.to_string()))
    }

    #[cold]
    pub fn refused(refusal: Refusal, reason: impl fmt::Display) -> Box<Self> {
        Box::new(Self::Refused(refusal, reason.to_string()))
    }

    #[cold]
    pub fn declined(reason: impl fmt::Display) -> Box<Self> {
        Self::refused(Refusal::Declined, reason)
    }
}

impl From<HandleError> for Box<Stop> {
    #[cold]
    fn from(error: HandleError) -> Self {
        Stop::broken(format_args!("{error}"))
    }
}

impl From<Failure> for Box<Stop> {
    #[cold]
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Unsupported(_) => Stop::declined(failure),
            Failure::OutOfMemory => Stop::refused(Refusal::OutOfMemory, failure),
            Failure::DeviceLost(_) => Box::new(Stop::Lost(failure)),
        }
    }
}

/// Ends the connection unless the client has kept a rule of the protocol.
macro_rules! ensure {
    ($rule:expr, $($message:tt)+) => {
        if !$rule {
            return Err($crate::fault::Stop::broken(format_args!($($message)+)));
        }
    };
}

/// Declines the call unless the device can do it.
macro_rules! decline_unless {
    ($possible:expr, $($message:tt)+) => {
        if !$possible {
            return Err($crate::fault::Stop::declined(format_args!($($message)+)));
        }
    };
}

pub(crate) use {decline_unless, ensure};
