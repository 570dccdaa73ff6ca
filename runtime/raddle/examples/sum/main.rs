//! Many devices as one: a launch that splits by itself, and a reduction with a splitter.
//!
//! `RADDLE_HOST_DEVICES=2 cargo run -p raddle --example sum`

mod splitter;

use std::sync::Arc;

use raddle::scheduler::{Job, Result, Strategy};
use raddle::{Buffer, Module};

const SOURCE: &str = "
    kernel void digits(global uint *x) {
        x[get_global_id(0)] = get_global_id(0) % 10;
    }

    kernel void sum(global uint *total, global const uint *x) {
        uint ours = work_group_reduce_add(x[get_global_id(0)]);
        if (get_local_id(0) == 0) atomic_add(total, ours);
    }";

pub(crate) fn main() -> Result<()> {
    let scheduler = raddle::all()?;
    scheduler.register_splitter(Arc::new(splitter::Sum));

    let device = scheduler.device();
    let module = Module::from_source(device, SOURCE)?;
    let (x, total) = (Buffer::<u32>::zeroed(device, 1_000_000)?, Buffer::<u32>::zeroed(device, 1)?);
    module.kernel("digits")?.launch(x.len()).arg(&x).run()?.wait()?;

    let sum = module.kernel("sum")?.launch(x.len()).arg(&total).arg(&x);
    let job = scheduler.submit(&Job::launch(&sum)?.strategy(Strategy::Custom))?;
    job.wait()?;

    for share in &job.reports()[0].shares {
        println!("{} summed {} groups", share.device, share.groups);
    }
    assert_eq!(total.to_vec()?, [4_500_000]);
    Ok(())
}
