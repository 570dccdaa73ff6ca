//! A program's binary for one device.
//!
//! As bytes it is [`MAGIC`], the [`VERSION`] as 4 little-endian bytes, and the BLAKE3 digest of the
//! rest: a byte each for its type and for whether its groups are uniform, and then SPIR-V. It holds
//! no machine code, so it suits any device and need not be trusted. The kernel cache has the code.

use std::sync::Arc;

use opencl_sys::*;

use crate::error::{Error, Result, ensure};

const MAGIC: &[u8] = b"raddle program\n";
const VERSION: u32 = 1;

const TYPES: [cl_program_binary_type; 3] = [
    CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
    CL_PROGRAM_BINARY_TYPE_LIBRARY,
    CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
];

#[derive(Clone)]
#[doc(hidden)]
pub struct Binary {
    pub kind: cl_program_binary_type,
    /// Whether it was built with `-cl-uniform-work-group-size`.
    pub uniform_groups: bool,
    pub spirv: Arc<[u8]>,
}

impl Binary {
    pub fn to_bytes(&self) -> Vec<u8> {
        let body = [&[self.kind as u8, self.uniform_groups.into()], &*self.spirv].concat();
        [MAGIC, &VERSION.to_le_bytes(), blake3::hash(&body).as_bytes(), &body].concat()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let refuse = |problem: &str| {
            let message = format!("the binary {problem}; build the program again from its source");
            Error::new(CL_INVALID_BINARY, message)
        };
        let damaged = || refuse("is cut off or damaged");
        let rest = bytes.strip_prefix(MAGIC).ok_or_else(|| refuse("is not one of Raddle's"))?;
        let (version, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
        let version = u32::from_le_bytes(*version);
        ensure!(
            version == VERSION,
            CL_INVALID_BINARY,
            "the binary is in version {version} of the format, but this release reads version \
             {VERSION}; build the program again from its source"
        );
        match rest.split_first_chunk::<32>() {
            Some((digest, body @ [kind, uniform @ (0 | 1), spirv @ ..]))
                if blake3::hash(body) == *digest && TYPES.contains(&(*kind).into()) =>
            {
                Ok(Self {
                    kind: (*kind).into(),
                    uniform_groups: *uniform == 1,
                    spirv: spirv.into(),
                })
            }
            _ => Err(damaged()),
        }
    }
}
