//! The extended instructions of `GLSL.std.450`.

use smallvec::smallvec;
use spirv::GlslStd450Op as Glsl;

use super::{Body, Scalars};
use crate::ir::Type;
use crate::read::error::{COMPUTE_ONLY, Result, damaged, mistyped, require, unsupported};
use crate::read::library::glsl::{self, Field};
use crate::read::library::{self, Call, float};
use crate::read::words::Instruction;

/// The index of the first operand.
const FIRST: usize = 4;

impl Body<'_, '_> {
    pub(super) fn glsl(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let number = instruction.word(3)?;
        let op = Glsl::from_u32(number)
            .ok_or_else(|| damaged(format!("GLSL.std.450 has no instruction {number}")))?;
        let scalars = match op {
            Glsl::Determinant => {
                let matrix = self.matrix_operand(instruction.word(FIRST)?)?;
                smallvec![matrix.determinant(&mut self.b)?]
            }
            Glsl::MatrixInverse => {
                self.matrix_operand(instruction.word(FIRST)?)?.inverse(&mut self.b)?.numbers
            }
            Glsl::Modf | Glsl::ModfStruct => self.in_two_parts(instruction, "modf")?,
            Glsl::Frexp | Glsl::FrexpStruct => self.in_two_parts(instruction, "frexp")?,
            _ => self.on_vectors(instruction, op)?,
        };
        self.define(instruction, scalars)
    }

    fn on_vectors(&mut self, instruction: &Instruction<'_>, op: Glsl) -> Result<Scalars> {
        let args = self.vectors(instruction.rest(FIRST))?;
        let (ty, count) = self.result_type(instruction)?.components()?;
        require(!args.is_empty())?;
        if let Some((name, signed)) = glsl::twin(op) {
            let call = Call { name, args, result: Some((ty, count)), signed, types: &[] };
            library::lower(&mut self.b, &call)?.ok_or_else(mistyped)
        } else if let Some(function) = glsl::lanewise(op) {
            let results = function.apply(&mut self.b, &args, false)?.into_iter();
            // The place of a bit need not be as wide as the number that has it.
            Ok(results.map(|x| if ty.is_int() { self.b.resize(ty, x, true) } else { x }).collect())
        } else if let Some((field, packs)) = Field::of(op) {
            if packs {
                let fields = args[0].iter().map(|&x| field.encode(&mut self.b, x));
                let fields = fields.collect::<Result<Scalars>>()?;
                return self.regroup(&fields, field.ty, ty, count);
            }
            let fields = self.regroup(&args[0], self.b.ty(args[0][0]), field.ty, count)?;
            Ok(fields.into_iter().map(|bits| field.decode(&mut self.b, bits)).collect())
        } else if let Glsl::FaceForward | Glsl::Reflect | Glsl::Refract = op {
            glsl::optics(&mut self.b, op, args)
        } else {
            Err(unsupported(format!("the instruction {op:?} of GLSL.std.450"), COMPUTE_ONLY))
        }
    }

    /// The second part goes through a pointer if there is one, or else into the result.
    fn in_two_parts(&mut self, instruction: &Instruction<'_>, name: &str) -> Result<Scalars> {
        let args = self.vectors(&[instruction.word(FIRST)?])?;
        let [first, second] = float::with_two_results(name).ok_or_else(mistyped)?;
        let mut results = first.apply(&mut self.b, &args, false)?;
        let pointer = instruction.operands.get(FIRST + 1).copied();
        let layout = match pointer {
            Some(pointer) => self.layout_at(pointer)?,
            None => self.result_type(instruction)?.member(1)?.ty,
        };
        let (ty, _) = layout.components()?;
        let others = second.apply(&mut self.b, &args, false)?.into_iter();
        let others = others.map(|x| if ty.is_int() { self.b.resize(ty, x, true) } else { x });
        let others = others.collect();
        let others = self.conform(&layout, others)?;
        if pointer.is_some() {
            let pointer = self.single(instruction, FIRST + 1, Type::is_ptr)?;
            self.store(&layout, pointer, &others, false)?;
        } else {
            results.extend(others);
        }
        Ok(results)
    }
}
