//! DRI3, which makes pixmaps of dma-bufs, and Present, which shows those in step with the screen.

use super::{Drawable, second::SecondConnection};
use mgpipe_core::resource::{IMPLICIT_MODIFIER, Rectangle};
use mgpipe_egl::winsys::{DmaBuf, DmaBufNeeds, lock};
use std::{
    collections::BTreeMap,
    fs::File,
    os::{fd::AsFd, unix::fs::MetadataExt},
    sync::{Arc, Mutex},
    time::Duration,
};
use x11rb::{
    NONE,
    connection::Connection,
    errors::ReplyOrIdError,
    protocol::{
        Event,
        dri3::ConnectionExt as _,
        present::{CompleteMode, ConnectionExt as _, EventMask, Option as Options},
        xfixes::{ConnectionExt as _, RegionWrapper},
        xproto::{self, Pixmap},
    },
};

const BITS_PER_PIXEL: u8 = 32;
/// Both extensions gained modifiers in this version.
const MODIFIERS: (u32, u32) = (1, 2);

/// One window's use of both. Events reach it through [`Self::hear`].
pub struct Direct {
    window: u32,
    depth: u8,
    has_modifiers: bool,
    /// The X server's GPU, or 0.
    device: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    needs: Option<Arc<DmaBufNeeds>>,
    /// Whether the X server has said that other modifiers would serve it better, and they are yet to be asked for.
    are_needs_stale: bool,
    was_suboptimal: bool,
    /// The serial of the latest present, and of the latest that is on the screen.
    sent: u32,
    completed: u32,
    /// The vertical blank at which that came to be there.
    blank: u64,
    /// The pixmaps that the X server may still read, by the serials of their presents.
    held: BTreeMap<u32, Pixmap>,
}

impl Direct {
    /// `None` if the X server lacks either extension, as Xvfb does, or is on another machine.
    pub fn open(connection: &SecondConnection, Drawable { id, layout, .. }: &Drawable) -> Option<Self> {
        (connection.is_local() && layout.is_as_frames(1)).then_some(())?;
        let dri3 = connection.dri3_query_version(MODIFIERS.0, MODIFIERS.1).ok()?.reply().ok()?;
        let present = connection.present_query_version(MODIFIERS.0, MODIFIERS.1).ok()?.reply().ok()?;
        // Regions came with this version, and a client must name one before it uses any.
        connection.xfixes_query_version(2, 0).ok()?.reply().ok()?;
        let events = EventMask::COMPLETE_NOTIFY | EventMask::IDLE_NOTIFY;
        connection.present_select_input(connection.generate_id().ok()?, *id, events).ok()?.check().ok()?;
        let versions = [(dri3.major_version, dri3.minor_version), (present.major_version, present.minor_version)];
        Some(Self {
            window: *id,
            depth: layout.depth,
            has_modifiers: versions.iter().all(|&version| version >= MODIFIERS),
            device: gpu_of(&**connection, *id).unwrap_or(0),
            state: Mutex::new(State { are_needs_stale: true, ..State::default() }),
        })
    }

    pub fn needs(&self, connection: &SecondConnection) -> Option<Arc<DmaBufNeeds>> {
        if std::mem::take(&mut lock(&self.state).are_needs_stale) {
            let ask =
                || connection.dri3_get_supported_modifiers(self.window, self.depth, BITS_PER_PIXEL).ok()?.reply().ok();
            let listed = self.has_modifiers.then(ask).flatten().map(|it| [it.window_modifiers, it.screen_modifiers]);
            let tranches = listed.into_iter().flatten().chain([vec![IMPLICIT_MODIFIER]]).collect();
            lock(&self.state).needs = DmaBufNeeds::new(self.device, tranches);
        }
        lock(&self.state).needs.clone()
    }

