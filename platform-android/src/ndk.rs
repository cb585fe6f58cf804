//! The whole boundary with Android: the NDK's C functions, and a safe form of each.

use crate::blob;
use mgpipe_posix::{Library, SharedMemory, library_functions};
use mgpipe_shell::log::Level;
use mgpipe_transport::os::Segment;
use std::{
    ffi::{CStr, CString, c_char, c_int, c_void},
    io,
    os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd},
    ptr::{self, NonNull},
    sync::LazyLock,
};

/// `WINDOW_FORMAT_RGBA_8888`, and the same with its alpha ignored.
pub const FORMAT_RGBA: i32 = 1;
pub const FORMAT_RGBX: i32 = 2;

/// `PROP_VALUE_MAX`, which counts the terminator.
const PROPERTY_BYTES: usize = 92;

/// `ANativeWindow_Buffer`.
#[repr(C)]
#[derive(Default)]
struct LockedBuffer {
    width: i32,
    height: i32,
    /// In pixels.
    stride: i32,
    format: i32,
    bits: *mut [u8; 4],
    reserved: [u32; 6],
}

/// The start of an `ANativeWindow`, in `system/window.h`. Every vendor's driver is compiled against it, so it is fixed.
#[repr(C)]
struct WindowHooks {
    magic: [u8; 4],
    version: c_int,
    reserved_and_counting: [usize; 6],
    flags_intervals_and_density: [u32; 5],
    vendors: [usize; 4],
    earlier_hooks: [usize; 4],
    query: unsafe extern "C" fn(RawWindow, c_int, &mut c_int) -> c_int,
    perform: unsafe extern "C" fn(RawWindow, c_int, ...) -> c_int,
}

const WINDOW_MAGIC: [u8; 4] = u32::from_be_bytes(*b"_wnd").to_ne_bytes();
/// `NATIVE_WINDOW_DEFAULT_WIDTH` and `HEIGHT`: the size of the next buffer, or 0 before anything has drawn there.
const QUERY_BUFFER_SIZE: [c_int; 2] = [6, 7];
/// `NATIVE_WINDOW_SET_BUFFERS_FORMAT`.
const PERFORM_SET_FORMAT: c_int = 9;

/// `AHardwareBuffer_Desc`.
#[repr(C)]
#[derive(Default)]
struct BufferDescription {
    width: u32,
    height: u32,
    layers: u32,
    format: u32,
    usage: u64,
    stride: u32,
    reserved: u32,
    reserved_too: u64,
}

/// `AHARDWAREBUFFER_FORMAT_BLOB`: as many bytes as its width.
const FORMAT_BLOB: u32 = 0x21;
/// `AHARDWAREBUFFER_USAGE_CPU_READ_OFTEN` and `CPU_WRITE_OFTEN`.
const USAGE_CPU: u64 = 0x33;
const USAGE_GPU_DATA_BUFFER: u64 = 1 << 24;
const NO_FENCE: i32 = -1;

type RawWindow = NonNull<c_void>;
type RawBuffer = NonNull<c_void>;

