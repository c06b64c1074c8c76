//! Operands by what they mean. Only this file and `analysis::types` know which word holds what.
//!
//! Each method gives nothing for an instruction of another opcode, or one that lacks the operand.

use super::{IdOperand, Instruction, OperandValue, Place};
use spirv_asm_core::compiled_once::opaque;
use spirv_asm_core::grammar::{
    DebugInfo, EXTENDED_SET_WORD, Entry, Enumerant, GlslStd450, Opcode, Role, Set, StorageClass, WordKind, op,
};
use spirv_asm_core::id::Id;

/// The instructions of a shader that name a function for the driver to call.
pub(crate) const TAKE_CALLBACKS: [Opcode; 3] =
    [op::CooperativeMatrixLoadTensorNV, op::CooperativeMatrixPerElementOpNV, op::CooperativeMatrixReduceNV];

/// One pair of a value and a parent block in an `OpPhi`.
#[derive(Clone, Copy)]
pub struct Incoming {
    pub value: IdOperand,
    /// `None` if the operands end in half a pair.
    pub parent: Option<IdOperand>,
}

/// An id that an annotation applies to, or one of its members.
#[derive(Clone, Copy)]
pub struct Decorated {
    pub target: IdOperand,
    pub member: Option<u32>,
}

impl<'m> Instruction<'m> {
    #[inline(always)]
    pub fn result_operand(self) -> Option<IdOperand> {
        self.id_at(self.result_word())
    }

    /// The place of its result id, or else of its opcode.
    pub fn result_place(self) -> Place {
        self.result_operand().map_or(self.place(), |result| result.place)
    }

    #[inline]
    pub fn result(self) -> Option<Id> {
        self.result_operand().map(|operand| operand.id)
    }

    #[inline]
    pub fn result_type(self) -> Option<IdOperand> {
        self.first_id_if(self.result_word() == 2)
    }

    /// The storage class of a variable or a pointer type.
    #[inline]
    pub fn storage_class(self) -> Option<StorageClass> {
        let word = self.storage_class_word()?;
        StorageClass::from_word(*self.words().get(word).filter(|_| !self.kinds()[word].is_id())?)
    }

