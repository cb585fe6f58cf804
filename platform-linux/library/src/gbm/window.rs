//! A program's `gbm_surface`, and the buffers that it locks in turn.

use super::native::{self, Bo, Functions};
use crate::dma_buf::{OPAQUE_FORMAT, TRANSLUCENT_FORMAT};
use mgpipe_core::{
    Format,
    resource::{LINEAR_MODIFIER, Rectangle},
};
use mgpipe_egl::winsys::{DmaBuf, DmaBufNeeds, FrameMemory, Gone, NativeBuffer, NativeDrawable, Output, lock};
use mgpipe_posix::{Access, Fences};
use std::{
    os::fd::{AsFd, AsRawFd, BorrowedFd},
    ptr, slice,
    sync::{Arc, Mutex},
    time::Duration,
};

/// A swapchain has at least this many buffers.
const BUFFERS: usize = 4;
/// A buffer that is not locked becomes free with no event, when the GPU finishes with it.
const RELEASE_WAIT: Duration = Duration::from_millis(1);

pub struct Window {
    gbm: &'static Functions,
    address: usize,
    device: usize,
    size: [u32; 2],
    format: u32,
    usage: u32,
    needs: Option<Arc<DmaBufNeeds>>,
    /// `None` once the program has destroyed the surface, after which its device may go too.
    chain: Mutex<Option<Chain>>,
}

#[derive(Default)]
struct Chain {
    /// Those that a swapchain has.
    owned: Vec<Bo>,
    locked: Vec<Bo>,
    /// The latest frame, until the program locks it.
    front: Option<Bo>,
}

impl Window {
    /// # Safety
    /// `surface` is libgbm's, and [`close`](Self::close) is called before it is destroyed.
    pub(super) unsafe fn new(surface: &native::Surface) -> Result<Self, Gone> {
        let &native::Surface { device, size, format, usage, modifiers, modifier_count } = surface;
        if ![OPAQUE_FORMAT, TRANSLUCENT_FORMAT].contains(&format) {
            tracing::warn!(
                "a GBM surface of the format {format:#x} is refused: only XRGB8888 and ARGB8888 have configs"
            );
            return Err(Gone);
        }
        // SAFETY: the surface has this many modifiers, and its device keeps its descriptor open.
        let (modifiers, node) = unsafe {
            // With none named, a screen is told nothing of the layout.
            let named = (modifier_count != 0).then(|| slice::from_raw_parts(modifiers, modifier_count as usize));
            let mut status = std::mem::zeroed();
            libc::fstat((*device).descriptor, &mut status);
            (named.unwrap_or(&[LINEAR_MODIFIER]).to_vec(), status.st_rdev)
        };
        let (gbm, address) = (native::functions().or(Err(Gone))?, ptr::from_ref(surface).addr());
        let (needs, chain) = (DmaBufNeeds::new(node, vec![modifiers]), Mutex::new(Some(Chain::default())));
        Ok(Self { gbm, address, device: device.addr(), size, format, usage, needs, chain })
    }

    fn with_chain<T>(&self, action: impl FnOnce(&mut Chain) -> T) -> Result<T, Gone> {
        lock(&self.chain).as_mut().map(action).ok_or(Gone)
    }

    pub(super) fn lock_front(&self) -> Bo {
        self.with_chain(|chain| chain.front.take().inspect(|&bo| chain.locked.push(bo))).ok().flatten().unwrap_or(0)
    }

    pub(super) fn release(&self, bo: Bo) {
        self.let_go(bo, |chain| &mut chain.locked);
    }

    pub(super) fn has_free_buffers(&self) -> bool {
        self.with_chain(|chain| chain.locked.len() < BUFFERS) == Ok(true)
    }

    /// Takes a buffer from a list, and destroys it if the other lacks it too.
    fn let_go(&self, bo: Bo, list: fn(&mut Chain) -> &mut Vec<Bo>) {
        let is_unused = self.with_chain(|chain| {
            let was_listed = list(chain).extract_if(.., |listed| *listed == bo).count() != 0;
            let is_unused = was_listed && !chain.owned.contains(&bo) && !chain.locked.contains(&bo);
            chain.front.take_if(|front| is_unused && *front == bo);
            is_unused
        });
        if is_unused == Ok(true) {
            // SAFETY: it is one of ours, which nothing names now. This runs the program's own hook, so no lock is held.
            unsafe { (self.gbm.destroy)(bo) };
        }
    }

    pub(super) fn close(&self) {
        let Some(Chain { owned, mut locked, .. }) = lock(&self.chain).take() else { return };
        locked.retain(|bo| !owned.contains(bo));
        // SAFETY: each is one of ours, once, and nothing names it again.
        owned.into_iter().chain(locked).for_each(|bo| unsafe { (self.gbm.destroy)(bo) });
    }

