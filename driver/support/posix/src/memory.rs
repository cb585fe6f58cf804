//! Shared memory that a peer cannot shrink, since touching a page that has gone raises `SIGBUS`.

use crate::{Descriptor, checked};
use mgpipe_transport::os::{Handle, Segment};
use std::{
    any::Any,
    ffi::{CStr, CString},
    fs::File,
    io,
    os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd},
    ptr::{self, NonNull},
};

/// A source of shared memory.
///
/// # Safety
///
/// No process can make the memory behind a descriptor smaller than [`fixed_size`](Self::fixed_size) has said.
pub unsafe trait SharedMemory: Send + Sync {
    /// Makes `size` zeroed bytes.
    fn create(&self, name: &CStr, size: usize) -> io::Result<OwnedFd>;

    /// The size of the memory behind `descriptor`. Fails for anything that could shrink.
    fn fixed_size(&self, descriptor: BorrowedFd<'_>) -> io::Result<u64>;

    /// Makes at least `size` zeroed bytes that a device can import.
    fn create_blob(&self, size: usize) -> io::Result<Box<dyn Segment>>;

    /// Maps at least the first `size` bytes of a peer's blob.
    fn map_blob(&self, descriptor: OwnedFd, size: usize) -> io::Result<Box<dyn Segment>>;
}

/// Sealed memory files.
#[derive(Debug)]
pub struct Memfd;

// SAFETY: `fixed_size` demands the seal against shrinking, which cannot be lifted.
unsafe impl SharedMemory for Memfd {
    fn create(&self, name: &CStr, size: usize) -> io::Result<OwnedFd> {
        let flags = libc::MFD_CLOEXEC | libc::MFD_ALLOW_SEALING;
        // SAFETY: the name is a C string, and a new descriptor has no other owner. Older C libraries lack a wrapper.
        let file =
            unsafe { File::from_raw_fd(checked(libc::syscall(libc::SYS_memfd_create, name.as_ptr(), flags))? as _) };
        mgpipe_files::without_signals(|| file.set_len(size as u64))?;
        let seals = libc::F_SEAL_SHRINK | libc::F_SEAL_GROW | libc::F_SEAL_SEAL;
        // SAFETY: the call takes no pointer.
        checked(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_ADD_SEALS, seals) })?;
        Ok(file.into())
    }

    fn fixed_size(&self, descriptor: BorrowedFd<'_>) -> io::Result<u64> {
        // SAFETY: the call takes no pointer.
        let seals = unsafe { libc::fcntl(descriptor.as_raw_fd(), libc::F_GET_SEALS) };
        if seals < 0 || seals & libc::F_SEAL_SHRINK == 0 {
            return Err(refusal("the segment is not sealed against shrinking".into()));
        }
        // A peer can punch a hole in a file of huge pages, and there may be no page left to fill it with.
        // SAFETY: zeroes are a valid `statfs`, which the call then fills.
        let file_system = unsafe {
            let mut file_system: libc::statfs = std::mem::zeroed();
            checked(libc::fstatfs(descriptor.as_raw_fd(), &mut file_system))?;
            file_system
        };
        if file_system.f_type as u32 == libc::HUGETLBFS_MAGIC as u32 {
            return Err(refusal("the segment is made of huge pages".into()));
        }
        Ok(File::from(descriptor.try_clone_to_owned()?).metadata()?.len())
    }

    fn create_blob(&self, size: usize) -> io::Result<Box<dyn Segment>> {
        let size = whole_pages(size)?;
        map(self, self.create(c"mgpipe-blob", size)?, size)
    }

    fn map_blob(&self, descriptor: OwnedFd, size: usize) -> io::Result<Box<dyn Segment>> {
        // The peer may be an emulated program, to which pages seem smaller. All of a file's last page can be touched.
        check_size(self, descriptor.as_fd(), size)?;
        map_pages(Some(descriptor), whole_pages(size)?)
    }
}

/// Devices import whole pages, of 4, 16 or 64 KiB.
fn whole_pages(size: usize) -> io::Result<usize> {
    // SAFETY: the call takes no pointer.
    let page_bytes = checked(unsafe { libc::sysconf(libc::_SC_PAGESIZE) })?;
    size.checked_next_multiple_of(page_bytes as usize).ok_or(io::ErrorKind::OutOfMemory.into())
}

fn refusal(reason: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, reason)
}

