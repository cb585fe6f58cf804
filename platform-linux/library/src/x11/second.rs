//! Second connections to a program's X server, which must not wait for a grab that the program holds.
//!
//! A grab stops every other client. One that is already connected can be excused through XTEST. A new one is not even
//! answered, so while it waits it watches whether the X server goes on answering the program.

use super::XScreen;
use mgpipe_posix::{Hidden, is_readable};
use std::{
    error::Error,
    io::{self, ErrorKind},
    mem::ManuallyDrop,
    ops::Deref,
    os::fd::{AsFd, AsRawFd},
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};
use x11rb::{
    connection::Connection,
    protocol::xtest::ConnectionExt as _,
    reexports::x11rb_protocol::{connect::Connect, parse_display::parse_display, xauth::get_auth},
    rust_connection::{DefaultStream, RustConnection, Stream},
};

/// An X server may admit only 256 clients, so one program must not take many.
const MOST_OPEN: usize = 16;
/// An X server attends to a new client within a few passes over its clients, and each answer to the program is a pass.
const PASSES: u32 = 32;
/// The pause after each, for a relay such as `ssh`.
const PAUSE: Duration = Duration::from_millis(1);

/// Lets a connection go on through other clients' grabs.
pub fn ignore_grabs(connection: &impl Connection) -> Result<(), String> {
    let request = connection.xtest_grab_control(true).map_err(|error| error.to_string());
    let outcome = request.and_then(|request| request.check().map_err(|error| error.to_string()));
    outcome.map_err(|reason| format!("the X server lacks XTEST, so a grab would stop a second connection: {reason}"))
}

/// How many are open.
static OPEN: AtomicUsize = AtomicUsize::new(0);

/// A connection of the driver's own that no grab stops. A forked child must not use it.
pub struct SecondConnection {
    /// It goes before the connection does.
    hidden: ManuallyDrop<Hidden>,
    connection: ManuallyDrop<RustConnection>,
}

impl SecondConnection {
    /// Call it on one of the program's threads.
    pub fn open(screen: &XScreen) -> Result<Self, String> {
        if OPEN.load(Ordering::Relaxed) >= MOST_OPEN {
            return Err(format!("{MOST_OPEN} windows already have an X connection each"));
        }
        // A grab that is still on its way must not begin once the new connection has been answered.
        screen.sync();
        let connection = connect(screen).map_err(|error| error.to_string())?;
        ignore_grabs(&connection)?;
        OPEN.fetch_add(1, Ordering::Relaxed);
        // SAFETY: the connection outlives it, and a forked child does not close that.
        let hidden = ManuallyDrop::new(unsafe { Hidden::new(connection.stream().as_fd()) });
        Ok(Self { hidden, connection: ManuallyDrop::new(connection) })
    }

    /// Whether this is a forked child of the process that opened it.
    pub fn is_inherited(&self) -> bool {
        self.hidden.is_inherited()
    }

    /// Whether it is a Unix socket, which alone can carry descriptors.
    pub fn is_local(&self) -> bool {
        super::peer_address(self.stream().as_raw_fd()).is_some()
    }
}

impl Deref for SecondConnection {
    type Target = RustConnection;

    fn deref(&self) -> &RustConnection {
        &self.connection
    }
}

impl Drop for SecondConnection {
    fn drop(&mut self) {
        OPEN.fetch_sub(1, Ordering::Relaxed);
        if !self.is_inherited() {
            // SAFETY: neither field is used again.
            unsafe {
                ManuallyDrop::drop(&mut self.hidden);
                ManuallyDrop::drop(&mut self.connection);
            }
        }
    }
}

fn connect(screen: &XScreen) -> Result<RustConnection, Box<dyn Error>> {
    let display = parse_display(Some(screen.name.as_deref().ok_or("the X display's name is unknown")?))?;
    let reached = display.connect_instruction().find_map(|address| DefaultStream::connect(&address).ok());
    let (stream, (family, address)) = reached.ok_or("the X server takes no second connection")?;
    let (scheme, secret) = get_auth(family, &address, display.display).ok().flatten().unwrap_or_default();
    let (mut handshake, request) = Connect::with_authorization(scheme, secret);
    // A new socket has room for all of it.
    if mgpipe_files::without_signals(|| stream.write(&request, &mut Vec::new()))? != request.len() {
        return Err(io::Error::from(ErrorKind::WriteZero).into());
    }
    loop {
        await_answer(&stream, screen)?;
        match stream.read(handshake.buffer(), &mut Vec::new())? {
            0 => return Err("the X server has hung up on a second connection".into()),
            count if handshake.advance(count) => break,
            _ => {}
        }
    }
    Ok(RustConnection::for_connected_stream(stream, handshake.into_setup()?)?)
}

fn await_answer(stream: &DefaultStream, screen: &XScreen) -> Result<(), Box<dyn Error>> {
    for _ in 0..PASSES {
        if is_readable(stream.as_fd(), PAUSE) {
            return Ok(());
        }
        screen.sync();
    }
    Err("the program holds a grab of the X server".into())
}
