//! Windows. A frame is blitted, upside down, to a swapchain image.
//!
//! Drivers crash if an X window goes while they make a swapchain for it. The client keeps its window only during a
//! present that differs from the one before, so no other builds a swapchain there.

use crate::{
    Vulkan,
    device::Device,
    error::Checked,
    record::{Handover, History, Recorder, Usage},
    tally::Count,
    translate,
};
use ash::{khr, vk};
use mgpipe_backend::{DriverKind, Failure, NativeDisplay, NativeWindow, Result};
use mgpipe_core::{Format, Handle, calls::Present, kind, resource::Aspects};

/// A hidden window may never release an image. The frame is then dropped, so that the client goes on.
const ACQUIRE_NANOSECONDS: u64 = 250_000_000;

/// What a swapchain was made for.
#[derive(Clone, Copy, PartialEq, Eq)]
struct SwapchainRequest {
    size: [u32; 2],
    is_srgb: bool,
    waits_for_blank: bool,
}

#[derive(Default)]
pub(crate) struct Surface {
    raw: vk::SurfaceKHR,
    swapchain: vk::SwapchainKHR,
    /// That of the latest present.
    request: Option<SwapchainRequest>,
    /// Whether the swapchain still suits the window.
    is_current: bool,
    extent: vk::Extent2D,
    /// Each image, and the semaphore that says it has been written.
    images: Vec<(vk::Image, vk::Semaphore)>,
}

impl Device {
    pub fn driver_kind(&self) -> DriverKind {
        const NVIDIA: u32 = 0x10de;
        match (self.properties.device_type, self.properties.vendor_id) {
            (vk::PhysicalDeviceType::CPU, _) => DriverKind::Software,
            (_, NVIDIA) => DriverKind::Nvidia,
            _ => DriverKind::OtherGpu,
        }
    }
}

impl Surface {
    /// Waits for the device, which is rare enough: at a resize, and at the end.
    fn drop_swapchain(&mut self, device: &Device) {
        self.is_current = false;
        // SAFETY: the queue is idle or lost, so the images and the semaphores are unused.
        unsafe {
            let _ = device.queue_wait_idle(device.queue);
            device.swapchain.destroy_swapchain(std::mem::take(&mut self.swapchain), None);
            self.images.drain(..).for_each(|(_, written)| device.destroy_semaphore(written, None));
        }
    }

    pub fn destroy(mut self, device: &Device) {
        self.drop_swapchain(device);
        // SAFETY: its swapchain is gone.
        unsafe { device.surface.destroy_surface(self.raw, None) };
    }

    /// Makes a swapchain, unless the window has no area.
    fn build_swapchain(&mut self, device: &Device, request: SwapchainRequest) -> Result {
        use vk::{CompositeAlphaFlagsKHR as Alpha, PresentModeKHR as Mode};
        self.drop_swapchain(device);
        let (functions, physical) = (&device.surface, device.physical);
        // SAFETY: the surface is live, and the device can present to it.
        let (limits, formats, modes) = unsafe {
            (
                functions.get_physical_device_surface_capabilities(physical, self.raw).checked()?,
                functions.get_physical_device_surface_formats(physical, self.raw).checked()?,
                functions.get_physical_device_surface_present_modes(physical, self.raw).checked()?,
            )
        };
        let (least, most) = (limits.min_image_extent, limits.max_image_extent);
        self.extent = vk::Extent2D {
            width: request.size[0].max(least.width).min(most.width),
            height: request.size[1].max(least.height).min(most.height),
        };
        if self.extent.width == 0 || self.extent.height == 0 {
            return Ok(());
        }
        // A blit decodes sRGB, so the swapchain must encode it again for the bits to arrive as they were.
        let wanted = if request.is_srgb {
            [Format::Bgra8Srgb, Format::Rgba8Srgb]
        } else {
            [Format::Bgra8Unorm, Format::Rgba8Unorm]
        };
        let format =
            formats.iter().find(|offer| wanted.map(translate::format).contains(&offer.format)).or(formats.first());
        let format = format.ok_or(Failure::SurfaceLost)?;
        let free_running = [Mode::IMMEDIATE, Mode::MAILBOX].into_iter().find(|mode| modes.contains(mode));
        let alpha = [Alpha::OPAQUE, Alpha::INHERIT, Alpha::PRE_MULTIPLIED, Alpha::POST_MULTIPLIED];
        let alpha = alpha.into_iter().find(|&mode| limits.supported_composite_alpha.contains(mode));
        let most_images = if limits.max_image_count == 0 { u32::MAX } else { limits.max_image_count };
        let upright = vk::SurfaceTransformFlagsKHR::IDENTITY;
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(self.raw)
            .min_image_count(limits.min_image_count.max(3).min(most_images))
            .image_format(format.format)
            .image_color_space(format.color_space)
            .image_extent(self.extent)
            .image_array_layers(1)
            .image_usage(vk::ImageUsageFlags::TRANSFER_DST)
            .pre_transform(if limits.supported_transforms.contains(upright) {
                upright
            } else {
                limits.current_transform
            })
            .composite_alpha(alpha.unwrap_or(Alpha::OPAQUE))
            .present_mode(free_running.filter(|_| !request.waits_for_blank).unwrap_or(Mode::FIFO))
            .clipped(true);
        // SAFETY: every value is one that the surface offers.
        unsafe {
            self.swapchain = device.swapchain.create_swapchain(&info, None).checked()?;
            for image in device.swapchain.get_swapchain_images(self.swapchain).checked()? {
                self.images.push((image, device.create_semaphore(&Default::default(), None).checked()?));
            }
        }
        // A window of another size than the frame is being resized.
        self.is_current = [self.extent.width, self.extent.height] == request.size;
        Ok(())
    }
}

