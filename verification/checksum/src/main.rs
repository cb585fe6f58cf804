//! `checksum < FILE` prints the XXH3 of its input, which a second process works out.

use mgpipe_checksum::{client::Client, server};
use std::{
    env,
    error::Error,
    io::{self, Read},
};

const SERVE: &str = "--serve";

fn main() -> Result<(), Box<dyn Error>> {
    if env::args_os().nth(1).is_some_and(|argument| argument == SERVE) {
        // SAFETY: nothing has been opened yet.
        return Ok(server::serve(Box::new(unsafe { mgpipe_posix::become_server() }?))?);
    }
    let mut client = Client::connect(mgpipe_posix::spawn_server(&env::current_exe()?, [SERVE.into()], [])?)?;
    let (sum, mut piece) = (client.create().ok_or("no sum is free")?, vec![0; 1 << 20]);
    while let length @ 1.. = io::stdin().read(&mut piece)? {
        client.feed(sum, &piece[..length]);
    }
    let digest =
        client.read(sum).ok_or_else(|| client.loss().map_or("there is no input".into(), |loss| loss.reason))?;
    println!("{digest:016x}");
    Ok(())
}
