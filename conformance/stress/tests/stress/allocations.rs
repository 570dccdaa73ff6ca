//! An allocation whose size the program chose may fail, and the program is told.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

use raddle::scheduler::{Config, Strategy};
use raddle::{Buffer, Device, Recorder, Scheduler};
use raddle_reference::Reference;
use raddle_scheduling::Disguise;
use raddle_scheduling::programs::module;

/// No other test allocates about so many bytes, and they are too few to be mapped.
const BYTES: usize = 173_056;

/// How many more allocations of that size succeed before one fails.
static LEFT: AtomicI64 = AtomicI64::new(-1);

struct Stingy;

// SAFETY: it gives the system's memory, or none.
unsafe impl GlobalAlloc for Stingy {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if (BYTES..BYTES + 256).contains(&layout.size()) && LEFT.fetch_sub(1, SeqCst) == 0 {
            return std::ptr::null_mut();
        }
        // SAFETY: the conditions are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        // SAFETY: the conditions are the same.
        unsafe { System.dealloc(address, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Stingy = Stingy;

fn work(device: &Device, ones: &[u32]) -> raddle::Result<()> {
    let (x, y) = (Buffer::from_slice(device, ones)?, Buffer::zeroed(device, ones.len())?);
    y.write(0, ones)?;
    let mut recorder = Recorder::new(device);
    recorder.write(&x, ones)?;
    recorder.launch(&module(device).kernel("axpy")?.launch(64).arg(&y).arg(&x).arg(2u32))?;
    let seen = recorder.read(&y)?;
    device.queue().submit(&recorder.finish().edit().finish(), &[], &[])?.wait()?;
    y.map_mut(|all| all[0] += 1)?;
    assert_eq!((&seen.to_vec()?[63..65], &y.to_vec()?[..2]), (&[5, 1][..], &[6, 5][..]));
    y.into_vec().map(drop)
}

#[test]
fn each_large_allocation_may_fail() {
    let ones = vec![1; BYTES / 4];
    let gpu = |name| Disguise::GPU.wear::<Reference>(name).device;
    let scheduler = Scheduler::new(&[gpu("a"), gpu("b")], &Config::default()).unwrap();
    scheduler.set_strategy(Strategy::Sfr);
    for device in [&raddle::device("reference").unwrap(), &gpu("c"), scheduler.device()] {
        let is_met = |&count: &i64| {
            LEFT.store(count, SeqCst);
            let outcome = work(device, &ones);
            let is_met = LEFT.swap(-1, SeqCst) < 0;
            assert!(outcome.is_ok() || is_met, "{outcome:?}");
            outcome
                .err()
                .inspect(|error| assert!(error.to_string().contains("no room"), "{error}"));
            is_met
        };
        assert!((0..).take_while(is_met).count() >= 5, "{device}");
    }
}
