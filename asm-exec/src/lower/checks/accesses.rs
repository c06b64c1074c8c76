//! What an access asks of its pointer, and what the race detector must know of it.

use crate::checks::{AccessKind, Check, Level, PointerCheck, Semantics, Site, Uniformity};
use crate::finding::Demand;
use crate::lower::operands::Operands;
use crate::lower::pointers::Pointer;
use crate::lower::types::{Form, List};
use crate::lower::values::Word;
use crate::lower::{Lowered, Lowering};
use crate::objects::Space;
use spirv_asm_core::grammar::{Decoration, FunctionParameterAttribute, Mask, MemoryAccess, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_ir::{AppliedDecoration, Handle, Instruction};

/// What is known of a pointer from the instructions that have made it.
#[derive(Clone, Copy, Default)]
pub(in crate::lower) struct Provenance {
    /// The variable or the parameter that it comes from, or the variable that has held it.
    pub declaration: Option<Id>,
    /// The decoration that forbids writing through it.
    pub read_only: Option<Handle>,
}

/// How an instruction goes through a pointer.
#[derive(Clone, Copy)]
pub(in crate::lower) struct Usage {
    pub id: Id,
    /// `None` for that of the scalars.
    pub alignment: Option<u32>,
    is_non_private: bool,
    available: Level,
    visible: Level,
}

impl<'m> Lowering<'m> {
    /// The decoration that makes a variable or a parameter read-only.
    pub(in crate::lower) fn read_only_decoration(&self, id: Id) -> Option<Handle> {
        let forbids = |decoration: &AppliedDecoration<'_>| {
            matches!(decoration.kind, Decoration::NonWritable | Decoration::Constant)
                || matches!(
                    decoration.enumerant(),
                    Some(FunctionParameterAttribute::NoWrite | FunctionParameterAttribute::NoReadWrite)
                )
        };
        // What is passed by value is a copy.
        let is_copy = self
            .launch
            .decorations
            .on(id)
            .any(|own| own.enumerant() == Some(FunctionParameterAttribute::ByVal));
        let own = self.launch.decorations.on(id).find(forbids).filter(|_| !is_copy);
        own.map(|decoration| decoration.annotation.handle)
    }

    /// As [`Self::read_only_decoration`], for a buffer of this type whose members are all read-only.
    pub(in crate::lower) fn read_only_block(&self, held: Id) -> Option<Handle> {
        let block = match *self.types.form(held).ok()? {
            Form::List(List { element, .. }) | Form::RuntimeArray { element } => element,
            _ => held,
        };
        let Form::Struct(members) = self.types.form(block).ok()? else { return None };
        let all = (0..members.len() as u64).map(|member| self.read_only_member(block, member));
        all.collect::<Option<Vec<_>>>()?.first().copied()
    }

    pub(in crate::lower) fn read_only_member(&self, structure: Id, member: u64) -> Option<Handle> {
        self.checking.read_only_members.get(&(structure, u32::try_from(member).ok()?)).copied()
    }

    pub(in crate::lower) fn provenance(&self, id: Id) -> Provenance {
        let declared = |definition: Instruction<'_>| match definition.opcode() {
            op::Load => {
                let holder = definition.id_arguments().next().map(|holder| holder.id);
                Provenance {
                    declaration: holder.filter(|&holder| self.holds_pointer(holder)),
                    read_only: None,
                }
            }
            opcode if opcode.is_variable() || opcode == op::FunctionParameter => {
                Provenance { declaration: Some(id), read_only: self.read_only_decoration(id) }
            }
            _ => Provenance::default(),
        };
        if !self.launch.detectors.undefined_behavior {
            return Provenance::default();
        }
        let made = self.checking.provenances.get(&id).copied();
        made.or_else(|| self.module.definition(id).map(declared)).unwrap_or_default()
    }

    /// The operand at `position`, which the instruction reads or writes through. If the instruction has two sets of memory
    /// operands, the second is for its source.
    pub(in crate::lower) fn accessed(
        &mut self,
        operands: &Operands<'m>,
        position: usize,
    ) -> Lowered<Pointer> {
        let operand = operands.at(position)?;
        let mut usage = Usage {
            id: operand.id,
            alignment: None,
            is_non_private: false,
            available: Level::Invocation,
            visible: Level::Invocation,
        };
        let instruction = operands.instruction;
        let first = instruction.mask_operand::<MemoryAccess>();
        let masks =
            instruction.operands().filter(|other| first.is_some_and(|first| other.kind == first.kind));
        let is_source = matches!(operands.opcode, op::CopyMemory | op::CopyMemorySized) && position == 1;
        if let Some(mask) = if is_source { masks.last() } else { first } {
            let flags = MemoryAccess::from_word(mask.word());
            let mut parameters =
                (mask.place.word as usize + 1..).map_while(|word| instruction.operand_at(word));
            let mut parameter_of = |flag| flags.has(flag).then(|| parameters.next()).flatten();
            usage.alignment = parameter_of(MemoryAccess::Aligned)
                .map(|bytes| bytes.word())
                .filter(|bytes| bytes.is_power_of_two());
            let [available, visible] = [MemoryAccess::MakePointerAvailable, MemoryAccess::MakePointerVisible]
                .map(|flag| parameter_of(flag).and_then(|scope| scope.id()));
            usage.available = available.map_or(Level::Invocation, |scope| self.memory_scope(scope));
            usage.visible = visible.map_or(Level::Invocation, |scope| self.memory_scope(scope));
            usage.is_non_private = flags.has(MemoryAccess::NonPrivatePointer);
        }
        Ok(Pointer { usage: Some(usage), ..self.pointer(operand)? })
    }

    /// Adds the checks for a plain access of `extent` bytes, whose largest scalar has `scalar_bytes`. Returns the pointer with its site.
    pub(in crate::lower) fn checked(
        &mut self,
        pointer: Pointer,
        kind: AccessKind,
        extent: u64,
        scalar_bytes: u32,
    ) -> Pointer {
        let Some(usage) = pointer.usage else { return pointer };
        self.check_pointer(pointer, kind.writes(), extent, scalar_bytes);
        let (is_private, reach) = match self.checking.tables.needs_availability {
            true => (!usage.is_non_private, if kind.writes() { usage.available } else { usage.visible }),
            false => (false, Level::Dispatch),
        };
        let site = Site { pointer: pointer.place, kind, is_private, reach, semantics: Semantics::default() };
        Pointer { site: self.add_site(pointer, site), ..pointer }
    }

    /// Returns its position, if it can race and races are looked for.
    pub(in crate::lower) fn add_site(&mut self, pointer: Pointer, site: Site) -> Option<u32> {
        use StorageClass::*;
        let space = self.space_of(pointer);
        let is_own =
            matches!(space, Some(Space::Private(_))) || matches!(pointer.class, Function | Private | Input);
        if is_own || !self.launch.detectors.races {
            return None;
        }
        match space {
            _ if !site.kind.writes() || pointer.class == Workgroup => {}
            Some(Space::Buffer(buffer)) => _ = self.checking.written.insert(buffer),
            Some(_) => {}
            None => self.checking.has_unknown_write = true,
        }
        if !site.kind.is_atomic() || site.reach < Level::Dispatch {
            match space {
                Some(Space::Buffer(buffer)) => _ = self.checking.needing_order.insert(buffer),
                _ => self.checking.has_other_needing_order = true,
            }
        }
        let sites = &mut self.checking.tables.sites;
        sites.push(site);
        Some(sites.len() as u32 - 1)
    }

    pub(in crate::lower) fn check_pointer(
        &mut self,
        pointer: Pointer,
        writes: bool,
        extent: u64,
        scalar_bytes: u32,
    ) {
        let Some(usage) = pointer.usage else { return };
        self.check_descriptor(pointer, usage.id);
        if !self.launch.detectors.undefined_behavior {
            return;
        }
        let is_physical = self.types.is_physical(pointer.class);
        let alignment = match usage.alignment {
            Some(stated) if is_physical || self.types.is_explicit(pointer.class) => stated,
            None if is_physical && !self.checking.has_packed_structs => scalar_bytes,
            _ => 1,
        };
        let is_aligned = pointer.offset.constant().is_some_and(|offset| offset % u64::from(alignment) == 0);
        let object = pointer.object.constant().map(|number| self.objects.get(number));
        let read_only =
            pointer.provenance.read_only.or(object.and_then(|object| object.read_only)).filter(|_| writes);
        // A known variable is reached only while its function runs.
        let looks_at_object = object.is_none() && (writes || self.modes.is_kernel);
        if alignment > 1 && !is_aligned || read_only.is_some() || looks_at_object {
            let pointer = self.pointer_in_registers(pointer);
            self.emit_check(Check::Pointer(PointerCheck {
                pointer,
                alignment,
                writes,
                read_only,
                looks_at_object,
            }));
        }
        self.check_aliases(pointer, writes, extent);
    }

    /// Vulkan asks for `NonUniform` on the very pointer of the access, unless it leads to one buffer in the whole subgroup.
    /// With subgroups of one invocation, the workgroup takes the subgroup's place.
    fn check_descriptor(&mut self, pointer: Pointer, id: Id) {
        if let Word::Register(object) = pointer.object
            && self.launch.detectors.uniformity
            && self.checking.has_arrays_of_buffers
            && matches!(pointer.class, StorageClass::Uniform | StorageClass::StorageBuffer)
            && !self.launch.decorations.has(id, Decoration::NonUniform)
        {
            let size = Some(self.subgroup_size()).filter(|&size| size > 1).unwrap_or(self.workgroup_size());
            let registers = vec![object, self.register(pointer.blame)];
            let demand = Demand::Descriptor;
            self.emit_check(Check::Uniform(Uniformity {
                registers,
                size,
                operand: pointer.place,
                demand,
                needs_lockstep: true,
            }));
        }
    }
}
