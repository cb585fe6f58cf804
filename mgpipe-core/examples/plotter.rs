//! A tiny driver with a catalogue of its own: `cargo run --example plotter`.
//!
//! The client draws with pens. The server checks each record, looks up its handles, and prints the sheet. A buffer
//! stands in for whatever carries the records.

use std::error::Error;

use mgpipe_core::handle::{Minter, Slot, Table};
use mgpipe_core::record::{self, NoStaging, TailOf};
use mgpipe_core::{Handle, heapless};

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

const PENS: usize = 4;
const LONGEST_RECORD: usize = 256;

type Failure = Box<dyn Error>;

/// Decoding reads a record in place, so it must be aligned.
#[repr(align(8))]
struct Stream {
    bytes: [u8; 4096],
    length: usize,
}

/// One generic method makes this a `Plotter`.
impl protocol::Sink for Stream {
    fn send<C: protocol::Call>(&mut self, call: &C, tail: TailOf<'_, C>) {
        self.length += record::write(call, tail, &mut self.bytes[self.length..]).expect("the drawing fits");
    }
}

fn draw(client: &mut impl Plotter<Outcome = ()>) -> Result<(), Failure> {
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
    Ok(())
}

struct Server {
    pens: Table<Pen, char, heapless::Vec<Slot<char>, PENS>>,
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

fn main() -> Result<(), Failure> {
    let mut stream = Stream { bytes: [0; _], length: 0 };
    draw(&mut stream)?;

    let mut server = Server { pens: Table::new(PENS as u32), sheet: [[' '; _]; _] };
    let mut rest = &stream.bytes[..stream.length];
    while let Some(length) = record::peek_length(rest, LONGEST_RECORD)? {
        let record = rest.split_off(..length).ok_or("the last record is cut short")?;
        if let Err(fault) = protocol::decode(record, &NoStaging, &mut server)? {
            println!("refused: {fault}");
        }
    }
    Ok(())
}
