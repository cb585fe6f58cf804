//! The pipe's views of buffer textures, which follow the buffer's storage and size.

use mgpipe_core::Format;
use mgpipe_core::resource::{BufferRange, BufferUsage};

use crate::emit::buffer;
use crate::emit::prelude::*;
use crate::state::pixel::format::Scalar;
use crate::state::texture::buffer::{Source, View};

impl View {
    fn new(ctx: &mut Context, buffer: Owned<kind::Buffer>, range: BufferRange, format: Format) -> Result<Self> {
        let view = ctx.connection.mint()?;
        let call = calls::CreateBufferView { view: view.handle(), range, format, ..Default::default() };
        ctx.connection.pipe.create_buffer_view(&call);
        Ok(Self { call, view, _buffer: buffer })
    }

    /// A view of one texel of zeros.
    pub fn of_zeros(ctx: &mut Context, format: Format) -> Result<Self> {
        let size = format.info().block_bytes;
        let buffer = buffer::storage::create(&mut ctx.connection, size as usize, BufferUsage::Static)?;
        let range = BufferRange { buffer: buffer.handle(), offset: 0, size };
        Self::new(ctx, buffer, range, format)
    }
}

impl Source {
    /// None if it has no texels of this type.
    pub fn view(&mut self, ctx: &mut Context, scalar: Scalar) -> Result<Option<Handle<kind::View>>> {
        let Some((_, format)) = self.format.filter(|format| format.0.scalar() == scalar) else { return Ok(None) };
        self.refresh(ctx, 0, format)
    }

    /// The view for an image unit, which has a format of its own.
    pub fn image_view(&mut self, ctx: &mut Context, format: Format) -> Result<Option<Handle<kind::View>>> {
        self.refresh(ctx, 1, format)
    }

    fn refresh(&mut self, ctx: &mut Context, which: usize, format: Format) -> Result<Option<Handle<kind::View>>> {
        let range =
            BufferRange { size: self.texels(&ctx.state, format) * format.info().block_bytes, ..self.bytes.range() };
        let view = &mut self.views[which];
        if view.as_ref().is_none_or(|view| (view.call.range, view.call.format) != (range, format)) {
            let storage = self.bytes.buffer.as_ref().and_then(|buffer| buffer.borrow().storage());
            *view =
                storage.filter(|_| range.size > 0).map(|buffer| View::new(ctx, buffer, range, format)).transpose()?;
        }
        Ok(view.as_ref().map(View::handle))
    }
}
