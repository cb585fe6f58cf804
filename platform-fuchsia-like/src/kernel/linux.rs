//! The kernel's objects on Linux: sealed memfds, eventfds, sequenced-packet sockets and `poll`.

use super::{Kernel, MemoryInfo, Peer, Watch};
use rustix::{
    event::{EventfdFlags, PollFd, PollFlags, Timespec},
    fs::{self, MemfdFlags, Mode, SealFlags},
    io::{Errno, ReadWriteFlags},
    net::{self, *},
};
use std::{
    io::{self, IoSlice, IoSliceMut},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, AsRawFd, OwnedFd},
        unix::fs::FileTypeExt,
    },
    path::Path,
    ptr::{self, NonNull},
    time::Duration,
};

/// Callers that may wait to be accepted.
const BACKLOG: i32 = 128;

/// Linux.
#[derive(Debug)]
pub enum Linux {}

fn socket(flags: SocketFlags) -> io::Result<OwnedFd> {
    Ok(net::socket_with(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC | flags, None)?)
}

/// Linux can report an end ahead of a peer's last messages, in two ways. It gives one reset if the peer closed with ours
/// unread. And it looks at the queue before it looks for a shutdown, so it misses a message that came between the two.
fn past_false_end<T>(mut receive: impl FnMut() -> rustix::io::Result<T>, size: fn(&T) -> usize) -> io::Result<T> {
    let mut past_reset = || receive().or_else(|error| if error == Errno::CONNRESET { receive() } else { Err(error) });
    Ok(past_reset().and_then(|first| if size(&first) == 0 { past_reset() } else { Ok(first) })?)
}

fn closed() -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, "the other end has closed, or its process has ended")
}

impl Kernel for Linux {
    type Handle = OwnedFd;

    fn duplicate(handle: &OwnedFd) -> io::Result<OwnedFd> {
        handle.try_clone()
    }

