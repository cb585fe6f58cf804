//! The body of a worker's process.

use super::{Need, Worker};
use crate::control::{CONTROL_BYTES, reports::Failed};
use mgpipe_magma::{
    Result, Status, contain,
    kernel::{Handle, Kernel, Native, Watch},
    protocol::MESSAGE_BYTES,
    wire::{Message, unless_blocked},
};
use mgpipe_receiver::Opener;
use std::time::Duration;

/// With a flush unfinished, the worker waits on the GPU for this long at a time: a job that it keeps waiting holds the
/// engine. If the flush is slow, it sleeps on its channel between looks, for longer and longer.
const GPU_WAIT: Duration = Duration::from_micros(200);
const GPU_WAITS: u32 = 16;
const LONGEST_NAP: Duration = Duration::from_millis(2);
/// If the client has another job ready, its order comes within this long of the report on the last.
const ORDER_WAIT: Duration = Duration::from_micros(100);

/// Runs the jobs that the msd sends down `channel`, until it hangs up or a job fails.
///
/// `open` is called once, at the client's greeting and before any other record of the client's. After it the worker
/// uses only descriptors that it has or is sent, so `open` may end by confining the process.
pub fn work(channel: &Handle, open: Opener) {
    let mut worker = Worker::new(open);
    let outcome = contain("the back end", || serve(&mut worker, channel));
    let is_whole = outcome.is_ok();
    if let Err(cause) = outcome.map_err(|panic| Status::DeviceLost.because(panic.reason)).flatten() {
        let reason = &cause.reason[..cause.reason.floor_char_boundary(MESSAGE_BYTES)];
        worker.outbox.send_events();
        worker.outbox.report(&Failed { status: cause.status }, reason.as_bytes().into());
        // If the msd has hung up, there is nobody to tell.
        let _ = send_reports(&mut worker, channel);
    }
    if !is_whole {
        std::mem::forget(worker);
    }
}

fn serve(worker: &mut Worker, channel: &Handle) -> Result {
    let (mut message, mut patience, mut looks) = (Message::with_capacity(CONTROL_BYTES), Duration::ZERO, 0u32);
    loop {
        let need = worker.work(std::mem::take(&mut patience))?;
        send_reports(worker, channel)?;
        let nap = match need {
            Need::Nothing => continue,
            Need::Order => None,
            Need::Memory => Some(LONGEST_NAP),
            Need::Gpu => {
                patience = LONGEST_NAP;
                Some(Duration::ZERO)
            }
            Need::OrderOrGpu if looks == 0 => Some(ORDER_WAIT),
            Need::OrderOrGpu => Some(LONGEST_NAP.min(GPU_WAIT * looks.saturating_sub(GPU_WAITS))),
        };
        let mut watches = [Watch::new(channel)];
        Native::wait(&mut watches, nap)?;
        looks = if watches[0].is_ready { 0 } else { looks.saturating_add(1) };
        if need == Need::OrderOrGpu && (2..=GPU_WAITS).contains(&looks) {
            patience = GPU_WAIT;
        }
        if watches[0].is_ready
            && let Some((order, handle)) = message.receive(channel)?
        {
            worker.take_order(order, handle)?;
        }
    }
}

fn send_reports(worker: &mut Worker, channel: &Handle) -> Result {
    for report in worker.outbox.reports.drain(..) {
        while unless_blocked(Native::send(channel, &report, None))?.is_none() {
            Native::wait(&mut [Watch { for_room: true, ..Watch::new(channel) }], None)?;
        }
    }
    Ok(())
}
