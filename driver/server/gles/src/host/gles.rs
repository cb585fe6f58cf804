//! The host's OpenGL ES functions.

use super::{Extensions, extensions::Providers, functions, owned_text};
use crate::{Loader, OpenError, gl};
use mgpipe_backend::{Disabled, Failure, copying};
use mgpipe_core::Bulk;
use std::{
    ffi::{CStr, c_char},
    ptr,
};

/// A `GLsync`, which any context of the share group may wait for.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Fence(usize);

// Sizes and counts are unsigned here: the server keeps them below 2^31.
functions! {
    Gl, "gl";
    safe ActiveTexture(unit: u32);
    safe AttachShader(program: u32, shader: u32);
    safe BeginQuery(target: u32, query: u32);
    safe BeginTransformFeedback(mode: u32);
    safe BindBuffer(target: u32, buffer: u32);
    safe BindBufferBase(target: u32, index: u32, buffer: u32);
    safe BindBufferRange(target: u32, index: u32, buffer: u32, offset: usize, size: usize);
    safe BindFramebuffer(target: u32, framebuffer: u32);
    safe BindImageTexture(unit: u32, texture: u32, level: u32, layered: bool, layer: u32, access: u32, format: u32);
    safe BindSampler(unit: u32, sampler: u32);
    safe BindTexture(target: u32, texture: u32);
    safe BindTransformFeedback(target: u32, feedback: u32);
    safe BindVertexArray(array: u32);
    safe BindVertexBuffer(slot: u32, buffer: u32, offset: usize, stride: u32);
    safe BlendColor(red: f32, green: f32, blue: f32, alpha: f32);
    safe BlendEquationSeparate(color: u32, alpha: u32);
    safe BlendFuncSeparate(source: u32, target: u32, source_alpha: u32, target_alpha: u32);
    safe BlitFramebuffer(x0: i32, y0: i32, x1: i32, y1: i32, to_x0: i32, to_y0: i32, to_x1: i32, to_y1: i32, mask: u32, filter: u32);
    unsafe BufferData(target: u32, size: usize, bytes: *const u8, usage: u32);
    unsafe BufferSubData(target: u32, offset: usize, size: usize, bytes: *const u8);
    safe CheckFramebufferStatus(target: u32) -> u32;
    safe ClearBufferfi(buffer: u32, index: u32, depth: f32, stencil: u32);
    safe ClearBufferfv(buffer: u32, index: u32, bits: &[u32; 4]);
    safe ClearBufferiv(buffer: u32, index: u32, bits: &[u32; 4]);
    safe ClearBufferuiv(buffer: u32, index: u32, bits: &[u32; 4]);
    safe ClientWaitSync(fence: Fence, flags: u32, nanoseconds: u64) -> u32;
    safe ColorMask(red: bool, green: bool, blue: bool, alpha: bool);
    safe CompileShader(shader: u32);
    unsafe CompressedTexSubImage2D(target: u32, level: u32, x: u32, y: u32, width: u32, height: u32, format: u32, size: u32, bytes: *const u8);
    unsafe CompressedTexSubImage3D(target: u32, level: u32, x: u32, y: u32, z: u32, width: u32, height: u32, depth: u32, format: u32, size: u32, bytes: *const u8);
    safe CopyBufferSubData(source: u32, target: u32, source_offset: usize, target_offset: usize, size: usize);
    safe CreateProgram() -> u32;
    safe CreateShader(stage: u32) -> u32;
    safe CullFace(face: u32);
    unsafe DeleteBuffers(count: u32, names: *const u32);
    unsafe DeleteFramebuffers(count: u32, names: *const u32);
    safe DeleteProgram(program: u32);
    unsafe DeleteSamplers(count: u32, names: *const u32);
    safe DeleteShader(shader: u32);
    safe DeleteSync(fence: Fence);
    unsafe DeleteTextures(count: u32, names: *const u32);
    unsafe DeleteTransformFeedbacks(count: u32, names: *const u32);
    safe DepthFunc(compare: u32);
    safe DepthMask(writes: bool);
    safe DepthRangef(near: f32, far: f32);
    safe DetachShader(program: u32, shader: u32);
    safe Disable(switch: u32);
    safe DisableVertexAttribArray(location: u32);
    safe DispatchCompute(x: u32, y: u32, z: u32);
    safe DispatchComputeIndirect(offset: usize);
    safe DrawArrays(mode: u32, first: u32, count: u32);
    safe DrawArraysIndirect(mode: u32, offset: usize);
    safe DrawArraysInstanced(mode: u32, first: u32, count: u32, instances: u32);
    unsafe DrawBuffers(count: u32, buffers: *const u32);
    unsafe DrawElements(mode: u32, count: u32, kind: u32, offset: usize);
    safe DrawElementsIndirect(mode: u32, kind: u32, offset: usize);
    unsafe DrawElementsInstanced(mode: u32, count: u32, kind: u32, offset: usize, instances: u32);
    safe Enable(switch: u32);
    safe EnableVertexAttribArray(location: u32);
    safe EndQuery(target: u32);
    safe EndTransformFeedback();
    safe FenceSync(condition: u32, flags: u32) -> Fence;
    safe Finish();
    safe Flush();
    safe FramebufferParameteri(target: u32, name: u32, value: u32);
    safe FramebufferTexture2D(target: u32, attachment: u32, face: u32, texture: u32, level: u32);
    safe FramebufferTextureLayer(target: u32, attachment: u32, texture: u32, level: u32, layer: u32);
    safe FrontFace(winding: u32);
    unsafe GenBuffers(count: u32, names: *mut u32);
    unsafe GenFramebuffers(count: u32, names: *mut u32);
    unsafe GenQueries(count: u32, names: *mut u32);
    unsafe GenSamplers(count: u32, names: *mut u32);
    unsafe GenTextures(count: u32, names: *mut u32);
    unsafe GenTransformFeedbacks(count: u32, names: *mut u32);
    unsafe GenVertexArrays(count: u32, names: *mut u32);
    safe GenerateMipmap(target: u32);
    safe GetError() -> u32;
    unsafe GetFloatv(name: u32, values: *mut f32);
    unsafe GetIntegeri_v(name: u32, index: u32, values: *mut i32);
    unsafe GetIntegerv(name: u32, values: *mut i32);
    unsafe GetInternalformativ(target: u32, format: u32, name: u32, room: u32, values: *mut i32);
    unsafe GetProgramInfoLog(program: u32, room: u32, length: *mut u32, text: *mut u8);
    safe GetProgramiv(program: u32, name: u32, values: &mut [i32; 3]);
    safe GetQueryObjectuiv(query: u32, name: u32, value: &mut u32);
    unsafe GetShaderInfoLog(shader: u32, room: u32, length: *mut u32, text: *mut u8);
    safe GetString(name: u32) -> *const c_char;
    unsafe GetUniformLocation(program: u32, name: *const c_char) -> i32;
    unsafe InvalidateFramebuffer(target: u32, count: u32, attachments: *const u32);
    safe Hint(target: u32, mode: u32);
    safe LineWidth(width: f32);
    safe LinkProgram(program: u32);
    safe MapBufferRange(target: u32, offset: usize, size: usize, access: u32) -> *mut u8;
    safe MemoryBarrier(barriers: u32);
    safe PauseTransformFeedback();
    safe PixelStorei(name: u32, value: u32);
    safe PolygonOffset(factor: f32, units: f32);
    unsafe ReadPixels(x: u32, y: u32, width: u32, height: u32, format: u32, kind: u32, bytes: *mut u8);
    safe ResumeTransformFeedback();
    safe SampleMaski(word: u32, mask: u32);
    safe SamplerParameterf(sampler: u32, name: u32, value: f32);
    safe SamplerParameterfv(sampler: u32, name: u32, bits: &[u32; 4]);
    safe SamplerParameteri(sampler: u32, name: u32, value: u32);
    safe Scissor(x: u32, y: u32, width: u32, height: u32);
    unsafe ShaderSource(shader: u32, count: u32, texts: *const *const u8, lengths: *const u32);
    safe StencilFuncSeparate(face: u32, compare: u32, reference: u32, mask: u32);
    safe StencilMaskSeparate(face: u32, mask: u32);
    safe StencilOpSeparate(face: u32, fail: u32, depth_fail: u32, pass: u32);
    unsafe TexImage2D(target: u32, level: u32, internal: u32, width: u32, height: u32, border: u32, format: u32, kind: u32, bytes: *const u8);
    safe TexParameteri(target: u32, name: u32, value: u32);
    safe TexStorage2D(target: u32, levels: u32, format: u32, width: u32, height: u32);
    safe TexStorage2DMultisample(target: u32, samples: u32, format: u32, width: u32, height: u32, fixed: bool);
    safe TexStorage3D(target: u32, levels: u32, format: u32, width: u32, height: u32, depth: u32);
    unsafe TexSubImage2D(target: u32, level: u32, x: u32, y: u32, width: u32, height: u32, format: u32, kind: u32, bytes: *const u8);
    unsafe TexSubImage3D(target: u32, level: u32, x: u32, y: u32, z: u32, width: u32, height: u32, depth: u32, format: u32, kind: u32, bytes: *const u8);
    unsafe TransformFeedbackVaryings(program: u32, count: u32, names: *const *const c_char, mode: u32);
    unsafe Uniform1fv(location: i32, count: u32, words: *const u32);
    unsafe Uniform1iv(location: i32, count: u32, words: *const u32);
    unsafe Uniform1uiv(location: i32, count: u32, words: *const u32);
    unsafe Uniform2fv(location: i32, count: u32, words: *const u32);
    unsafe Uniform2iv(location: i32, count: u32, words: *const u32);
    unsafe Uniform2uiv(location: i32, count: u32, words: *const u32);
    unsafe Uniform3fv(location: i32, count: u32, words: *const u32);
    unsafe Uniform3iv(location: i32, count: u32, words: *const u32);
    unsafe Uniform3uiv(location: i32, count: u32, words: *const u32);
    safe Uniform4f(location: i32, x: f32, y: f32, z: f32, w: f32);
    unsafe Uniform4fv(location: i32, count: u32, words: *const u32);
    unsafe Uniform4iv(location: i32, count: u32, words: *const u32);
    unsafe Uniform4uiv(location: i32, count: u32, words: *const u32);
    unsafe UniformMatrix2fv(location: i32, count: u32, transposes: bool, words: *const u32);
    unsafe UniformMatrix2x3fv(location: i32, count: u32, transposes: bool, words: *const u32);
    unsafe UniformMatrix2x4fv(location: i32, count: u32, transposes: bool, words: *const u32);
    unsafe UniformMatrix3fv(location: i32, count: u32, transposes: bool, words: *const u32);
    unsafe UniformMatrix3x2fv(location: i32, count: u32, transposes: bool, words: *const u32);
    unsafe UniformMatrix3x4fv(location: i32, count: u32, transposes: bool, words: *const u32);
    unsafe UniformMatrix4fv(location: i32, count: u32, transposes: bool, words: *const u32);
    unsafe UniformMatrix4x2fv(location: i32, count: u32, transposes: bool, words: *const u32);
    unsafe UniformMatrix4x3fv(location: i32, count: u32, transposes: bool, words: *const u32);
    unsafe UnmapBuffer(target: u32) -> u8;
    safe UseProgram(program: u32);
    safe VertexAttribBinding(location: u32, slot: u32);
    safe VertexAttribFormat(location: u32, count: u32, kind: u32, normalized: bool, offset: u32);
    safe VertexAttribIFormat(location: u32, count: u32, kind: u32, offset: u32);
    safe VertexBindingDivisor(slot: u32, divisor: u32);
    safe Viewport(x: i32, y: i32, width: u32, height: u32);
    safe WaitSync(fence: Fence, flags: u32, timeout: u64);

    [BASE_INSTANCE] safe DrawArraysInstancedBaseInstance(mode: u32, first: u32, count: u32, instances: u32, first_instance: u32);
    [BASE_INSTANCE] unsafe DrawElementsInstancedBaseVertexBaseInstance(mode: u32, count: u32, kind: u32, offset: usize, instances: u32, base_vertex: i32, first_instance: u32);
    [BASE_VERTEX] unsafe DrawElementsInstancedBaseVertex(mode: u32, count: u32, kind: u32, offset: usize, instances: u32, base_vertex: i32);
    [BORDER_CLAMP] safe SamplerParameterIuiv(sampler: u32, name: u32, bits: &[u32; 4]);
    [BUFFER_STORAGE] unsafe BufferStorage(target: u32, size: usize, bytes: *const u8, flags: u32);
    [CLIP_CONTROL] safe ClipControl(origin: u32, depth: u32);
    [CONDITIONAL_RENDER] safe BeginConditionalRender(query: u32, mode: u32);
    [CONDITIONAL_RENDER] safe EndConditionalRender();
    [COPY_IMAGE] safe CopyImageSubData(source: u32, source_target: u32, source_level: u32, x: u32, y: u32, z: u32, to: u32, to_target: u32, to_level: u32, to_x: u32, to_y: u32, to_z: u32, width: u32, height: u32, depth: u32);
    [GEOMETRY_SHADER] safe FramebufferTexture(target: u32, attachment: u32, texture: u32, level: u32);
    [INDEXED_BLEND] safe BlendEquationSeparatei(index: u32, color: u32, alpha: u32);
    [INDEXED_BLEND] safe BlendFuncSeparatei(index: u32, source: u32, target: u32, source_alpha: u32, target_alpha: u32);
    [INDEXED_BLEND] safe ColorMaski(index: u32, red: bool, green: bool, blue: bool, alpha: bool);
    [INDEXED_BLEND] safe Disablei(switch: u32, index: u32);
    [INDEXED_BLEND] safe Enablei(switch: u32, index: u32);
    [MULTISAMPLE_ARRAY] safe TexStorage3DMultisample(target: u32, samples: u32, format: u32, width: u32, height: u32, depth: u32, fixed: bool);
    [MULTI_DRAW] unsafe MultiDrawArrays(mode: u32, firsts: *const u32, counts: *const u32, draws: u32);
    [MULTI_DRAW] unsafe MultiDrawElements(mode: u32, counts: *const u32, kind: u32, offsets: *const usize, draws: u32);
    [MULTI_DRAW_INDIRECT] safe MultiDrawArraysIndirect(mode: u32, offset: usize, count: u32, stride: u32);
    [MULTI_DRAW_INDIRECT] safe MultiDrawElementsIndirect(mode: u32, kind: u32, offset: usize, count: u32, stride: u32);
    [OFFSET_CLAMP] safe PolygonOffsetClamp(factor: f32, units: f32, clamp: f32);
    [PARALLEL_COMPILE] safe MaxShaderCompilerThreads(count: u32);
    [POLYGON_MODE] safe PolygonMode(face: u32, mode: u32);
    [ROBUSTNESS] safe GetGraphicsResetStatus() -> u32;
    [SAMPLE_SHADING] safe MinSampleShading(share: f32);
    [TESSELLATION] safe PatchParameteri(name: u32, value: u32);
    [TEXTURE_BARRIER] safe TextureBarrier();
    [TEXTURE_BUFFER] safe TexBufferRange(target: u32, format: u32, buffer: u32, offset: usize, size: usize);
    [TEXTURE_VIEW] safe TextureView(view: u32, target: u32, texture: u32, format: u32, first_level: u32, levels: u32, first_layer: u32, layers: u32);
    [TIMER_QUERY] safe GetQueryObjectui64v(query: u32, name: u32, value: &mut u64);
    [TIMER_QUERY] safe QueryCounter(query: u32, target: u32);
    [VIEWPORT_ARRAY] safe DepthRangeIndexedf(index: u32, near: f32, far: f32);
    [VIEWPORT_ARRAY] safe ScissorIndexed(index: u32, x: u32, y: u32, width: u32, height: u32);
    [VIEWPORT_ARRAY] safe ViewportIndexedf(index: u32, x: f32, y: f32, width: f32, height: f32);
}

