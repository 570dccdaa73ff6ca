//! The instructions on matrices.

use spirv::Op as Spv;

use super::Body;
use crate::read::error::{Result, require};
use crate::read::library::matrices::Matrix;
use crate::read::words::{Id, Instruction};

impl Body<'_, '_> {
    /// Lowers an instruction of this family; false if it is of another.
    pub(super) fn matrix(&mut self, instruction: &Instruction<'_>) -> Result<bool> {
        let result = match instruction.op {
            Spv::Transpose => self.matrix_operand(instruction.word(2)?)?.transposed(),
            Spv::MatrixTimesScalar => {
                let matrix = self.matrix_operand(instruction.word(2)?)?;
                let factor = self.single(instruction, 3, |_| true)?;
                require(self.b.ty(factor) == matrix.ty)?;
                matrix.scaled(&mut self.b, factor)
            }
            op @ (Spv::MatrixTimesMatrix
            | Spv::MatrixTimesVector
            | Spv::VectorTimesMatrix
            | Spv::OuterProduct) => {
                let left = self.matrix_operand(instruction.word(2)?)?;
                let right = self.matrix_operand(instruction.word(3)?)?;
                let (left, right) = match op {
                    Spv::VectorTimesMatrix => (left.transposed(), right),
                    Spv::OuterProduct => (left, right.transposed()),
                    _ => (left, right),
                };
                let fuses = self.may_contract(instruction.word(1)?);
                left.times(&mut self.b, &right, fuses)?
            }
            _ => return Ok(false),
        };
        self.define(instruction, result.numbers).map(|()| true)
    }

    /// A matrix, or a vector as one column.
    pub(super) fn matrix_operand(&mut self, id: Id) -> Result<Matrix> {
        let ty = self.type_of(id)?;
        let rows = match ty.components() {
            Ok((_, rows @ 2..=4)) => rows,
            _ => ty.matrix()?.1,
        };
        let numbers = self.scalars(id)?;
        let ty = self.b.ty(numbers[0]);
        require(ty.is_float()).map(|()| Matrix { ty, rows, numbers })
    }
}
