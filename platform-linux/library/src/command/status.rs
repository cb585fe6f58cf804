//! `mgpipe status`.

use super::Outcome;
use mgpipe_remote::{Address, Remote};
use mgpipe_shell::Settings;
use std::path::PathBuf;

/// List the clients of this user's servers, with their frame rate, memory and traffic
#[derive(clap::Args)]
pub struct Status {
    /// Ask only the server at this address [MGPIPE_CONNECT]
    #[arg(long, value_name = "ADDRESS")]
    connect: Option<Address>,

    /// A copy of that server's token, for TCP [MGPIPE_TOKEN_FILE]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,

    /// Print JSON: a list with one object for each server
    #[arg(long)]
    json: bool,
}

impl Status {
    pub fn execute(self, settings: Settings) -> Outcome {
        let addresses = match super::address(self.connect, &settings)? {
            Some(address) => vec![address],
            None => mgpipe_remote::local_servers().map_err(|error| format!("cannot look for servers: {error}"))?,
        };
        if addresses.is_empty() {
            return Err(
                "this user is running no server; start one with `mgpipe serve`, or name one with --connect".into()
            );
        }
        let token_file = self.token_file.or(settings.token_file);
        let ask = |address| Remote { address, token_file: token_file.clone() }.status();
        let servers =
            addresses.into_iter().map(ask).collect::<Result<Vec<_>, _>>().map_err(|error| error.to_string())?;
        if self.json {
            println!("{:#}", serde_json::json!(servers));
        } else {
            println!("{}", servers.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n\n"));
        }
        Ok(())
    }
}
