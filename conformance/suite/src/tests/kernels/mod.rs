//! What kernels compute.

use crate::Test;

pub(super) const TESTS: &[&[Test]] = &[];
