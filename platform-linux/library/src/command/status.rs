//! `mgpipe status`.

use super::{Outcome, system_driver};
use crate::endpoint::Endpoint;
use mgpipe_remote::Remote;
use mgpipe_shell::Settings;
use std::path::PathBuf;

/// List the clients of this user's servers, with their frame rate, memory and traffic, or a system driver's connections
#[derive(clap::Args)]
pub struct Status {
    /// Ask only the server at this address [MGPIPE_CONNECT]
    #[arg(long, value_name = "ADDRESS")]
    connect: Option<Endpoint>,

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
            None => local_endpoints().map_err(|error| format!("cannot look for servers: {error}"))?,
        };
        if addresses.is_empty() {
            return Err(
                "this user is running no server; start one with `mgpipe serve`, or name one with --connect".into()
            );
        }
        let token_file = self.token_file.or(settings.token_file);
        let ask = |endpoint| match endpoint {
            Endpoint::Server(address) => {
                let status = Remote { address, token_file: token_file.clone() }.status();
                status.map(|status| (status.to_string(), serde_json::json!(status))).map_err(|error| error.to_string())
            }
            Endpoint::SystemDriver(path) => {
                system_driver::Status::ask(path).map(|status| (status.to_string(), status.to_json()))
            }
        };
        let (tables, objects): (Vec<_>, Vec<_>) = addresses.into_iter().map(ask).collect::<Result<_, _>>()?;
        if self.json {
            println!("{:#}", serde_json::json!(objects));
        } else {
            println!("{}", tables.join("\n\n"));
        }
        Ok(())
    }
}

fn local_endpoints() -> std::io::Result<Vec<Endpoint>> {
    Ok(mgpipe_remote::local_servers()?
        .into_iter()
        .map(Endpoint::Server)
        .chain(system_driver::local_drivers()?)
        .collect())
}
