//! What linking makes: the compiler's program, and the values that the application gives its uniforms and blocks.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use mgpipe_glsl::{Basic, LinkOptions, Location, Numeric, Place, Reflection, Stage, TextureSlot};

use super::Choice;
use super::variant::Variant;
use crate::state::prelude::*;

pub struct Executable {
    /// Never used again in the share group, so a variant can name an executable without keeping it alive.
    pub identity: u64,
    pub program: mgpipe_glsl::Program,
    pub gathers: bool,
    pub fetched_slots: Vec<bool>,
    /// By uniform location.
    pub targets: Box<[Target]>,
    pub values: RefCell<Values>,
    /// Those whose last part this is, most recently used first.
    pub variants: RefCell<Vec<Rc<Variant>>>,
    /// Whoever changes a unit in the values empties this.
    pub choice: RefCell<Option<Choice>>,
}

/// What a uniform location leads to, worked out once so that setting it is quick.
#[derive(Clone, Copy)]
pub enum Target {
    Unassigned,
    Inactive,
    Constant(Numeric, Elements),
    Sampler(Elements),
    Image(Elements),
}

/// An element of a uniform, and those after it.
#[derive(Clone, Copy)]
pub struct Elements {
    /// A word of the constants, or a slot.
    pub first: usize,
    pub remaining: usize,
    pub in_array: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Unit {
    pub index: u16,
    /// Whether the application or the shader chose it.
    pub chosen: bool,
}

pub struct Values {
    pub constants: Box<[u32]>,
    /// The words that have changed since `generation` began.
    pub changed: Range<usize>,
    pub generation: u64,
    /// By slot.
    pub sampler_units: Box<[Unit]>,
    pub image_units: Box<[Unit]>,
    /// By block index.
    pub uniform_bindings: Box<[u32]>,
    pub storage_bindings: Box<[u32]>,
}

impl Values {
    /// Returns whether that changed anything.
    #[inline(always)]
    pub fn write(&mut self, first: usize, words: &[u32]) -> bool {
        let (end, changed) = (first + words.len(), &self.changed);
        let stored = &mut self.constants[first..end];
        // A loop, since a call of `memcmp` costs more than comparing a vector or a matrix.
        if stored.iter().zip(words).fold(0, |difference, (old, new)| difference | (old ^ new)) == 0 {
            return false;
        }
        stored.copy_from_slice(words);
        self.changed = if changed.is_empty() { first..end } else { changed.start.min(first)..changed.end.max(end) };
        true
    }
}

fn target(reflection: &Reflection, location: Location) -> Target {
    let (uniform, element) = match location {
        Location::Unassigned => return Target::Unassigned,
        Location::Inactive => return Target::Inactive,
        Location::Element { uniform, element } => (&reflection.uniforms[uniform as usize], element),
    };
    let elements = |first: u32| Elements {
        first: first as usize,
        remaining: (uniform.array_size.unwrap_or(1) - element) as usize,
        in_array: uniform.array_size.is_some(),
    };
    match (uniform.ty, uniform.place) {
        (Basic::Numeric(numeric), Place::Constant { offset }) => {
            Target::Constant(numeric, elements((offset + element * reflection.array_stride(numeric)) / 4))
        }
        (Basic::Sampler(_), Place::Slot(slot)) => Target::Sampler(elements(slot + element)),
        (Basic::Image(_), Place::Slot(slot)) => Target::Image(elements(slot + element)),
        _ => Target::Unassigned,
    }
}

impl Executable {
    pub fn new(state: &GlState, program: mgpipe_glsl::Program) -> Rc<Self> {
        let reflection = &program.reflection;
        let units = |slots: &[TextureSlot]| {
            slots.iter().map(|slot| Unit { index: slot.unit as u16, chosen: slot.has_binding }).collect()
        };
        let values = Values {
            constants: reflection.constants.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)).collect(),
            changed: 0..0,
            generation: 1,
            sampler_units: units(&reflection.sampler_slots),
            image_units: units(&reflection.image_slots),
            uniform_bindings: reflection.uniform_blocks.iter().map(|block| block.binding).collect(),
            storage_bindings: reflection.storage_blocks.iter().map(|block| block.binding).collect(),
        };
        let executables = &state.shared.programs.executables;
        Rc::new(Self {
            identity: executables.replace(executables.get() + 1),
            gathers: program.gathers(),
            fetched_slots: program.fetched_slots(),
            targets: reflection.locations.iter().map(|&location| target(reflection, location)).collect(),
            values: RefCell::new(values),
            variants: RefCell::default(),
            choice: RefCell::default(),
            program,
        })
    }

    /// Builds one stage from source that the driver wrote. Its samplers take their units from `units`, by name.
    pub fn build(state: &GlState, stage: Stage, source: &str, units: impl Fn(&str) -> u16) -> Result<Rc<Self>> {
        Self::link(state, stage, source, LinkOptions::default(), units).map_err(|log| {
            tracing::error!("a built-in {stage} shader failed: {log}");
            OutOfMemory("a built-in shader could not be compiled")
        })
    }

    /// As [`Self::build`], but the error is the compiler's log.
    pub fn link(
        state: &GlState,
        stage: Stage,
        source: &str,
        options: LinkOptions,
        units: impl Fn(&str) -> u16,
    ) -> std::result::Result<Rc<Self>, String> {
        let (compiler, options) = (&state.programs.compiler, LinkOptions { separable: true, ..options });
        let shader = compiler.compile(stage, source.as_bytes());
        let program =
            compiler.link(std::slice::from_ref(&shader), &options).map_err(|log| format!("{}{log}", shader.log()))?;
        let executable = Self::new(state, program);
        for uniform in &executable.reflection().uniforms {
            if let (Basic::Sampler(_), Place::Slot(slot)) = (uniform.ty, uniform.place) {
                executable.values.borrow_mut().sampler_units[slot as usize].index = units(&uniform.name);
            }
        }
        Ok(executable)
    }

    #[inline]
    pub fn reflection(&self) -> &Reflection {
        &self.program.reflection
    }
}

/// The unit of a sampler that the driver has named `unit0`, `unit1` and so on.
pub fn numbered_unit(name: &str) -> u16 {
    name.trim_start_matches("unit").parse().unwrap_or(0)
}

/// A texture unit that samplers of two types use.
///
/// Other drivers optimise more samplers away, so programs draw with unused ones left on unit 0. Only a `strict`
/// check counts those.
pub fn sampler_conflict<'a>(executables: impl Iterator<Item = &'a Executable> + Clone, strict: bool) -> Option<u16> {
    let samplers = executables.flat_map(|executable| {
        let slots = executable.reflection().sampler_slots.iter().enumerate();
        slots.map(|(slot, sampler)| (executable.values.borrow().sampler_units[slot], sampler.texture))
    });
    let mut rest = samplers.filter(|(unit, _)| strict || unit.chosen);
    while let Some((unit, texture)) = rest.next() {
        if rest.clone().any(|(other_unit, other)| other_unit.index == unit.index && other != texture) {
            return Some(unit.index);
        }
    }
    None
}
