//! What runs one connection's records on a server of its own. It waits only where it is told to.

mod memory;
mod outbox;
mod pacer;
mod process;

pub use pacer::MOST_VERBS;
pub use process::work;

use crate::{
    control::{Span, YieldFlag, orders, reports},
    records::{self, FIRST_OPCODE, setup},
};
use memory::AddressSpace;
use mgpipe_core::{
    Bulk, calls,
    catalogue::Class,
    events,
    limits::RECORD_BYTES,
    record::{self, Header, NoStaging, Payload, Record, TailShape},
};
use mgpipe_magma::{Error, Memory, Result, Status, kernel::Handle, protocol::MESSAGE_BYTES};
use mgpipe_receiver::Opener;
use mgpipe_server::{Event, Fault, Server};
use mgpipe_transport::control::{Hello, Message, Protocol, Welcome};
use outbox::Outbox;
use pacer::Pacer;
use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};
use zerocopy::IntoBytes;

/// Within a job, progress is looked for after this many bytes of records and staged data, so that the client starts a
/// frame while another is decoded.
const STRIDE_BYTES: usize = 16 << 10;
/// Progress that ends no job is reported this often: far more often than any timeout.
const REPORT_INTERVAL: Duration = Duration::from_millis(100);

fn fault(reason: impl ToString) -> Error {
    Status::Faulted.because(reason)
}

fn server_fault(cause: Fault) -> Error {
    if cause.is_device_loss() { Status::DeviceLost.because(cause) } else { fault(cause) }
}

/// What a worker needs before it can do more.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Nothing,
    Order,
    OrderOrGpu,
    Gpu,
    /// The client's write, which ends a stall.
    Memory,
}

enum Commands {
    Buffer(Arc<Memory>, Span),
    Inline(Vec<u8>),
}

impl Commands {
    fn bytes(&self) -> Result<Bulk<'_>> {
        match self {
            Self::Buffer(memory, span) => memory.bytes(span.offset, span.length),
            Self::Inline(bytes) => Ok(bytes.as_slice().into()),
        }
    }
}

struct Turn {
    commands: VecDeque<Commands>,
    /// The bytes done of the whole job, and of the first of those command buffers and what follows it.
    done: u64,
    position: u64,
    /// It runs one record before it may yield, so that a worker that is slow to wake still gets on.
    has_begun: bool,
}

pub struct Worker {
    /// Until the client's first greeting, and the server after it.
    open: Option<Opener>,
    server: Option<Server>,
    welcome: Vec<u8>,
    memory: AddressSpace,
    reply_area: Option<u64>,
    yield_flag: Option<YieldFlag>,
    /// The handle that came with the order being decoded.
    handle: Option<Handle>,
    turn: Option<Turn>,
    /// Set while the next record is a stall that has not ended, to whether it can yield.
    stall: Option<bool>,
    pacer: Pacer,
    /// By opcode, whether a call may keep the GPU for longer than its bytes suggest.
    is_verb: Vec<bool>,
    /// The serials of the client's latest flush, and of the latest that the GPU has finished.
    flushed: u64,
    finished: u64,
    /// The serials that jobs which have left the engine wait for.
    awaited: VecDeque<u64>,
    has_progressed: bool,
    reported: (Instant, u32),
    copy: Vec<u64>,
    pub outbox: Outbox,
}

impl Worker {
    pub fn new(open: Opener) -> Self {
        let mut is_verb = vec![false; calls::CALLS.iter().map(|call| usize::from(call.opcode) + 1).max().unwrap_or(0)];
        for call in calls::CALLS {
            is_verb[usize::from(call.opcode)] = call.class == Class::Verb && !matches!(call.tail, TailShape::Bytes);
        }
        let now = Instant::now();
        Self {
            open: Some(open),
            server: None,
            welcome: Vec::new(),
            memory: AddressSpace::default(),
            reply_area: None,
            yield_flag: None,
            handle: None,
            turn: None,
            stall: None,
            pacer: Pacer::new(now),
            is_verb,
            flushed: 0,
            finished: 0,
            awaited: VecDeque::new(),
            has_progressed: false,
            reported: (now, 0),
            copy: vec![0; RECORD_BYTES / size_of::<u64>()],
            outbox: Outbox::default(),
        }
    }

    /// Acts on one of the msd's orders, which is aligned.
    pub fn take_order(&mut self, order: &[u8], handle: Option<Handle>) -> Result {
        self.handle = handle;
        orders::decode(order, &NoStaging, self)?
    }

