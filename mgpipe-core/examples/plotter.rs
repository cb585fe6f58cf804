//! A tiny driver with a catalogue of its own, across two processes: `cargo run --example plotter`, on Linux.
//!
//! The parent draws with pens. The child checks each record, looks up its handles, and prints the sheet.

use std::{error::Error, ptr, sync::atomic::AtomicU32};

use mgpipe_core::{
    Handle,
    handle::{Minter, Table},
    record::{Header, NoStaging, Tail, TailOf},
};
use mgpipe_ring::{Consumer, Doorbell, Parker, Patience, Producer, Region, ring_size};
use zerocopy::IntoBytes;

use protocol::{CreatePen, DestroyPen, Pen, Plot, Plotter, Print};

/// The whole interface. The traits, the encoder's half and the checked decoder come from this list.
mod protocol {
    use mgpipe_core::Handle;

    mgpipe_core::kinds! {
        /// Something to plot with.
        Pen,
    }

    mgpipe_core::catalogue! {
        /// A sheet of characters.
        pub trait Plotter {
            /// Makes a pen that leaves the character `ink`.
            1 Create Never create_pen CreatePen { pen: Handle<Pen>, ink: u32 };
            /// Ends a pen.
            2 Destroy Never destroy_pen DestroyPen { pen: Handle<Pen> };
            /// Marks each column and row.
            3 Verb Never plot Plot { pen: Handle<Pen> } + points: [[u8; 2]];
            /// Prints the sheet's first rows.
            4 Verb Progress print Print { rows: u32 };
        }
    }
}

const CAPACITY: usize = 1024;
const PENS: usize = 4;

type Failure = Box<dyn Error>;

struct Futex;

impl Parker for Futex {
    fn park(&self, word: &AtomicU32, expected: u32) -> bool {
        // SAFETY: the word outlives the call, and a null timeout is none.
        unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAIT, expected, ptr::null::<u8>()) };
        true
    }

    fn unpark_all(&self, word: &AtomicU32) {
        // SAFETY: the kernel uses the address only as a key.
        unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAKE, i32::MAX) };
    }
}

/// The doorbell that each side sleeps on.
#[derive(Clone, Copy)]
struct Bells {
    client: Doorbell<'static>,
    server: Doorbell<'static>,
}

/// One generic method makes this a `Plotter`.
struct Client {
    ring: Producer<'static>,
    bells: Bells,
}

impl protocol::Sink for Client {
    fn send<C: protocol::Call>(&mut self, call: &C, tail: TailOf<'_, C>) {
        let mut body = [0; CAPACITY / 4];
        let tail = C::Tail::bytes(tail);
        let body = &mut body[..size_of::<C>() + tail.len()];
        body[..size_of::<C>()].copy_from_slice(call.as_bytes());
        tail.copy_to(&mut body[size_of::<C>()..]);

        let tag = Header::new(C::INFO.opcode, body.len(), false).tag();
        let has_gone = || Some(self.ring.push(tag, body)).filter(|result| *result != Err(mgpipe_ring::Error::Full));
        self.bells.client.wait(&Futex, &mut Patience::new(100), has_gone);
        self.ring.publish();
        self.bells.server.ring(&Futex);
    }
}

fn draw(mut client: Client) -> Result<(), Failure> {
    let mut pens = Minter::<Pen, heapless::Vec<_, PENS>>::new(PENS as u32);
    for (ink, phase) in [('*', 0.0), ('o', 2.0)] {
        let pen = pens.mint().ok_or("out of pens")?;
        client.create_pen(&CreatePen { pen, ink: ink.into() });
        for column in 0..64 {
            let row = 4.5 + 4.0 * (f32::from(column) / 5.0 + phase).sin();
            client.plot(&Plot { pen }, &[[column, row as u8]]);
        }
        client.destroy_pen(&DestroyPen { pen });
        pens.release(pen);
    }
    client.print(&Print { rows: 9 });
    // A handle that has outlived its pen is caught, though its slot has been used again.
    client.plot(&Plot { pen: Handle::new(0, 1) }, &[]);
    client.ring.close();
    client.bells.server.ring(&Futex);
    Ok(())
}

struct Server {
    pens: Table<Pen, char, heapless::Vec<mgpipe_core::handle::Slot<char>, PENS>>,
    sheet: [[char; 64]; 9],
}

impl protocol::Callee for Server {
    type Outcome = Result<(), Failure>;
}

impl Plotter for Server {
    fn create_pen(&mut self, call: &CreatePen) -> Self::Outcome {
        Ok(self.pens.insert(call.pen, call.ink.try_into()?)?)
    }

    fn destroy_pen(&mut self, call: &DestroyPen) -> Self::Outcome {
        Ok(self.pens.remove(call.pen).map(drop)?)
    }

    fn plot(&mut self, call: &Plot, points: &[[u8; 2]]) -> Self::Outcome {
        let ink = *self.pens.get(call.pen)?;
        for &[column, row] in points {
            let row = self.sheet.get_mut(usize::from(row));
            *row.and_then(|row| row.get_mut(usize::from(column))).ok_or("a point is off the sheet")? = ink;
        }
        Ok(())
    }

    fn print(&mut self, call: &Print) -> Self::Outcome {
        self.sheet.iter().take(call.rows as usize).for_each(|row| println!("{}", String::from_iter(row)));
        Ok(())
    }
}

fn serve(mut ring: Consumer, bells: Bells) -> Result<(), Failure> {
    let mut server = Server { pens: Table::new(PENS as u32), sheet: [[' '; _]; _] };
    let (mut copy, mut patience) = ([0u64; CAPACITY / 8], Patience::new(100));
    loop {
        bells.server.wait(&Futex, &mut patience, || ring.is_ready().then_some(()));
        let record = match ring.pop() {
            Err(mgpipe_ring::Error::Closed) => return Ok(()),
            popped => popped?,
        };
        if let Some(record) = record {
            // The client could still change the record, so it is copied before it is checked.
            let length = size_of::<Header>() + record.payload_len();
            copy[0] = length as u64 | u64::from(record.tag()) << 32;
            record.read(0, &mut copy.as_mut_bytes()[size_of::<Header>()..length]);
            if let Err(fault) = protocol::decode(&copy.as_bytes()[..length], &NoStaging, &mut server)? {
                println!("refused: {fault}");
            }
        }
        ring.release();
        bells.client.ring(&Futex);
    }
}

fn shared_memory(len: usize) -> Result<Region<'static>, Failure> {
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
    // SAFETY: the kernel chooses the address, and the mapping lasts as long as the process.
    unsafe {
        match libc::mmap(ptr::null_mut(), len, access, flags, -1, 0) {
            libc::MAP_FAILED => Err(std::io::Error::last_os_error().into()),
            start => Ok(Region::from_raw_parts(start.cast(), len)),
        }
    }
}

fn main() -> Result<(), Failure> {
    let ring = shared_memory(ring_size(CAPACITY))?;
    let bells = Bells { client: Doorbell::new(shared_memory(4)?)?, server: Doorbell::new(shared_memory(4)?)? };
    // SAFETY: the process has one thread, so the child may do anything.
    match unsafe { libc::fork() } {
        ..0 => Err(std::io::Error::last_os_error().into()),
        0 => serve(Consumer::new(ring)?, bells),
        child => {
            draw(Client { ring: Producer::new(ring)?, bells })?;
            // SAFETY: a null status is allowed.
            unsafe { libc::waitpid(child, ptr::null_mut(), 0) };
            Ok(())
        }
    }
}
