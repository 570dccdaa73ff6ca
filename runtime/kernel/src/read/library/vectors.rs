//! Loads, stores and shuffles of vectors.

use super::{Call, Scalars, convert};
use crate::ir::{BinaryOp, Builder, Predicate, Type, Value};
use crate::read::error::{Result, require};

pub fn call(b: &mut Builder<'_>, call: &Call<'_>) -> Result<Option<Scalars>> {
    let (name, rounding) = convert::split_rounding(call.name);
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == 'n');
    Ok(Some(match name {
        "shuffle" => shuffle(b, call)?,
        "vload" | "vload_half" | "vloada_half" => {
            let (ty, count) = call.result()?;
            let stored = if name == "vload" { ty } else { Type::F16 };
            let start = address(b, call, 0, stored, count, name == "vloada_half")?;
            let loads = (0..count as u64).map(|component| {
                let pointer = b.ptr_offset(start, component * stored.size());
                let value = b.load(stored, pointer);
                convert::float_to_float(b, ty, value, None)
            });
            loads.collect()
        }
        "vstore" | "vstore_half" | "vstorea_half" => {
            let mut data = call.arg(0)?.clone();
            if name != "vstore" {
                data.iter_mut()
                    .for_each(|x| *x = convert::float_to_float(b, Type::F16, *x, rounding));
            }
            let start = address(b, call, 1, b.ty(data[0]), data.len(), name == "vstorea_half")?;
            store(b, start, &data);
            Scalars::new()
        }
        _ => return Ok(None),
    }))
}

/// Where the vector lies that the arguments from `first` on, an offset and a pointer, name.
fn address(
    b: &mut Builder<'_>,
    call: &Call<'_>,
    first: usize,
    ty: Type,
    count: usize,
    aligned: bool,
) -> Result<Value> {
    let (offset, pointer) = (call.size(b, first)?, call.single(b, first + 1, Type::is_ptr)?);
    let stride = if aligned { count.next_power_of_two() } else { count };
    Ok(b.ptr_index(pointer, offset, stride as u64 * ty.size()))
}

/// Stores `components` one after the other.
pub fn store(b: &mut Builder<'_>, start: Value, components: &[Value]) {
    for (&value, place) in components.iter().zip(0..) {
        let pointer = b.ptr_offset(start, place * b.ty(value).size());
        b.store(pointer, value);
    }
}

/// The component with this index, or the last if there is none.
pub fn pick(b: &mut Builder<'_>, components: &[Value], index: Value) -> Value {
    let last = components.len() - 1;
    if let Some(index) = b.function.as_constant(index) {
        return components[index.min(last as u64) as usize];
    }
    (0..last).rev().fold(components[last], |later, place| {
        let here = b.compare_with(Predicate::Eq, index, place as u64);
        b.select(here, components[place], later)
    })
}

fn shuffle(b: &mut Builder<'_>, call: &Call<'_>) -> Result<Scalars> {
    require(matches!(call.args.len(), 2 | 3))?;
    let (sources, mask) = call.args.split_at(call.args.len() - 1);
    let sources: Scalars = sources.iter().flatten().copied().collect();
    require(sources.len() <= 32 && mask[0].len() <= 16)?;
    let used_bits = sources.len().next_power_of_two() as u64 - 1;
    let picks = mask[0].iter().map(|&index| {
        let index = match b.function.as_constant(index) {
            Some(bits) => b.constant(Type::I32, bits & used_bits),
            None => b.binary_with(BinaryOp::And, index, used_bits),
        };
        pick(b, &sources, index)
    });
    Ok(picks.collect())
}
