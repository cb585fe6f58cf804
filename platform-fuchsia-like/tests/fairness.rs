//! One client cannot harm another, with the default settings. Time is simulated, so every figure here is exact.

use mgpipe_core::record::{NoStaging, Payload, Record};
use mgpipe_magma::{
    Priority, Result, Status,
    client::poll,
    driver::{Config, SimulatedChannel, Simulation},
    kernel::{Handle, Kernel, Native},
    msd::{self, Change, Completion, Identity, LossReporter, MemoryPressure, Msd, Run},
    protocol::{Id, Item, Role, VERSION, requests::*, responses},
    reference::{Command, Hardware, Reference, STEP},
};
use std::{
    sync::{Arc, Mutex, OnceLock},
    time::{Duration, Instant},
};

const MILLISECOND: Duration = Duration::from_millis(1);
const SECOND: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(5);

struct Bench {
    driver: Simulation,
    hardware: Arc<Hardware>,
    slots: u32,
}

struct Client {
    channel: SimulatedChannel,
    context: Id,
}

struct Semaphore(Id, Handle);

impl Semaphore {
    fn is_signalled(&self) -> bool {
        poll(&[(&self.1).into()], Some(Instant::now())).is_ok()
    }
}

impl Client {
    /// The statuses of the contexts killed since the last call, and last that of the connection if it has closed.
    fn endings(&self) -> Vec<Status> {
        let status = |bytes: Vec<u8>| {
            let record = Record::parse(&bytes).unwrap();
            match record.opcode {
                opcode if opcode == responses::Closed::INFO.opcode => {
                    Some(record.open::<responses::Closed>(&NoStaging).unwrap().0.status)
                }
                opcode if opcode == responses::ContextKilled::INFO.opcode => {
                    Some(record.open::<responses::ContextKilled>(&NoStaging).unwrap().0.status)
                }
                _ => None,
            }
        };
        std::iter::from_fn(|| self.channel.receive()).filter_map(status).collect()
    }
}

impl Bench {
    fn new() -> Self {
        Self::with(|reference| reference, Config::default())
    }

    fn with<M: Msd>(wrap: impl FnOnce(Reference) -> M, config: Config) -> Self {
        let (reference, hardware) = Reference::simulated();
        Self { driver: Simulation::new(wrap(reference), config).unwrap(), hardware, slots: 0 }
    }

    fn id(&mut self) -> Id {
        self.slots += 1;
        Id::new(self.slots, 1)
    }

    fn connect_as(&mut self, process: u32, version: u32) -> Client {
        let mut client = Client { channel: self.driver.dial(process), context: Id::NULL };
        self.driver.call(&client.channel, &Connect { version }, (), None);
        self.switch_context(&mut client, 0);
        client
    }

    fn connect(&mut self) -> Client {
        self.connect_as(1, VERSION)
    }

    fn switch_context(&mut self, client: &mut Client, engine: u8) {
        client.context = self.id();
        let call = CreateContext { context: client.context, priority: Priority::Medium, engine, ..Default::default() };
        self.driver.call(&client.channel, &call, (), None);
    }

    fn import(&mut self, client: &Client, event: &Handle) -> Semaphore {
        let call = ImportSemaphore { semaphore: self.id(), ..Default::default() };
        self.driver.call(&client.channel, &call, (), Some(event.try_clone().unwrap()));
        Semaphore(call.semaphore, event.try_clone().unwrap())
    }

    fn semaphore(&mut self, client: &Client) -> Semaphore {
        self.import(client, &Native::create_event().unwrap())
    }

    fn submit(&mut self, client: &Client, command: Command, signal: Option<&Semaphore>) {
        let signals = [signal.map_or(Id::NULL, |signal| signal.0), Id::NULL, Id::NULL, Id::NULL];
        let call = ExecuteInline { context: client.context, signals };
        self.driver.call(&client.channel, &call, command.to_vec().as_slice().into(), None);
        self.driver.pass(Duration::ZERO);
    }

    /// Submits an empty job that waits for one semaphore and signals another.
    fn relay(&mut self, client: &Client, wait: &Semaphore, signal: &Semaphore) {
        let items =
            [(wait.0, Role::Wait), (signal.0, Role::Signal)].map(|(id, role)| Item { id, role, ..Default::default() });
        self.driver.call(&client.channel, &Execute { context: client.context }, &items, None);
        self.driver.pass(Duration::ZERO);
    }

    fn run_until(&mut self, limit: Duration, is_done: impl Fn() -> bool) -> Duration {
        let began = self.driver.now();
        while !is_done() && self.driver.now() - began < limit {
            self.hardware.step();
            self.driver.pass(STEP);
        }
        self.driver.now() - began
    }

    fn run_for(&mut self, time: Duration) {
        self.run_until(time, || false);
    }

    /// The time from submitting a job of a millisecond to its signal.
    fn latency(&mut self, client: &Client) -> Duration {
        let done = self.semaphore(client);
        self.submit(client, Command::spin(MILLISECOND), Some(&done));
        self.run_until(SECOND, || done.is_signalled())
    }

