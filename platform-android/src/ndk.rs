//! The whole boundary with Android: the NDK's C functions, and a safe form of each.

use mgpipe_posix::{Library, SharedMemory, library_functions};
use mgpipe_shell::log::Level;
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

type RawWindow = NonNull<c_void>;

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

    pub fn size(&self) -> Option<[u32; 2]> {
        // SAFETY: this reference keeps the window alive.
        let [width, height] = [self.functions.width, self.functions.height].map(|side| unsafe { side(self.raw) });
        Some([width.try_into().ok()?, height.try_into().ok()?])
    }

    /// Copies rows of red, green, blue and alpha into the window's next buffer, as far as they fit, and shows that.
    pub fn post<'a>(&self, rows: impl Iterator<Item = &'a [[u8; 4]]>) -> Option<()> {
        let (functions, mut buffer) = (self.functions, LockedBuffer::default());
        let is_usable = |format| [FORMAT_RGBA, FORMAT_RGBX].contains(&format);
        // SAFETY: this reference keeps the window alive, and a locked buffer has `height` rows of `stride` pixels.
        unsafe {
            if !is_usable((functions.format)(self.raw)) {
                // A size of zero leaves the buffers following the window's.
                (functions.set_geometry)(self.raw, 0, 0, FORMAT_RGBX);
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
