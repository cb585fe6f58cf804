//! Programs and their constants.

use crate::{
    Session,
    buffers::check_bulk,
    contexts::forget,
    fault::{Checked, Stop, ensure},
    readiness::Topologies,
};
use mgpipe_backend::{Backend, Compiled, Counters, Dirty, Interface};
use mgpipe_core::{Bulk, Handle, calls::*, events::Refusal, kind, limits::CONSTANT_BYTES};
use mgpipe_spirv::{Accepted, Primitives};
use mgpipe_workers::Job;

/// A driver keeps several forms of each shader, so a program counts for this many times its SPIR-V.
const COMPILED_GROWTH: u64 = 4;

pub(crate) struct Program {
    /// While there is any, the back end knows nothing of the program, and the next four fields mean nothing.
    pub pending: Option<Pending>,
    pub interface: Interface,
    pub primitives: Primitives,
    pub topologies: Topologies,
    /// One bit for each vertex input.
    pub locations: u32,
    /// The captures that must go first.
    pub dependents: u32,
    memory_bytes: u64,
}

/// What stands between a prepared program and its use.
pub(crate) enum Pending {
    Compiling(Job<Checked<Compilation>>),
    Refused(Refusal, String),
}

/// What can be made of a program's modules away from the server's thread.
pub(crate) struct Compilation {
    interface: Interface,
    primitives: Primitives,
    compiled: Compiled,
    counters: Counters,
    module_bytes: u64,
}

impl Program {
    fn pending(pending: Pending, memory_bytes: u64) -> Self {
        let (interface, topologies) = Default::default();
        let (pending, primitives) = (Some(pending), Primitives::Compute);
        Self { pending, interface, primitives, topologies, locations: 0, dependents: 0, memory_bytes }
    }
}

/// Gives the modules' bytes.
fn check_sizes(call: &CreateProgram, modules: Bulk<'_>) -> Checked<u64> {
    let CreateProgram { stage_bytes, constant_bytes, .. } = *call;
    let total: u64 = stage_bytes.into_iter().map(u64::from).sum();
    check_bulk(total)?;
    ensure!(
        total == modules.len() as u64 && stage_bytes.iter().all(|bytes| bytes.is_multiple_of(4)),
        "{} bytes are not modules of {stage_bytes:?}",
        modules.len()
    );
    ensure!(constant_bytes <= CONSTANT_BYTES, "{constant_bytes} bytes of constants are past {CONSTANT_BYTES}");
    Ok(total)
}

impl Session {
    pub(crate) fn create_program(&mut self, call: &CreateProgram, modules: Bulk<'_>) -> Checked {
        check_sizes(call, modules)?;
        self.create(call.program, |session| {
            let compilation = session.compilation(*call, modules, false)()?;
            session.adopt(call.program, compilation).map(Box::new)
        })
    }

    pub(crate) fn prepare_program(&mut self, call: &PrepareProgram, modules: Bulk<'_>) -> Checked {
        let PrepareProgram { program, stage_bytes, constant_bytes } = *call;
        let call = CreateProgram { program, stage_bytes, constant_bytes };
        let memory_bytes = COMPILED_GROWTH * check_sizes(&call, modules)? + u64::from(CONSTANT_BYTES);
        self.create(program, |session| {
            session.with_memory(memory_bytes, |_| Ok(()))?;
            let job = Job::spawn(session.compilation(call, modules, true));
            session.compiling.push_back(program);
            Ok(Box::new(Program::pending(Pending::Compiling(job), memory_bytes)))
        })?;
        self.adopt_compiled_programs()
    }

    fn compilation(
        &mut self,
        call: CreateProgram,
        modules: Bulk<'_>,
        is_early: bool,
    ) -> impl FnOnce() -> Checked<Compilation> + Send + use<> {
        let (modules, capabilities) = (modules.to_vec(), self.capabilities.clone());
        let compile = self.backend.compiler(is_early);
        move || {
            let accepted = mgpipe_spirv::accept(&call, &modules, &capabilities);
            let Accepted { program, primitives } = accepted.map_err(Stop::declined)?;
            let (interface, mut counters) = (program.interface.clone(), Counters::default());
            let compiled = compile(program, &mut counters)?;
            Ok(Compilation { interface, primitives, compiled, counters, module_bytes: modules.len() as u64 })
        }
    }

