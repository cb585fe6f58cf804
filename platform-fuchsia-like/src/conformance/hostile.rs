//! Clients that misbehave, each beside one that must not notice.

use super::fixture::*;
use crate::{
    PAGE_BYTES, Priority, Result, Status,
    client::{Job, poll},
    kernel::{Handle, Kernel, Native, Watch},
    protocol::{Id, VERSION, requests::*, responses::Closed},
    wire::{Message, unless_blocked},
};
use mgpipe_core::record::{NoStaging, Payload, Record, TailOf};

super::cases! {
    a_fault_kills_only_its_own_connection,
    a_wait_that_never_ends_is_a_hang,
    memory_in_flight_cannot_be_taken_away,
    a_client_that_stops_reading_notifications_is_closed,
    a_flood_is_closed,
    a_duplicate_id_and_nonsense_are_refused,
    closing_with_work_queued_disturbs_nobody,
}

/// Checks that `offend` fails with `status`, and that a client who was there first works on.
#[track_caller]
fn expect_contained(fixture: &Fixture, status: Status, offend: impl FnOnce(&mut Client) -> Result) -> Result {
    let (mut bystander, mut offender) = (fixture.client()?, fixture.client()?);
    bystander.expect_working()?;
    expect_status(offend(&mut offender), status)?;
    bystander.expect_working()
}

fn a_fault_kills_only_its_own_connection(fixture: &Fixture) -> Result {
    let past_the_end = TARGET + PAGE_BYTES - 4;
    for (source, target) in [(UNMAPPED, TARGET), (SOURCE, UNMAPPED), (TARGET, SOURCE), (SOURCE, past_the_end)] {
        expect_contained(fixture, Status::Faulted, |client| {
            client.submit_inline(&fixture.workload.copy(source, target, 8))?;
            client.finish()
        })?;
    }
    expect_contained(fixture, Status::Faulted, |client| {
        client.expect_working()?;
        client.unmap(SOURCE)?;
        client.submit_inline(&fixture.workload.copy(SOURCE, TARGET, 8))?;
        client.finish()
    })
}

fn a_wait_that_never_ends_is_a_hang(fixture: &Fixture) -> Result {
    expect_contained(fixture, Status::Hung, |client| {
        let never = client.create_semaphore()?;
        client.submit(Job::default().waits(never.id))?;
        fixture.outwait(client)
    })
}

fn memory_in_flight_cannot_be_taken_away(fixture: &Fixture) -> Result {
    let deeds: [fn(&mut Client, Id) -> Result; 2] =
        [|client, _| client.unmap(TARGET), |client, id| client.release_buffer(id)];
    deeds.into_iter().try_for_each(|deed| {
        expect_contained(fixture, Status::InFlight, |client| {
            let (gate, target) = (client.create_semaphore()?, client.target.id);
            client.submit(Job::default().uses(TARGET).waits(gate.id))?;
            deed(client, target)?;
            client.flush()
        })
    })
}

fn a_client_that_stops_reading_notifications_is_closed(fixture: &Fixture) -> Result {
    expect_contained(fixture, Status::NotificationsUnread, |client| {
        (0..100_000).try_for_each(|_| client.submit_inline(&fixture.workload.notify()).and_then(|()| client.finish()))
    })
}

/// A connection that goes round the client library, and so round its flow control and its choice of ids.
struct Raw(Handle, Message);

impl Raw {
    const CONTEXT: Id = Id::new(0, 1);

    fn open(fixture: &Fixture) -> Result<Self> {
        let mut raw = Self(Native::dial(fixture.path)?, Message::default());
        raw.send(&Connect { version: VERSION }, (), None)?;
        raw.send(&CreateContext { context: Self::CONTEXT, priority: Priority::Low, ..Default::default() }, (), None)?;
        Ok(raw)
    }

    fn send<P: Payload>(&mut self, call: &P, tail: TailOf<'_, P>, handle: Option<&Handle>) -> Result {
        let message = self.1.encode(call, tail)?;
        while unless_blocked(Native::send(&self.0, message, handle))?.is_none() {
            Native::wait(&mut [Watch { for_room: true, ..Watch::new(&self.0) }], None)?;
        }
        Ok(())
    }

    fn last_word(&mut self) -> Result<Status> {
        loop {
            poll(&[(&self.0).into()], deadline())?;
            let Some((bytes, _)) = self.1.receive(&self.0)? else { continue };
            let record = Record::parse(bytes)?;
            if record.opcode == Closed::INFO.opcode {
                return Ok(record.open::<Closed>(&NoStaging)?.0.status);
            }
        }
    }
}

fn a_flood_is_closed(fixture: &Fixture) -> Result {
    let (mut bystander, mut raw, never) = (fixture.client()?, Raw::open(fixture)?, Id::new(1, 1));
    raw.send(&ImportSemaphore { semaphore: never, ..Default::default() }, (), Some(&Native::create_event()?))?;
    let wait = [crate::protocol::Item { id: never, role: crate::protocol::Role::Wait, ..Default::default() }];
    let flood = (0..100_000).try_for_each(|_| raw.send(&Execute { context: Raw::CONTEXT }, &wait, None));
    expect_status(flood, Status::ConnectionLost)?;
    assert_eq!(raw.last_word()?, Status::Flooded);
    bystander.expect_working()
}

fn a_duplicate_id_and_nonsense_are_refused(fixture: &Fixture) -> Result {
    type Mistake = fn(&mut Raw) -> Result;
    let mistakes: [(Status, Mistake); 5] = [
        (Status::InvalidId, |raw| raw.send(&CreateContext { context: Raw::CONTEXT, ..Default::default() }, (), None)),
        (Status::WrongKind, |raw| {
            raw.send(&ImportBuffer { buffer: Id::new(1, 1) }, (), Some(&Native::create_event()?))
        }),
        (Status::Protocol, |raw| raw.send(&ImportBuffer { buffer: Id::new(1, 1) }, (), None)),
        (Status::Protocol, |raw| raw.send(&Connect { version: VERSION }, (), None)),
        (Status::Protocol, |raw| Ok(Native::send(&raw.0, b"not a record", None)?)),
    ];
    for (status, mistake) in mistakes {
        let mut raw = Raw::open(fixture)?;
        mistake(&mut raw)?;
        assert_eq!(raw.last_word()?, status);
    }
    fixture.client()?.expect_working()
}

fn closing_with_work_queued_disturbs_nobody(fixture: &Fixture) -> Result {
    let (mut bystander, mut leaver) = (fixture.client()?, fixture.client()?);
    (0..200).try_for_each(|_| leaver.submit_inline(&fixture.workload.copy(SOURCE, TARGET, PAGE_BYTES)))?;
    drop(leaver);
    bystander.expect_working()
}
