//! What bounds checks cost, through Raddle's driver.

use crate::runner::Runner;
use crate::{Options, Result, opencl, pairs};

pub fn measure(options: &Options) -> Result<()> {
    let icd = opencl::raddle()?;
    pairs::compare(options, ["Unchecked", "Checked"], |workload| {
        let start = |check| {
            Runner::driver(workload, &icd, options.producer, |command| {
                command.env("RADDLE_CHECK", check);
            })
        };
        Ok([start("0")?, start("1")?])
    })
}