impl Vulkan {
    pub(crate) fn add_surface(&mut self, handle: Handle<kind::Surface>, window: NativeWindow) -> Result {
        let (device, instance) = (&self.device, &self.device.instance);
        // SAFETY: the display's extension is enabled, and the shell keeps the connection and the window.
        let raw = unsafe {
            match (instance.display.filter(|_| device.has.swapchain), window) {
                (Some(NativeDisplay::X11 { xcb, .. }), NativeWindow::X11 { window, .. }) => {
                    let info = vk::XcbSurfaceCreateInfoKHR::default().connection(xcb.as_ptr()).window(window);
                    khr::xcb_surface::Instance::new(&instance.entry, &instance.raw).create_xcb_surface(&info, None)
                }
                (Some(NativeDisplay::Android), NativeWindow::Android(window)) => {
                    let info = vk::AndroidSurfaceCreateInfoKHR::default().window(window.as_ptr());
                    khr::android_surface::Instance::new(&instance.entry, &instance.raw)
                        .create_android_surface(&info, None)
                }
                _ => return Err(Failure::unsupported("presenting to this kind of window")),
            }
        }
        .checked()?;
        let surface = Surface { raw, ..Surface::default() };
        // SAFETY: the surface is live.
        if unsafe { device.surface.get_physical_device_surface_support(device.physical, device.family, raw) }
            != Ok(true)
        {
            surface.destroy(device);
            // The client then shows the frames itself.
            return Err(Failure::SurfaceLost);
        }
        self.surfaces.insert(handle, surface);
        Ok(())
    }

    pub(crate) fn present_frame(&mut self, call: &Present) -> Result {
        let shape = self.textures[call.texture].shape;
        let size = [shape.size[0], shape.size[1]];
        let request = SwapchainRequest { size, is_srgb: shape.format.is_srgb(), waits_for_blank: call.interval != 0 };
        let surface = &mut self.surfaces[call.surface];
        let is_new = surface.request.replace(request) != Some(request);
        surface.is_current &= !is_new;
        // The shell holds a reference to an Android window.
        let may_build = is_new || matches!(self.device.instance.display, Some(NativeDisplay::Android));
        if !surface.is_current && !may_build {
            // No resize explains it, as the client has looked at the window since. It makes a new surface.
            return Err(Failure::SurfaceLost);
        }
        // The queue shows each frame for one blank, so a longer interval shows it several times.
        for _ in 0..call.interval.max(1) {
            let ready = self.recorder.queue.current.image_ready(&self.device)?;
            match self.acquire(call.surface, may_build.then_some(request), ready)? {
                Some(index) => self.show(call, index, ready)?,
                None => {
                    self.recorder.tally.add(Count::DroppedFrames);
                    break;
                }
            }
        }
        Ok(())
    }

