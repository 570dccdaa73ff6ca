//! What the writers of [OpenCL C](crate::opencl_c) and of [Vulkan SPIR-V](crate::vulkan) share: a kernel that asks
//! little of a driver.
//!
//! `lower` leaves one function whose `images` are buffers and whose `collectives` are barriers.
//! `pointers` follows each pointer to its allocations, and `leavers` finds work-items that skip a
//! barrier. A launch reaches the kernel as the words of its [`Interface`].

mod collectives;
mod images;
pub(crate) mod interface;
mod leavers;
pub(crate) mod pointers;

pub use collectives::SCRATCH_BYTES;
pub use interface::{Interface, Operand, REPORT_WORDS, faulty_launch};
pub(crate) use leavers::has_leavers;

use crate::analysis::Bounds;
use crate::ir::{Conversion, Function, Kernel, Module, Op, Type, Value};
use crate::passes::images::Bindings;
use crate::passes::{self, Context, TooLarge};
use crate::reflect::Signature;

/// A sub-group is one work-item, so that none needs to meet others without the rest of its group.
pub const SUB_GROUP_SIZE: u32 = 1;

/// No access of a written kernel is wider.
pub const MAX_ALIGNMENT: u64 = 8;

/// A kernel with no calls, images, copies or group operations.
pub(crate) struct Lowered {
    /// The variables alone: the source module's, then the constants that lowering adds.
    pub module: Module,
    /// With a buffer for each image, and then a value for their descriptors.
    pub signature: Signature,
    pub function: Function,
}

pub(crate) fn lower(
    module: &Module,
    kernel: &Kernel,
    checked: bool,
    bindings: &Bindings,
    bounds: Bounds,
) -> Result<Lowered, TooLarge> {
    let mut function = passes::inline(module, kernel.function)?;
    passes::optimize(&Context { module, bounds }, &mut function);
    if checked {
        passes::check_bounds(module, &kernel.signature, &mut function);
    }
    let mut module = Module { globals: module.globals.clone(), ..Module::default() };
    images::lower(&mut module, &kernel.signature, bindings, &mut function);
    let signature = images::signature(&kernel.signature);
    passes::lower_copies(&mut function);
    collectives::lower(&mut function, scratch_argument(&signature));
    narrow_printed_floats(&mut function);
    passes::simplify(&Context { module: &module, bounds }, &mut function);
    Ok(Lowered { module, signature, function })
}

/// The index that the local memory of group operations has as an argument of a lowered kernel.
pub(crate) fn scratch_argument(signature: &Signature) -> u32 {
    signature.parameters.len() as u32
}

/// Prints as a float what is a double only because C promotes it, so that a device needs none.
fn narrow_printed_floats(function: &mut Function) {
    let calls: Vec<Value> = function.body().filter(|&it| function[it].op == Op::Print).collect();
    for call in calls {
        for index in 1..function[call].args.len() {
            let node = &function[function[call].args[index]];
            let exact = |bits| {
                Some(f64::from_bits(bits) as f32).filter(|&x| f64::from(x).to_bits() == bits)
            };
            function[call].args[index] = match (node.ty, node.op) {
                (Type::F64, Op::Convert(Conversion::Float)) => node.args[0],
                (Type::F64, Op::Const(bits)) if let Some(x) = exact(bits) => {
                    function.constant(Type::F32, x.to_bits().into())
                }
                _ => continue,
            };
        }
    }
}
