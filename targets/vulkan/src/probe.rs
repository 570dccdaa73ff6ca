//! Finds a driver's habits by running a kernel, once for each version of it.

use std::sync::Arc;

use raddle_kernel::cache::Cache;
use raddle_kernel::vulkan::{Habits, Probe};
use raddle_mux::counted::{into_handle, object, release};
use raddle_mux::lanes::Driver;
use raddle_mux::{
    Argument, BufferHandle, Command, Grid, KernelHandle, Launch, List, Region, Result,
};

use crate::commands::Commands;
use crate::context::Context;
use crate::kernel::Kernel;
use crate::memory::Buffer;
use crate::module::{CACHE, Module};

/// It changes when the probe or the form of its answer does.
const FORMAT: &str = "habits 2";

pub fn habits(context: &Arc<Context>) -> Result<Habits> {
    if let Some(&known) = context.habits.get() {
        return Ok(known);
    }
    let key = blake3::hash(format!("{FORMAT} {}", context.description.identity).as_bytes());
    let cache = Cache::from_environment(CACHE);
    let habits = match cache.as_ref().and_then(|cache| cache.load(key.as_bytes())?.try_into().ok())
    {
        Some(bytes) => Habits::from_bytes(bytes),
        None => run(context)
            .inspect(|found| _ = cache.map(|it| it.store(key.as_bytes(), &found.to_bytes())))?,
    };
    Ok(*context.habits.get_or_init(|| habits))
}

fn run(context: &Arc<Context>) -> Result<Habits> {
    let probe = Probe::new(context.description.driver.has_doubles);
    let (module, mut words) = (probe.module(), probe.input());
    let name = module.kernels[0].signature.name.clone();
    let kernel =
        Kernel::new(Arc::new(Module::of(context.clone(), module, |_| Ok(Habits::PERFECT))), &name)?;
    let (size, queue) = (size_of_val(&words[..]), context.queue()?);
    let buffer = BufferHandle(into_handle(Buffer::of(&context.gpu, bytemuck::cast_slice(&words))?));
    let (kernel, region) =
        (KernelHandle(into_handle(kernel)), Region { buffer, offset: 0, size: size as u64 });
    let (local, global) = ([Probe::ITEMS, 1, 1], [Probe::ITEMS.into(), 1, 1]);
    let grid = Grid {
        dimensions: 1,
        local,
        global,
        offset: [0; 3],
        first_group: [0; 3],
        group_count: [1; 3],
    };
    let arguments = [Argument::Buffer(region)];
    let launch = Command::Launch(Launch {
        kernel,
        grid,
        arguments: List::new(&arguments),
        reached: List::new(&[]),
    });
    // SAFETY: the launch is as the probe asks, and its handles live until it has ended.
    unsafe {
        let ran = Commands::new(context, &[launch])
            .and_then(|it| context.walk(&queue, &it, &mut Default::default()));
        object::<Buffer>(buffer.0).host.copy_to_nonoverlapping(words.as_mut_ptr().cast(), size);
        release::<Kernel>(kernel.0).and(release::<Buffer>(buffer.0)).and(ran)?;
    }
    Ok(probe.habits(&words))
}