/// The most of a compiler's complaint that is passed on.
const LOG_BYTES: usize = 2048;

impl Gl {
    /// # Safety
    /// `loader` must be that of the current context's driver.
    pub unsafe fn load(loader: Loader<'_>, disabled: &Disabled) -> Result<(Self, Extensions), OpenError> {
        // SAFETY: the caller vouches for the loader.
        let core = unsafe { Self::resolve(loader, |extension| extension.is_empty().then_some(""))? };
        let is_3_2 = (core.integer(gl::MAJOR_VERSION), core.integer(gl::MINOR_VERSION)) >= (3, 2);
        let providers = Providers::new(&core.string(gl::EXTENSIONS), is_3_2, disabled);
        // SAFETY: as above.
        let all = unsafe { Self::resolve(loader, |extension| providers.suffix(extension))? };
        Ok((all, providers.extensions()))
    }

    pub fn string(&self, name: u32) -> String {
        // SAFETY: GL returns null or a C string.
        unsafe { owned_text(self.GetString(name)) }
    }

    /// A limit's first value, or 0 if the host does not know it.
    pub fn integer(&self, name: u32) -> i32 {
        let mut values = [0; 4];
        // SAFETY: no limit has more than four values.
        unsafe { self.GetIntegerv(name, values.as_mut_ptr()) };
        values[0]
    }