    /// Runs a stride of records if it can, or else waits up to `patience` for the GPU.
    pub fn work(&mut self, mut patience: Duration) -> Result<Need> {
        if let Some(mut turn) = self.turn.take_if(|_| !self.pacer.is_ahead()) {
            let mut copy = std::mem::take(&mut self.copy);
            let goes_on = self.run_stride(&mut turn, copy.as_mut_bytes());
            (self.copy, patience) = (copy, Duration::ZERO);
            self.turn = goes_on?.then_some(turn);
        }
        self.check_progress(patience)?;
        Ok(match self.turn {
            Some(_) if self.pacer.is_ahead() => Need::Gpu,
            Some(_) if self.stall.is_some() => Need::Memory,
            Some(_) => Need::Nothing,
            None if self.server.as_ref().is_some_and(Server::is_busy) => Need::OrderOrGpu,
            None => Need::Order,
        })
    }

    /// Says whether the turn goes on.
    fn run_stride(&mut self, turn: &mut Turn, copy: &mut [u8]) -> Result<bool> {
        let mut stride = 0;
        while let Some(commands) = turn.commands.front() {
            let buffer = commands.bytes()?;
            while turn.position < buffer.len() as u64 {
                let has_begun = std::mem::replace(&mut turn.has_begun, true);
                if has_begun && self.stall != Some(false) && self.yield_flag.as_ref().is_some_and(YieldFlag::is_set) {
                    self.stall = None;
                    self.outbox.send_events();
                    self.outbox.report(&reports::Yielded { done: turn.done }, ());
                    return Ok(false);
                }
                if stride >= STRIDE_BYTES {
                    return Ok(true);
                }
                let record = copy_record(buffer, turn.position as usize, copy)?;
                if !self.run_record(record)? {
                    return Ok(true);
                }
                self.has_progressed = true;
                (turn.done, turn.position) = (turn.done + record.len() as u64, turn.position + record.len() as u64);
                stride += record.len() + self.memory.staged_bytes.take();
            }
            turn.position -= buffer.len() as u64;
            turn.commands.pop_front();
        }
        self.outbox.send_events();
        let serial = if self.flushed > self.finished { self.flushed } else { 0 };
        self.awaited.extend(Some(serial).filter(|&serial| serial != 0));
        self.outbox.report(&reports::Decoded { serial }, ());
        Ok(false)
    }

    /// Says whether the record is done. If not, it is to be tried again after a look at the GPU.
    #[inline]
    fn run_record(&mut self, bytes: &[u8]) -> Result<bool> {
        let record = Record::parse(bytes).map_err(fault)?;
        self.stall = None;
        if record.opcode >= FIRST_OPCODE {
            return setup::decode(bytes, &NoStaging, self).map_err(fault)?.map(|()| self.stall.is_none());
        }
        if record.opcode == calls::Flush::INFO.opcode {
            record.open::<calls::Flush>(&NoStaging).map_err(fault)?;
            self.flushed = self.flush(false)?;
            return Ok(true);
        }
        if self.is_verb.get(usize::from(record.opcode)) == Some(&true) {
            if self.pacer.is_full() {
                return self.flush(true).map(|_| false);
            }
            self.pacer.count_verb(Instant::now);
        }
        let server = greeted(&mut self.server)?;
        calls::decode(bytes, &self.memory, server).map_err(fault)?.map_err(server_fault)?;
        if server.has_events() {
            self.gather_events()?;
        }
        Ok(true)
    }

    fn flush(&mut self, is_cut: bool) -> Result<u64> {
        let serial = self.pacer.end_part(is_cut);
        calls::Screen::flush(greeted(&mut self.server)?, &calls::Flush { serial }).map_err(server_fault)?;
        self.gather_events().map(|()| serial)
    }

    fn check_progress(&mut self, patience: Duration) -> Result {
        if let Some(server) = self.server.as_mut().filter(|server| server.is_busy()) {
            server.poll(patience).map_err(server_fault)?;
        }
        self.gather_events()?;
        // Query results go first, so that they are there when the semaphore is seen.
        self.outbox.send_events();
        let ended_jobs = std::iter::from_fn(|| self.awaited.pop_front_if(|serial| *serial <= self.finished)).count();
        let (now, verbs) = (Instant::now(), self.pacer.largest_part());
        let is_due = ended_jobs > 0 || verbs > self.reported.1 || now >= self.reported.0 + REPORT_INTERVAL;
        if self.has_progressed && is_due {
            (self.has_progressed, self.reported) = (false, (now, verbs));
            self.outbox.report(&reports::Progress { finished: self.finished, verbs, ..Default::default() }, ());
        }
        Ok(())
    }

