//! The driver catches its panics, since a guest may not take its program down. That would hide them from tests, so
//! each is also appended to the file that `MGPIPE_PANIC_LOG` names, from whichever process and thread it happens in.
//! `verification/no-panics` fails a command that leaves anything there.

use std::{env, fs::OpenOptions, io::Write, panic, path::PathBuf, process, sync::Once, thread};

/// The file that the variable names.
pub fn log() -> Option<PathBuf> {
    env::var_os("MGPIPE_PANIC_LOG").filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// Starts recording, if the variable is set. Whatever catches panics, or starts threads, calls this first.
pub fn watch() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let Some(path) = log() else { return };
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            let name = thread::current().name().unwrap_or("unnamed").to_owned();
            // One write keeps it whole among those of other processes.
            let entry = format!("process {}, thread {name}: {panic}\n", process::id());
            let log = OpenOptions::new().append(true).create(true).open(&path);
            // If that fails, the usual report is all that there is.
            let _ = log.and_then(|mut log| log.write_all(entry.as_bytes()));
            report(panic);
        }));
    });
}
