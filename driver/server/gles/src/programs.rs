//! Programs, and their constants.

use crate::{
    Gles,
    context::Known,
    gl,
    host::Gl,
    linking::{Linking, link},
    shader::{self, Constant, Traits, Translation, Variant},
};
use mgpipe_backend::{Compiled, Compiler, Failure, Result};
use mgpipe_core::{Handle, kind};
use std::{ffi::CStr, mem, ops::Range};
use zerocopy::IntoBytes;

/// A program starts again when it has this many variants: twice the logic operations.
const VARIANTS: usize = 32;

pub struct Program {
    pub source: mgpipe_backend::Program,
    pub slots: UsedSlots,
    pub traits: Traits,
    constants: Box<[u32]>,
    /// The plain program comes first, once it has been used.
    pub variants: Vec<Linked>,
    /// Until then the host is left to link it in its own time.
    linking: Option<(Linking, Translation)>,
}

/// One host program.
pub struct Linked {
    variant: Variant,
    name: u32,
    home: Home,
    /// The words of the constants that it has not seen.
    changed: Range<usize>,
    /// Within those, the [`rows`] whose values are new.
    changed_rows: u64,
    /// The uniforms that describe texture slots: each one's slot, kind and location.
    pub sampling: Box<[(usize, usize, i32)]>,
    pub outline_offset: Option<i32>,
}

/// The slots that a program reads.
#[derive(Default)]
pub struct UsedSlots {
    pub uniform_buffers: Box<[usize]>,
    pub storage_buffers: Box<[usize]>,
    pub textures: Box<[usize]>,
    pub images: Box<[usize]>,
}

/// Where the host keeps a program's constants.
enum Home {
    /// Each with its location and its [`rows`], by offset.
    Uniforms(Box<[(Constant, i32, u64)]>),
    Buffer {
        name: u32,
        binding: u32,
    },
}

fn used<T>(slots: &[Option<T>]) -> Box<[usize]> {
    (0..slots.len()).filter(|&slot| slots[slot].is_some()).collect()
}

/// A bit for each row of four words that `words` touches. Rows that are 64 apart share one.
#[inline]
fn rows(words: Range<usize>) -> u64 {
    let (first, count) = (words.start / 4, words.end.div_ceil(4) - words.start / 4);
    (!u64::MAX.unbounded_shl(count as u32)).rotate_left(first as u32)
}

impl Gles {
    pub fn program_compiler(&self) -> Compiler {
        let translator = self.translator.clone();
        Box::new(move |source, counters| {
            let translation = translator.translate(&source, &Variant::default(), counters)?;
            Ok(Compiled::new((source, translation)))
        })
    }

    pub fn make_program(&mut self, handle: Handle<kind::Program>, compiled: Compiled) {
        let (source, translation): (mgpipe_backend::Program, Translation) = compiled.into_inner();
        self.pause_feedback();
        if translation.constants.is_none() {
            self.counters.add("fallback.constants_in_buffer", 1);
        }
        let interface = &source.interface;
        let slots = UsedSlots {
            uniform_buffers: used(&interface.uniform_buffers),
            storage_buffers: used(&interface.storage_buffers),
            textures: used(&interface.textures),
            images: used(&interface.images),
        };
        let constants = vec![0; interface.constant_bytes as usize / 4].into();
        let (traits, linking) = (translation.traits, Some((Linking::start(&self.gl, &translation), translation)));
        self.programs.insert(handle, Program { source, slots, traits, constants, variants: Vec::new(), linking });
    }

    /// Comes before each use of a program.
    #[inline]
    pub fn await_link(&mut self, handle: Handle<kind::Program>) -> Result {
        if self.programs[handle].variants.is_empty() { self.finish_link(handle) } else { Ok(()) }
    }

    #[cold]
    fn finish_link(&mut self, handle: Handle<kind::Program>) -> Result {
        let linking = self.programs[handle].linking.take();
        let (linking, translation) =
            linking.ok_or(Failure::unsupported("the host's compiler has refused the program"))?;
        let name = linking.finish(&self.gl)?;
        let linked = self.describe_variant(name, &self.programs[handle].source, Variant::default(), &translation);
        self.programs[handle].variants.push(linked);
        Ok(())
    }

    /// The place of `variant` among a program's, where it is added if it is new.
    pub fn find_variant(&mut self, handle: Handle<kind::Program>, variant: &Variant) -> Result<usize> {
        let Program { source, variants, .. } = &self.programs[handle];
        if let Some(place) = variants.iter().position(|linked| linked.variant == *variant) {
            return Ok(place);
        }
        self.counters.add("fallback.program_variants", 1);
        let translation = self.translator.translate(source, variant, &mut self.counters)?;
        let linked = self.describe_variant(link(&self.gl, &translation)?, source, *variant, &translation);
        let variants = &mut self.programs[handle].variants;
        if variants.len() == VARIANTS {
            variants.drain(1..).for_each(|linked| linked.delete(&self.gl));
            self.context.bindings.program = Known::default();
        }
        variants.push(linked);
        Ok(variants.len() - 1)
    }

