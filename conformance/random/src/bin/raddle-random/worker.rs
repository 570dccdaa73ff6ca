//! Runs a batch of seeds, and prints one line for each.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use raddle::Module;
use raddle_producers::{Producer, validate};
use raddle_random::{Case, Failure, Outcome, compare};

use crate::Options;

pub const PASSED: &str = "passed ";
pub const FAILED: &str = "failed ";
/// The exit status after a reported failure, which may have left this process damaged.
pub const RESTART: i32 = 3;

/// One SPIR-V module on both devices.
struct Modules {
    reference: Module,
    device: Module,
}

enum Trouble {
    /// Another's compiler failed, or wrote a module that cannot run: no fault of the device's.
    Producer(String),
    Ours(String),
}

pub fn run(options: &Options) {
    let (heartbeat, beats) = channel();
    let timeout = Duration::from_secs(options.timeout);
    std::thread::spawn(move || while beats.recv_timeout(timeout).inspect_err(hang).is_ok() {});
    let cases: Vec<_> = options.seeds().map(|seed| options.case(seed)).collect();
    let producer = options.producer_of(options.first);
    let batch = load(options, producer, &cases);
    for case in &cases {
        let alone =
            |producer| check(options, case, &load(options, producer, std::slice::from_ref(case))?);
        let first = match &batch {
            Ok(modules) => check(options, case, modules),
            Err(_) => alone(producer),
        };
        let verdict = match first {
            Err(Trouble::Producer(_)) if producer != Producer::Source => {
                alone(Producer::Source).map(|()| format!("source, as {producer} failed"))
            }
            result => result.map(|()| producer.to_string()),
        };
        match verdict {
            Ok(producer) => println!("{PASSED}{producer}"),
            Err(Trouble::Producer(why) | Trouble::Ours(why)) => fail(&why),
        }
        let _ = heartbeat.send(());
    }
}

fn hang(error: &RecvTimeoutError) {
    if *error == RecvTimeoutError::Timeout {
        fail("a hang: no result in time");
    }
}

fn fail(why: &str) -> ! {
    println!("{FAILED}{}", why.replace('\n', "\t"));
    std::process::exit(RESTART)
}

fn load(options: &Options, producer: Producer, cases: &[Case]) -> Result<Modules, Trouble> {
    let spirv = producer
        .compile(&Case::source(cases))
        .map_err(|error| Trouble::Producer(format!("no module: {error}")))?;
    let on = |name: &str| {
        raddle::device(name).and_then(|device| Module::new(&device, &spirv)).map_err(|error| {
            let blame = if validate(&spirv).is_ok() { Trouble::Ours } else { Trouble::Producer };
            blame(format!("{name} refused the module: {error}"))
        })
    };
    Ok(Modules { reference: on("reference")?, device: on(&options.device)? })
}

fn check(options: &Options, case: &Case, modules: &Modules) -> Result<(), Trouble> {
    // SAFETY: the modules are of this case's source, and this process is there to take the risk.
    let outcome = match unsafe { compare(case, &modules.reference, &modules.device) } {
        Ok(outcome) => outcome,
        Err(failure @ Failure::Reference(_)) => return Err(Trouble::Producer(failure.to_string())),
        Err(failure) => return Err(Trouble::Ours(failure.to_string())),
    };
    let Some(other) = options.against else { return Ok(()) };
    let expected = match load(options, other, std::slice::from_ref(case)) {
        Ok(modules) => Outcome::of(case, &modules.reference).map_err(Trouble::Ours)?,
        Err(Trouble::Producer(_)) => return Ok(()),
        Err(ours) => return Err(ours),
    };
    match outcome.difference(&expected, case) {
        Some(difference) => Err(Trouble::Ours(format!("beside {other}, {difference}"))),
        None => Ok(()),
    }
}
