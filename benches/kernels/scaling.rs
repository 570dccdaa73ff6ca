//! Two threads against their summed speed: that of two runs on one core each, at the same time.
//! Two virtual CPUs may share a core, so twice the speed of one would be too much to ask.

use std::io;

use raddle_workloads::Size;

use crate::report::{self, median, milliseconds};
use crate::runner::Runner;
use crate::{Options, Result};

pub fn measure(options: &Options) -> Result<()> {
    let &[first, second, ..] = &allowed_cores()?[..] else {
        return Err("scaling cannot be measured on one core".into());
    };
    let (rounds, seconds) = if options.quick { (3, 0.2) } else { (9, 0.6) };
    let heading =
        ["Kernel", "First core", "Second core", "Two threads", "Share of the summed speed"];
    let mut rows = vec![heading.map(String::from).to_vec()];
    let named = !options.kernels.is_empty();
    for workload in options.workloads(Size::Usual).iter().filter(|w| w.compute_bound || named) {
        eprintln!("{}", workload.name);
        let expected = workload.expected();
        let start = |cores: &[usize]| {
            let flags: Vec<_> = cores.iter().map(|core| format!("--core={core}")).collect();
            Runner::raddle(workload, options, &flags)?.checked(&expected)
        };
        let (mut one, mut other, mut both) =
            (start(&[first])?, start(&[second])?, start(&[first, second])?);
        let mut samples = Vec::new();
        for _ in 0..rounds {
            one.begin(1, seconds);
            other.begin(1, seconds);
            let [one, other, both] = [one.end()?, other.end()?, both.time(1, seconds)?].map(median);
            samples.push([one, other, both, (1.0 / both) / (1.0 / one + 1.0 / other)]);
        }
        let [one, other, both, share] =
            [0, 1, 2, 3].map(|at| median(samples.iter().map(|s| s[at]).collect()));
        let [one, other, both] = [one, other, both].map(milliseconds);
        rows.push(vec![workload.name.to_owned(), one, other, both, format!("{share:.2}")]);
    }
    report::print("Median milliseconds a launch; the two single cores run at the same time", &rows);
    Ok(())
}

fn no_cores() -> libc::cpu_set_t {
    // SAFETY: the set is a plain array of bits.
    unsafe { std::mem::zeroed() }
}

fn allowed_cores() -> io::Result<Vec<usize>> {
    let mut set = no_cores();
    // SAFETY: the size is that of `set`.
    if unsafe { libc::sched_getaffinity(0, size_of_val(&set), &mut set) } != 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: each core lies within the set.
    Ok((0..libc::CPU_SETSIZE as usize)
        .filter(|&core| unsafe { libc::CPU_ISSET(core, &set) })
        .collect())
}

/// Confines this thread, and those that it starts, to `cores`.
pub fn pin(cores: &[usize]) -> io::Result<()> {
    let mut set = no_cores();
    // SAFETY: `CPU_SET` checks its index, and the size is that of `set`.
    let status = unsafe {
        cores.iter().for_each(|&core| libc::CPU_SET(core, &mut set));
        libc::sched_setaffinity(0, size_of_val(&set), &set)
    };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
