//! From the pipe's SPIR-V to ESSL.

mod blocks;
mod constants;
mod images;
mod interface;
mod module;
mod sampling;
mod variant;

pub use constants::Constant;
pub use interface::Traits;
pub use sampling::uniform_name as sampling_name;
pub use variant::{Counting, OUTLINE_OFFSET, Outlines, Variant};

use crate::{
    capabilities, gl,
    host::{Extensions, Gl},
};
use mgpipe_backend::{Counters, Failure, Options, Program, Result};
use mgpipe_cache::Cache;
use mgpipe_core::state::Stage;
use module::Module;
use spirv_cross2::{
    Compiler,
    compile::{CompilableTarget, glsl::GlslVersion},
    targets::Glsl,
};
use std::ffi::CString;
use zerocopy::IntoBytes;

/// The extensions whose syntax the translator may emit without asking for them.
const IMPLIED: Extensions = Extensions::CLIP_DISTANCE
    .union(Extensions::DUAL_SOURCE)
    .union(Extensions::GEOMETRY_POINT_SIZE)
    .union(Extensions::GEOMETRY_SHADER)
    .union(Extensions::IMAGE_FORMATS)
    .union(Extensions::TESSELLATION_POINT_SIZE)
    .union(Extensions::VIEWPORT_ARRAY);

/// A program as the host takes it.
pub struct Translation {
    pub sources: Vec<(Stage, String)>,
    /// The plain uniforms that hold the constants, by offset; or `None` if they stay in a block.
    pub constants: Option<Vec<Constant>>,
    /// The outputs that feedback captures, and the host's mode for them.
    pub captures: Option<(Vec<CString>, u32)>,
    pub traits: Traits,
}

#[derive(Clone)]
pub struct Translator {
    version: GlslVersion,
    extensions: Extensions,
    /// The largest block of constants that is sure to fit plain uniforms, which hosts update far faster than a buffer.
    plain_constant_bytes: u32,
    /// A stage with this many uniform blocks may have no room for one of constants.
    stage_blocks: usize,
    /// NVIDIA's compiler takes arrays that differ in precision for different types.
    keeps_precisions: bool,
    cache: Option<Cache>,
}

impl Translator {
    pub fn new(gl: &Gl, extensions: Extensions, options: &Options) -> Self {
        let vectors = gl.integer(gl::MAX_VERTEX_UNIFORM_VECTORS).min(gl.integer(gl::MAX_FRAGMENT_UNIFORM_VECTORS));
        Self {
            version: if extensions.contains(Extensions::VERSION_3_2) {
                GlslVersion::Glsl320Es
            } else {
                GlslVersion::Glsl310Es
            },
            extensions,
            // Half leaves room for the host's own uniforms, and for stages with lower limits.
            plain_constant_bytes: if options.disabled.hides("plain_uniforms") { 0 } else { vectors as u32 * 16 / 2 },
            stage_blocks: capabilities::least_uniform_blocks(gl, extensions),
            keeps_precisions: !gl.is_nvidia(),
            cache: options.cache_folder.as_ref().map(|folder| Cache::new(folder.join("essl"), Cache::DEFAULT_CAPACITY)),
        }
    }

