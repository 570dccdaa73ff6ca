//! A splitter for a reduction.

use raddle::scheduler::{Output, Parts, Splitter, SplitterError, Work};

/// Splits the kernel `sum`, whose atomics would otherwise keep it on one device. Each part adds to
/// a total of its own, and what they added is summed.
pub struct Sum;

/// The argument that holds the total.
const TOTAL: usize = 0;

impl Splitter for Sum {
    fn analyze(&self, work: &Work<'_>) -> bool {
        work.kernel() == "sum" && work.buffer_size(TOTAL) == Some(4)
    }

    fn split(&self, work: &Work<'_>, parts: &mut Parts) -> Result<(), SplitterError> {
        let devices = work.devices().len();
        let edge = |device: usize| work.slabs() * device as u64 / devices as u64;
        (0..devices).for_each(|device| parts.add(device, edge(device)..edge(device + 1)));
        parts.make_private(TOTAL);
        Ok(())
    }

    fn merge(&self, _: &Work<'_>, outputs: &mut [Output<'_>]) -> Result<(), SplitterError> {
        for Output { result, parts, .. } in outputs {
            let number = raddle::bytemuck::pod_read_unaligned::<u32>;
            let before = number(result);
            let added = parts.iter().map(|part| number(part).wrapping_sub(before));
            result.copy_from_slice(&added.fold(before, u32::wrapping_add).to_ne_bytes());
        }
        Ok(())
    }
}