    /// The index of an image that is free once `ready` is signalled, if one comes. `request` allows a new swapchain.
    fn acquire(
        &mut self,
        surface: Handle<kind::Surface>,
        request: Option<SwapchainRequest>,
        ready: vk::Semaphore,
    ) -> Result<Option<u32>> {
        let (device, surface) = (&self.device, &mut self.surfaces[surface]);
        for _attempt in 0..2 {
            if !surface.is_current {
                let Some(request) = request else { break };
                surface.build_swapchain(device, request).map_err(|failure| match failure {
                    // The client then shows the frames itself.
                    Failure::Unsupported(_) => Failure::SurfaceLost,
                    other => other,
                })?;
                self.recorder.tally.add(Count::Swapchains);
            }
            if surface.images.is_empty() {
                break;
            }
            // SAFETY: the swapchain is live, and the semaphore is unsignalled since its batch has not been submitted.
            match unsafe {
                device.swapchain.acquire_next_image(surface.swapchain, ACQUIRE_NANOSECONDS, ready, vk::Fence::null())
            } {
                Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => surface.is_current = false,
                Err(vk::Result::TIMEOUT | vk::Result::NOT_READY) => break,
                other => return Ok(Some(other.checked()?.0)),
            }
        }
        Ok(None)
    }

    fn show(&mut self, call: &Present, index: u32, ready: vk::Semaphore) -> Result {
        let (device, recorder) = (&self.device, &mut self.recorder);
        let (surface, texture) = (&mut self.surfaces[call.surface], &mut self.textures[call.texture]);
        let (image, written) = surface.images[index as usize];
        recorder.end_pass()?;
        let layout = texture.use_level(device, recorder, 0, Usage::SOURCE, false)?;
        let source = texture.locate(0, Aspects::COLOR, [0; 3], [texture.shape.size[0], texture.shape.size[1], 1]);
        let (width, height) = (surface.extent.width as i32, surface.extent.height as i32);
        let blit = [vk::ImageBlit {
            src_subresource: source.layers,
            src_offsets: source.corners(),
            dst_subresource: source.layers,
            dst_offsets: [vk::Offset3D { x: 0, y: height, z: 0 }, vk::Offset3D { x: width, y: 0, z: 1 }],
        }];

        // The batch waits for the image at the transfer stage, as if a transfer had last read it.
        let mut history = History::default();
        history.record(Usage::SOURCE, vk::ImageLayout::UNDEFINED, None);
        let range =
            vk::ImageSubresourceRange::default().aspect_mask(vk::ImageAspectFlags::COLOR).level_count(1).layer_count(1);
        let mut change = |recorder: &mut Recorder, usage, new| {
            let old = history.layout;
            if let Some(dependency) = history.record(usage, new, None) {
                recorder.barriers.add_transition(dependency, image, range, [old, new]);
            }
        };
        let target_layout = vk::ImageLayout::TRANSFER_DST_OPTIMAL;
        change(recorder, Usage::TARGET, target_layout);
        // SAFETY: the command buffer is outside a pass, and both images are in these layouts.
        unsafe {
            device.cmd_blit_image(
                recorder.outside()?,
                texture.raw,
                layout,
                image,
                target_layout,
                &blit,
                vk::Filter::NEAREST,
            )
        };
        change(recorder, Usage::PRESENT, vk::ImageLayout::PRESENT_SRC_KHR);
        recorder.submit(Some(Handover { ready, written }))?;

        let (waits, swapchains, indices) = ([written], [surface.swapchain], [index]);
        let info =
            vk::PresentInfoKHR::default().wait_semaphores(&waits).swapchains(&swapchains).image_indices(&indices);
        // SAFETY: the image was acquired, and the batch that signals the semaphore is submitted.
        match unsafe { device.swapchain.queue_present(device.queue, &info) } {
            Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => surface.is_current = false,
            // A swapchain that is only not ideal stays: Android says so of every rotated screen.
            other => _ = other.checked()?,
        }
        Ok(())
    }
}
