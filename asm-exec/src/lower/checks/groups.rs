//! The memory ordering of barriers and atomics, and what the invocations of a group must do as one.

use crate::checks::{AccessKind, Check, Level, MemoryClass, Semantics, Site, Uniformity};
use crate::code::GroupScope;
use crate::finding::Demand;
use crate::lower::operands::Operands;
use crate::lower::pointers::Pointer;
use crate::lower::support::workgroup_size;
use crate::lower::types::group_scope;
use crate::lower::values::Word;
use crate::lower::{Lowered, Lowering};
use spirv_asm_core::grammar::{Decoration, Enumerant, Mask, MemorySemantics, Scope, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{IdOperand, Place};

/// Semantics that order all memory.
fn ordering_all(scope: Level) -> Semantics {
    Semantics {
        scope,
        classes: [true; 2],
        acquires: true,
        releases: true,
        makes_available: true,
        makes_visible: true,
    }
}

impl<'m> Lowering<'m> {
    pub(super) fn subgroup_size(&self) -> usize {
        self.modes.subgroup_size as usize
    }

    pub(super) fn workgroup_size(&self) -> usize {
        workgroup_size(self.launch) as usize
    }

    /// A kernel may compute a scope or semantics. They then count as the strongest.
    fn known_word(&mut self, id: Id) -> Option<u32> {
        self.number(id).ok()?.low.constant()
    }

    pub(super) fn memory_scope(&mut self, id: Id) -> Level {
        match self.known_word(id).and_then(Scope::from_word) {
            Some(Scope::Invocation) => Level::Invocation,
            Some(Scope::Subgroup) => Level::Subgroup,
            Some(Scope::Workgroup) => Level::Workgroup,
            _ => Level::Dispatch,
        }
    }

    fn semantics(&mut self, scope: Id, semantics: Id) -> Semantics {
        use MemorySemantics as Bits;
        let scope = self.memory_scope(scope);
        let narrowest = &mut self.checking.tables.narrowest_scope;
        *narrowest = scope.min(*narrowest);
        let Some(bits) = self.known_word(semantics).map(Bits::from_word) else { return ordering_all(scope) };
        let does_both = bits.has(Bits::AcquireRelease) || bits.has(Bits::SequentiallyConsistent);
        Semantics {
            scope,
            classes: [
                bits.has(Bits::UniformMemory) || bits.has(Bits::CrossWorkgroupMemory),
                bits.has(Bits::WorkgroupMemory),
            ],
            acquires: does_both || bits.has(Bits::Acquire),
            releases: does_both || bits.has(Bits::Release),
            makes_available: bits.has(Bits::MakeAvailable),
            makes_visible: bits.has(Bits::MakeVisible),
        }
    }

    /// For `OpMemoryBarrier`, and for a control barrier or a wait for events of this scope, after the wait.
    pub(in crate::lower) fn order_memory(
        &mut self,
        operands: &Operands<'m>,
        execution: Option<GroupScope>,
    ) -> Lowered<()> {
        if !self.launch.detectors.races {
            return Ok(());
        }
        let first = usize::from(execution.is_some());
        let mut semantics = match execution {
            Some(scope) if operands.opcode == op::GroupWaitEvents => ordering_all(scope.into()),
            _ => self.semantics(operands.id(first)?, operands.id(first + 1)?),
        };
        // Early compilers named only the kinds of memory.
        if !(semantics.acquires || semantics.releases || self.checking.tables.needs_availability) {
            semantics = Semantics { acquires: true, releases: true, ..semantics };
        }
        self.emit_check(
            execution.map_or(Check::Fence(semantics), |scope| Check::Barrier { scope, semantics }),
        );
        Ok(())
    }

    /// The site of an atomic whose semantics are the operand at `position`.
    pub(in crate::lower) fn atomic_site(
        &mut self,
        operands: &Operands<'m>,
        pointer: Pointer,
        kind: AccessKind,
        position: usize,
    ) -> Lowered<Option<u32>> {
        if !self.launch.detectors.races {
            return Ok(None);
        }
        let mut semantics = self.semantics(operands.id(1)?, operands.id(position)?);
        semantics.acquires &= kind.reads();
        semantics.releases &= kind.writes();
        // Outside Vulkan's memory model, an atomic orders its own kind of memory without naming it.
        if !self.checking.tables.needs_availability {
            semantics.classes[MemoryClass::Buffer as usize] |= pointer.class != StorageClass::Workgroup;
            semantics.classes[MemoryClass::Workgroup as usize] |=
                matches!(pointer.class, StorageClass::Workgroup | StorageClass::Generic);
        }
        // LLVM's translator gives `Workgroup` scope to the atomics of OpenCL C 1.2, which are atomic across the device.
        let is_of_opencl_1 = self.modes.is_kernel
            && !matches!(operands.opcode, op::AtomicLoad | op::AtomicStore)
            && !(semantics.acquires || semantics.releases);
        if is_of_opencl_1 && semantics.scope == Level::Workgroup {
            semantics.scope = Level::Dispatch;
        }
        let site =
            Site { pointer: pointer.place, kind, is_private: false, reach: semantics.scope, semantics };
        Ok(self.add_site(pointer, site))
    }

    /// For the current instruction, before or after its invocations wait for each other.
    pub(in crate::lower) fn check_together(&mut self, scope: GroupScope, has_waited: bool) {
        let instruction = self.module.get(self.current);
        let name = instruction.name();
        let takes_any = name.contains("NonUniform")
            || name.starts_with("OpSubgroup")
            || instruction.opcode() == op::ControlBarrier
                && scope == GroupScope::Subgroup
                && !self.modes.is_kernel;
        // Only a shader's merge instructions say which trip of a loop an invocation is in.
        let is_certain = has_waited || !self.modes.is_kernel;
        if self.launch.detectors.divergent_barriers && is_certain && !takes_any {
            self.checking.tables.wants_branches = true;
            self.emit_check(Check::Together { scope, needs_lockstep: !has_waited });
        }
    }

    fn check_uniform(&mut self, words: &[Word], operand: Place, size: usize, demand: Demand) {
        let registers = Vec::from_iter(words.iter().filter_map(|word| match *word {
            Word::Register(register) => Some(register),
            Word::Constant(_) => None,
        }));
        if self.launch.detectors.uniformity && !registers.is_empty() {
            let needs_lockstep = !matches!(demand, Demand::Operand(_));
            self.emit_check(Check::Uniform(Uniformity { registers, size, operand, demand, needs_lockstep }));
        }
    }

    pub(in crate::lower) fn check_push_constant_index(&mut self, index: IdOperand) -> Lowered<()> {
        let words = self.value(index.id)?;
        self.check_uniform(&words, index.place, self.subgroup_size(), Demand::PushConstantIndex);
        Ok(())
    }

    fn size_of(&self, scope: GroupScope) -> usize {
        match scope {
            GroupScope::Subgroup => self.subgroup_size(),
            GroupScope::Workgroup => self.workgroup_size(),
        }
    }

    /// `result` has the words that the instruction has been lowered to.
    pub(super) fn check_group_operands(&mut self, operands: &Operands<'m>, result: &[Word]) -> Lowered<()> {
        let detectors = self.launch.detectors;
        if !(detectors.uniformity || detectors.divergent_barriers) {
            return Ok(());
        }
        if let Some(scope) = self.promised_uniformity(operands) {
            let place = operands.instruction.result_place();
            self.check_uniform(result, place, self.size_of(scope), Demand::Decoration(scope));
        }
        let (scope, positions): (_, &[usize]) = match operands.opcode {
            op::GroupNonUniformBroadcast
            | op::GroupBroadcast
            | op::GroupNonUniformRotateKHR
            | op::GroupNonUniformQuadBroadcast => (self.scope_of(operands)?, &[2]),
            op::GroupNonUniformInverseBallot => (self.scope_of(operands)?, &[1]),
            op::SubgroupReadInvocationKHR => (GroupScope::Subgroup, &[1]),
            op::GroupAsyncCopy => (self.scope_of(operands)?, &[1, 2, 3, 4]),
            op::UntypedGroupAsyncCopyKHR => (self.scope_of(operands)?, &[1, 2, 3, 4, 5]),
            op::CooperativeMatrixLoadKHR => (self.shape(operands.result_type()?)?.scope, &[0, 2]),
            op::CooperativeMatrixStoreKHR => (self.shape(self.type_of(operands.id(1)?)?)?.scope, &[0, 3]),
            _ => return Ok(()),
        };
        // These need no other invocation for their own work.
        if matches!(
            operands.opcode,
            op::GroupAsyncCopy
                | op::UntypedGroupAsyncCopyKHR
                | op::CooperativeMatrixLoadKHR
                | op::CooperativeMatrixStoreKHR
        ) {
            self.wait_for_group(scope);
        }
        let (size, noun) = if operands.opcode == op::GroupNonUniformQuadBroadcast {
            (self.size_of(scope).min(4), "quad")
        } else {
            (self.size_of(scope), scope.noun())
        };
        for &position in positions {
            let operand = operands.at(position)?;
            let words = self.words_of_id(operand.id)?;
            self.check_uniform(&words, operand.place, size, Demand::Operand(noun));
        }
        Ok(())
    }

    /// The scope of a result's `Uniform` or `UniformId`.
    fn promised_uniformity(&mut self, operands: &Operands<'m>) -> Option<GroupScope> {
        let Some(decoration) = self.decoration(operands, Decoration::UniformId) else {
            return self.decoration(operands, Decoration::Uniform).map(|_| GroupScope::Subgroup);
        };
        let scope = self.known_word(decoration.first_parameter()?.id()?)?;
        // What is the same in a wider scope is so in a workgroup.
        Some(group_scope(scope.into()).unwrap_or(GroupScope::Workgroup))
    }
}
