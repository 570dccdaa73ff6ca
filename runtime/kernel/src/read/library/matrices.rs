//! The arithmetic of matrices, which are at most 4 by 4. Halves are computed as floats.

use super::{Scalars, convert, float};
use crate::ir::BinaryOp::{FAdd, FMul, FSub};
use crate::ir::{Builder, Type, Value};
use crate::read::error::{Result, require};

pub struct Matrix {
    /// A float type.
    pub ty: Type,
    pub rows: usize,
    /// Column after column.
    pub numbers: Scalars,
}

impl Matrix {
    fn columns(&self) -> usize {
        self.numbers.len() / self.rows
    }

    fn of(
        ty: Type,
        [columns, rows]: [usize; 2],
        mut at: impl FnMut(usize, usize) -> Value,
    ) -> Self {
        Self { ty, rows, numbers: (0..columns * rows).map(|i| at(i / rows, i % rows)).collect() }
    }

    fn at(&self, b: &mut Builder<'_>, column: usize, row: usize) -> Value {
        convert::widen(b, self.numbers[column * self.rows + row])
    }

    pub fn transposed(&self) -> Self {
        let at = |column, row| self.numbers[row * self.rows + column];
        Self::of(self.ty, [self.rows, self.columns()], at)
    }

    pub fn scaled(&self, b: &mut Builder<'_>, factor: Value) -> Self {
        let factor = convert::widen(b, factor);
        Self::of(self.ty, [self.columns(), self.rows], |column, row| {
            let number = self.at(b, column, row);
            let product = b.binary(FMul, number, factor);
            convert::float_to_float(b, self.ty, product, None)
        })
    }

    pub fn times(&self, b: &mut Builder<'_>, right: &Self, fuses: bool) -> Result<Self> {
        require(self.ty == right.ty && self.columns() == right.rows)?;
        Ok(Self::of(self.ty, [right.columns(), self.rows], |column, row| {
            let pair = |b: &mut Builder<'_>, k| (self.at(b, k, row), right.at(b, column, k));
            let (x, y) = pair(b, 0);
            let first = b.binary(FMul, x, y);
            let sum = (1..right.rows).fold(first, |sum, k| match pair(b, k) {
                (x, y) if fuses => b.fma(x, y, sum),
                (x, y) => {
                    let product = b.binary(FMul, x, y);
                    b.binary(FAdd, sum, product)
                }
            });
            convert::float_to_float(b, self.ty, sum, None)
        }))
    }

    /// The indices of a square matrix's rows or columns.
    fn indices(&self) -> Result<Vec<usize>> {
        require(self.rows == self.columns()).map(|()| (0..self.rows).collect())
    }

    /// The determinant of some columns and as many rows. It is expanded along its first column, so
    /// that the minors of an inverse share their own. Nothing is fused, so a zero is exact.
    fn minor(&self, b: &mut Builder<'_>, columns: &[usize], rows: &[usize]) -> Value {
        let term = |b: &mut Builder<'_>, row: usize| {
            let number = self.at(b, columns[0], row);
            if rows.len() == 1 {
                return number;
            }
            let rest = self.minor(b, &columns[1..], &without(rows, row));
            b.binary(FMul, number, rest)
        };
        let first = term(b, rows[0]);
        rows.iter().enumerate().skip(1).fold(first, |sum, (place, &row)| {
            let term = term(b, row);
            b.binary([FAdd, FSub][place % 2], sum, term)
        })
    }

    pub fn determinant(&self, b: &mut Builder<'_>) -> Result<Value> {
        let all = self.indices()?;
        let determinant = self.minor(b, &all, &all);
        Ok(convert::float_to_float(b, self.ty, determinant, None))
    }

    pub fn inverse(&self, b: &mut Builder<'_>) -> Result<Self> {
        let all = self.indices()?;
        let determinant = self.minor(b, &all, &all);
        let factor = float::reciprocal(b, determinant);
        let factors = [factor, float::negate(b, factor)];
        Ok(Self::of(self.ty, [self.rows; 2], |column, row| {
            let minor = self.minor(b, &without(&all, row), &without(&all, column));
            let number = b.binary(FMul, minor, factors[(column + row) % 2]);
            convert::float_to_float(b, self.ty, number, None)
        }))
    }
}

fn without(indices: &[usize], index: usize) -> Vec<usize> {
    indices.iter().copied().filter(|&other| other != index).collect()
}