    pub fn indexed_integer(&self, name: u32, index: u32) -> i32 {
        let mut values = [0; 4];
        // SAFETY: no limit has more than four values.
        unsafe { self.GetIntegeri_v(name, index, values.as_mut_ptr()) };
        values[0]
    }

    /// A limit's first two values.
    pub fn floats(&self, name: u32) -> [f32; 2] {
        let mut values = [0.0; 4];
        // SAFETY: no limit has more than four values.
        unsafe { self.GetFloatv(name, values.as_mut_ptr()) };
        [values[0], values[1]]
    }

    /// The sample counts of a format's multisample textures, padded with zeroes.
    pub fn sample_counts(&self, format: u32) -> [i32; 16] {
        let mut counts = [0; 16];
        // SAFETY: the list has the room stated.
        unsafe { self.GetInternalformativ(gl::TEXTURE_2D_MULTISAMPLE, format, gl::SAMPLES, 16, counts.as_mut_ptr()) };
        counts
    }

    /// A new name from one of the `Gen` functions.
    pub fn generate(&self, function: unsafe fn(&Self, u32, *mut u32)) -> u32 {
        let mut name = 0;
        // SAFETY: each of them writes as many names as it is told.
        unsafe { function(self, 1, &mut name) };
        name
    }

    /// Deletes a name with one of the `Delete` functions. Name 0 is ignored.
    pub fn delete(&self, function: unsafe fn(&Self, u32, *const u32), name: u32) {
        // SAFETY: each of them reads as many names as it is told.
        unsafe { function(self, 1, &name) };
    }