    /// Has a bystander submit at every point of a slice, while `disturb` acts before each job.
    fn expect_undisturbed(&mut self, most_milliseconds: u32, mut disturb: impl FnMut(&mut Self)) {
        let bystander = self.connect();
        for phase in 0..25 {
            disturb(self);
            self.run_for(2 * MILLISECOND + phase * STEP);
            let latency = self.latency(&bystander);
            assert!(latency <= most_milliseconds * MILLISECOND, "{latency:?}");
        }
        assert_eq!(bystander.endings(), []);
    }
}

/// Timeouts that take few steps to pass.
fn hasty() -> Config {
    let mut config = Config::default();
    (config.job_timeout, config.wait_timeout) = (50 * MILLISECOND, 50 * MILLISECOND);
    config
}

#[test]
fn a_flooder_costs_a_bystander_a_slice_however_many_contexts_it_has() {
    for contexts in [1, 70] {
        let mut bench = Bench::new();
        let mut flooder = bench.connect();
        for _ in 0..contexts {
            bench.switch_context(&mut flooder, 0);
            (0..490 / contexts).for_each(|_| bench.submit(&flooder, Command::spin(20 * MILLISECOND), None));
        }
        bench.expect_undisturbed(4, |_| ());
        assert_eq!(flooder.endings(), []);
    }
}

#[test]
fn a_process_gains_nothing_from_many_connections() {
    let mut bench = Bench::new();
    for _ in 0..20 {
        let flooder = bench.connect_as(2, VERSION);
        bench.submit(&flooder, Command::spin(SECOND), None);
    }
    bench.expect_undisturbed(4, |_| ());
}

#[test]
fn hangs_and_crashes_kill_their_context_and_cost_a_bystander_little() {
    for (command, status) in [(Command::hang(), Status::Hung), (Command::crash(), Status::DeviceLost)] {
        let mut bench = Bench::new();
        let mut offender = bench.connect();
        bench.expect_undisturbed(7, |bench| {
            bench.switch_context(&mut offender, 0);
            bench.submit(&offender, command, None);
        });
        assert_eq!(offender.endings(), [status; 25]);
        assert!(bench.driver.is_open(&offender.channel));
    }
}

#[test]
fn a_job_is_charged_only_for_its_own_turns() {
    let mut bench = Bench::with(|reference| reference, hasty());
    let clients = [(); 4].map(|()| bench.connect());
    let [endless, honest @ ..] = &clients;
    bench.submit(endless, Command::spin(TIMEOUT), None);
    honest.iter().for_each(|client| bench.submit(client, Command::spin(45 * MILLISECOND), None));
    bench.run_for(175 * MILLISECOND);
    assert_eq!(endless.endings(), []);
    bench.run_for(20 * MILLISECOND);
    assert_eq!(clients.map(|client| client.endings()), [vec![Status::Hung], vec![], vec![], vec![]]);
}

#[test]
fn a_wait_is_not_timed_while_its_signal_is_on_its_way() {
    let mut bench = Bench::with(|reference| reference, hasty());
    let [producer, middle, last] = [(); 3].map(|()| bench.connect());
    let (made, passed_on, done) = (bench.semaphore(&producer), bench.semaphore(&middle), bench.semaphore(&last));
    (0..10).for_each(|_| bench.submit(&producer, Command::spin(20 * MILLISECOND), None));
    bench.submit(&producer, Command::spin(MILLISECOND), Some(&made));
    let (made, received) = (bench.import(&middle, &made.1), bench.import(&last, &passed_on.1));
    bench.relay(&middle, &made, &passed_on);
    bench.relay(&last, &received, &done);
    assert!((200 * MILLISECOND..SECOND).contains(&bench.run_until(SECOND, || done.is_signalled())));
    assert_eq!([middle.endings(), last.endings()], [[], []]);
}

#[test]
fn a_wait_is_timed_from_the_end_of_the_job_before_it() {
    let mut bench = Bench::with(|reference| reference, hasty());
    let client = bench.connect();
    let (never, done) = (bench.semaphore(&client), bench.semaphore(&client));
    (0..2).for_each(|_| bench.submit(&client, Command::spin(40 * MILLISECOND), None));
    bench.relay(&client, &never, &done);
    bench.run_for(129 * MILLISECOND);
    assert_eq!(client.endings(), []);
    bench.run_for(2 * MILLISECOND);
    assert_eq!((client.endings(), done.is_signalled()), (vec![Status::Hung], false));
}

#[test]
fn jobs_that_wait_for_each_other_are_hung() {
    let mut bench = Bench::new();
    let mut client = bench.connect();
    let (first, second) = (bench.semaphore(&client), bench.semaphore(&client));
    bench.relay(&client, &first, &second);
    bench.switch_context(&mut client, 0);
    bench.relay(&client, &second, &first);
    bench.driver.pass(TIMEOUT);
    assert_eq!(client.endings(), [Status::Hung; 2]);
}