    /// Hands a compiled program to the back end.
    fn adopt(&mut self, handle: Handle<kind::Program>, compilation: Compilation) -> Checked<Program> {
        let Compilation { interface, primitives, compiled, mut counters, module_bytes } = compilation;
        counters.drain().for_each(|(name, amount)| self.backend.counters().add(name, amount));
        let memory_bytes = COMPILED_GROWTH * module_bytes + u64::from(interface.constant_bytes);
        self.with_memory(memory_bytes, |session| Ok(session.backend.create_program(handle, compiled)?))?;
        let locations = interface.vertex_inputs.iter().rfold(0, |bits, input| bits << 1 | u32::from(input.is_some()));
        let topologies = Topologies::taken_by(primitives, &self.capabilities);
        Ok(Program { pending: None, interface, primitives, topologies, locations, dependents: 0, memory_bytes })
    }

    /// Hands over the prepared programs that the workers have finished, for the back end to go on with.
    pub(crate) fn adopt_compiled_programs(&mut self) -> Checked {
        while let Some(&handle) = self.compiling.front() {
            match self.objects.programs.get(handle).map(|program| &program.pending) {
                Ok(Some(Pending::Compiling(job))) if job.is_pending() => break,
                Ok(Some(_)) => self.finish_compiling(handle)?,
                _ => {}
            }
            self.compiling.pop_front();
        }
        Ok(())
    }

    /// Waits for the program's compilation, if it has one. A refusal is kept for the program's uses.
    fn finish_compiling(&mut self, handle: Handle<kind::Program>) -> Checked {
        let program = self.objects.programs.get_mut(handle)?;
        let Some(Pending::Compiling(job)) = &program.pending else { return Ok(()) };
        let (compilation, reserved_bytes) = (job.clone().take(), std::mem::take(&mut program.memory_bytes));
        self.objects.release_memory(reserved_bytes);
        let compilation = compilation.unwrap_or_else(|| Err(Stop::declined("the shader compiler failed")));
        let program = match compilation.and_then(|compilation| self.adopt(handle, compilation)).map_err(|stop| *stop) {
            Ok(program) => program,
            Err(Stop::Refused(refusal, reason)) => Program::pending(Pending::Refused(refusal, reason), 0),
            Err(fatal) => return Err(Box::new(fatal)),
        };
        **self.objects.programs.get_mut(handle)? = program;
        Ok(())
    }

    /// Readies a prepared program for use.
    #[cold]
    pub(crate) fn await_program(&mut self, handle: Handle<kind::Program>) -> Checked {
        self.finish_compiling(handle)?;
        self.adopt_compiled_programs()?;
        match &self.objects.programs.get(handle)?.pending {
            Some(Pending::Refused(refusal, reason)) => Err(Stop::refused(*refusal, reason)),
            _ => Ok(()),
        }
    }

    pub(crate) fn destroy_program(&mut self, &DestroyProgram { program: handle }: &DestroyProgram) -> Checked {
        let captures = self.objects.programs.find(handle)?.map_or(0, |program| program.dependents);
        ensure!(captures == 0, "{handle:?} still has {captures} captures");
        let Some(program) = self.objects.remove(handle)? else { return Ok(()) };
        self.unbind(|context| forget(&mut context.state.program, handle, Dirty::PROGRAM));
        self.objects.release_memory(program.memory_bytes);
        if program.pending.is_none() {
            self.backend.destroy_program(handle);
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn write_constants(&mut self, call: &WriteConstants, words: &[u32]) -> Checked {
        let WriteConstants { program, first_word } = *call;
        if self.objects.programs.get(program)?.pending.is_some() {
            self.await_program(program)?;
        }
        let room = self.objects.programs.get(program)?.interface.constant_bytes / 4;
        let fits = u64::from(first_word) + words.len() as u64 <= room.into();
        ensure!(fits, "{} words at {first_word} leave the {room} of {program:?}", words.len());
        self.backend.write_constants(call, words);
        Ok(())
    }
}