    fn gather_events(&mut self) -> Result {
        while let Some(event) = self.server.as_mut().and_then(Server::next_event) {
            match (event, self.reply_area) {
                (Event::Progress { serial }, _) => {
                    (self.finished, self.has_progressed) = (serial, true);
                    self.pacer.finish(serial, Instant::now());
                }
                (Event::Reply { slot, bytes }, Some(address)) => {
                    self.memory.write(address, &bytes)?;
                    let reply = events::Reply { reply: slot, offset: 0 };
                    records::append_staged(&mut self.outbox.events, &reply, records::staged(address, bytes.len()));
                }
                (Event::Reply { slot, .. }, None) => Event::ReplyFailed { slot }.deliver(&mut self.outbox),
                (event, _) => event.deliver(&mut self.outbox),
            }
            if self.outbox.events.len() >= MESSAGE_BYTES / 2 {
                self.outbox.send_events();
            }
        }
        Ok(())
    }

    fn take_handle(&mut self) -> Result<Handle> {
        self.handle.take().ok_or_else(|| Status::Protocol.because("an order brought no handle"))
    }

    fn begin_turn(&mut self, done: u64, commands: VecDeque<Commands>) -> Result {
        self.turn = Some(Turn { commands, done, position: done, has_begun: false });
        Ok(())
    }
}

fn greeted(server: &mut Option<Server>) -> Result<&mut Server> {
    server.as_mut().ok_or_else(|| fault("a call came before the greeting"))
}

/// Copies out the record at `at`. The client may rewrite it between the two reads, which decoding then refuses.
#[inline]
fn copy_record<'a>(buffer: Bulk<'_>, at: usize, copy: &'a mut [u8]) -> Result<&'a [u8]> {
    let part = |length| buffer.get(at..at + length).ok_or_else(|| fault("a record leaves its command buffer"));
    let mut header = [0; size_of::<Header>()];
    part(header.len())?.copy_to(&mut header);
    let length = record::peek_length(&header, copy.len()).map_err(fault)?.unwrap_or(header.len());
    part(length)?.copy_to(&mut copy[..length]);
    Ok(&copy[..length])
}

impl orders::Callee for Worker {
    type Outcome = Result;
}

impl orders::Orders for Worker {
    fn set_yield_flag(&mut self, _: &orders::SetYieldFlag) -> Result {
        YieldFlag::open(&self.take_handle()?).map(|flag| self.yield_flag = Some(flag))
    }

    fn set_notifications(&mut self, _: &orders::SetNotifications) -> Result {
        self.take_handle().map(|channel| self.outbox.notifications = Some(channel))
    }

    fn attach(&mut self, order: &orders::Attach) -> Result {
        Memory::map(&self.take_handle()?).map(|memory| _ = self.memory.buffers.insert(order.buffer, Arc::new(memory)))
    }

    fn detach(&mut self, order: &orders::Detach) -> Result {
        self.memory.buffers.remove(&order.buffer);
        Ok(())
    }

    fn map(&mut self, order: &orders::Map) -> Result {
        self.memory.buffer(&order.span).map(|memory| _ = self.memory.mappings.insert(order.address, (*order, memory)))
    }

    fn unmap(&mut self, order: &orders::Unmap) -> Result {
        self.memory.mappings.remove(&order.address);
        Ok(())
    }

    fn execute(&mut self, order: &orders::Execute, spans: &[Span]) -> Result {
        let commands = spans.iter().map(|span| Ok(Commands::Buffer(self.memory.buffer(span)?, *span)));
        self.begin_turn(order.done, commands.collect::<Result<_>>()?)
    }

    fn execute_inline(&mut self, order: &orders::ExecuteInline, commands: Bulk<'_>) -> Result {
        self.begin_turn(order.done, [Commands::Inline(commands.to_vec())].into())
    }
}

impl setup::Callee for Worker {
    type Outcome = Result;
}

impl setup::Setup for Worker {
    fn greet(&mut self, _: &setup::Greet, hello: Bulk<'_>) -> Result {
        let hello = Hello::decode(&hello.to_vec()).map_err(|_| fault("a greeting is malformed"))?;
        let version = Protocol::GRAPHICS.agree(&hello).map_err(|refusal| Status::Protocol.because(refusal.reason))?;
        if let Some(open) = self.open.take() {
            let mut opened = open(&hello.into_request()).map_err(|reason| Status::Unsupported.because(reason))?;
            opened.server.enter_thread().map_err(server_fault)?;
            self.welcome = Welcome::to(opened.device(""), version).encode();
            self.outbox.report(&reports::Opened::default(), opened.server.sandbox().as_bytes().into());
            self.server = Some(opened.server);
        }
        // The welcome is a notification of its own.
        self.outbox.send_events();
        self.outbox.events.extend(&self.welcome);
        self.outbox.send_events();
        Ok(())
    }

    fn set_reply_area(&mut self, call: &setup::SetReplyArea) -> Result {
        self.reply_area = Some(call.address);
        Ok(())
    }

    fn stall(&mut self, call: &setup::Stall) -> Result {
        let is_over = call.address != 0 && self.memory.read(call.address, 1)?.to_vec() != [0];
        self.stall = (!is_over).then_some(call.can_yield);
        Ok(())
    }
}