    fn describe_variant(
        &self,
        name: u32,
        source: &mgpipe_backend::Program,
        variant: Variant,
        translation: &Translation,
    ) -> Linked {
        let locate = |uniform: &CStr| self.gl.uniform_location(name, uniform);
        let home = match &translation.constants {
            Some(all) => {
                let place = |it: &Constant| Some((*it, locate(&it.name())?, rows(it.first_word..it.end_word())));
                Home::Uniforms(all.iter().filter_map(place).collect())
            }
            None => Home::Buffer { name: self.gl.generate(Gl::GenBuffers), binding: shader::constants_binding(source) },
        };
        let described_slots = if variant.biases_levels || translation.traits.asks_of_textures {
            source.interface.textures.len()
        } else {
            0
        };
        let elements = |(first, kind)| {
            (first..described_slots)
                .map_while(move |slot| Some((slot, kind, locate(&shader::sampling_name(kind, first, slot - first))?)))
        };
        let sampling = (0..described_slots).flat_map(|first| [(first, 0), (first, 1)]).flat_map(elements);
        Linked {
            variant,
            name,
            home,
            changed: 0..source.interface.constant_bytes as usize / 4,
            changed_rows: u64::MAX,
            sampling: sampling.filter(|&(slot, ..)| source.interface.textures[slot].is_some()).collect(),
            outline_offset: variant.outlines.and_then(|_| locate(shader::OUTLINE_OFFSET)),
        }
    }

    pub fn delete_program(&mut self, handle: Handle<kind::Program>) {
        let Some(Program { variants, linking, .. }) = self.programs.remove(handle) else { return };
        variants.into_iter().for_each(|linked| linked.delete(&self.gl));
        linking.into_iter().for_each(|(linking, _)| linking.abandon(&self.gl));
    }

    /// Puts a program's variant in use, with the latest constants.
    #[inline]
    pub fn use_program(&mut self, handle: Handle<kind::Program>, variant: usize) {
        let (gl, context, program) = (&self.gl, &mut self.context, &mut self.programs[handle]);
        let linked = &mut program.variants[variant];
        if context.bindings.program.change((handle, variant)) {
            gl.UseProgram(linked.name);
            let (old, new) = (context.shadow.clip_distances, program.traits.clip_distances);
            (old.min(new)..old.max(new)).for_each(|plane| gl.switch(gl::CLIP_DISTANCE0 + plane, plane < new));
            context.shadow.clip_distances = new;
            if let Home::Buffer { name, binding } = linked.home {
                context.bindings.uniform_buffers[binding as usize] = Known::default();
                gl.BindBufferBase(gl::UNIFORM_BUFFER, binding, name);
            }
        }
        let (changed, changed_rows) = (mem::take(&mut linked.changed), mem::take(&mut linked.changed_rows));
        match &linked.home {
            _ if changed_rows == 0 => {}
            Home::Uniforms(uniforms) => {
                let first = uniforms.partition_point(|(constant, ..)| constant.end_word() <= changed.start);
                let touched = uniforms[first..].iter().take_while(|(constant, ..)| constant.first_word < changed.end);
                for (constant, location, _) in touched.filter(|(.., rows)| rows & changed_rows != 0) {
                    constant.upload(gl, *location, &program.constants, changed.end, &mut self.packed_words);
                }
            }
            Home::Buffer { name, .. } => {
                gl.BindBuffer(gl::UNIFORM_BUFFER, *name);
                gl.fill_buffer(gl::UNIFORM_BUFFER, program.constants.as_bytes(), gl::STREAM_DRAW);
            }
        }
    }
}

impl Linked {
    fn delete(self, gl: &Gl) {
        gl.DeleteProgram(self.name);
        if let Home::Buffer { name, .. } = self.home {
            gl.delete(Gl::DeleteBuffers, name);
        }
    }
}

impl Program {
    #[inline]
    pub fn write_constants(&mut self, start: usize, words: &[u32]) {
        let end = start + words.len();
        // A client sends one run of words, from the first that changed to the last.
        let mut new_rows = 0_u64;
        for (index, (old, &new)) in (start..).zip(self.constants[start..end].iter_mut().zip(words)) {
            new_rows |= u64::from(mem::replace(old, new) != new) << (index / 4 % 64);
        }
        for Linked { changed, changed_rows, .. } in &mut self.variants {
            *changed_rows |= new_rows;
            *changed =
                if changed.start == changed.end { start..end } else { changed.start.min(start)..changed.end.max(end) };
        }
    }
}
