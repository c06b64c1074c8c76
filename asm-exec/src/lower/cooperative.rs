//! Cooperative matrices. [`CooperativeShape`] says which invocation holds which element.

use super::access::consecutive;
use super::operands::Operands;
use super::pointers::Pointer;
use super::types::{CooperativeShape, ListKind};
use super::values::{Number, Word, words};
use super::{Lowered, Lowering, Outcome, malformed, refuse};
use crate::code::{self, Group};
use crate::math::Function;
use crate::math::integers::IntegerType;
use spirv_asm_core::grammar::{CooperativeMatrixLayout, CooperativeMatrixOperands, Enumerant, Mask, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::{Scalar, low_bits};

/// Computes `a * b + c` from the elements of each, row by row.
type Product = Box<dyn Fn([&[u64]; 3], &mut [u64]) + Send + Sync>;

impl<'m> Lowering<'m> {
    pub(super) fn shape(&self, type_id: Id) -> Lowered<CooperativeShape> {
        if let ListKind::Cooperative(shape) = self.types.list(type_id)?.kind {
            Ok(shape)
        } else {
            Err(malformed())
        }
    }

    pub(super) fn cooperative(&mut self, operands: &Operands<'m>) -> Outcome {
        Ok(Some(match operands.opcode {
            op::CooperativeMatrixLengthKHR => {
                vec![Word::Constant(self.types.list(operands.id(0)?)?.count as u32)]
            }
            op::CooperativeMatrixLoadKHR => {
                let scalar = self.types.scalar(operands.result_type()?)?;
                let mut loaded = Vec::new();
                for pointer in self.element_pointers(operands, operands.result_type()?, 1)? {
                    loaded.extend(self.load_leaves(pointer, &consecutive(scalar, 1))?);
                }
                loaded
            }
            op::CooperativeMatrixStoreKHR => {
                let matrix = self.numbers(operands.id(1)?)?;
                let pointers = self.element_pointers(operands, self.type_of(operands.id(1)?)?, 2)?;
                for (pointer, &part) in pointers.into_iter().zip(&matrix.parts) {
                    self.store_leaves(
                        pointer,
                        &consecutive(matrix.scalar, 1),
                        &words(matrix.width(), &[part]),
                    )?;
                }
                Vec::new()
            }
            op::CooperativeMatrixMulAddKHR => self.multiply_add(operands)?,
            _ => return Ok(None),
        }))
    }

    /// Where each component of an invocation lies in memory. The layout is the operand at `position`, and the stride follows it.
    fn element_pointers(
        &mut self,
        operands: &Operands<'m>,
        matrix_type: Id,
        position: usize,
    ) -> Lowered<Vec<Pointer>> {
        let CooperativeShape { rows, columns, scope, holders } = self.shape(matrix_type)?;
        let mut start = self.accessed(operands, 0)?;
        // An `Aligned` is that of the matrix, and not of each element.
        if let Some(usage) = &mut start.usage {
            usage.alignment = None;
        }
        let is_row_major =
            match CooperativeMatrixLayout::from_word(self.constant(operands.id(position)?)? as u32) {
                Some(CooperativeMatrixLayout::RowMajorKHR) => true,
                Some(CooperativeMatrixLayout::ColumnMajorKHR) => false,
                _ => return refuse("a cooperative matrix that is neither row-major nor column-major"),
            };
        let stride = self.number(operands.id(position + 1)?)?;
        let unit = start.pointee.map_or(Ok(1), |pointee| self.types.size(pointee, start.class))?;
        let size = u64::from(self.types.scalar(matrix_type)?.width() / 8);
        let [elements, columns] = [rows * columns, columns].map(|count| count as u64);
        let distance = Function::per_lane(64, move |[element, stride]| {
            let [row, column] = [element / columns, element % columns];
            let [major, minor] = if is_row_major { [row, column] } else { [column, row] };
            major.wrapping_mul(stride).wrapping_mul(unit).wrapping_add(minor * size)
        });
        let holder = self.position_in(scope);
        let mut pointers = Vec::new();
        for first in (0..elements).step_by(holders) {
            let element = self.integer(op::IAdd, 32, holder, Number::of(first));
            let bytes = self.compute(&distance, &[element, stride]);
            let mut pointer = self.stepped(start, bytes, 1);
            if first + holders as u64 > elements {
                let exists = self.integer(op::ULessThan, 32, element, Number::of(elements)).low;
                pointer.blame = self.select(exists, start.blame, Word::Constant(code::Pointer::SKIPPED));
            }
            pointers.push(pointer);
        }
        Ok(pointers)
    }

    fn multiply_add(&mut self, operands: &Operands<'m>) -> Lowered<Vec<Word>> {
        let mut all = Vec::new();
        let mut scalars = [self.types.scalar(operands.result_type()?)?; 4];
        let mut shapes = [self.shape(operands.result_type()?)?; 4];
        // For A, B and C: the position of its first component among the operands.
        let mut firsts = [0; 3];
        for position in 0..3 {
            let matrix = self.numbers(operands.id(position)?)?;
            shapes[position] = self.shape(self.type_of(operands.id(position)?)?)?;
            scalars[position] = matrix.scalar;
            firsts[position] = all.len();
            all.extend(matrix.parts);
        }
        let [a, b, c, result] = shapes;
        let fits = [a.rows, a.columns, b.columns, c.rows, c.columns]
            == [result.rows, b.rows, result.columns, result.rows, result.columns];
        if !fits || shapes.iter().any(|shape| shape.scope != result.scope) {
            return Err(malformed());
        }
        let product = self.product(scalars, operands.instruction.mask(), [a.columns, result.columns])?;
        let count = all.len() - firsts[2];
        let function = move |group: &mut Group| {
            let elements = [0, 1, 2].map(|matrix| {
                &group.operands[firsts[matrix] * group.size..][..shapes[matrix].rows * shapes[matrix].columns]
            });
            product(elements, &mut group.results[..result.rows * result.columns]);
        };
        Ok(words(
            scalars[3].width(),
            &self.collective(result.scope, &all, (count, scalars[3].width()), None, function),
        ))
    }

    /// `scalars` are those of A, B, C and the result. Floats are summed as `f64`, and rounded once.
    fn product(
        &self,
        scalars: [Scalar; 4],
        flags: CooperativeMatrixOperands,
        [inner, columns]: [usize; 2],
    ) -> Lowered<Product> {
        let pairs = move |element: usize| {
            (0..inner).map(move |k| (element / columns * inner + k, k * columns + element % columns))
        };
        if scalars[3].is_float() {
            let [of_a, of_b, of_c, of_result] = [
                self.float(scalars[0])?,
                self.float(scalars[1])?,
                self.float(scalars[2])?,
                self.float(scalars[3])?,
            ];
            return Ok(Box::new(move |[a, b, c], results| {
                let [a, b] = [(a, of_a), (b, of_b)]
                    .map(|(all, float)| Vec::from_iter(all.iter().map(|&bits| float.value(bits))));
                for (element, result) in results.iter_mut().enumerate() {
                    *result = of_result.bits(
                        pairs(element)
                            .fold(of_c.value(c[element]), |sum, (left, right)| sum + a[left] * b[right]),
                    );
                }
            }));
        }
        let signs = [
            CooperativeMatrixOperands::MatrixASignedComponentsKHR,
            CooperativeMatrixOperands::MatrixBSignedComponentsKHR,
            CooperativeMatrixOperands::MatrixCSignedComponentsKHR,
            CooperativeMatrixOperands::MatrixResultSignedComponentsKHR,
        ];
        let [of_a, of_b, of_c, of_result] = [0, 1, 2, 3].map(|matrix| IntegerType {
            width: scalars[matrix].width(),
            is_signed: flags.has(signs[matrix]),
        });
        let saturates = flags.has(CooperativeMatrixOperands::SaturatingAccumulationKHR);
        Ok(Box::new(move |[a, b, c], results| {
            for (element, result) in results.iter_mut().enumerate() {
                let products = pairs(element)
                    .map(|(left, right)| of_a.value(a[left]).wrapping_mul(of_b.value(b[right])));
                let sum = products.fold(of_c.value(c[element]), i128::wrapping_add);
                *result =
                    low_bits(if saturates { of_result.saturated(sum) } else { sum } as u64, of_result.width);
            }
        }))
    }
}
