//! The server that an app's `libmgpipe.so` starts. It ships as `libmgpipe_server.so`.

use mgpipe_android::AndroidHost;
use std::process::ExitCode;

fn main() -> ExitCode {
    // SAFETY: nothing has been opened yet.
    let socket = unsafe { mgpipe_posix::become_server() }.map_err(|error| error.to_string());
    match socket.and_then(|socket| Ok((socket, AndroidHost::start()?))) {
        // The app is told of any failure to serve it, and logs that.
        Ok((socket, host)) => {
            u8::from(mgpipe_shell::serve(host, Box::new(socket), mgpipe_posix::abandon).is_err()).into()
        }
        Err(reason) => {
            eprintln!("mgpipe: {reason}");
            ExitCode::FAILURE
        }
    }
}