library_functions! {
    struct Functions {
        // android/sharedmem.h
        create_memory = c"ASharedMemory_create": fn(*const c_char, usize) -> c_int;
        memory_size = c"ASharedMemory_getSize": fn(c_int) -> usize;
        // android/native_window.h
        acquire = c"ANativeWindow_acquire": fn(RawWindow);
        release = c"ANativeWindow_release": fn(RawWindow);
        width = c"ANativeWindow_getWidth": fn(RawWindow) -> i32;
        height = c"ANativeWindow_getHeight": fn(RawWindow) -> i32;
        format = c"ANativeWindow_getFormat": fn(RawWindow) -> i32;
        set_geometry = c"ANativeWindow_setBuffersGeometry": fn(RawWindow, i32, i32, i32) -> i32;
        lock = c"ANativeWindow_lock": fn(RawWindow, &mut LockedBuffer, *mut c_void) -> i32;
        unlock_and_post = c"ANativeWindow_unlockAndPost": fn(RawWindow) -> i32;
        // android/hardware_buffer.h
        allocate_buffer = c"AHardwareBuffer_allocate": fn(&BufferDescription, &mut Option<RawBuffer>) -> c_int;
        release_buffer = c"AHardwareBuffer_release": fn(RawBuffer);
        describe_buffer = c"AHardwareBuffer_describe": fn(RawBuffer, &mut BufferDescription);
        lock_buffer = c"AHardwareBuffer_lock": fn(RawBuffer, u64, i32, *const c_void, &mut *mut u8) -> c_int;
        unlock_buffer = c"AHardwareBuffer_unlock": fn(RawBuffer, *mut i32) -> c_int;
        send_buffer = c"AHardwareBuffer_sendHandleToUnixSocket": fn(RawBuffer, c_int) -> c_int;
        receive_buffer = c"AHardwareBuffer_recvHandleFromUnixSocket": fn(c_int, &mut Option<RawBuffer>) -> c_int;
        // android/log.h
        log = c"__android_log_write": fn(c_int, *const c_char, *const c_char) -> c_int;
        // sys/system_properties.h, of the C library that the others depend on
        property = c"__system_property_get": fn(*const c_char, &mut [u8; PROPERTY_BYTES]) -> c_int;
    }
}