    #[inline]
    pub fn switch(&self, switch: u32, is_on: bool) {
        if is_on { self.Enable(switch) } else { self.Disable(switch) }
    }

    pub fn draw_buffers(&self, buffers: &[u32]) {
        // SAFETY: the count is the list's.
        unsafe { self.DrawBuffers(buffers.len() as u32, buffers.as_ptr()) };
    }

    /// Gives the buffer bound to `target` new storage that holds `bytes`.
    pub fn fill_buffer(&self, target: u32, bytes: &[u8], usage: u32) {
        // SAFETY: the size is that of the bytes.
        unsafe { self.BufferData(target, bytes.len(), bytes.as_ptr(), usage) };
    }

    /// Gives the buffer bound to `target` new storage, whose contents are undefined.
    pub fn allocate_buffer(&self, target: u32, size: u32, usage: u32) {
        // SAFETY: no bytes are read.
        unsafe { self.BufferData(target, size as usize, ptr::null(), usage) };
    }

    pub fn is_nvidia(&self) -> bool {
        self.string(gl::VENDOR).contains("NVIDIA")
    }

    /// Writes to the buffer bound to `target` through a map with this further `access`, unless the host gives none.
    pub fn write_mapped(&self, target: u32, offset: usize, bytes: Bulk<'_>, access: u32) -> bool {
        let mapped = self.MapBufferRange(target, offset, bytes.len(), gl::MAP_WRITE_BIT | access);
        // SAFETY: the map is as long as `bytes`, and is not used once unmapped.
        !mapped.is_null()
            && unsafe {
                copying::copy(bytes, mapped);
                self.UnmapBuffer(target) != 0
            }
    }

