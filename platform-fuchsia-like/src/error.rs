//! Why a call failed, a context was killed, or a connection closed.

use std::{
    io,
    panic::{AssertUnwindSafe, catch_unwind},
};

mgpipe_core::choice! {
    /// The kind of an [`Error`].
    pub enum Status {
        /// The other end has gone without a word.
        ConnectionLost,
        /// A message is malformed, out of place, or of another version.
        Protocol,
        /// A value is not one that the call takes.
        InvalidArgument,
        /// An id is zero, already in use, or unknown.
        InvalidId,
        /// An id or a handle names another kind of object.
        WrongKind,
        /// A range overflows, leaves its buffer, or overlaps another mapping.
        OutOfRange,
        /// The client is not trusted with this.
        AccessDenied,
        /// Memory was unmapped or released while a job needed it.
        InFlight,
        /// A job touched memory that it may not, or held a bad command.
        Faulted,
        /// A job, or its wait for a semaphore, passed its timeout. Only its context is killed.
        Hung,
        /// The client sent more than its credit.
        Flooded,
        /// The client stopped reading its notifications.
        NotificationsUnread,
        /// A quota, or the system, has no room.
        OutOfResources,
        /// The device does not know this query or command.
        Unsupported,
        /// A deadline passed. The connection lives on.
        TimedOut,
        /// The device failed, and took the context's state with it. The client need not be to blame.
        DeviceLost,
    }
}

/// A status, and one line that names the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason} ({status:?})")]
pub struct Error {
    /// The kind of failure.
    pub status: Status,
    /// The cause, for a person.
    pub reason: String,
}

/// The outcome of a call.
pub type Result<T = ()> = std::result::Result<T, Error>;

impl Status {
    /// An error of this kind.
    pub fn because(self, reason: impl ToString) -> Error {
        Error { status: self, reason: reason.to_string() }
    }
}

/// Runs `call`, and turns a panic into an error that names `what` and gives the panic's message.
pub fn contain<T>(what: &str, call: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(call)).map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied());
        Status::Faulted.because(format!("{what} panicked: {}", message.unwrap_or("no message")))
    })
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::*;
        match error.kind() {
            BrokenPipe | ConnectionReset | ConnectionRefused | NotFound | UnexpectedEof => Status::ConnectionLost,
            InvalidData => Status::Protocol,
            InvalidInput => Status::InvalidArgument,
            PermissionDenied => Status::AccessDenied,
            _ => Status::OutOfResources,
        }
        .because(error)
    }
}

impl From<mgpipe_core::record::DecodeError> for Error {
    fn from(error: mgpipe_core::record::DecodeError) -> Self {
        Status::Protocol.because(error)
    }
}

impl From<mgpipe_core::handle::HandleError> for Error {
    fn from(error: mgpipe_core::handle::HandleError) -> Self {
        Status::InvalidId.because(error)
    }
}
