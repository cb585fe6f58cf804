//! C's pointers, ids and statuses as Rust values. Only C can make one of these pointer types, and it vouches for it.

use mgpipe_magma::{Result, Status, kernel::Handle, protocol::Id};
use std::{
    cell::RefCell,
    ffi::{CStr, CString, OsStr, c_char, c_int},
    ops::{Deref, DerefMut},
    os::{
        fd::{FromRawFd, RawFd},
        unix::ffi::OsStrExt,
    },
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    ptr::NonNull,
};

/// `mgm_status`: 0, or one more than a [`Status`].
pub type Code = c_int;
pub const BUFFER_TOO_SHORT: Code = 256;

thread_local!(static LAST_ERROR: RefCell<CString> = RefCell::default());

/// Runs a function's body. No panic reaches C.
pub fn code(body: impl FnOnce() -> Result) -> Code {
    let failed = |_| Err(Status::ConnectionLost.because("the client library failed"));
    let Err(error) = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(failed) else { return 0 };
    LAST_ERROR.set(CString::new(error.reason).unwrap_or_default());
    error.status as Code + 1
}

#[unsafe(no_mangle)]
pub extern "C" fn mgm_last_error() -> *const c_char {
    LAST_ERROR.with_borrow(|reason| reason.as_ptr())
}

pub type RawId = u64;

pub fn raw(id: Id) -> RawId {
    u64::from(id.generation()) << 32 | u64::from(id.slot())
}

pub fn id(raw: RawId) -> Id {
    Id::new(raw as u32, (raw >> 32) as u32).non_null().unwrap_or_default()
}

/// A C string.
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub fn path(&self) -> &Path {
        // SAFETY: the header asks for a C string.
        OsStr::from_bytes(unsafe { CStr::from_ptr(self.0) }.to_bytes()).as_ref()
    }
}

/// Where a result goes.
#[repr(transparent)]
pub struct Out<T>(Option<NonNull<T>>);

impl<T> Out<T> {
    pub fn set(self, value: T) -> Result {
        let place = self.0.ok_or_else(|| Status::InvalidArgument.because("the pointer for a result is null"))?;
        // SAFETY: the header asks for room for a `T`.
        unsafe { place.write(value) };
        Ok(())
    }
}

/// A handle that the caller gives up.
#[repr(transparent)]
pub struct Given(RawFd);

impl Given {
    pub fn take(self) -> Result<Handle> {
        // SAFETY: the header says that the call takes ownership.
        let owned = (self.0 >= 0).then(|| unsafe { Handle::from_raw_fd(self.0) });
        owned.ok_or_else(|| Status::InvalidArgument.because("a handle is negative"))
    }
}

/// The first element of an array.
#[repr(transparent)]
pub struct Array<T>(Option<NonNull<T>>);

impl<T> Array<T> {
    /// `count` is the argument that the header pairs with this one.
    pub fn with(self, count: usize) -> Counted<T> {
        Counted(self, count)
    }
}

/// An array and then its count, as they lie in a struct.
#[repr(C)]
pub struct Counted<T>(Array<T>, usize);

impl<T> Deref for Counted<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the header asks for this many elements.
        self.0.0.map_or(&[], |first| unsafe { NonNull::slice_from_raw_parts(first, self.1).as_ref() })
    }
}

impl<T> DerefMut for Counted<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as above, and only arrays that the header does not call `const` are changed.
        self.0.0.map_or(&mut [], |first| unsafe { NonNull::slice_from_raw_parts(first, self.1).as_mut() })
    }
}

#[repr(C)]
pub struct BufferInfo {
    pub bytes: *mut u8,
    pub size: u64,
    pub identity: u64,
}

#[repr(C)]
pub struct Commands {
    pub buffer: RawId,
    pub offset: u64,
    pub length: u64,
}

#[repr(C)]
pub struct JobParts {
    pub commands: Counted<Commands>,
    pub mappings: Counted<u64>,
    pub waits: Counted<RawId>,
    pub signals: Counted<RawId>,
}

#[repr(C)]
pub struct PollItem {
    pub semaphore: RawId,
    /// A C `bool`, which the caller need not have set.
    pub is_ready: u8,
}
