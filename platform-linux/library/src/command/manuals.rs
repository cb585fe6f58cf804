//! Man pages and shell completions, made from the command's own description as it is installed.

use super::{Arguments, Outcome};
use clap::CommandFactory;
use clap_complete::Shell;
use std::{fs, io, path::PathBuf};

/// Where each shell looks, under a `share` folder.
const COMPLETIONS: [(Shell, &str, &str); 3] = [
    (Shell::Bash, "bash-completion/completions", "mgpipe"),
    (Shell::Zsh, "zsh/site-functions", "_mgpipe"),
    (Shell::Fish, "fish/vendor_completions.d", "mgpipe.fish"),
];

/// Write man pages and shell completions
#[derive(clap::Args)]
pub struct Manuals {
    /// The folder to write under, such as ~/.local/share
    share: PathBuf,
}

impl Manuals {
    pub fn execute(self) -> Outcome {
        Ok(self.write().map_err(|error| format!("cannot write under {}: {error}", self.share.display()))?)
    }

    fn write(&self) -> io::Result<()> {
        let folder = |name| fs::create_dir_all(self.share.join(name)).map(|()| self.share.join(name));
        // Completion would offer hidden subcommands too.
        let whole = Arguments::command();
        let mut shown = clap::Command::new("mgpipe")
            .version(env!("CARGO_PKG_VERSION"))
            .about(whole.get_about().cloned().unwrap_or_default())
            .after_help(whole.get_after_help().cloned().unwrap_or_default())
            .disable_help_subcommand(true)
            .subcommands(whole.get_subcommands().filter(|command| !command.is_hide_set()).cloned());
        for (shell, place, name) in COMPLETIONS {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut shown, "mgpipe", &mut script);
            fs::write(folder(place)?.join(name), script)?;
        }
        clap_mangen::generate_to(shown, folder("man/man1")?)
    }
}
