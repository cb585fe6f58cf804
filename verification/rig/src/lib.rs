//! A small client that calls a [`Server`] directly, with no GL between.

mod devices;

pub use devices::{BACKENDS, open};

use mgpipe_backend::{Backend, Blob};
use mgpipe_core::{
    Format, Handle,
    calls::*,
    kind,
    resource::*,
    state::{self, Stage},
};
use mgpipe_glsl::{Compiler, Key, LinkOptions, Options, compose};
use mgpipe_server::{Event, Server, Settings};
use std::{
    collections::BTreeMap,
    iter,
    ops::{Deref, DerefMut},
    ptr::NonNull,
    sync::Arc,
    time::Duration,
};

/// A server with a current context. Its helpers panic at a fault.
pub struct Rig {
    server: Server,
    /// The last slot or serial given out.
    minted: u32,
    counts: BTreeMap<&'static str, u64>,
}

impl Deref for Rig {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

impl DerefMut for Rig {
    fn deref_mut(&mut self) -> &mut Server {
        &mut self.server
    }
}

/// The shape of a single-sampled texture with one level and one layer.
pub fn plane(format: Format, [width, height]: [u32; 2]) -> TextureShape {
    TextureShape { size: [width, height, 1], format, levels: 1, samples: 1, ..TextureShape::default() }
}

/// A page of zeroes, as a client might hand over.
pub fn blob() -> Blob {
    #[repr(align(4096))]
    struct Page(#[expect(dead_code, reason = "it is reached by its address")] [u8; 4096]);

    let mut page = Box::new(Page([0; _]));
    let bytes = NonNull::slice_from_raw_parts(NonNull::from(&mut *page).cast(), size_of::<Page>());
    // SAFETY: the box keeps the page where it is.
    unsafe { Blob::new(bytes, None, Arc::new(page)) }
}

/// Compiles GLSL to the payload and the modules of a `create_program`, capturing the named outputs.
pub fn compile(sources: &[(Stage, &str)], captured: &[&str]) -> (CreateProgram, Vec<u8>) {
    let compiler = Compiler::new(Options::everything(), None);
    let compile =
        |&(stage, text): &(Stage, &str)| compiler.compile(mgpipe_glsl::Stage::ALL[stage as usize], text.as_bytes());
    let shaders: Vec<_> = sources.iter().map(compile).collect();
    let options =
        LinkOptions { feedback_varyings: captured.iter().map(|&name| name.into()).collect(), ..Default::default() };
    let logs: String = shaders.iter().map(|shader| shader.log()).collect();
    let program = compiler.link(&shaders, &options).unwrap_or_else(|error| panic!("{logs}{error}"));
    let variant = compose(&[(&program).into()], &Key::default()).expect("one program composes");

    let (mut call, mut bytes) = (CreateProgram::default(), Vec::new());
    for (stage, words) in variant.modules {
        call.stage_bytes[stage as usize] = 4 * words.len() as u32;
        bytes.extend(words.iter().flat_map(|word| word.to_le_bytes()));
    }
    (call, bytes)
}

impl Rig {
    pub fn new(backend: Box<dyn Backend>, settings: Settings) -> Self {
        let mut rig = Self { server: Server::new(backend, settings), minted: 0, counts: BTreeMap::new() };
        let context = rig.mint();
        rig.enter_thread().unwrap();
        rig.create_context(&CreateContext { context }).unwrap();
        rig.switch_context(&SwitchContext { context }).unwrap();
        rig
    }

    /// A handle that nothing has had.
    pub fn mint<K>(&mut self) -> Handle<K> {
        self.minted += 1;
        Handle::new(self.minted, 1)
    }

    /// Takes the queued events, apart from statistics.
    pub fn events(&mut self) -> Vec<Event> {
        let mut events: Vec<_> = iter::from_fn(|| self.server.next_event()).collect();
        events.retain(|event| {
            let &Event::Count { name, amount } = event else { return true };
            *self.counts.entry(name).or_default() += amount;
            false
        });
        events
    }

    /// Waits for all work, and takes the events up to the progress that says so.
    pub fn finish(&mut self) -> Vec<Event> {
        self.minted += 1;
        let serial = self.minted.into();
        self.flush(&Flush { serial }).unwrap();
        while self.is_busy() {
            self.poll(Duration::from_secs(1)).unwrap();
        }
        let mut events = self.events();
        assert_eq!(events.pop(), Some(Event::Progress { serial }));
        events
    }

    /// Waits for all work, none of which was refused, and takes a statistic's count since it was last taken.
    pub fn take_count(&mut self, name: &str) -> u64 {
        assert_eq!(self.finish(), []);
        self.counts.remove(name).unwrap_or(0)
    }

    /// The answer to the read just made. Nothing before it may have been refused.
    pub fn reply(&mut self) -> Vec<u8> {
        match self.events().into_iter().next() {
            Some(Event::Reply { bytes, .. }) => bytes,
            other => panic!("{other:?} came before any reply"),
        }
    }

    pub fn buffer(&mut self, bytes: &[u8]) -> BufferRange {
        let (buffer, size) = (self.mint(), bytes.len() as u32);
        self.create_buffer(&CreateBuffer { buffer, size, ..Default::default() }).unwrap();
        self.write_buffer(&WriteBuffer { buffer, ..Default::default() }, bytes.into()).unwrap();
        BufferRange { buffer, offset: 0, size }
    }

    pub fn texture(&mut self, shape: TextureShape) -> Handle<kind::Texture> {
        let texture = self.mint();
        self.create_texture(&CreateTexture { texture, shape }).unwrap();
        texture
    }

    /// Binds one aspect of the first level of a texture to slot 0, with a sampler that takes the nearest texel.
    pub fn bind_texture(
        &mut self,
        texture: Handle<kind::Texture>,
        shape: &TextureShape,
        aspect: Aspect,
    ) -> state::TextureBinding {
        let TextureShape { target, format, size: [.., layers], .. } = *shape;
        let state = TextureView {
            texture,
            layers: layers as u16,
            swizzle: IDENTITY,
            target,
            format,
            aspect,
            levels: 1,
            ..Default::default()
        };
        let binding @ state::TextureBinding { view, sampler } =
            state::TextureBinding { view: self.mint(), sampler: self.mint() };
        self.create_texture_view(&CreateTextureView { view, state }).unwrap();
        self.create_sampler(&CreateSampler { sampler, ..Default::default() }).unwrap();
        self.set_textures(&SetTextures { first: 0 }, &[binding]).unwrap();
        binding
    }

    /// Makes and binds a program that [`compile`] gave.
    pub fn bind_new_program(&mut self, (call, modules): &(CreateProgram, Vec<u8>)) -> Handle<kind::Program> {
        let program = self.mint();
        self.create_program(&CreateProgram { program, ..*call }, modules.as_slice().into()).unwrap();
        self.bind_program(&BindProgram { program }).unwrap();
        program
    }

    pub fn bind_new_render_state(&mut self, state: state::RenderState) -> Handle<kind::RenderState> {
        let render_state = self.mint();
        self.create_render_state(&CreateRenderState { render_state, state }).unwrap();
        self.bind_render_state(&BindRenderState { render_state }).unwrap();
        render_state
    }

    pub fn bind_new_layout(&mut self, attributes: &[state::VertexAttribute]) -> Handle<kind::VertexLayout> {
        let layout = self.mint();
        self.create_vertex_layout(&CreateVertexLayout { layout }, attributes).unwrap();
        self.bind_vertex_layout(&BindVertexLayout { layout }).unwrap();
        layout
    }

    /// Makes `image` the only image drawn to.
    pub fn attach(&mut self, image: Image, size: [u32; 2], samples: u8) {
        let call = SetFramebuffer { size, samples, ..Default::default() };
        if image.format.aspects() == Aspects::COLOR {
            self.set_framebuffer(&call, &[image]).unwrap();
        } else {
            self.set_framebuffer(&SetFramebuffer { depth_stencil: image, ..call }, &[]).unwrap();
        }
    }

    /// Draws one triangle, without indices.
    pub fn draw_triangle(&mut self) {
        let assembly = state::Assembly { topology: state::Topology::Triangles, ..Default::default() };
        let range = state::DrawRange { count: 3, ..Default::default() };
        self.draw(&Draw { assembly, instances: 1, first_instance: 0 }, &[range]).unwrap();
    }
}
