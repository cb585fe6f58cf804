//! The server's end of a link, for any catalogue: [`serve`] runs a [`Service`] on a client's records.
//!
//! # Threads
//!
//! The thread that calls [`serve`] runs the service. It starts one more, which sleeps until the client hangs up or, on a
//! stream, shows the client that the link is alive.

mod events;
mod ring;
mod serve;
mod session;
mod stream;

use std::sync::Arc;
use std::time::Duration;

use mgpipe_core::record::Staging;

use crate::control::Welcome;
use crate::plane::{blobs::BlobQueue, packet::Wire};
pub use events::Events;
pub use ring::serve_memory;
pub use serve::{Activity, Hosting, Reason, ServeError, Stop, serve};

/// A driver's server, for one client. An error ends that connection, and the client is told why.
pub trait Service {
    /// Describes the device. The link fills in the protocol, the version and the data plane.
    fn welcome(&self) -> Welcome;

    /// Checks and runs one record, which is a private copy. Staged bytes are still the client's to change.
    fn run(&mut self, record: &[u8], staging: &impl Staging, events: &mut Events) -> Result<(), Stop>;

    /// As [`run`](Self::run), for a record that is long or rare. It lets `run` be inlined in one place.
    fn run_rare(&mut self, record: &[u8], staging: &impl Staging, events: &mut Events) -> Result<(), Stop> {
        self.run(record, staging, events)
    }

    /// Comes before the first record, on the thread that runs them.
    fn start(&mut self) -> Result<(), Stop> {
        Ok(())
    }

    /// Whether the device has work that no record will finish, so that it must be [polled](Self::poll).
    fn is_busy(&self) -> bool {
        false
    }

    /// Waits up to `timeout` for the device, and tells what it has finished. It also comes after each batch.
    fn poll(&mut self, _timeout: Duration, _events: &mut Events) -> Result<(), Stop> {
        Ok(())
    }

    /// Whether a busy device leaves the processors free, so that it may be polled without a pause.
    fn is_hardware(&self) -> bool {
        false
    }

    /// Hears how often the server has slept for want of records.
    fn note_parks(&mut self, _count: u64, _events: &mut Events) {}

    /// Comes if the client shares memory, and gives the queue for what it hands over. By default that ends the connection.
    fn share(&mut self, _wire: &Arc<Wire>) -> BlobQueue {
        BlobQueue::open().0
    }
}