pub(crate) fn create(source: &dyn SharedMemory, name: &str, length: usize) -> io::Result<Box<dyn Segment>> {
    match source.create(&CString::new(name)?, length) {
        // `ulimit -f` counts a memory file as a file.
        Err(error) if error.kind() == io::ErrorKind::FileTooLarge => map_pages(None, length),
        descriptor => map(source, descriptor?, length),
    }
}

pub(crate) fn adopt(source: &dyn SharedMemory, handle: Handle, length: usize) -> io::Result<Box<dyn Segment>> {
    map(source, descriptor(handle)?, length)
}

pub(crate) fn descriptor(handle: Handle) -> io::Result<OwnedFd> {
    handle.downcast().map(|descriptor| *descriptor).map_err(|_| refusal("the segment is not a descriptor".into()))
}

fn map(source: &dyn SharedMemory, descriptor: OwnedFd, length: usize) -> io::Result<Box<dyn Segment>> {
    check_size(source, descriptor.as_fd(), length)?;
    map_pages(Some(descriptor), length)
}

fn check_size(source: &dyn SharedMemory, descriptor: BorrowedFd<'_>, length: usize) -> io::Result<()> {
    let size = source.fixed_size(descriptor)?;
    if size < length as u64 { Err(refusal(format!("the segment has {size} bytes, not {length}"))) } else { Ok(()) }
}

/// Maps `length` bytes that a descriptor is known to have, or else private ones.
fn map_pages(descriptor: Option<OwnedFd>, length: usize) -> io::Result<Box<dyn Segment>> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let (flags, number) = match &descriptor {
        Some(descriptor) => (libc::MAP_SHARED, descriptor.as_raw_fd()),
        None => (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1),
    };
    // SAFETY: the kernel chooses the address, so no existing mapping is replaced.
    let start = unsafe { libc::mmap(ptr::null_mut(), length, access, flags, number, 0) };
    let start = NonNull::new(start).filter(|_| start != libc::MAP_FAILED).ok_or_else(io::Error::last_os_error)?;
    Ok(Box::new(Mapping {
        memory: NonNull::slice_from_raw_parts(start.cast(), length),
        descriptor: descriptor.map(Descriptor::from),
    }))
}

struct Mapping {
    memory: NonNull<[u8]>,
    descriptor: Option<Descriptor>,
}

// SAFETY: a mapping belongs to no thread, and this type never reads or writes through it.
unsafe impl Send for Mapping {}
// SAFETY: as for `Send`.
unsafe impl Sync for Mapping {}

// SAFETY: `check_size` has found that the memory reaches the last page and cannot shrink, and only `drop` unmaps it.
unsafe impl Segment for Mapping {
    fn memory(&self) -> NonNull<[u8]> {
        self.memory
    }

    fn handle(&self) -> &dyn Any {
        self.descriptor.as_ref().map_or(&(), |descriptor| descriptor)
    }

    fn close_handle(&mut self) {
        self.descriptor = None;
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is what `mmap` returned, and a segment's users keep it alive while they use it.
        unsafe { libc::munmap(self.memory.as_ptr().cast(), self.memory.len()) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_that_could_shrink_is_refused() {
        let ordinary: OwnedFd = File::open(std::env::current_exe().unwrap()).unwrap().into();
        let error = adopt(&Memfd, Box::new(ordinary), 4096).err().unwrap();
        assert_eq!(error.to_string(), "the segment is not sealed against shrinking");
    }

    #[test]
    fn short_memory_is_refused() {
        let error = adopt(&Memfd, Box::new(Memfd.create(c"short", 4096).unwrap()), 8192).err().unwrap();
        assert_eq!(error.to_string(), "the segment has 4096 bytes, not 8192");
    }

    #[test]
    fn a_blob_is_whole_pages_whatever_its_peer_thinks_a_page_is() {
        let theirs = Memfd.map_blob(Memfd.create(c"small", 1024).unwrap(), 1024).unwrap();
        for blob in [theirs, Memfd.create_blob(1024).unwrap()] {
            // SAFETY: the blob keeps the bytes mapped, and nothing else has them. `sysconf` takes no pointer.
            let (bytes, page_bytes) = unsafe { (blob.memory().as_ref(), libc::sysconf(libc::_SC_PAGESIZE)) };
            assert_eq!(bytes, vec![0; page_bytes as usize]);
        }
    }

    #[test]
    fn a_peer_cannot_resize_our_memory() {
        let file = File::from(Memfd.create(c"sealed", 8192).unwrap());
        assert!(file.set_len(4096).is_err() && file.set_len(16384).is_err());
    }
}
