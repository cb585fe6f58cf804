//! Taking turns with the other users of an image, and the semaphores that order the turns.
//!
//! A batch *borrows* each level of a shared image as it first uses that, and gives it back as it ends. With a dma-buf it
//! also waits for the fences there, and leaves its own.

use super::{
    History, Place, Recorder, Storage,
    memory::{Backing, buffer_usage},
};
use crate::{device::Device, error::Checked};
use ash::vk::{self, ExternalSemaphoreHandleTypeFlags as Kind};
use mgpipe_backend::{Failure, Result};
use mgpipe_core::{calls::PlaceBuffer, sharing::Sharing};
use mgpipe_posix::{Access, Fences};
use std::{
    os::fd::{AsFd, AsRawFd, FromRawFd, IntoRawFd, OwnedFd},
    sync::Arc,
    time::Duration,
};

/// The kernel ends a GPU's job, and so signals its fence, within this long.
const FENCE_PATIENCE: Duration = Duration::from_secs(10);

/// One level of an image, which the current batch has borrowed.
pub(crate) struct Loan {
    pub image: vk::Image,
    pub range: vk::ImageSubresourceRange,
    /// The queue family that it goes back to, and the layout that it then has.
    pub owner: (u32, vk::ImageLayout),
    pub layout: vk::ImageLayout,
    pub access: Access,
    pub fences: Option<Arc<Fences>>,
}

impl Loan {
    fn barrier(&self, families: [u32; 2], layouts: [vk::ImageLayout; 2]) -> vk::ImageMemoryBarrier<'static> {
        vk::ImageMemoryBarrier::default()
            .src_queue_family_index(families[0])
            .dst_queue_family_index(families[1])
            .old_layout(layouts[0])
            .new_layout(layouts[1])
            .image(self.image)
            .subresource_range(self.range)
    }
}

impl Storage {
    /// Storage in opaque memory.
    pub fn place(device: &Device, &PlaceBuffer { placement, size, .. }: &PlaceBuffer, memory: OwnedFd) -> Result<Self> {
        let kind = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(kind);
        let info =
            vk::BufferCreateInfo::default().size(size.into()).usage(buffer_usage(device)).push_next(&mut external);
        let question = vk::PhysicalDeviceExternalBufferInfo::default().usage(info.usage).handle_type(kind);
        let mut found = vk::ExternalBufferProperties::default();
        // SAFETY: the device has Vulkan 1.1, the description is valid, and the buffer and its memory are new and unused.
        unsafe {
            device.instance.raw.get_physical_device_external_buffer_properties(device.physical, &question, &mut found);
            if !found
                .external_memory_properties
                .external_memory_features
                .contains(vk::ExternalMemoryFeatureFlags::IMPORTABLE)
            {
                return Err(Failure::unsupported("the device imports no buffers"));
            }
            let raw = device.create_buffer(&info, None).checked()?;
            let (needs, dedicated) =
                (device.get_buffer_memory_requirements(raw), vk::MemoryDedicatedAllocateInfo::default().buffer(raw));
            let bound = device.import_memory(kind, memory, &placement, needs, dedicated).and_then(|memory| {
                let bound = device.bind_buffer_memory(raw, memory, placement.offset).checked();
                bound.map(|()| memory).inspect_err(|_| device.free_memory(memory, None))
            });
            let backing = Box::new(Backing::Opaque(bound.inspect_err(|_| device.destroy_buffer(raw, None))?));
            Ok(Self {
                raw,
                history: History::default(),
                batch: 0,
                capacity: size,
                place: Place::Host,
                is_clean: true,
                backing,
            })
        }
    }
}

