//! Asks for global memory ahead of its use.

use raddle_kernel::ir::Value;

use super::body::Body;
use super::writer::Ty;
use crate::compiler::prefetches::{CACHE_LINE, MAX_LINES, Term};

impl Body<'_> {
    /// A prefetch never faults, so it may lie outside every allocation.
    pub fn prefetch(&mut self, access: Value) {
        let Some(ahead) = self.prefetches.0.get(&access).cloned() else { return };
        let Some(guess) = self.guess_address(self.place(access)) else { return };
        let mut pointer = guess.first;
        for Term(bytes, factors) in ahead {
            let product =
                factors.iter().fold(Ty::I64.constant(bytes as u64), |product, &factor| {
                    let factor = self.w.resize(self.held(factor), 64, true);
                    self.w.binary("mul", product, factor)
                });
            pointer = self.w.offset(pointer, product);
        }
        let bytes = guess.stride.unsigned_abs() * u64::from(self.tile.width);
        for line in 0..bytes.div_ceil(CACHE_LINE).clamp(1, MAX_LINES) {
            let at = self.w.offset_by(pointer, (line * CACHE_LINE) as i64 * guess.stride.signum());
            let [to_read, to_keep_near, is_data] = [0, 3, 1].map(|bits| Ty::I32.constant(bits));
            self.w.intrinsic(
                format_args!("prefetch.p0"),
                None,
                &[at, to_read, to_keep_near, is_data],
            );
        }
    }
}
