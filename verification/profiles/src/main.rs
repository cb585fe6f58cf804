//! `with-profile amd mgpipe run -- glxgears`

use clap::{Parser, builder::PossibleValuesParser};
use mgpipe_profiles::{PROFILES, Profile};
use std::{
    ffi::OsString,
    os::unix::process::CommandExt,
    process::{Command, ExitCode},
};

/// Run a program as if the machine had another GPU
#[derive(Parser)]
struct Arguments {
    /// Print the profiles' names
    #[arg(long, exclusive = true)]
    list: bool,
    #[arg(required = true, value_parser = PossibleValuesParser::new(PROFILES.map(|profile| profile.name)))]
    profile: Option<String>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    program: Vec<OsString>,
}

fn main() -> ExitCode {
    let Arguments { profile, program, .. } = Arguments::parse();
    // Only `--list` comes with no profile.
    let Some(profile) = profile.as_deref().and_then(Profile::named) else {
        PROFILES.iter().for_each(|profile| println!("{}", profile.name));
        return ExitCode::SUCCESS;
    };
    let mut command = Command::new(&program[0]);
    let error = profile.apply(command.args(&program[1..])).err().unwrap_or_else(|| command.exec());
    eprintln!("with-profile: cannot run {}: {error}", program[0].display());
    ExitCode::FAILURE
}
