//! Compiling: the step that needs glslang, and whose results the disk cache keeps.

use std::sync::Arc;

use mgpipe_cache::Cache;
use serde::{Deserialize, Serialize};

use crate::front::{Sources, Translation};
use crate::link::{self, LinkOptions, Program};
use crate::lower::{self, Lowered};
use crate::{Options, Result, Stage, binary, ensure};

/// glslang recurses as deeply as expressions nest, and the application's stack may be small. Only pages in use cost memory.
const STACK_SIZE: usize = 256 << 20;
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
    source: Arc<[u8]>,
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

    pub fn options(&self) -> &Options {
        &self.options
    }

    pub fn compile(&self, stage: Stage, source: &[u8]) -> Shader {
        Shader { stage, source: source.into(), outcome: Arc::new(self.translate(stage, &[source])) }
    }

    /// Links compiled shaders. The error is the program's info log.
    pub fn link(&self, shaders: &[Shader], options: &LinkOptions) -> Result<Program> {
        let stages = Stage::ALL.into_iter().filter_map(|stage| self.link_stage(stage, shaders).transpose());
        let program = link::link(stages.collect::<Result<_>>().map_err(as_log)?, options, &self.options);
        program.map_err(as_log)
    }

    fn link_stage(&self, stage: Stage, shaders: &[Shader]) -> Result<Option<Lowered>> {
        let shaders: Vec<_> = shaders.iter().filter(|shader| shader.stage == stage).collect();
        ensure!(shaders.iter().all(|shader| shader.compiled()), "a {stage} shader has not been compiled successfully");
        match shaders[..] {
            [] => Ok(None),
            [shader] => shader.outcome.lowered.clone().map(Some),
            _ => {
                let sources: Vec<_> = shaders.iter().map(|shader| &*shader.source).collect();
                self.translate(stage, &sources).lowered.map(Some)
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
        let options = &self.options;
        let outcome = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().name("mgpipe-glsl".into()).stack_size(STACK_SIZE);
            let thread = thread.spawn_scoped(scope, || translate(stage, sources, options));
            thread.map_err(|why| why.to_string())?.join().map_err(|_| "it met an internal error".to_owned())
        });
        match outcome {
            Ok(outcome) => {
                entry.inspect(|entry| entry.store(&binary::encode(&outcome)));
                outcome
            }
            Err(why) => Outcome::refused(as_log(format!("the compiler could not run: {why}"))),
        }
    }
}

fn translate(stage: Stage, sources: &[&[u8]], options: &Options) -> Outcome {
    let mut log = String::new();
    let compiled = Sources::preprocess(stage, sources, options).and_then(|sources| {
        log = sources.warnings();
        let Translation { interface, words } = sources.translate(options)?;
        Ok(words.and_then(|words| lower::lower(stage, sources.version(), interface, &words, &options.limits)))
    });
    match compiled {
        Ok(lowered) => Outcome { compiled: true, log, lowered },
        Err(why) => Outcome::refused(log + &as_log(why)),
    }
}

/// glslang's messages are lines of a log already; ours are bare sentences.
fn as_log(message: String) -> String {
    if message.ends_with('\n') { message } else { format!("ERROR: {message}\n") }
}
