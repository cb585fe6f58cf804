//! Compiling: the step from source text, whose results the disk cache keeps.

use std::sync::Arc;

use mgpipe_cache::Cache;
use mgpipe_core::capabilities::Capabilities;
use serde::{Deserialize, Serialize};

use crate::front::{self, precompiled};
use crate::link::{self, LinkOptions, Program};
use crate::lower::{self, Lowered};
use crate::{Lacks, Options, Part, Result, Stage, binary, device, ensure};

/// The front end recurses as deeply as expressions nest, and the application's stack may be small. Only pages in use cost memory,
/// but a 32-bit program is short of addresses too.
const STACK_SIZE: usize = if usize::BITS < 64 { 32 << 20 } else { 256 << 20 };
const MAX_SOURCE_SIZE: usize = 4 << 20;

/// What became of the shaders of one stage.
#[derive(Serialize, Deserialize)]
struct Outcome {
    compiled: bool,
    log: String,
    /// Or why they do not link by themselves.
    lowered: Result<Lowered>,
}

impl Outcome {
    fn refused(log: String) -> Self {
        Self { compiled: false, lowered: Err(log.clone()), log }
    }
}

/// The result of compiling one shader. Clones share it.
#[derive(Clone)]
pub struct Shader {
    stage: Stage,
    /// None for SPIR-V.
    source: Option<Arc<[u8]>>,
    outcome: Arc<Outcome>,
}

impl Shader {
    pub fn stage(&self) -> Stage {
        self.stage
    }

    pub fn compiled(&self) -> bool {
        self.outcome.compiled
    }

    pub fn log(&self) -> &str {
        &self.outcome.log
    }
}

pub struct Compiler {
    options: Options,
    cache: Option<Cache>,
}

impl Compiler {
    pub fn new(options: Options, cache: Option<Cache>) -> Self {
        Self { options, cache }
    }

    /// The same, for a device that lacks other things.
    pub fn lacking(&self, lacks: Lacks) -> Self {
        Self { options: Options { lacks, ..self.options.clone() }, cache: self.cache.clone() }
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    pub fn compile(&self, stage: Stage, source: &[u8]) -> Shader {
        Shader { stage, source: Some(source.into()), outcome: Arc::new(self.translate(stage, &[source])) }
    }

    /// Takes one entry point of a SPIR-V module, with these numbers and values for its specialisation constants.
    pub fn specialize(&self, stage: Stage, binary: &[u8], entry_point: &str, constants: &[(u32, u32)]) -> Shader {
        let lowered = on_large_stack(|| {
            lower::lower(stage, precompiled::translate(stage, binary, entry_point, constants)?, &self.options.limits)
        });
        let outcome = match lowered.flatten() {
            Ok(lowered) => Outcome { compiled: true, log: String::new(), lowered: Ok(lowered) },
            Err(why) => Outcome::refused(as_log(why)),
        };
        Shader { stage, source: None, outcome: Arc::new(outcome) }
    }

    /// Links compiled shaders. The error is the program's info log.
    pub fn link(&self, shaders: &[Shader], options: &LinkOptions) -> Result<Program> {
        let precompiled = shaders.iter().filter(|shader| shader.source.is_none()).count();
        ensure!(
            [0, shaders.len()].contains(&precompiled),
            "error: SPIR-V and GLSL shaders cannot be linked together\n"
        );
        let stages = Stage::ALL.into_iter().filter_map(|stage| self.link_stage(stage, shaders).transpose());
        let mut program = stages
            .collect::<Result<_>>()
            .and_then(|stages| link::link(stages, options, &self.options))
            .map_err(as_log)?;
        if precompiled > 0 {
            program.reflection.forget_names();
        }
        Ok(program)
    }

    /// Refuses linked programs that the server of this device would refuse to run together. The error is an info log.
    pub fn check_on(&self, device: &Capabilities, parts: &[Part]) -> Result {
        let entry = self.cache.as_ref().map(|cache| {
            let programs: Vec<_> = parts.iter().map(|part| (part.program, part.stages)).collect();
            let device = format!("{} {:?} {:?}", env!("CARGO_PKG_VERSION"), device.features, device.limits);
            cache.entry(&[binary::BUILD, device.as_bytes(), &binary::encode(&(self.options.compatibility, programs))])
        });
        if entry.as_ref().is_some_and(|entry| entry.load().is_some()) {
            return Ok(());
        }
        on_large_stack(|| device::check(parts, self.options.compatibility, device)).flatten().map_err(as_log)?;
        entry.inspect(|entry| entry.store(b"accepted"));
        Ok(())
    }

    fn link_stage(&self, stage: Stage, shaders: &[Shader]) -> Result<Option<Lowered>> {
        let shaders: Vec<_> = shaders.iter().filter(|shader| shader.stage == stage).collect();
        ensure!(shaders.iter().all(|shader| shader.compiled()), "a {stage} shader has not been compiled successfully");
        match shaders[..] {
            [] => Ok(None),
            [shader] => shader.outcome.lowered.clone().map(Some),
            _ => {
                let sources: Option<Vec<_>> = shaders.iter().map(|shader| shader.source.as_deref()).collect();
                self.translate(stage, &sources.ok_or("a stage can have only one SPIR-V shader")?).lowered.map(Some)
            }
        }
    }

    fn translate(&self, stage: Stage, sources: &[&[u8]]) -> Outcome {
        if sources.iter().any(|source| source.len() > MAX_SOURCE_SIZE) {
            return Outcome::refused(as_log(format!("the source is longer than {MAX_SOURCE_SIZE} bytes")));
        }
        let settings = binary::encode(&(&self.options, stage));
        let entry = self.cache.as_ref().map(|cache| cache.entry(&[&[binary::BUILD, &settings], sources].concat()));
        if let Some(outcome) = entry.as_ref().and_then(|entry| binary::decode(&entry.load()?)) {
            return outcome;
        }
        match on_large_stack(|| translate(stage, sources, &self.options)) {
            Ok(outcome) => {
                entry.inspect(|entry| entry.store(&binary::encode(&outcome)));
                outcome
            }
            Err(why) => Outcome::refused(as_log(why)),
        }
    }
}

pub(crate) fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    mgpipe_files::panics::watch();
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().name("mgpipe-glsl".into()).stack_size(STACK_SIZE);
        let thread = mgpipe_posix::without_asynchronous_signals(|| builder.spawn_scoped(scope, work));
        let thread = thread.map_err(|why| format!("the compiler could not start: {why}"))?;
        thread.join().map_err(|_| "the compiler cannot handle this shader".to_owned())
    })
}

fn translate(stage: Stage, sources: &[&[u8]], options: &Options) -> Outcome {
    let mut log = String::new();
    match front::translate(stage, sources, options, &mut log) {
        Ok(linked) => {
            let lowered = linked.and_then(|translation| lower::lower(stage, translation, &options.limits));
            Outcome { compiled: true, log, lowered }
        }
        Err(why) => Outcome::refused(log + &as_log(why)),
    }
}

/// A message that names its place is a line of a log already. The others are bare sentences.
fn as_log(message: String) -> String {
    if message.ends_with('\n') { message } else { format!("error: {message}\n") }
}