    #[inline]
    pub fn storage_class_operand(self) -> Option<OperandValue<'m>> {
        self.operand_at(self.storage_class_word()?)
    }

    #[inline]
    fn storage_class_word(self) -> Option<usize> {
        match self.opcode() {
            op::Variable | op::UntypedVariableKHR => Some(3),
            op::TypePointer | op::TypeUntypedPointerKHR | op::TypeForwardPointer => Some(2),
            _ => None,
        }
    }

    pub fn is_function_variable(self) -> bool {
        self.opcode().is_variable() && self.storage_class() == Some(StorageClass::Function)
    }

    pub fn initializer(self) -> Option<IdOperand> {
        match self.opcode() {
            op::Variable => self.id_at(4),
            op::UntypedVariableKHR => self.id_at(5),
            _ => None,
        }
    }

    /// The type of what an `OpUntypedVariableKHR` holds.
    pub fn data_type(self) -> Option<IdOperand> {
        self.id_at(4).filter(|_| self.opcode() == op::UntypedVariableKHR)
    }

    /// The operand of `Aligned` after a memory operands mask.
    #[inline]
    pub fn alignment_after(self, mask: OperandValue<'_>) -> Option<OperandValue<'m>> {
        self.operand_at(mask.place.word as usize + 1).filter(|next| next.is_number())
    }

    /// The width operand of `OpTypeInt` or `OpTypeFloat`.
    #[inline]
    pub fn width(self) -> Option<OperandValue<'m>> {
        matches!(self.opcode(), op::TypeInt | op::TypeFloat).then(|| self.operand_at(2))?
    }

    /// The encoding operand of `OpTypeFloat`, which IEEE 754 types lack.
    pub fn float_encoding(self) -> Option<OperandValue<'m>> {
        self.operand_at(3).filter(|_| self.opcode() == op::TypeFloat)
    }

    /// The pointer type that an `OpTypeForwardPointer` declares ahead.
    pub fn forward_pointer(self) -> Option<IdOperand> {
        self.first_id_if(self.opcode() == op::TypeForwardPointer)
    }

    /// The labels that a terminator may go to, or that a merge instruction names.
    #[inline]
    pub fn labels(self) -> impl Iterator<Item = IdOperand> + use<'m> {
        self.ids_in(match self.opcode() {
            op::Branch | op::SelectionMerge => 1..2,
            op::LoopMerge => 1..3,
            op::BranchConditional => 2..4,
            op::Switch => 2..usize::MAX,
            _ => 0..0,
        })
    }

    pub fn condition(self) -> Option<IdOperand> {
        self.first_id_if(self.opcode() == op::BranchConditional)
    }

    pub fn selector(self) -> Option<IdOperand> {
        self.first_id_if(self.opcode() == op::Switch)
    }

    /// The literal of the first case of an `OpSwitch`.
    pub fn first_case(self) -> Option<OperandValue<'m>> {
        self.operand_at(3).filter(|_| self.opcode() == op::Switch)
    }

    /// The literal and the label of each case of an `OpSwitch`.
    pub fn cases(self) -> impl Iterator<Item = (OperandValue<'m>, IdOperand)> + use<'m> {
        let mut literals = self.literals().take(if self.opcode() == op::Switch { usize::MAX } else { 0 });
        let mut labels = self.labels().skip(1);
        std::iter::from_fn(move || Some((literals.next()?, labels.next()?)))
    }

    /// The value and parent pairs of an `OpPhi`.
    pub fn incoming(self) -> impl Iterator<Item = Incoming> + Clone + use<'m> {
        let end = if self.opcode() == op::Phi { self.words().len() } else { 0 };
        let pair = move |word| Some(Incoming { value: self.id_at(word)?, parent: self.id_at(word + 1) });
        opaque!((3..end).step_by(2).filter_map(pair))
    }

    #[inline]
    pub fn callee(self) -> Option<IdOperand> {
        (self.opcode() == op::FunctionCall).then(|| self.id_at(3))?
    }

    /// The functions that it has the driver call, any number of times.
    #[inline]
    pub fn callbacks(self) -> impl Iterator<Item = IdOperand> + use<'m> {
        let is_function = move |operand: &IdOperand| {
            self.module.definition(operand.id).is_some_and(|definition| definition.opcode() == op::Function)
        };
        let operands = TAKE_CALLBACKS.contains(&self.opcode()).then(|| self.id_arguments());
        operands.into_iter().flatten().filter(is_function)
    }

    /// The `OpTypeFunction` that an `OpFunction` names.
    pub fn function_type(self) -> Option<IdOperand> {
        self.id_at(4).filter(|_| self.opcode() == op::Function)
    }

    /// The operation of an `OpSpecConstantOp`.
    #[inline]
    pub fn operation(self) -> Option<Opcode> {
        let operation = (self.opcode() == op::SpecConstantOp).then(|| self.operand_at(3))??;
        (operation.kind == WordKind::Operation).then(|| Opcode::of(operation.word()))
    }

    /// Its scope operands, each with whether it is the execution scope and not a memory scope.
    pub fn scopes(self) -> impl Iterator<Item = (IdOperand, bool)> + use<'m> {
        let mut scopes = self.operands_where(|kind| kind == WordKind::Scope);
        std::iter::from_fn(move || {
            let word = scopes.next()?.place.word as usize;
            let operand = self.entry().and_then(|entry| entry.operands.get(word - 1));
            Some((self.id_at(word)?, operand.is_some_and(|operand| operand.name == "Execution")))
        })
    }

    /// What an access chain starts from, or what `OpCopyObject` copies.
    pub fn base_pointer(self) -> Option<IdOperand> {
        use op::{AccessChain, CopyObject, InBoundsAccessChain, InBoundsPtrAccessChain, PtrAccessChain};
        let opcodes = [AccessChain, InBoundsAccessChain, PtrAccessChain, InBoundsPtrAccessChain, CopyObject];
        self.id_at(3).filter(|_| opcodes.contains(&self.opcode()))
    }

    /// The pointers through which it reads or writes one whole pointee.
    pub fn accessed_pointers(self) -> impl Iterator<Item = IdOperand> + use<'m> {
        let (first, count) = match self.opcode() {
            op::Load | op::Store => (0, 1),
            op::CopyMemory => (0, 2),
            _ if self.opcode().is_atomic() => (0, 1),
            op::ExtInst if matches!(self.extended(), Some(GlslStd450::Modf | GlslStd450::Frexp)) => (1, 1),
            _ => (0, 0),
        };
        self.id_arguments().skip(first).take(count)
    }

    /// The function of an `OpEntryPoint`.
    pub fn entry_function(self) -> Option<IdOperand> {
        self.id_at(2).filter(|_| self.opcode() == op::EntryPoint)
    }

    /// The function to which an instruction gives an execution mode.
    pub fn mode_function(self) -> Option<IdOperand> {
        self.first_id_if(matches!(self.opcode(), op::ExecutionMode | op::ExecutionModeId))
    }

    /// The variables that an `OpEntryPoint` lists.
    pub fn interface(self) -> impl Iterator<Item = IdOperand> + Clone + use<'m> {
        let mut ids = self.ids_in(if self.opcode() == op::EntryPoint { 0..usize::MAX } else { 0..0 });
        let _function = ids.next();
        ids
    }

    /// The id of the import that an extended instruction belongs to.
    #[inline]
    pub fn extended_import(self) -> Option<IdOperand> {
        self.opcode().is_extended().then(|| self.id_at(EXTENDED_SET_WORD))?
    }

    #[inline]
    pub fn extended_set(self) -> Option<Set> {
        self.module.set(self.extended_import()?.id)
    }

    /// The grammar's entry for an extended instruction, within its set.
    pub fn extended_entry(self) -> Option<&'static Entry> {
        let number = self.operand_at(EXTENDED_SET_WORD + 1).filter(|number| number.kind != WordKind::Hole)?;
        self.extended_set()?.by_value(number.word())
    }

    /// Which instruction it is, if it belongs to the extended set that `E` lists. `DebugInfo` stands for
    /// all three sets of debug information, which give the same number to the same name.
    pub fn extended<E: Enumerant>(self) -> Option<E> {
        let set = self.extended_set()?;
        let table = if set.is_debug_info() { DebugInfo::table() } else { set.table()? };
        E::from_word(self.extended_entry().filter(|_| std::ptr::eq(table, E::table()))?.value)
    }

    /// The name of its opcode, or of an extended instruction within its set.
    pub fn own_name(self) -> &'static str {
        self.extended_entry().map_or(self.name(), |entry| entry.name)
    }

    /// The operands after an extended instruction's number.
    pub fn extended_operands(self) -> impl Iterator<Item = OperandValue<'m>> + use<'m> {
        let number_word = if self.opcode().is_extended() { EXTENDED_SET_WORD + 1 } else { usize::MAX };
        opaque!(self.operands().filter(move |operand| operand.place.word as usize > number_word))
    }

    /// The one id that a debug name or a decoration is about.
    #[inline]
    pub fn target(self) -> Option<IdOperand> {
        let is_about_groups =
            matches!(self.opcode(), op::DecorationGroup | op::GroupDecorate | op::GroupMemberDecorate);
        let is_name = matches!(self.opcode(), op::Name | op::MemberName);
        self.first_id_if(is_name || self.has_role(Role::Annotation) && !is_about_groups)
    }

    /// The group that `OpGroupDecorate` or `OpGroupMemberDecorate` applies.
    pub fn applied_group(self) -> Option<IdOperand> {
        self.first_id_if(matches!(self.opcode(), op::GroupDecorate | op::GroupMemberDecorate))
    }

    /// Every id or member that an annotation applies to, directly or by applying a group.
    pub fn decorated(self) -> impl Iterator<Item = Decorated> + use<'m> {
        let target_words = match self.opcode() {
            op::GroupDecorate | op::GroupMemberDecorate => 2..self.words().len(),
            op::DecorationGroup => 0..0,
            _ if self.has_role(Role::Annotation) => 1..2,
            _ => 0..0,
        };
        opaque!(self.ids_in(target_words).map(move |target| {
            let next_word = self.words().get(target.place.word as usize + 1);
            Decorated { target, member: next_word.copied().filter(|_| self.decorates_members()) }
        }))
    }

    /// The number of the decoration that an annotation gives, and the words of its parameters.
    #[inline]
    pub fn decoration(self) -> Option<(u32, &'m [u32])> {
        let at = 2 + usize::from(self.decorates_members());
        let (&decoration, parameters) = self.words().get(at..)?.split_first()?;
        (self.target().is_some() && self.has_role(Role::Annotation)).then_some((decoration, parameters))
    }

    /// The member that an annotation gives its one decoration to.
    #[inline]
    pub fn decorated_member(self) -> Option<u32> {
        self.words().get(2).copied().filter(|_| self.decorates_members())
    }

    #[inline]
    fn decorates_members(self) -> bool {
        matches!(
            self.opcode(),
            op::MemberDecorate | op::MemberDecorateString | op::MemberDecorateIdEXT | op::GroupMemberDecorate
        )
    }

    #[inline(always)]
    fn first_id_if(self, has_the_role: bool) -> Option<IdOperand> {
        has_the_role.then(|| self.id_at(1))?
    }
}