/// Android's functions.
#[derive(Clone, Copy)]
pub struct Ndk(&'static Functions);

impl Ndk {
    /// Finds them, the first time.
    pub fn get() -> Result<Self, String> {
        static FUNCTIONS: LazyLock<Result<Functions, String>> = LazyLock::new(|| {
            // SAFETY: these are the system's libraries, and the declarations are those of their headers.
            unsafe { Functions::load(&[Library::load("libandroid.so")?, Library::load("liblog.so")?]) }
        });
        FUNCTIONS.as_ref().map(Self).map_err(|reason| format!("this is not Android 8 or later: {reason}"))
    }

    /// Writes a line to logcat.
    pub fn log(self, level: Level, line: &str) {
        const PRIORITIES: [(Level, c_int); 4] =
            [(Level::DEBUG, 3), (Level::INFO, 4), (Level::WARN, 5), (Level::ERROR, 6)];
        let priority = PRIORITIES.iter().find(|(known, _)| *known == level).map_or(2, |&(_, priority)| priority);
        // SAFETY: both are C strings.
        unsafe { (self.0.log)(priority, c"mgpipe".as_ptr(), CString::new(line).unwrap_or_default().as_ptr()) };
    }

    /// A system property, unless it is unset or empty.
    pub fn property(self, name: &str) -> Option<String> {
        let mut value = [0; PROPERTY_BYTES];
        // SAFETY: the name is a C string, and the buffer has room for any value.
        let length = unsafe { (self.0.property)(CString::new(name).ok()?.as_ptr(), &mut value) };
        (length > 0).then(|| CStr::from_bytes_until_nul(&value).unwrap_or_default().to_string_lossy().into_owned())
    }
}

// SAFETY: such memory's size is fixed once it has been mapped. If a peer shrinks it before that, mapping it fails.
unsafe impl SharedMemory for Ndk {
    fn create(&self, name: &CStr, size: usize) -> io::Result<OwnedFd> {
        // SAFETY: the name is a C string.
        match unsafe { (self.0.create_memory)(name.as_ptr(), size) } {
            ..0 => Err(io::Error::other("ASharedMemory_create failed")),
            // SAFETY: a new descriptor has no other owner.
            descriptor => Ok(unsafe { OwnedFd::from_raw_fd(descriptor) }),
        }
    }

    fn fixed_size(&self, descriptor: BorrowedFd<'_>) -> io::Result<u64> {
        // SAFETY: the call takes no pointer.
        match unsafe { (self.0.memory_size)(descriptor.as_raw_fd()) } {
            0 => Err(io::Error::new(io::ErrorKind::InvalidData, "the segment is not shared memory")),
            size => Ok(size as u64),
        }
    }

    fn create_blob(&self, size: usize) -> io::Result<Box<dyn Segment>> {
        blob::create(*self, size)
    }

    fn map_blob(&self, descriptor: OwnedFd, size: usize) -> io::Result<Box<dyn Segment>> {
        blob::receive(*self, descriptor, size)
    }
}

/// A reference to an `AHardwareBuffer` of plain bytes. That format alone may stay locked in several processes at once,
/// and then behaves as shared memory.
pub struct HardwareBuffer {
    functions: &'static Functions,
    raw: RawBuffer,
    bytes: NonNull<[u8]>,
}

// SAFETY: a hardware buffer belongs to no thread, and this type never reads or writes its bytes.
unsafe impl Send for HardwareBuffer {}
// SAFETY: as for `Send`.
unsafe impl Sync for HardwareBuffer {}

impl HardwareBuffer {
    pub fn allocate(ndk: Ndk, size: usize) -> io::Result<Self> {
        let (width, usage) = (size.try_into().map_err(io::Error::other)?, USAGE_CPU | USAGE_GPU_DATA_BUFFER);
        let description =
            BufferDescription { width, height: 1, layers: 1, format: FORMAT_BLOB, usage, ..Default::default() };
        let mut raw = None;
        // SAFETY: the description is whole, and the reference that the call gives has no other owner.
        unsafe {
            Self::lock(ndk, ((ndk.0.allocate_buffer)(&description, &mut raw) == 0).then_some(raw).flatten(), size)
        }
    }

    /// Reads a buffer of at least `size` bytes from a socket.
    pub fn receive(ndk: Ndk, socket: BorrowedFd<'_>, size: usize) -> io::Result<Self> {
        let mut raw = None;
        // SAFETY: the reference that the call gives has no other owner.
        unsafe {
            Self::lock(ndk, ((ndk.0.receive_buffer)(socket.as_raw_fd(), &mut raw) == 0).then_some(raw).flatten(), size)
        }
    }

    /// # Safety
    /// `raw` is a reference to a hardware buffer, which this takes over.
    unsafe fn lock(Ndk(functions): Ndk, raw: Option<RawBuffer>, size: usize) -> io::Result<Self> {
        let raw = raw.ok_or_else(|| io::Error::other("Android gave no hardware buffer"))?;
        let (mut description, mut start) = (BufferDescription::default(), ptr::null_mut());
        // SAFETY: the reference keeps the buffer alive until it is released, after which it is not used.
        unsafe {
            (functions.describe_buffer)(raw, &mut description);
            let suits = description.format == FORMAT_BLOB && description.width as usize >= size;
            let is_locked = suits && (functions.lock_buffer)(raw, USAGE_CPU, NO_FENCE, ptr::null(), &mut start) == 0;
            let Some(start) = NonNull::new(start).filter(|_| is_locked) else {
                (functions.release_buffer)(raw);
                return Err(io::Error::other(format!("the hardware buffer cannot be mapped as {size} bytes")));
            };
            Ok(Self { functions, raw, bytes: NonNull::slice_from_raw_parts(start, size) })
        }
    }

    pub fn send(&self, socket: BorrowedFd<'_>) -> io::Result<()> {
        // SAFETY: this reference keeps the buffer alive.
        match unsafe { (self.functions.send_buffer)(self.raw, socket.as_raw_fd()) } {
            0 => Ok(()),
            error => Err(io::Error::from_raw_os_error(-error)),
        }
    }

    pub fn raw(&self) -> RawBuffer {
        self.raw
    }

    pub fn bytes(&self) -> NonNull<[u8]> {
        self.bytes
    }
}

impl Drop for HardwareBuffer {
    fn drop(&mut self) {
        // SAFETY: the buffer is locked, and this gives up its reference.
        unsafe {
            (self.functions.unlock_buffer)(self.raw, ptr::null_mut());
            (self.functions.release_buffer)(self.raw);
        }
    }
}

/// A reference to an `ANativeWindow`. Once the app has lost the surface behind it, its calls fail.
pub struct Window {
    functions: &'static Functions,
    raw: RawWindow,
}

// SAFETY: an `ANativeWindow` does its own locking.
unsafe impl Send for Window {}
// SAFETY: as for `Send`.
unsafe impl Sync for Window {}

impl Window {
    /// # Safety
    /// `raw` is an `ANativeWindow`.
    pub unsafe fn acquire(ndk: Ndk, raw: RawWindow) -> Self {
        // SAFETY: passed on to the caller.
        unsafe { (ndk.0.acquire)(raw) };
        Self { functions: ndk.0, raw }
    }

    pub fn raw(&self) -> RawWindow {
        self.raw
    }

    /// `None` for a window that is not Android's own, such as a compatibility layer's.
    fn hooks(&self) -> Option<&WindowHooks> {
        // SAFETY: this reference keeps the window alive, and one that begins with the magic has the hooks.
        unsafe { (self.raw.cast::<[u8; 4]>().read() == WINDOW_MAGIC).then(|| self.raw.cast().as_ref()) }
    }

    /// The size of its buffers. `ANativeWindow_getWidth` gives the size on the screen, even if the app has chosen
    /// another with `ANativeWindow_setBuffersGeometry`.
    pub fn size(&self) -> Option<[u32; 2]> {
        // SAFETY: this reference keeps the window alive.
        let on_screen = [self.functions.width, self.functions.height].map(|side| unsafe { side(self.raw) });
        let ask = |hooks: &WindowHooks, what| {
            let mut value = 0;
            // SAFETY: as above.
            if unsafe { (hooks.query)(self.raw, what, &mut value) } == 0 { value } else { 0 }
        };
        let buffers = self.hooks().map(|hooks| QUERY_BUFFER_SIZE.map(|what| ask(hooks, what)));
        let is_there = on_screen.iter().all(|&side| side >= 0);
        let size = buffers.filter(|size| size.iter().all(|&side| side > 0)).unwrap_or(on_screen);
        is_there.then(|| size.map(i32::unsigned_abs))
    }

    /// Leaves the size as the app has set it.
    fn set_format(&self, format: i32) -> Option<()> {
        let [width, height] = self.size()?.map(|side| side as i32);
        // SAFETY: this reference keeps the window alive, and the operation takes one `int`.
        unsafe {
            match self.hooks() {
                Some(hooks) => (hooks.perform)(self.raw, PERFORM_SET_FORMAT, format),
                None => (self.functions.set_geometry)(self.raw, width, height, format),
            }
        };
        Some(())
    }

    /// Copies rows of red, green, blue and alpha into the window's next buffer, as far as they fit, and shows that.
    pub fn post<'a>(&self, rows: impl Iterator<Item = &'a [[u8; 4]]>) -> Option<()> {
        let (functions, mut buffer) = (self.functions, LockedBuffer::default());
        let is_usable = |format| [FORMAT_RGBA, FORMAT_RGBX].contains(&format);
        // SAFETY: this reference keeps the window alive, and a locked buffer has `height` rows of `stride` pixels.
        unsafe {
            if !is_usable((functions.format)(self.raw)) {
                self.set_format(FORMAT_RGBX)?;
            }
            ((functions.lock)(self.raw, &mut buffer, ptr::null_mut()) == 0).then_some(())?;
            for (y, row) in (0..buffer.height as usize).zip(rows).filter(|_| is_usable(buffer.format)) {
                let count = row.len().min(buffer.width as usize);
                buffer.bits.add(y * buffer.stride as usize).copy_from_nonoverlapping(row.as_ptr(), count);
            }
            ((functions.unlock_and_post)(self.raw) == 0).then_some(())
        }
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        // SAFETY: it gives up the reference that `acquire` took.
        unsafe { (self.functions.release)(self.raw) };
    }
}
