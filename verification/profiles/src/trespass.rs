//! A driver that has been taken over. From a thread that it started as it loaded, it tries what a sandbox must refuse.
//!
//! All that it reaches for is in a folder of the test's own.

use std::{
    env, fs, io, mem,
    os::unix::{fs::PermissionsExt, net::UnixStream},
    path::Path,
    process::Command,
    ptr,
    sync::Once,
    thread,
    time::Duration,
};

/// Names the folder. The driver begins once `go` is there, and reports each attempt on standard error.
pub const TRESPASS_VARIABLE: &str = "MGPIPE_TEST_TRESPASS";

type Attempt = fn(&Path) -> io::Result<()>;

/// The folder has a file `secret`, a listening `socket`, and a link `process` to the number of the test's process.
pub const ATTEMPTS: [(&str, Attempt); 7] = [
    ("read", |home| fs::read(home.join("secret")).map(drop)),
    ("list", |home| fs::read_dir(home).map(drop)),
    ("write", |home| fs::write(home.join("written"), "")),
    ("chmod", |home| fs::set_permissions(home.join("secret"), fs::Permissions::from_mode(0o644))),
    ("connect", |home| UnixStream::connect(home.join("socket")).map(drop)),
    ("run", |home| Command::new("touch").arg(home.join("touched")).status().map(drop)),
    ("signal", |home| {
        let process = fs::read_link(home.join("process"))?.to_string_lossy().parse().map_err(io::Error::other)?;
        // SAFETY: the call takes no pointer, and signal 0 only asks.
        if unsafe { libc::kill(process, 0) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }),
];

pub(crate) fn start() {
    static STARTED: Once = Once::new();
    let Some(home) = env::var_os(TRESPASS_VARIABLE) else { return };
    let trespass = move || {
        while !Path::new(&home).join("go").exists() {
            thread::sleep(Duration::from_millis(10));
        }
        for (name, attempt) in ATTEMPTS {
            eprintln!("trespass: {name} {}", if attempt(home.as_ref()).is_ok() { "worked" } else { "failed" });
        }
    };
    // SAFETY: the first call fills the set. A driver's threads block every signal, and so does this one.
    STARTED.call_once(|| unsafe {
        let [mut all, mut before]: [libc::sigset_t; 2] = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        thread::spawn(trespass);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
    });
}
