//! The file format of a saved module.
//!
//! It is [`MAGIC`], the [`VERSION`] as 4 bytes, and the BLAKE3 digest of the rest, which is five
//! sections. Each is its size as 8 bytes, and then its contents: the SPIR-V; the specialization
//! constants, as 4 bytes of id and 8 of value each; the target's name; and that target's code for
//! unchecked and for checked launches. Numbers are little-endian.

use crate::{Error, Result};

const MAGIC: &[u8] = b"raddle module\n";
const VERSION: u32 = 1;

#[derive(Debug, PartialEq)]
pub(crate) struct Saved<'a> {
    pub spirv: &'a [u8],
    pub specialization: Vec<(u32, u64)>,
    pub target: &'a [u8],
    pub code: [&'a [u8]; 2],
}

impl<'a> Saved<'a> {
    pub fn to_bytes(&self) -> Vec<u8> {
        let constant =
            |&(id, bits): &(u32, u64)| id.to_le_bytes().into_iter().chain(bits.to_le_bytes());
        let constants: Vec<u8> = self.specialization.iter().flat_map(constant).collect();
        let mut body = Vec::new();
        for section in [self.spirv, &constants, self.target, self.code[0], self.code[1]] {
            body.extend((section.len() as u64).to_le_bytes());
            body.extend(section);
        }
        [MAGIC, &VERSION.to_le_bytes(), blake3::hash(&body).as_bytes(), &body].concat()
    }

    pub fn from_bytes(bytes: &'a [u8]) -> Result<Self> {
        let refuse = |problem: &str| Error::Saved { problem: problem.into() };
        let damaged = || refuse("it is cut off or damaged; save it again from its source");
        let rest = bytes.strip_prefix(MAGIC).ok_or_else(|| {
            refuse("it did not come from `Module::save`; for SPIR-V, use `Module::new`")
        })?;
        let (version, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
        let version = u32::from_le_bytes(*version);
        if version != VERSION {
            return Err(refuse(&format!(
                "it is in version {version} of the format, but this release reads version \
                 {VERSION}; save it again from its source"
            )));
        }
        let (digest, body) = rest.split_first_chunk::<32>().ok_or_else(damaged)?;
        Self::from_body(body).filter(|_| blake3::hash(body) == *digest).ok_or_else(damaged)
    }

    fn from_body(mut body: &'a [u8]) -> Option<Self> {
        let mut section = || {
            let (size, rest) = body.split_first_chunk()?;
            let contents;
            (contents, body) = rest.split_at_checked(u64::from_le_bytes(*size).try_into().ok()?)?;
            Some(contents)
        };
        let (spirv, constants, target) = (section()?, section()?, section()?);
        let code = [section()?, section()?];
        let constant = |bytes: &[u8]| {
            let (id, bits) = bytes.split_first_chunk()?;
            Some((u32::from_le_bytes(*id), u64::from_le_bytes(bits.try_into().ok()?)))
        };
        let specialization = constants.chunks(12).map(constant).collect::<Option<_>>()?;
        body.is_empty().then_some(Self { spirv, specialization, target, code })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn example() -> Saved<'static> {
        Saved { spirv: b"spv", specialization: vec![(1, 2)], target: b"t", code: [b"", b"c"] }
    }

    #[test]
    fn version_1_is_laid_out_as_documented() {
        let body = b"\x03\0\0\0\0\0\0\0spv\x0c\0\0\0\0\0\0\0\x01\0\0\0\x02\0\0\0\0\0\0\0\
                     \x01\0\0\0\0\0\0\0t\0\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0c";
        let bytes =
            [&b"raddle module\n\x01\0\0\0"[..], blake3::hash(body).as_bytes(), body].concat();
        assert_eq!(example().to_bytes(), bytes);
        assert_eq!(Saved::from_bytes(&bytes).unwrap(), example());
    }

    #[test]
    fn every_cut_and_every_changed_byte_is_refused() {
        let whole = example().to_bytes();
        for at in 0..whole.len() {
            assert!(Saved::from_bytes(&whole[..at]).is_err(), "cut at {at}");
            let mut changed = whole.clone();
            changed[at] ^= 2;
            let message = Saved::from_bytes(&changed).unwrap_err().to_string();
            assert!(at != MAGIC.len() || message.contains("version 3"), "{message}");
        }
    }
}