    fn raise_handle_limit() -> u64 {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: each call is given a live `rlimit`.
        unsafe {
            if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 {
                libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: limit.rlim_max, ..limit });
                libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit);
            }
        }
        limit.rlim_cur as _
    }

    fn own_user() -> u32 {
        // SAFETY: the call takes nothing, and cannot fail.
        unsafe { libc::geteuid() }
    }

    fn without_waiting<T>(call: impl FnOnce() -> T) -> io::Result<T> {
        super::interrupt::interrupting(call)
    }

    fn create_memory(size: u64) -> io::Result<OwnedFd> {
        let memory = fs::memfd_create("mgpipe-magma", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
        fs::ftruncate(&memory, size)?;
        fs::fcntl_add_seals(&memory, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
        Ok(memory)
    }

    fn memory_info(memory: &OwnedFd) -> Option<MemoryInfo> {
        let is_sealed = fs::fcntl_get_seals(memory).ok()?.contains(SealFlags::SHRINK);
        // Touching a hole in huge-page memory raises SIGBUS when the pool is empty, so only tmpfs will do.
        if !is_sealed || fs::fstatfs(memory).ok()?.f_type != libc::TMPFS_MAGIC {
            return None;
        }
        let status = fs::fstat(memory).ok()?;
        Some(MemoryInfo { size: status.st_size.try_into().ok()?, identity: status.st_ino })
    }

    fn map_memory(memory: &OwnedFd, size: usize) -> io::Result<NonNull<u8>> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: a new mapping, at an address that the kernel chooses.
        let start = unsafe { libc::mmap(ptr::null_mut(), size, access, libc::MAP_SHARED, memory.as_raw_fd(), 0) };
        NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED).ok_or_else(io::Error::last_os_error)
    }

    unsafe fn populate_memory(start: NonNull<u8>, size: usize) -> io::Result<()> {
        // SAFETY: the caller gives a live mapping, and this advice leaves its bytes as they are.
        let failed = unsafe {
            // The machine's pages may be larger than the device's.
            let before = start.addr().get() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            libc::madvise(start.as_ptr().sub(before).cast(), before + size, libc::MADV_POPULATE_WRITE) != 0
        };
        // Kernels before 5.14 lack the advice. Their pages come when touched.
        failed
            .then(io::Error::last_os_error)
            .filter(|error| error.raw_os_error() != Some(libc::EINVAL))
            .map_or(Ok(()), Err)
    }

    unsafe fn unmap_memory(start: NonNull<u8>, size: usize) {
        // SAFETY: the caller gives up this mapping.
        unsafe { libc::munmap(start.as_ptr().cast(), size) };
    }

    fn create_event() -> io::Result<OwnedFd> {
        Ok(rustix::event::eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?)
    }

    fn is_event(handle: &OwnedFd) -> bool {
        let target = std::fs::read_link(format!("/proc/self/fd/{}", handle.as_raw_fd()));
        target.is_ok_and(|target| target == Path::new("anon_inode:[eventfd]"))
    }

    /// Linux has shown it since 5.2.
    fn event_identity(event: &OwnedFd) -> Option<u64> {
        let text = std::fs::read_to_string(format!("/proc/self/fdinfo/{}", event.as_raw_fd())).ok()?;
        text.lines().find_map(|line| line.strip_prefix("eventfd-id:")?.trim().parse().ok())
    }

    fn signal(event: &OwnedFd) {
        // Only a full counter makes the write wait, and that is signalled already: a failure leaves nothing to do.
        if !super::is_ready(event) {
            let _ = rustix::io::write(event, &1u64.to_ne_bytes());
        }
    }

    fn reset(event: &OwnedFd) {
        let mut count = [0; 8];
        let result = rustix::io::preadv2(event, &mut [IoSliceMut::new(&mut count)], u64::MAX, ReadWriteFlags::NOWAIT);
        // Before Linux 5.12 an eventfd has no read that cannot block.
        if result.is_err_and(|error| error != Errno::AGAIN) && super::is_ready(event) {
            let _ = rustix::io::read(event, &mut count);
        }
    }

    fn create_channel() -> io::Result<(OwnedFd, OwnedFd)> {
        Ok(net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?)
    }

    fn listen(path: &Path, is_public: bool) -> io::Result<OwnedFd> {
        let is_socket = path.symlink_metadata().is_ok_and(|file| file.file_type().is_socket());
        if is_socket && Self::dial(path).is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused) {
            std::fs::remove_file(path)?;
        }
        let listener = socket(SocketFlags::NONBLOCK)?;
        net::bind(&listener, &SocketAddrUnix::new(path)?)?;
        // Nobody can connect before `listen`, so the mode is in force for every caller.
        fs::chmod(path, Mode::from_raw_mode(if is_public { 0o666 } else { 0o600 }))?;
        net::listen(&listener, BACKLOG)?;
        Ok(listener)
    }

    fn accept(listener: &OwnedFd) -> io::Result<(OwnedFd, Peer)> {
        let channel = net::accept_with(listener, SocketFlags::CLOEXEC)?;
        // Read raw, since a peer in another PID namespace has process 0.
        let (mut peer, mut size) =
            (libc::ucred { pid: 0, uid: 0, gid: 0 }, size_of::<libc::ucred>() as libc::socklen_t);
        // SAFETY: `peer` has room for the `size` bytes that the kernel writes.
        let status = unsafe {
            libc::getsockopt(
                channel.as_raw_fd(),
                libc::SOL_SOCKET,
                libc::SO_PEERCRED,
                (&raw mut peer).cast(),
                &mut size,
            )
        };
        if status != 0 {
            return Err(io::Error::last_os_error());
        }
        Ok((channel, Peer { process: peer.pid as u32, user: peer.uid }))
    }

    fn dial(path: &Path) -> io::Result<OwnedFd> {
        let (channel, address) = (socket(SocketFlags::empty())?, SocketAddrUnix::new(path)?);
        rustix::io::retry_on_intr(|| net::connect(&channel, &address))?;
        Ok(channel)
    }

    fn send(channel: &OwnedFd, message: &[u8], handle: Option<&OwnedFd>) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let handle = handle.map(AsFd::as_fd);
        let mut control = SendAncillaryBuffer::new(&mut space);
        if handle.is_some() {
            control.push(SendAncillaryMessage::ScmRights(handle.as_slice()));
        }
        net::sendmsg(channel, &[IoSlice::new(message)], &mut control, SendFlags::DONTWAIT | SendFlags::NOSIGNAL)?;
        Ok(())
    }

    fn peek(channel: &OwnedFd) -> io::Result<usize> {
        let flags = RecvFlags::DONTWAIT | RecvFlags::PEEK | RecvFlags::TRUNC;
        let (_, size) = past_false_end(|| net::recv(channel, &mut [0u8; 0], flags), |&(_, size)| size)?;
        Some(size).filter(|&size| size > 0).ok_or_else(closed)
    }

    fn receive(channel: &OwnedFd, buffer: &mut [u8]) -> io::Result<(usize, Option<OwnedFd>)> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
        let receive = || net::recvmsg(channel, &mut [IoSliceMut::new(buffer)], &mut control, flags);
        let message = past_false_end(receive, |message| message.bytes)?;
        let mut handles = control.drain().flat_map(|message| match message {
            RecvAncillaryMessage::ScmRights(handles) => handles.collect(),
            _ => Vec::new(),
        });
        let (handle, has_more) = (handles.next(), handles.count() > 0);
        if handle.is_none() && message.flags.contains(ReturnFlags::CTRUNC) {
            return Err(io::Error::other("the receiver has no room for another handle: raise its limit on open files"));
        }
        if has_more || message.flags.intersects(ReturnFlags::TRUNC | ReturnFlags::CTRUNC) {
            return Err(io::Error::new(
                io::ErrorKind::InvalidData,
                "a message is too long, or brings too many handles",
            ));
        }
        Some((message.bytes, handle)).filter(|_| message.bytes > 0).ok_or_else(closed)
    }

    fn hang_up(channel: &OwnedFd) {
        let _ = net::shutdown(channel, Shutdown::Both);
    }

    fn wait(watches: &mut [Watch<'_, OwnedFd>], timeout: Option<Duration>) -> io::Result<()> {
        let interest = |watch: &Watch<'_, OwnedFd>| if watch.for_room { PollFlags::OUT } else { PollFlags::IN };
        let mut polled: Vec<_> = watches.iter().map(|watch| PollFd::new(watch.handle, interest(watch))).collect();
        match rustix::event::poll(&mut polled, timeout.and_then(|timeout| Timespec::try_from(timeout).ok()).as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        watches.iter_mut().zip(polled).for_each(|(watch, polled)| watch.is_ready = !polled.revents().is_empty());
        Ok(())
    }
}