    /// Has `create` make a buffer while the device is sure to be there.
    fn add(
        self: Arc<Self>,
        create: impl FnOnce(&Self) -> Bo,
        contents: Contents,
    ) -> Result<Box<dyn NativeBuffer>, Gone> {
        let add = |chain: &mut Chain| Some(create(&self)).filter(|&bo| bo != 0).inspect(|&bo| chain.owned.push(bo));
        let bo = self.with_chain(add)?.ok_or(Gone)?;
        Ok(Box::new(Buffer { window: self, bo, contents }))
    }
}

impl NativeDrawable for Window {
    fn number(&self) -> u64 {
        self.address as u64
    }

    fn size(&self) -> Result<[u32; 2], Gone> {
        self.with_chain(|_| self.size)
    }

    fn open(self: Arc<Self>, _is_translucent: bool) -> Result<Arc<dyn Output>, Gone> {
        Ok(self)
    }
}

impl Output for Window {
    fn format(&self) -> Format {
        Format::Bgra8Unorm
    }

    /// The program locks the frame as soon as its swap has returned.
    fn allows_thread(&self) -> bool {
        false
    }

    /// The program waits for its own flips.
    fn refresh_period(&self) -> Option<Duration> {
        None
    }

    fn dma_buf_needs(&self) -> Option<Arc<DmaBufNeeds>> {
        self.needs.clone()
    }

    fn wrap_dma_buf(
        self: Arc<Self>,
        &DmaBuf { ref descriptor, size, layout }: &DmaBuf,
    ) -> Option<Box<dyn NativeBuffer>> {
        let mut import = native::Import {
            size,
            format: self.format,
            planes: layout.planes,
            descriptors: [descriptor.as_raw_fd(); 4],
            strides: layout.strides,
            offsets: layout.offsets,
            modifier: layout.modifier,
        };
        // SAFETY: the device is there, and the description has the type that is named.
        let create = |this: &Self| unsafe {
            (this.gbm.import)(this.device, native::IMPORT_WITH_MODIFIER, &mut import, this.usage)
        };
        self.add(create, Contents::Shared(Fences::of(descriptor.as_fd()).ok()?)).ok()
    }

    fn wrap_memory(self: Arc<Self>, memory: &FrameMemory) -> Result<Box<dyn NativeBuffer>, Gone> {
        let [width, height] = memory.size();
        // SAFETY: the device is there.
        let create = |this: &Self| unsafe {
            (this.gbm.create)(this.device, width, height, this.format, this.usage | native::USE_LINEAR)
        };
        self.add(create, Contents::Copied(memory.clone()))
    }

    /// Only the program can release a buffer, so a swap that finds them all locked fails.
    fn collect_releases(&self, waits: bool) -> Result<(), Gone> {
        let are_all_locked = self.with_chain(|chain| chain.owned.iter().all(|bo| chain.locked.contains(bo)))?;
        if waits && are_all_locked {
            return Err(Gone);
        }
        std::thread::sleep(RELEASE_WAIT * waits.into());
        Ok(())
    }
}

enum Contents {
    /// The server writes the buffer itself.
    Shared(Fences),
    Copied(FrameMemory),
}

struct Buffer {
    window: Arc<Window>,
    bo: Bo,
    contents: Contents,
}

impl Buffer {
    /// # Safety
    /// The window has not been closed, and the buffer has the frame's size.
    unsafe fn fill(&self, memory: &FrameMemory) -> Result<(), Gone> {
        let (gbm, [width, height], mut stride, mut map) = (self.window.gbm, memory.size(), 0, ptr::null_mut());
        // SAFETY: passed on to the caller. The map has a row of the frame's length at each stride.
        unsafe {
            let start = (gbm.map)(self.bo, 0, 0, width, height, native::MAP_FOR_WRITING, &mut stride, &mut map);
            let start = ptr::NonNull::new(start).ok_or(Gone)?.as_ptr();
            for (index, row) in memory.bytes().chunks_exact(memory.row_bytes()).enumerate() {
                start.add(index * stride as usize).copy_from_nonoverlapping(row.as_ptr(), row.len());
            }
            (gbm.unmap)(self.bo, map);
        }
        Ok(())
    }
}

impl NativeBuffer for Buffer {
    fn show(&self, _interval: u8, _damage: &[Rectangle]) -> Result<(), Gone> {
        self.window.with_chain(|chain| {
            if let Contents::Copied(memory) = &self.contents {
                // SAFETY: the chain is there, and the buffer was made for this memory.
                unsafe { self.fill(memory) }?;
            }
            chain.front = Some(self.bo);
            Ok(())
        })?
    }

    fn add_fence(&self, fence: BorrowedFd<'_>) -> bool {
        matches!(&self.contents, Contents::Shared(fences) if fences.add(Access::Write, fence))
    }

    fn is_held(&self) -> bool {
        self.window.with_chain(|chain| chain.locked.contains(&self.bo)) == Ok(true)
            || matches!(&self.contents, Contents::Shared(fences) if fences.is_busy())
    }

    fn is_copied(&self) -> bool {
        matches!(self.contents, Contents::Copied(_))
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.window.let_go(self.bo, |chain| &mut chain.owned);
    }
}
