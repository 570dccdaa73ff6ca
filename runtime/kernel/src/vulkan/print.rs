//! `printf`. A call appends a record to a buffer, and the host formats it afterwards.
//!
//! The buffer's first word counts the words that have been taken, and its upper half is set if a
//! record did not fit. A record is the launch's number and the call's, the format, and the values.

use super::faults::{Failure, go_on_if};
use super::words::{self, PRINTS};
use super::{Variables, Written};
use crate::analysis::constant_offset;
use crate::ir::{AtomicOp, BinaryOp, Builder, Module, Op, Predicate, Space, Type, Value};
use crate::portable::interface::LAUNCH;
use crate::printf;

/// The size of the buffer, which starts as zeros.
pub const PRINT_BYTES: u64 = 4 << 20;

/// The types of the values of each call.
#[derive(Clone, Debug, Default)]
pub struct Sites(Vec<Vec<Type>>);

impl Sites {
    /// Gives the call's result.
    pub(super) fn lower(
        &mut self,
        b: &mut Builder<'_>,
        module: &Module,
        failure: Option<&Failure>,
        args: &[Value],
    ) -> Value {
        let types = Vec::from_iter(args[1..].iter().map(|&arg| b.ty(arg)));
        let length = 1 + args.len() as u64;
        if 8 * length >= PRINT_BYTES || is_refused(b, module, args[0], &types) {
            return b.constant(Type::I32, u64::MAX);
        }
        let [full, after] = [(); 2].map(|()| b.function.add_block());
        if let Some(failure) = failure {
            let is_sound = failure.is_sound(b);
            go_on_if(b, is_sound, after);
        }
        let (buffer, wanted) = (words::pointer(b, PRINTS, 0), b.constant(Type::I32, length));
        let take = Op::Atomic { op: AtomicOp::Update(BinaryOp::Add), relaxed: true };
        let taken = b.push(take, Type::I32, &[buffer, wanted]);
        let fits = b.compare_with(Predicate::ULt, taken, PRINT_BYTES / 8 - length);
        go_on_if(b, fits, full);
        let (taken, launch) = (b.resize(Type::I64, taken, false), words::fact(b, LAUNCH));
        let record = b.ptr_index(buffer, taken, 8);
        let header = b.binary_with(BinaryOp::Or, launch, (self.0.len() as u64) << 32);
        for (&value, index) in [header].iter().chain(args).zip(1..) {
            let bits = b.bitcast(Type::int_of_size(b.ty(value).size()), value);
            let (place, bits) = (b.ptr_offset(record, 8 * index), b.resize(Type::I64, bits, false));
            b.store(place, bits);
        }
        b.jump(after, &[]);
        b.block = full;
        let mark = b.ptr_offset(buffer, 4);
        b.push(Op::Atomic { op: AtomicOp::Store, relaxed: true }, Type::Void, &[mark, wanted]);
        b.jump(after, &[]);
        b.block = after;
        self.0.push(types);
        b.constant(Type::I32, 0)
    }
}

/// Whether the format is a literal that such values do not suit.
fn is_refused(b: &Builder<'_>, module: &Module, format: Value, types: &[Type]) -> bool {
    let (base, offset) = constant_offset(b.function, format);
    let Op::Global(id) = b.function[base].op else { return false };
    let global = &module.globals[id.index()];
    let text = global.initial.iter().skip(offset as usize).copied().take_while(|&byte| byte != 0);
    let string = |address| Some(text.clone().filter(|_| address == 1).collect());
    let values = Vec::from_iter(types.iter().map(|&ty| (ty, 0)));
    global.space == Space::Constant
        && printf::format_with(&string, 1, &values, &mut Vec::new()) != 0
}

impl Written {
    /// Takes the records out of a buffer of [`PRINT_BYTES`], which it leaves as zeros. Gives their
    /// text, and whether every call found room. `launch` gives, for a launch's number, its shader,
    /// its module, and that module's variables with their address.
    pub fn take_printed<'a>(
        buffer: &mut [u64],
        launch: impl Fn(u32) -> Option<(&'a Self, &'a Module, &'a Variables, u64)>,
    ) -> (Vec<u8>, bool) {
        let (taken, is_whole) = (buffer[0] as u32 as usize, buffer[0] >> 32 == 0);
        let end = if is_whole { buffer.len().min(1 + taken) } else { buffer.len() };
        let (mut rest, mut text) = (&buffer[1..end], Vec::new());
        while let [header, format, more @ ..] = rest
            && let Some(number) = (*header as u32).checked_sub(1)
            && let Some((written, module, variables, start)) = launch(number)
            && let Some(types) = written.printed.0.get((header >> 32) as usize)
            && let Some((bits, after)) = more.split_at_checked(types.len())
        {
            let values = Vec::from_iter(types.iter().copied().zip(bits.iter().copied()));
            let string = |address: u64| variables.string_at(module, address.wrapping_sub(start));
            printf::format_with(&string, *format, &values, &mut text);
            rest = after;
        }
        buffer[..end].fill(0);
        (text, is_whole)
    }
}