impl Recorder {
    /// Gathers the barrier that takes a level from its owner, who has left it in the layout `found`.
    pub fn borrow(&mut self, loan: Loan, found: vk::ImageLayout) {
        let acquire = loan.barrier([loan.owner.0, self.device.family], [found, loan.layout]);
        self.barriers
            .add_handover(acquire.dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE));
        self.loans.push(loan);
    }

    /// Ends and submits a batch that has borrowed something. No pass is open.
    #[cold]
    pub(super) fn submit_loans(&mut self) -> Result {
        // The uploads and barriers that are still gathered must come ahead of these.
        self.outside()?;
        let mut dma_bufs = Vec::new();
        for loan in std::mem::take(&mut self.loans) {
            let release = loan.barrier([self.device.family, loan.owner.0], [loan.layout, loan.owner.1]);
            self.barriers.add_handover(release.src_access_mask(vk::AccessFlags::MEMORY_WRITE));
            dma_bufs.extend(loan.fences.map(|fences| (fences, loan.access)));
        }
        for (fences, access) in dma_bufs.iter().filter(|(fences, access)| !fences.allow(*access, Duration::ZERO)) {
            let fence = self.device.has.sharing.kinds.contains(Sharing::SYNC_FILES).then(|| fences.before(*access));
            match fence.flatten().and_then(|fence| self.import_semaphore(Kind::SYNC_FD, fence).ok()) {
                Some(semaphore) => self.queue.waits.push(semaphore),
                None => _ = fences.allow(*access, FENCE_PATIENCE),
            }
        }
        let number = self.queue.current.number;
        self.submit_recorded()?;
        if dma_bufs.is_empty() {
            return Ok(());
        }
        let fence = self.device.heeds_fences().then(|| self.export_fence().ok()).flatten();
        let is_fenced = fence.is_some_and(|it| dma_bufs.iter().all(|(fences, access)| fences.add(*access, it.as_fd())));
        // Others take the work to be over unless a fence says otherwise.
        if is_fenced { Ok(()) } else { self.queue.wait_for(number) }
    }

    /// A semaphore that lasts for the current batch, and is the one behind `descriptor`.
    fn import_semaphore(&mut self, kind: Kind, descriptor: OwnedFd) -> Result<vk::Semaphore> {
        let flags = if kind == Kind::SYNC_FD { vk::SemaphoreImportFlags::TEMPORARY } else { Default::default() };
        let info = vk::ImportSemaphoreFdInfoKHR::default().handle_type(kind).flags(flags).fd(descriptor.as_raw_fd());
        // SAFETY: the device imports this kind, and checks the descriptor, which is its own once it has succeeded.
        unsafe {
            let semaphore = self.device.create_semaphore(&Default::default(), None).checked()?;
            self.queue.retire(semaphore);
            self.device.external_semaphores.import_semaphore_fd(&info.semaphore(semaphore)).checked()?;
            let _ = descriptor.into_raw_fd();
            Ok(semaphore)
        }
    }

    /// Makes later work wait for a sync file or a semaphore.
    pub fn await_fence(&mut self, kind: Kind, fence: OwnedFd) -> Result {
        self.submit()?;
        self.import_semaphore(kind, fence).map(|semaphore| self.queue.waits.push(semaphore))
    }

    /// Submits all work so far, which signals a semaphore.
    pub fn signal(&mut self, semaphore: OwnedFd) -> Result {
        let semaphore = self.import_semaphore(Kind::OPAQUE_FD, semaphore)?;
        self.queue.signals.push(semaphore);
        self.submit()
    }

    /// A sync file for all that has been submitted.
    pub fn export_fence(&mut self) -> Result<OwnedFd> {
        let device = &self.device;
        if !device.has.sync_files {
            return Err(Failure::unsupported("the device exports no sync files"));
        }
        // SAFETY: an export unsignals the semaphore, so it can be signalled again. The descriptor is new.
        unsafe {
            let semaphore = match self.exported_semaphore {
                Some(semaphore) => semaphore,
                None => {
                    let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(Kind::SYNC_FD);
                    let info = vk::SemaphoreCreateInfo::default().push_next(&mut export);
                    *self.exported_semaphore.insert(device.create_semaphore(&info, None).checked()?)
                }
            };
            // A signal comes after all that the queue was given before it.
            let signals = [semaphore];
            let signal = vk::SubmitInfo::default().signal_semaphores(&signals);
            device.queue_submit(device.queue, &[signal], vk::Fence::null()).checked()?;
            let info = vk::SemaphoreGetFdInfoKHR::default().semaphore(semaphore).handle_type(Kind::SYNC_FD);
            match device.external_semaphores.get_semaphore_fd(&info).checked() {
                Ok(..0) => Err(Failure::unsupported("the work has finished already")),
                Ok(descriptor) => Ok(OwnedFd::from_raw_fd(descriptor)),
                Err(failure) => {
                    // It stays signalled, and is of no more use.
                    device.queue_wait_idle(device.queue).checked()?;
                    self.exported_semaphore.take().inspect(|&semaphore| device.destroy_semaphore(semaphore, None));
                    Err(failure)
                }
            }
        }
    }
}
