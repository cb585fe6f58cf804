//! The thread that serves one channel.

use super::{queues::Pending, session::Session};
use crate::{
    Result, contain,
    kernel::{Handle, Kernel, Native, Watch},
    wire::Message,
};
use std::{sync::atomic::Ordering::SeqCst, time::Duration};

/// Messages read between looks at the jobs, so that a flood does not delay its own signals.
const BURST: usize = 64;

pub(super) fn serve(mut session: Session, channel: &Handle) {
    let mut incoming = Message::default();
    while session.attempt(|session| turn(session, channel, &mut incoming)).is_some() {}
    if let Err(error) = contain("closing a connection", || drop(session)) {
        tracing::error!("{}", error.reason);
    }
}

fn turn(session: &mut Session, channel: &Handle, incoming: &mut Message) -> Result {
    let pending = session.advance()?;
    let (has_message, is_vendor_ready) = sleep(session, channel, &pending)?;
    // First, since a client that has seen a job's results may go on to release its memory.
    session.catch_up(is_vendor_ready)?;
    for _ in 0..if has_message { BURST } else { 0 } {
        // Receiving closes any handles beyond the first.
        let Some((bytes, handle)) = Native::without_waiting(|| incoming.receive(channel))?? else { break };
        session.take_message(bytes, handle)?;
    }
    Ok(())
}

/// Waits until there is something to do. Says whether the client has sent something, and whether the vendor has news.
fn sleep(session: &Session, channel: &Handle, pending: &Pending) -> Result<(bool, bool)> {
    let mailbox = &session.mailbox;
    let mut watches = vec![Watch::new(channel), Watch::new(&mailbox.bell)];
    watches.extend(session.full_channel()?.map(|handle| Watch { for_room: true, ..Watch::new(handle) }));
    watches.extend(pending.semaphores.iter().map(|semaphore| Watch::new(&*semaphore.event)));
    let first_of_vendor = watches.len();
    watches.extend(session.vendor_watches());

    let timeout = pending.deadline.map(|deadline| session.shared.config.clock.real_time_until(deadline));
    // Pairs with `Mailbox::ring`.
    mailbox.is_asleep.store(true, SeqCst);
    Native::wait(&mut watches, if mailbox.is_rung.load(SeqCst) { Some(Duration::ZERO) } else { timeout })?;
    mailbox.is_asleep.store(false, SeqCst);
    if watches[1].is_ready {
        Native::reset(&mailbox.bell);
    }
    Ok((watches[0].is_ready, watches[first_of_vendor..].iter().any(|watch| watch.is_ready)))
}
