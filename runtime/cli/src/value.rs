//! Numbers from the command line, laid out as a parameter that is passed by value.

use raddle::Type;
use raddle::reflect::DataType;

use crate::number;
use crate::outcome::{Failure, Result, wrong};

/// The bytes of `data`, whose numbers `text` lists in order.
pub fn encode(data: &DataType, text: &str) -> Result<Vec<u8>> {
    let texts: Vec<_> = text.split(',').collect();
    let wanted = count(data).ok_or_else(|| {
        wrong!("the module does not say what it holds; give its bytes with in=FILE")
    })?;
    if wanted != texts.len() as u64 {
        let (plural, given) =
            (if wanted == 1 { "" } else { "s, with commas between" }, texts.len());
        return Err(wrong!("it takes {wanted} number{plural}, not {given}"));
    }
    let (mut bytes, mut places) = (vec![0; data.size() as usize], Vec::new());
    locate(data, 0, &mut places);
    for ((offset, ty), text) in places.into_iter().zip(texts) {
        let bits = number::parse(ty, text).map_err(Failure::Input)?;
        number::store(bits, &mut bytes[offset as usize..][..ty.size() as usize]);
    }
    Ok(bytes)
}

/// How many numbers `data` holds, if that is known.
pub fn count(data: &DataType) -> Option<u64> {
    match data {
        DataType::Scalar(_) => Some(1),
        DataType::Vector(_, length) => Some((*length).into()),
        DataType::Array(element, length) => count(element)?.checked_mul(*length),
        DataType::Struct { fields, .. } => {
            fields.iter().try_fold(0u64, |sum, (_, field)| sum.checked_add(count(field)?))
        }
        _ => None,
    }
}

/// Lists the offset and type of each number in `data`, which lies at `start`.
fn locate(data: &DataType, start: u64, places: &mut Vec<(u64, Type)>) {
    match data {
        DataType::Scalar(ty) => places.push((start, *ty)),
        DataType::Vector(ty, length) => {
            places.extend((0..u64::from(*length)).map(|at| (start + at * ty.size(), *ty)))
        }
        DataType::Array(element, length) if count(element) != Some(0) => {
            (0..*length).for_each(|at| locate(element, start + at * element.size(), places));
        }
        DataType::Struct { fields, .. } => {
            fields.iter().for_each(|(offset, field)| locate(field, start + offset, places))
        }
        _ => {}
    }
}
