//! The most memory that a process holds while it compiles and runs a kernel, beyond its buffers.

use raddle_workloads::Size;

use crate::runner::Runner;
use crate::{Options, Result, report};

pub fn measure(options: &Options) -> Result<()> {
    let heading = ["Kernel", "Buffers", "Peak beyond them", "Buffers, tenfold", "Peak beyond them"];
    let mut rows = vec![heading.map(String::from).to_vec()];
    for (usual, tenfold) in
        options.workloads(Size::Usual).iter().zip(&options.workloads(Size::Tenfold))
    {
        eprintln!("{}", usual.name);
        let mut row = vec![usual.name.to_owned()];
        for (workload, flags) in [(usual, &[][..]), (tenfold, &["--tenfold".to_owned()])] {
            let peak = Runner::raddle(workload, options, flags)?.peak_bytes()? as f64;
            let buffers = workload.buffer_bytes() as f64;
            row.extend([buffers, peak - buffers].map(|bytes| format!("{:.0}", bytes / 1e6)));
        }
        rows.push(row);
    }
    report::print("Resident megabytes, with an empty kernel cache", &rows);
    Ok(())
}