#[test]
fn engines_run_and_hang_apart() {
    let mut bench = Bench::new();
    let (offender, mut bystander) = (bench.connect(), bench.connect());
    bench.switch_context(&mut bystander, 1);
    bench.submit(&offender, Command::hang(), None);
    assert_eq!((bench.latency(&bystander), offender.endings()), (MILLISECOND, vec![]));
}

#[test]
fn a_hang_closes_a_connection_of_version_1() {
    let mut bench = Bench::with(|reference| reference, hasty());
    let client = bench.connect_as(1, 1);
    bench.submit(&client, Command::hang(), None);
    bench.run_for(60 * MILLISECOND);
    assert_eq!((client.endings(), bench.driver.is_open(&client.channel)), (vec![Status::Hung], false));
}

/// The reference device, but it panics wherever the watchdog calls it except in a reset, and may let its jobs drain.
struct Odd {
    reference: Reference,
    losses: Arc<OnceLock<LossReporter>>,
    draining: Option<Draining>,
}

#[derive(Clone, Default)]
struct Draining(Arc<Mutex<Vec<Completion>>>);

impl Odd {
    fn new(reference: Reference) -> Self {
        Self { reference, losses: Arc::default(), draining: None }
    }
}

/// Unwinds without the hook, which would report a fault of the driver's.
fn panic() -> ! {
    std::panic::resume_unwind(Box::new("on purpose"))
}

impl Msd for Odd {
    fn identity(&self) -> Identity {
        self.reference.identity()
    }
    fn query(&self, _: u64) -> Option<u64> {
        panic()
    }
    fn dump_status(&self) -> String {
        self.reference.dump_status()
    }
    fn open(&self, client: msd::Client) -> Result<Box<dyn msd::Connection>> {
        self.draining.clone().map_or_else(|| self.reference.open(client), |draining| Ok(Box::new(draining)))
    }
    fn report_load(&self, _: f32) {
        panic()
    }
    fn report_memory_pressure(&self, _: MemoryPressure) {}
    fn start(&self, losses: LossReporter) {
        self.losses.get_or_init(|| losses);
    }
    fn is_stuck(&self, _: usize) -> bool {
        panic()
    }
    fn reset(&self, engine: usize) -> Result {
        self.reference.reset(engine)
    }
}

impl msd::Connection for Draining {
    fn create_context(&mut self, _: Priority) -> Result<Box<dyn msd::Context>> {
        Ok(Box::new(self.clone()))
    }
    fn apply(&mut self, _: Change<'_>) -> Result {
        Ok(())
    }
}

impl msd::Context for Draining {
    fn execute(&self, run: Run) {
        self.0.lock().unwrap().push(run.leave_device());
    }
}

#[test]
fn the_watchdog_outlives_the_msds_panics() {
    let mut bench = Bench::with(Odd::new, Config::default());
    let (offender, bystander) = (bench.connect(), bench.connect());
    bench.submit(&offender, Command::hang(), None);
    bench.run_for(STEP);
    (0..2).for_each(|_| bench.driver.pass(TIMEOUT));
    assert_eq!((offender.endings(), bench.latency(&bystander)), (vec![Status::Hung], MILLISECOND));

    bench.driver.call(&offender.channel, &Query { number: 10_000 }, (), None);
    let last_word = offender.channel.receive().unwrap();
    assert!(String::from_utf8_lossy(&last_word).contains("panicked: on purpose"));
}

#[test]
fn a_lost_device_kills_every_context_and_is_reset_for_new_ones() {
    let losses = Arc::<OnceLock<LossReporter>>::default();
    let mut bench = Bench::with(|reference| Odd { losses: losses.clone(), ..Odd::new(reference) }, Config::default());
    let (busy, mut idle) = (bench.connect(), bench.connect());
    bench.submit(&busy, Command::hang(), None);
    bench.run_for(STEP);
    losses.get().unwrap().report("it fell off the bus");
    bench.driver.pass(Duration::ZERO);
    assert_eq!([busy.endings(), idle.endings()], [[Status::DeviceLost]; 2]);
    bench.switch_context(&mut idle, 0);
    assert_eq!(bench.latency(&idle), MILLISECOND);
}

#[test]
fn a_draining_job_is_not_charged_for_progress_or_for_one_stuck_ahead_of_it() {
    let draining = Draining::default();
    let mut bench =
        Bench::with(|reference| Odd { draining: Some(draining.clone()), ..Odd::new(reference) }, Config::default());
    let (slow, behind) = (bench.connect(), bench.connect());
    bench.submit(&slow, Command::default(), None);
    for _ in 0..10 {
        bench.driver.pass(TIMEOUT - SECOND);
        draining.0.lock().unwrap()[0].report_progress(Duration::ZERO);
    }
    bench.submit(&behind, Command::default(), None);
    assert_eq!(slow.endings(), []);
    [TIMEOUT, TIMEOUT - SECOND].into_iter().for_each(|time| bench.driver.pass(time));
    assert_eq!([slow.endings(), behind.endings()], [vec![Status::Hung], vec![]]);
    [SECOND, SECOND].into_iter().for_each(|time| bench.driver.pass(time));
    assert_eq!(behind.endings(), [Status::Hung]);
}
