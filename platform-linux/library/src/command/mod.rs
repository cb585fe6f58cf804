//! The `mgpipe` command, which the executable calls into. Each subcommand has a file of its own.

mod dump;
mod info;
mod manuals;
mod moving;
mod replay;
mod run;
mod serve;
mod spawned;
mod status;
mod system_driver;

use crate::endpoint::Endpoint;
use clap::{Parser, Subcommand, builder::TypedValueParser, error::ErrorKind};
use mgpipe_shell::{Choice, Settings};
use std::{
    ffi::{CStr, OsStr, c_char, c_int},
    io::Write,
    os::unix::ffi::OsStrExt,
};

/// An OpenGL driver cut in two: programs run on Vulkan or OpenGL ES, in another thread, process or machine
#[derive(Parser)]
#[command(name = "mgpipe", version, arg_required_else_help = true, max_term_width = 100)]
#[command(after_help = "Try:\n  mgpipe info\n  mgpipe run -- glmark2-es2")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Run),
    Move(moving::Move),
    Serve(serve::Serve),
    Status(status::Status),
    Replay(replay::Replay),
    Dump(dump::Dump),
    Info(info::Info),
    #[command(name = crate::host::SERVER_COMMAND, hide = true)]
    Spawned(spawned::Spawned),
    #[command(name = serve::WORKER_COMMAND, hide = true)]
    Worker(serve::Worker),
    #[command(name = system_driver::WORKER_COMMAND, hide = true)]
    SystemDriverWorker(system_driver::Worker),
    #[command(hide = true)]
    Manuals(manuals::Manuals),
}

impl Command {
    fn execute(self, settings: Settings) -> Outcome {
        match self {
            Self::Run(run) => run.execute(settings),
            Self::Move(moving) => moving.execute(settings),
            Self::Serve(serve) => serve.execute(settings),
            Self::Status(status) => status.execute(settings),
            Self::Replay(replay) => replay.execute(settings),
            Self::Dump(dump) => dump.execute(),
            Self::Info(info) => info.execute(settings),
            Self::Spawned(spawned) => spawned.execute(settings),
            Self::Worker(worker) => worker.execute(settings),
            Self::SystemDriverWorker(worker) => worker.execute(settings),
            Self::Manuals(manuals) => manuals.execute(),
        }
    }
}

/// Why a subcommand failed: one line for the user, and the exit status.
pub struct Failure {
    status: c_int,
    reason: String,
}

impl Failure {
    /// The command line or a variable is wrong.
    fn usage(reason: impl Into<String>) -> Self {
        Self { status: 2, reason: reason.into() }
    }
}

impl<Reason: Into<String>> From<Reason> for Failure {
    fn from(reason: Reason) -> Self {
        Self { status: 1, reason: reason.into() }
    }
}

type Outcome = Result<(), Failure>;

/// The server that `--connect` names, or else its variable.
fn address(option: Option<Endpoint>, settings: &Settings) -> Result<Option<Endpoint>, Failure> {
    let variable = || settings.connect.as_deref().map(Endpoint::from_variable);
    option.map(Ok).or_else(variable).transpose().map_err(Failure::usage)
}

/// Parses an option as its variable is parsed, and lists its values in the help.
#[derive(Clone)]
struct OneOf<T>(std::marker::PhantomData<T>);

fn one_of<T>() -> OneOf<T> {
    OneOf(std::marker::PhantomData)
}

impl<T: Choice + Send + Sync> TypedValueParser for OneOf<T> {
    type Value = T;

    fn parse_ref(&self, command: &clap::Command, option: Option<&clap::Arg>, value: &OsStr) -> Result<T, clap::Error> {
        T::parse.parse_ref(command, option, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = clap::builder::PossibleValue> + '_>> {
        Some(Box::new(T::ALL.iter().map(|&(name, _)| name.into())))
    }
}

/// The first paragraph of clap's message and its tips, as one line.
fn one_line(error: &clap::Error) -> String {
    let text = error.to_string();
    let said = text.split("\n\n").filter(|part| part.starts_with("error:") || part.trim().starts_with("tip:"));
    let said: Vec<_> = said.map(|part| part.split_whitespace().skip(1).collect::<Vec<_>>().join(" ")).collect();
    format!("{} (see --help)", said.join("; "))
}

fn execute<'a>(arguments: impl Iterator<Item = &'a OsStr>) -> Outcome {
    match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments.command.execute(crate::host::start().map_err(Failure::usage)?),
        Err(help) if !help.use_stderr() || help.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            help.exit()
        }
        Err(error) => Err(Failure::usage(one_line(&error))),
    }
}

/// The executable's `main`.
///
/// # Safety
/// `arguments` points at `count` C strings.
#[unsafe(no_mangle)]
unsafe extern "C" fn mgpipe_main(count: c_int, arguments: *const *const c_char) -> c_int {
    // SAFETY: passed on to the caller.
    let argument = |index| OsStr::from_bytes(unsafe { CStr::from_ptr(*arguments.add(index)) }.to_bytes());
    let outcome = mgpipe_egl::abi::contain(|| execute((0..count as usize).map(argument)));
    let _ = std::io::stdout().flush();
    match outcome.unwrap_or_else(|| Err("an internal error ended the command".into())) {
        Ok(()) => 0,
        Err(Failure { status, reason }) => {
            eprintln!("mgpipe: {}", reason.replace(char::is_control, " "));
            status
        }
    }
}