    /// Shows `reader` bytes of the buffer bound to `target`.
    pub fn lend_buffer(
        &self,
        target: u32,
        offset: u32,
        size: u32,
        reader: impl FnOnce(Bulk<'_>),
    ) -> Result<(), Failure> {
        let mapped = self.MapBufferRange(target, offset as usize, size as usize, gl::MAP_READ_BIT);
        if mapped.is_null() {
            return Err(Failure::OutOfMemory);
        }
        // SAFETY: the map is this long, and is not used once unmapped.
        unsafe {
            reader(Bulk::from_raw(mapped, size as usize));
            self.UnmapBuffer(target);
        }
        Ok(())
    }

    pub fn uniform_location(&self, program: u32, name: &CStr) -> Option<i32> {
        // SAFETY: the name is a C string.
        Some(unsafe { self.GetUniformLocation(program, name.as_ptr()) }).filter(|&location| location >= 0)
    }

    /// The text from one of the `InfoLog` functions.
    pub fn log(&self, function: unsafe fn(&Self, u32, u32, *mut u32, *mut u8), object: u32) -> String {
        let mut text = [0; LOG_BYTES];
        // SAFETY: the text has the room stated.
        unsafe { function(self, object, LOG_BYTES as u32, ptr::null_mut(), text.as_mut_ptr()) };
        CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy().trim().to_owned()
    }

    /// Runs `work` and reports any error that it raises. Asking may stall the host, so draws never do.
    pub fn checked(&self, what: &'static str, work: impl FnOnce()) -> Result<(), Failure> {
        let earlier = self.GetError();
        if earlier != gl::NO_ERROR {
            tracing::debug!("the host's OpenGL ES raised {earlier:#x} in an earlier call");
        }
        work();
        match self.GetError() {
            gl::NO_ERROR => Ok(()),
            gl::OUT_OF_MEMORY => Err(Failure::OutOfMemory),
            gl::CONTEXT_LOST => Err(Failure::DeviceLost("the host's context was reset".into())),
            error => Err(Failure::unsupported(format!("the host's OpenGL ES refuses {what} (error {error:#x})"))),
        }
    }
}
