//! The operations that log watched values.

use super::types::LeafKind;
use super::values::{Numbers, Word, words};
use super::{Lowered, Lowering, malformed};
use crate::code::Operation;
use crate::launch::Sample;
use crate::math::conversions;
use crate::math::integers::IntegerType;
use crate::math::rounding::FloatType;
use spirv_asm_core::grammar::StorageClass;
use spirv_asm_core::number::{FloatFormat, Scalar};
use spirv_asm_ir::{Handle, IdOperand};

impl Lowering<'_> {
    pub(super) fn probes_after(&mut self, instruction: Handle) -> Lowered<()> {
        for probe in self.probes.remove(&instruction).unwrap_or_default() {
            let mut logged = Vec::new();
            for &sample in &self.launch.probes[probe].samples {
                logged.extend(self.sample(sample)?);
            }
            let words = logged.into_iter().map(|word| self.register(word)).collect();
            self.emit(Operation::Log { probe, overhead: self.launch.probes[probe].overhead, words });
        }
        Ok(())
    }

    fn sample(&mut self, sample: Sample) -> Lowered<Vec<Word>> {
        let (type_id, value) = match sample {
            Sample::Value(id) => (self.type_of(id)?, self.value(id)?.to_vec()),
            Sample::Pointee(id) => {
                let pointer = self.pointer(IdOperand { id, place: self.module.get(self.current).place() })?;
                let pointee = pointer.pointee.ok_or_else(malformed)?;
                (pointee, self.load(pointer, pointee)?)
            }
        };
        let mut rest = &value[..];
        let mut widened = Vec::new();
        for leaf in self.types.leaves(type_id, StorageClass::Function, Default::default())? {
            let LeafKind::Scalar(scalar) = leaf.kind else { return Err(malformed()) };
            let number =
                Numbers::from_words(scalar, rest.split_off(..scalar.word_count()).ok_or_else(malformed)?)
                    .first();
            let wide = match scalar {
                Scalar::Int { width: width @ ..32, signed: is_signed } => {
                    self.convert_integer(number, IntegerType { width, is_signed }, 32)
                }
                Scalar::Float(format) if format.width() < 32 => {
                    let [from, to] = [format, FloatFormat::F32].map(FloatType::plain);
                    self.compute(&conversions::float_to_float(from, to, false), &[number])
                }
                _ => number,
            };
            widened.extend(words(scalar.width(), &[wide]));
        }
        Ok(widened)
    }
}
