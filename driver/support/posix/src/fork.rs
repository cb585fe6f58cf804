//! Keeps a forked child away from its parent's connections.
//!
//! A child that held its parent's socket could corrupt the stream, and would hide the parent's death from the server.
//! The child's handler runs when any other thread may have held any lock, so all that it reads is lock-free.

use std::{
    io,
    mem::ManuallyDrop,
    os::fd::{AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd, RawFd},
    sync::{
        Once, OnceLock,
        atomic::{AtomicI32, AtomicU32, Ordering},
    },
};

const VACANT: RawFd = -1;

pub(crate) static COUNT: AtomicU32 = AtomicU32::new(0);
pub(crate) static HOOK: OnceLock<fn()> = OnceLock::new();
static DESCRIPTORS: List<AtomicI32> = List::new();
static CHILD_HOOKS: List<Box<dyn Fn() + Send + Sync>> = List::new();

/// A list that only grows, and that can be read without a lock.
struct List<T>(OnceLock<Box<(T, List<T>)>>);

impl<T> List<T> {
    const fn new() -> Self {
        Self(OnceLock::new())
    }

    fn iter(&self) -> impl Iterator<Item = &T> {
        std::iter::successors(self.0.get(), |node| node.1.0.get()).map(|node| &node.0)
    }

    fn push(&self, value: T) -> &T {
        let (mut tail, mut value) = (self, Some(value));
        loop {
            let node = tail.0.get_or_init(|| Box::new((value.take().expect("it is placed once"), Self::new())));
            if value.is_none() {
                return &node.0;
            }
            tail = &node.1;
        }
    }
}

pub(crate) fn watch() {
    static REGISTERED: Once = Once::new();
    // SAFETY: the child's handler only uses atomics and `close`, and the C library forgets both if this library is unloaded.
    REGISTERED.call_once(|| unsafe {
        libc::pthread_atfork(Some(before), None, Some(in_child));
    });
}

extern "C" fn before() {
    mgpipe_files::realign_stack();
    HOOK.get().inspect(|hook| hook());
}

extern "C" fn in_child() {
    mgpipe_files::realign_stack();
    COUNT.fetch_add(1, Ordering::Relaxed);
    for slot in DESCRIPTORS.iter() {
        let descriptor = slot.swap(VACANT, Ordering::Relaxed);
        if descriptor != VACANT {
            // SAFETY: its `Descriptor` sees the new count, and neither uses nor closes the number again.
            unsafe { libc::close(descriptor) };
        }
    }
    CHILD_HOOKS.iter().for_each(|hook| hook());
}

/// How many forks lie between this process and the one that loaded the library.
fn count() -> u32 {
    COUNT.load(Ordering::Relaxed)
}

pub(crate) fn call_in_children(hook: Box<dyn Fn() + Send + Sync>) {
    watch();
    CHILD_HOOKS.push(hook);
}

/// An owned file descriptor that is closed in forked children.
#[derive(Debug)]
pub struct Descriptor {
    slot: &'static AtomicI32,
    fork_count: u32,
}

impl From<OwnedFd> for Descriptor {
    fn from(descriptor: OwnedFd) -> Self {
        watch();
        let number = descriptor.into_raw_fd();
        let claim =
            |slot: &&AtomicI32| slot.compare_exchange(VACANT, number, Ordering::Relaxed, Ordering::Relaxed).is_ok();
        let slot = DESCRIPTORS.iter().find(claim).unwrap_or_else(|| DESCRIPTORS.push(AtomicI32::new(number)));
        Self { slot, fork_count: count() }
    }
}

impl Descriptor {
    /// The descriptor's number, unless this process is a forked child of its owner.
    pub fn number(&self) -> io::Result<RawFd> {
        if self.fork_count == count() {
            Ok(self.slot.load(Ordering::Relaxed))
        } else {
            Err(io::Error::new(io::ErrorKind::NotConnected, "the connection belongs to the parent process"))
        }
    }

    /// Another descriptor of the same file, to give away.
    pub fn duplicate(&self) -> io::Result<OwnedFd> {
        // SAFETY: the number stays open as long as `self` does, but in a forked child, where there is none.
        unsafe { BorrowedFd::borrow_raw(self.number()?) }.try_clone_to_owned()
    }
}

/// Has forked children close a descriptor that something else owns, for as long as this lives.
#[derive(Debug)]
pub struct Hidden(ManuallyDrop<Descriptor>);

impl Hidden {
    /// # Safety
    /// The descriptor's owner outlives this value, and neither uses nor closes it in a forked child.
    pub unsafe fn new(descriptor: BorrowedFd<'_>) -> Self {
        // SAFETY: the `Descriptor` is never dropped, so only a child closes the number.
        Self(ManuallyDrop::new(unsafe { OwnedFd::from_raw_fd(descriptor.as_raw_fd()) }.into()))
    }

    /// Whether this is a forked child, which has closed it.
    pub fn is_inherited(&self) -> bool {
        self.0.number().is_err()
    }
}

impl Drop for Hidden {
    fn drop(&mut self) {
        if self.0.number().is_ok() {
            self.0.slot.store(VACANT, Ordering::Relaxed);
        }
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        if let Ok(number) = self.number() {
            self.slot.store(VACANT, Ordering::Relaxed);
            // SAFETY: the number is this value's own, and it has left the list.
            unsafe { libc::close(number) };
        }
    }
}
