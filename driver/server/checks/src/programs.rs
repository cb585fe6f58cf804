//! Programs and their constants.

use crate::{
    Session,
    buffers::check_bulk,
    contexts::forget,
    fault::{Checked, Stop, ensure},
    readiness::Topologies,
};
use mgpipe_backend::{Backend, Dirty, Interface};
use mgpipe_core::{Bulk, calls::*, limits::CONSTANT_BYTES};
use mgpipe_spirv::{Accepted, Primitives};

/// A driver keeps several forms of each shader, so a program counts for this many times its SPIR-V.
const COMPILED_GROWTH: u64 = 4;

pub(crate) struct Program {
    pub interface: Interface,
    pub primitives: Primitives,
    pub topologies: Topologies,
    /// One bit for each vertex input.
    pub locations: u32,
    /// The captures that must go first.
    pub dependents: u32,
    memory_bytes: u64,
}

impl Session {
    pub(crate) fn create_program(&mut self, call: &CreateProgram, modules: Bulk<'_>) -> Checked {
        let CreateProgram { program: handle, stage_bytes, constant_bytes } = *call;
        let total: u64 = stage_bytes.into_iter().map(u64::from).sum();
        check_bulk(total)?;
        ensure!(
            total == modules.len() as u64 && stage_bytes.iter().all(|bytes| bytes.is_multiple_of(4)),
            "{} bytes are not modules of {stage_bytes:?}",
            modules.len()
        );
        ensure!(constant_bytes <= CONSTANT_BYTES, "{constant_bytes} bytes of constants are past {CONSTANT_BYTES}");

        self.create(handle, |session| {
            let accepted = mgpipe_spirv::accept(call, &modules.to_vec(), &session.capabilities);
            let Accepted { program, primitives } = accepted.map_err(Stop::declined)?;
            let interface = program.interface.clone();
            let memory_bytes = COMPILED_GROWTH * total + u64::from(interface.constant_bytes);
            session.with_memory(memory_bytes, |session| Ok(session.backend.create_program(handle, program)?))?;
            let locations =
                interface.vertex_inputs.iter().rfold(0, |bits, input| bits << 1 | u32::from(input.is_some()));
            let topologies = Topologies::taken_by(primitives, &session.capabilities);
            Ok(Box::new(Program { interface, primitives, topologies, locations, dependents: 0, memory_bytes }))
        })
    }

    pub(crate) fn destroy_program(&mut self, &DestroyProgram { program: handle }: &DestroyProgram) -> Checked {
        let captures = self.objects.programs.find(handle)?.map_or(0, |program| program.dependents);
        ensure!(captures == 0, "{handle:?} still has {captures} captures");
        let Some(program) = self.objects.remove(handle)? else { return Ok(()) };
        self.unbind(|context| forget(&mut context.state.program, handle, Dirty::PROGRAM));
        self.objects.release_memory(program.memory_bytes);
        self.backend.destroy_program(handle);
        Ok(())
    }

    #[inline]
    pub(crate) fn write_constants(&mut self, call: &WriteConstants, words: &[u32]) -> Checked {
        let WriteConstants { program, first_word } = *call;
        let room = self.objects.programs.get(program)?.interface.constant_bytes / 4;
        let fits = u64::from(first_word) + words.len() as u64 <= room.into();
        ensure!(fits, "{} words at {first_word} leave the {room} of {program:?}", words.len());
        self.backend.write_constants(call, words);
        Ok(())
    }
}
