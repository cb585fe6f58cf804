//! The fuzz targets. Each takes any bytes, and panics only at a bug.
//!
//! fuzz/ wraps them for libFuzzer, and this crate's test drives them with seeded random input.

#[cfg(feature = "glsl")]
mod assembly;
pub mod choices;
mod decoder;
#[cfg(feature = "driver")]
pub mod driver;
mod form;
pub mod generator;
#[cfg(feature = "glsl")]
mod glsl;
pub mod ring;
pub mod seeds;
#[cfg(feature = "server")]
pub mod server;

pub use form::{Form, Mutator, script};

/// A fuzz target.
pub struct Target {
    pub name: &'static str,
    pub run: fn(&[u8]),
    pub form: Form,
    /// The longest input that is worth its time.
    pub longest: usize,
    make_seeds: fn() -> Vec<Vec<u8>>,
}

impl Target {
    /// The distinct starting inputs, shortest first.
    pub fn seeds(&self) -> Vec<Vec<u8>> {
        let mut seeds = (self.make_seeds)();
        seeds.retain(|seed| seed.len() <= self.longest);
        seeds.sort_by(|first, second| (first.len(), first).cmp(&(second.len(), second)));
        seeds.dedup();
        seeds
    }
}

macro_rules! targets {
    ($($(#[$feature:meta])? $name:ident: $run:path, $form:expr, $longest:expr, $seeds:path;)*) => {
        /// Each target by its name, so that a program links only its own.
        #[allow(non_upper_case_globals, reason = "the names are those of the programs")]
        pub mod targets {
            use super::*;
            $($(#[$feature])? pub const $name: Target =
                Target { name: stringify!($name), run: $run, form: $form, longest: $longest, make_seeds: $seeds };)*
        }

        /// Every target.
        pub const TARGETS: &[Target] = &[$($(#[$feature])? targets::$name),*];
    };
}

// The name, the body, the form of an input, its greatest length, and the seeds. fuzz/Cargo.toml lists the names too.
targets! {
    ring_consumer: ring::consumer, Form::Choices, 96, ring::consumer_seeds;
    ring_producer: ring::producer, Form::Choices, 96, ring::producer_seeds;
    decoder: decoder::decode, Form::Words, 160, decoder::seeds;

    #[cfg(feature = "server")] gate: server::gate::answer, Form::Bytes, 64, server::gate::answers;
    #[cfg(feature = "server")] noise: server::gate::noise, Form::Bytes, 512, server::gate::noise_seeds;
    #[cfg(feature = "server")] handshake: server::stream::serve, Form::Words, 16 << 10, server::stream::seeds;
    #[cfg(feature = "server")] shared_memory: server::memory::serve, Form::Script, 16 << 10, server::traffic::seeds;
    #[cfg(feature = "server")] capture: server::files::capture, Form::Bytes, 8 << 10, seeds::capture_files;
    #[cfg(feature = "server")] spirv: server::files::spirv, Form::Words, 16 << 10, server::files::programs;
    #[cfg(feature = "server")] server: server::calls::serve, Form::Script, 24 << 10, server::traffic::seeds;
    #[cfg(feature = "server")] system_driver: server::magma::serve, Form::Choices, 128, server::magma::seeds;
    #[cfg(feature = "server")] pipe_msd: server::magma_pipe::serve, Form::Script, 8 << 10, server::traffic::seeds;

    #[cfg(feature = "glsl")] glsl: glsl::build, Form::Text(glsl::VOCABULARY), 4 << 10, glsl::seeds;
    #[cfg(feature = "glsl")] assembly: assembly::load, Form::Text(assembly::VOCABULARY), 2 << 10, assembly::seeds;

    #[cfg(feature = "driver")] client: driver::client::listen, Form::Bytes, 8 << 10, driver::client::seeds;
    #[cfg(feature = "driver")] gl_calls: driver::gl_calls::run, Form::Choices, 1 << 10, driver::gl_programs::seeds;
    #[cfg(feature = "driver")] egl: driver::egl::run, Form::Words, 1 << 10, driver::egl::seeds;
    #[cfg(feature = "driver")] glx: driver::glx::read, Form::Words, 256, driver::glx::seeds;
    #[cfg(feature = "driver")] essl: driver::backends::essl, Form::Words, 16 << 10, driver::backends::programs;
    #[cfg(feature = "driver")] backends: driver::backends::serve, Form::Script, 24 << 10, server::traffic::seeds;
}