    pub fn import(
        &self,
        connection: &SecondConnection,
        DmaBuf { descriptor, size, layout }: &DmaBuf,
    ) -> Option<Pixmap> {
        let (pixmap, [width, height]) = (connection.generate_id().ok()?, size.map(|side| side as u16));
        let ([offset, offset1, offset2, offset3], [stride, stride1, stride2, stride3]) =
            (layout.offsets, layout.strides);
        let (window, depth) = (self.window, self.depth);
        let request = if layout.modifier == IMPLICIT_MODIFIER {
            let short_stride = u16::try_from(stride).ok().filter(|_| (layout.planes, offset) == (1, 0))?;
            let (bytes, file) = (stride.checked_mul(size[1])?, descriptor.try_clone().ok()?);
            connection.dri3_pixmap_from_buffer(
                pixmap,
                window,
                bytes,
                width,
                height,
                short_stride,
                depth,
                BITS_PER_PIXEL,
                file,
            )
        } else {
            let files = (0..layout.planes).map(|_| descriptor.try_clone().ok()).collect::<Option<_>>()?;
            #[rustfmt::skip]
            let request = connection.dri3_pixmap_from_buffers(
                pixmap, window, width, height, stride, offset, stride1, offset1, stride2, offset2, stride3, offset3,
                depth, BITS_PER_PIXEL, layout.modifier, files,
            );
            request
        };
        request.ok()?.check().ok().map(|()| pixmap)
    }

    /// Queues a pixmap for `interval` blanks after the last. With no `damage`, all of it has changed.
    pub fn present(
        &self,
        connection: &SecondConnection,
        pixmap: Pixmap,
        interval: u8,
        damage: &[Rectangle],
    ) -> Result<(), ReplyOrIdError> {
        let convert = |it: &Rectangle| xproto::Rectangle {
            x: it.x as i16,
            y: it.y as i16,
            width: it.width as u16,
            height: it.height as u16,
        };
        let parts: Vec<_> = damage.iter().map(convert).collect();
        let region = (!parts.is_empty()).then(|| RegionWrapper::create_region(&**connection, &parts)).transpose()?;
        let update = region.as_ref().map_or(NONE, RegionWrapper::region);
        let (serial, blank) = {
            let mut state = lock(&self.state);
            let serial = state.sent.wrapping_add(1);
            state.held.insert(serial, pixmap);
            state.sent = serial;
            (serial, state.blank + u64::from(interval))
        };
        let chosen = [(interval == 0, Options::ASYNC), (self.has_modifiers, Options::SUBOPTIMAL)];
        let options = chosen.into_iter().filter(|it| it.0).fold(0, |options, (_, option)| options | u32::from(option));
        #[rustfmt::skip]
        let request = connection.present_pixmap(
            self.window, pixmap, serial, NONE, update, 0, 0, NONE, NONE, NONE, options, blank, 0, 0, &[],
        );
        Ok(request?.check()?)
    }

    pub fn hear(&self, event: &Event) {
        let mut state = lock(&self.state);
        match event {
            Event::PresentIdleNotify(idle) => _ = state.held.remove(&idle.serial),
            Event::PresentCompleteNotify(complete) => {
                let is_suboptimal = complete.mode == CompleteMode::SUBOPTIMAL_COPY;
                state.are_needs_stale |= is_suboptimal && !state.was_suboptimal;
                (state.was_suboptimal, state.completed, state.blank) = (is_suboptimal, complete.serial, complete.msc);
            }
            _ => {}
        }
    }

    pub fn is_held(&self, pixmap: Pixmap) -> bool {
        lock(&self.state).held.values().any(|&held| held == pixmap)
    }

    /// Whether the latest present is on the screen.
    pub fn is_complete(&self) -> bool {
        let state = lock(&self.state);
        state.completed == state.sent
    }
}

/// The number of a node of the GPU that a window is on. The connection must be a local one.
pub fn gpu_of(connection: &impl Connection, window: u32) -> Option<u64> {
    Some(File::from(connection.dri3_open(window, NONE).ok()?.reply().ok()?.device_fd).metadata().ok()?.rdev())
}

/// Waits a little for the X server to say something. Another thread may read it first, so this is never long.
pub fn await_news(connection: &SecondConnection) {
    mgpipe_posix::is_readable(connection.stream().as_fd(), Duration::from_millis(2));
}
