//! Atomics, barriers and asynchronous copies. Every access takes effect at once, so memory semantics matter only to the race detector.

use super::operands::Operands;
use super::types::group_scope;
use super::values::{Number, Word, words};
use super::{Lowered, Lowering, Outcome, malformed};
use crate::checks::AccessKind;
use crate::code::{Access, Atomic, Flow, GroupScope, Operation};
use crate::math::integers::{IntegerType, known};
use crate::math::{Function, Spread};
use spirv_asm_core::grammar::{StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::number::Scalar;
use spirv_asm_ir::Uses;

impl<'m> Lowering<'m> {
    /// The execution scope in an instruction's first operand.
    pub(super) fn scope_of(&mut self, operands: &Operands<'m>) -> Lowered<GroupScope> {
        group_scope(self.constant(operands.id(0)?)?)
    }

    /// A subgroup runs in lockstep, so it waits only for those that a spin has parted from it.
    pub(super) fn wait_for_group(&mut self, scope: GroupScope) {
        if scope == GroupScope::Workgroup {
            self.check_together(scope, false);
            self.emit(Operation::Flow(Flow::Barrier));
        } else {
            self.observes_convergence = true;
            self.emit(Operation::Flow(Flow::Meet));
            self.emit(Operation::AwaitSleepers);
        }
        self.check_together(scope, true);
    }

    pub(super) fn synchronization(&mut self, operands: &Operands<'m>) -> Outcome {
        Ok(Some(match operands.opcode {
            op::MemoryBarrier => {
                self.order_memory(operands, None)?;
                Vec::new()
            }
            op::ControlBarrier | op::GroupWaitEvents => {
                let scope = self.scope_of(operands)?;
                self.wait_for_group(scope);
                self.order_memory(operands, Some(scope))?;
                self.allow_preemption();
                Vec::new()
            }
            op::GroupAsyncCopy | op::UntypedGroupAsyncCopyKHR => self.async_copy(operands)?,
            op::ReadClockKHR => {
                let (result, now) = self.new_number(64);
                self.emit(Operation::Clock { result });
                words(64, &[now])
            }
            opcode if opcode.is_atomic() => self.atomic(operands)?,
            _ => return Ok(None),
        }))
    }

    /// The first invocation of the group does the whole copy at once. Returns the event.
    fn async_copy(&mut self, operands: &Operands<'m>) -> Lowered<Vec<Word>> {
        let scope = self.scope_of(operands)?;
        let target = self.accessed(operands, 1)?;
        let source = self.accessed(operands, 2)?;
        let mut numbers = (3..6).map(|position| self.number(operands.id(position)?));
        let mut next = || numbers.next().ok_or_else(malformed)?;
        let [size, count, stride] = if operands.opcode == op::GroupAsyncCopy {
            let [count, stride] = [next()?, next()?];
            let size = Number::of(self.types.size(target.pointee.ok_or_else(malformed)?, target.class)?);
            [size, count, self.integer(op::IMul, 64, stride, size)]
        } else {
            [next()?, next()?, next()?]
        };
        let position = self.position_in(scope).low;
        let count = Number {
            low: self.select(position, Word::ZERO, count.low),
            high: self.select(position, Word::ZERO, count.high),
        };
        let [target_stride, source_stride] =
            if target.class == StorageClass::Workgroup { [size, stride] } else { [stride, size] };
        self.copy_bytes(target, source, [size, count, target_stride, source_stride]);
        Ok(vec![Word::ZERO])
    }

    /// Names and decorations do not count.
    fn is_used(&self, id: Id) -> bool {
        let places = self.uses.get_or_init(|| Uses::of(self.module)).places(id);
        places.iter().any(|place| self.module.outline().function_of(place.instruction).is_some())
    }

    fn atomic(&mut self, operands: &Operands<'m>) -> Lowered<Vec<Word>> {
        let opcode = operands.opcode;
        let pointer = self.accessed(operands, 0)?;
        let compares = matches!(opcode, op::AtomicCompareExchange | op::AtomicCompareExchangeWeak);
        let first_value = if compares { 4 } else { 3 };
        let mut values = [Number::ZERO; 2];
        for (value, operand) in values.iter_mut().zip(operands.ids.iter().skip(first_value)) {
            *value = self.number(operand.id)?;
        }
        let scalar = match opcode {
            op::AtomicFlagTestAndSet | op::AtomicFlagClear => Scalar::U32,
            op::AtomicStore => self.numbers(operands.id(3)?)?.scalar,
            _ => self.types.scalar(operands.result_type()?)?,
        };
        if matches!(opcode, op::AtomicIIncrement | op::AtomicIDecrement | op::AtomicFlagTestAndSet) {
            values[0] = Number::of(1);
        }
        let width = scalar.width();
        let update = match opcode {
            _ if width < 8 => return Err(malformed()),
            op::AtomicLoad => None,
            op::AtomicStore | op::AtomicExchange | op::AtomicFlagTestAndSet | op::AtomicFlagClear => {
                Some(Function::per_lane(width, |[_, new]| new).spreading(Spread::Bitwise(2)))
            }
            op::AtomicCompareExchange | op::AtomicCompareExchangeWeak => Some(Function::per_lane(
                width,
                |[old, new, expected]| if old == expected { new } else { old },
            )),
            op::AtomicIAdd | op::AtomicIIncrement => Some(known(op::IAdd, width)),
            op::AtomicISub | op::AtomicIDecrement => Some(known(op::ISub, width)),
            op::AtomicAnd => Some(known(op::BitwiseAnd, width)),
            op::AtomicOr => Some(known(op::BitwiseOr, width)),
            op::AtomicXor => Some(known(op::BitwiseXor, width)),
            op::AtomicSMin => Some(IntegerType::signed(width).minimum()),
            op::AtomicUMin => Some(IntegerType::unsigned(width).minimum()),
            op::AtomicSMax => Some(IntegerType::signed(width).maximum()),
            op::AtomicUMax => Some(IntegerType::unsigned(width).maximum()),
            op::AtomicFAddEXT => Some(self.float(scalar)?.add()),
            op::AtomicFMinEXT => Some(self.float(scalar)?.minimum()),
            op::AtomicFMaxEXT => Some(self.float(scalar)?.maximum()),
            _ => return Err(malformed()),
        };
        let (result, old) = self.new_number(width);
        let values = values.map(|value| self.pair(value));
        let extent = width / 8;
        let kind = match opcode {
            op::AtomicLoad => AccessKind::AtomicRead,
            op::AtomicStore | op::AtomicFlagClear => AccessKind::AtomicWrite,
            _ => AccessKind::AtomicUpdate,
        };
        self.allow_preemption();
        self.check_pointer(pointer, kind.writes(), extent.into(), extent);
        let unequal_site =
            if compares { self.atomic_site(operands, pointer, AccessKind::AtomicRead, 3)? } else { None };
        let access = Access {
            site: self.atomic_site(operands, pointer, kind, 2)?,
            pointer: self.pointer_in_registers(pointer),
            parts: Vec::new(),
            extent,
            alignment: Some(extent),
        };
        let is_result_used = compares || operands.instruction.result().is_some_and(|id| self.is_used(id));
        let atomic = Atomic { access, update, operands: values, result, is_result_used, unequal_site };
        self.checking.tables.uses_atomic_results |= is_result_used;
        self.emit(Operation::Atomic(Box::new(atomic)));
        self.note_write(pointer);
        self.needs_one_thread |=
            is_result_used && !matches!(pointer.class, StorageClass::Workgroup | StorageClass::Generic);
        Ok(match opcode {
            op::AtomicFlagTestAndSet => vec![self.integer(op::INotEqual, 32, old, Word::ZERO).low],
            _ => words(width, &[old]),
        })
    }
}
