//! Calls: to the module's functions, to imports, and to extended instructions.

use spirv::{Op as Spv, OpenclStd100Op};

use super::{Body, Scalars};
use crate::ir::{Op, Type};
use crate::read::error::{AVOID_EXTENSION, Result, damaged, require, unsupported};
use crate::read::library::{self, Call};
use crate::read::mangling;
use crate::read::words::{Id, Instruction};

impl Body<'_, '_> {
    /// Lowers an instruction of this family; false if it is of another.
    pub(super) fn call(&mut self, instruction: &Instruction<'_>) -> Result<bool> {
        match instruction.op {
            Spv::FunctionCall => {
                let (sections, callee) = (self.reader.sections, instruction.word(2)?);
                if sections.function(callee)?.body.is_empty() {
                    let name = sections.import(callee).map(str::to_owned);
                    self.call_import(
                        instruction,
                        &name.unwrap_or_else(|| sections.function_name(callee)),
                    )?;
                } else {
                    self.call_function(instruction, callee)?;
                }
            }
            Spv::ExtInst | Spv::ExtInstWithForwardRefsKHR => self.extended(instruction)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn call_function(&mut self, instruction: &Instruction<'_>, callee: Id) -> Result<()> {
        let sections = self.reader.sections;
        let text = sections.function(callee)?;
        require(instruction.rest(3).len() == text.parameters.len())?;
        let mut args = Scalars::new();
        for (&arg, &(ty, parameter)) in instruction.rest(3).iter().zip(&text.parameters) {
            let ty = self.reader.types.get(ty)?;
            let mut scalars = self.scalars_as(&ty, arg)?;
            if sections.is_by_value(parameter) {
                let pointee = self.reader.types.pointee(&ty)?;
                let align = self.reader.alignment(parameter, &pointee)?;
                scalars[0] = self.private_copy(scalars[0], pointee.size, align);
                scalars = self.conform(&ty, scalars)?;
            }
            args.extend(scalars);
        }
        let call = self.b.push(Op::Call(self.reader.function_id(callee)), Type::Void, &args);
        let leaves = self.leaves(&*self.reader.types.get(text.result_type)?)?.into_iter().zip(0..);
        let results = leaves.map(|((_, ty), index)| self.b.push(Op::Result(index), ty, &[call]));
        let results = results.collect();
        self.define(instruction, results)
    }

    fn call_import(&mut self, instruction: &Instruction<'_>, symbol: &str) -> Result<()> {
        self.reader.budget.spend(symbol.len() as u64 / 16)?;
        let (name, types) = mangling::demangle(symbol);
        let args = instruction.rest(3);
        if let Some(name) = name.strip_prefix("__spirv_ocl_") {
            let name = name.split_once("_R").map_or(name, |(name, _)| name);
            return self.standard(instruction, name, args, &[]);
        }
        if let Some(op) = name.strip_prefix("__spirv_").and_then(opcode_with_only_ids) {
            let has_result = self.result_type(instruction)?.scalars > 0;
            let operands = [&instruction.operands[..if has_result { 2 } else { 0 }], args].concat();
            return self.instruction(&Instruction { op, operands: &operands, ..*instruction });
        }
        let signed = types.first().is_some_and(|ty| ty.signed);
        let call = Call { name, signed, types: &types, ..self.library_call(instruction, args)? };
        let scalars =
            library::lower(&mut self.b, &call)?.ok_or_else(|| library::unresolved(symbol))?;
        self.define(instruction, scalars)
    }

    fn library_call(
        &mut self,
        instruction: &Instruction<'_>,
        args: &[Id],
    ) -> Result<Call<'static>> {
        Ok(Call {
            name: "",
            args: args.iter().map(|&arg| self.scalars(arg)).collect::<Result<_>>()?,
            result: self.result_type(instruction)?.components().ok(),
            signed: false,
            types: &[],
        })
    }

    fn extended(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        use OpenclStd100Op as Std;
        let set = self.reader.sections.instruction_sets.get(&instruction.word(2)?);
        match set.ok_or_else(|| damaged("its instruction set is not imported"))?.as_str() {
            "OpenCL.std" => {}
            "GLSL.std.450" => return self.glsl(instruction),
            set => {
                return Err(unsupported(format!("the instruction set {set:?}"), AVOID_EXTENSION));
            }
        }
        let number = instruction.word(3)?;
        let op = Std::from_u32(number)
            .ok_or_else(|| damaged(format!("OpenCL.std has no instruction {number}")))?;
        let operands = instruction.rest(4);
        let literals = match op {
            Std::vloadn | Std::vload_halfn | Std::vloada_halfn => 2,
            Std::vstore_half_r | Std::vstore_halfn_r | Std::vstorea_halfn_r => 3,
            _ => operands.len(),
        };
        let (args, literals) = operands.split_at(literals.min(operands.len()));
        self.standard(instruction, &format!("{op:?}"), args, literals)
    }

    /// Lowers an instruction of `OpenCL.std` as the function of OpenCL C that it stands for.
    fn standard(
        &mut self,
        instruction: &Instruction<'_>,
        name: &str,
        args: &[Id],
        literals: &[u32],
    ) -> Result<()> {
        let rounded;
        let (name, signed) = match (name, name.split_at_checked(2)) {
            (_, Some(("s_", name))) => (name, true),
            (_, Some(("u_", name))) => (name, false),
            ("fclamp", _) => ("clamp", false),
            ("fmax_common", _) => ("max", false),
            ("fmin_common", _) => ("min", false),
            _ => match (name.strip_suffix("_r"), literals) {
                (Some(store), &[mode @ 0..4]) => {
                    rounded = format!("{store}_{}", ["rte", "rtz", "rtp", "rtn"][mode as usize]);
                    (rounded.as_str(), false)
                }
                _ => (name, false),
            },
        };
        let call = Call { name, signed, ..self.library_call(instruction, args)? };
        let scalars =
            library::lower(&mut self.b, &call)?.ok_or_else(|| library::unresolved(name))?;
        self.define(instruction, scalars)
    }
}

/// The instruction that a `__spirv_` function stands for, among those whose operands are all ids.
fn opcode_with_only_ids(name: &str) -> Option<Spv> {
    let span = |first: Spv, last: Spv| first as u32..=last as u32;
    span(Spv::Dot, Spv::Unordered)
        .chain(span(Spv::BitFieldInsert, Spv::BitCount))
        .chain(span(Spv::ControlBarrier, Spv::AtomicXor))
        .chain(span(Spv::GroupAsyncCopy, Spv::GroupBroadcast))
        .chain(span(Spv::AtomicFlagTestAndSet, Spv::AtomicFlagClear))
        .chain(span(Spv::AtomicFMinEXT, Spv::AtomicFMaxEXT))
        .chain([Spv::AtomicFAddEXT as u32, Spv::GenericPtrMemSemantics as u32])
        .filter_map(Spv::from_u32)
        .find(|op| format!("{op:?}") == name)
}