    pub fn translate(&self, program: &Program, variant: &Variant, counters: &mut Counters) -> Result<Translation> {
        let mut modules = program.modules.iter().map(Module::parse).collect::<Result<Vec<_>>>()?;
        let constant_bytes = program.interface.constant_bytes;
        let is_full = |module: &Module| {
            let slots = program.interface.uniform_buffers.iter().flatten();
            slots.filter(|slot| slot.stages.contains(module.stage.into())).count() >= self.stage_blocks
        };
        let constants = (constant_bytes <= self.plain_constant_bytes || modules.iter().any(is_full))
            .then(|| constants::make_plain(&mut modules, constant_bytes))
            .flatten();
        let ((outline, mut traits), captures) = match &modules[..] {
            [.., producer, fragment] => (interface::describe(producer, fragment), interface::captures(producer)?),
            _ => Default::default(),
        };

        let (mut sources, mut producer) = (Vec::new(), None);
        for mut module in modules {
            let stage = module.stage;
            if !self.keeps_precisions {
                module.undecorate(|_, kind| kind == rspirv::spirv::Decoration::RelaxedPrecision);
            }
            traits.asks_of_textures |= sampling::rewrite(&mut module, variant.biases_levels);
            let gathering = (stage == Stage::Vertex).then(|| interface::split_input_arrays(&mut module));
            interface::name_all(&mut module, producer.replace(stage), constants_binding(program));
            blocks::wrap_vertex_arrays(&mut module)?;
            blocks::allow_loads(&mut module);
            images::separate_accesses(&mut module);
            images::hide_float_exchanges(&mut module);
            let formats = images::hide_formats(&mut module);
            let mut source = self.cached_source(&module.assemble(), counters)?;
            formats.iter().for_each(|[stand_in, real]| source = source.replace(stand_in, real));
            images::restore_volatile(&mut source);
            images::restore_float_exchanges(&mut source);
            blocks::declare_padded(&module, &mut source);
            interface::put_invariant_first(&mut source);
            if stage == Stage::Fragment {
                interface::allow_reading_viewport(&mut source);
            }
            traits.has_unformatted_images |= images::declare_formats(&mut source, &variant.image_formats);
            if let Some((declarations, code)) = gathering.filter(|(_, code)| !code.is_empty()) {
                variant::wrap(&mut source, &declarations, &code, "");
            }
            sources.push((stage, source));
        }
        variant.apply(&mut sources, &outline, &self.geometry_header())?;
        // Only the plain program captures.
        Ok(Translation { sources, constants, captures: captures.filter(|_| *variant == Variant::default()), traits })
    }

    /// The lines that enable whichever extensions bring `abilities` here.
    fn directives(&self, abilities: Extensions) -> String {
        (self.extensions & abilities)
            .names()
            .map(|name| format!("#ifdef {name}\n#extension {name} : enable\n#endif\n"))
            .collect()
    }

    fn geometry_header(&self) -> String {
        let version = if self.version == GlslVersion::Glsl320Es { 320 } else { 310 };
        format!("#version {version} es\n{}", self.directives(IMPLIED | Extensions::NO_PERSPECTIVE))
    }

    fn cached_source(&self, words: &[u32], counters: &mut Counters) -> Result<String> {
        let settings = format!("{} {:?} {IMPLIED:?}", env!("CARGO_PKG_VERSION"), self.extensions);
        let entry = self.cache.as_ref().map(|cache| cache.entry(&[settings.as_bytes(), words.as_bytes()]));
        if let Some(source) = entry.as_ref().and_then(|entry| String::from_utf8(entry.load()?).ok()) {
            counters.add("cache.essl.hits", 1);
            return Ok(source);
        }
        counters.add("cache.essl.misses", 1);
        let source =
            self.source(words).map_err(|error| Failure::unsupported(format!("a shader has no ESSL form: {error}")))?;
        entry.inspect(|entry| entry.store(source.as_bytes()));
        Ok(source)
    }

    fn source(&self, words: &[u32]) -> std::result::Result<String, spirv_cross2::SpirvCrossError> {
        let mut compiler = Compiler::<Glsl>::new(spirv_cross2::Module::from_words(words))?;
        compiler.add_header_line(self.directives(IMPLIED))?;
        if self.extensions.contains(Extensions::SHADOW_LOD) {
            compiler.require_extension("GL_EXT_texture_shadow_lod")?;
        }
        let mut options = Glsl::options();
        options.version = self.version;
        options.es_default_float_precision_highp = true;
        options.support_nonzero_base_instance = false;
        Ok(compiler.compile(&options)?.to_string())
    }
}

/// What a program becomes on a host that has every extension. It needs no device.
pub fn to_essl(program: &Program) -> Result<Vec<(Stage, String)>> {
    let (version, extensions) = (GlslVersion::Glsl320Es, Extensions::all());
    let translator = Translator {
        keeps_precisions: true,
        version,
        extensions,
        plain_constant_bytes: 2048,
        stage_blocks: 14,
        cache: None,
    };
    Ok(translator.translate(program, &Variant::default(), &mut Counters::default())?.sources)
}

/// The uniform buffer binding of constants that stay in a block: the first that the program leaves free.
pub fn constants_binding(program: &Program) -> u32 {
    program.interface.uniform_buffers.len() as u32
}
