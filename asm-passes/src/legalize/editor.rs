//! Collects the changes that one legalizing pass makes to a module.
//!
//! Until [`IrEditor::finish`], the module's outline and definitions are those from before the pass.

use foldhash::HashMap;

use super::annotations::{self, DerivedId, Inheritance};
use spirv_asm_core::binary::MAX_INSTRUCTION_WORDS;
use spirv_asm_core::diagnostic::{Code, Log, Message, Reported, Span};
use spirv_asm_core::grammar::{Opcode, Quantifier, WordKind, op};
use spirv_asm_core::id::{Id, IdNumber};
use spirv_asm_core::lookup::{DenseMap, Key};
use spirv_asm_ir::analysis::Decorations;
use spirv_asm_ir::module::{
    Block, BlockIndex, FunctionIndex, Handle, Item, Module, Origin, ReadFrom, Section, Source,
};

pub(super) type Blocks = DenseMap<BlockIndex, Block>;

/// Why a function cannot be legalized.
pub(super) struct Refusal {
    pub code: Code,
    pub span: Span,
    pub message: Message,
}

impl Refusal {
    pub fn report(self, log: &mut Log) -> Reported {
        log.error(self.code, self.span, || self.message);
        Reported
    }
}

/// The span of an instruction, or the empty span if there is none.
pub(super) fn span_of(module: &Module, instruction: Option<Handle>) -> Span {
    instruction.map(|handle| module.get(handle).span()).unwrap_or_default()
}

/// The types, constants and undefined values that passes ask for, by opcode, result type and literals.
type KnownDeclarations = HashMap<(Opcode, Option<Id>, Vec<u32>), Id>;

pub(super) struct IrEditor<'m> {
    pub module: &'m mut Module,
    input: ReadFrom<'m>,
    next_number: u32,
    new_blocks: HashMap<FunctionIndex, Blocks>,
    new_declarations: Vec<Handle>,
    declared: Option<KnownDeclarations>,
    derived_ids: Vec<DerivedId>,
    /// By an id's index, the value that takes its place.
    replacements: Vec<Option<Id>>,
}

impl<'m> IrEditor<'m> {
    pub fn new(module: &'m mut Module, input: ReadFrom<'m>) -> Self {
        Self {
            next_number: module.bound(),
            module,
            input,
            new_blocks: HashMap::default(),
            new_declarations: Vec::new(),
            declared: None,
            derived_ids: Vec::new(),
            replacements: Vec::new(),
        }
    }

    pub fn source(&self) -> Source<'_> {
        self.input.source(self.module)
    }

    pub fn blocks(&self, function: FunctionIndex) -> Blocks {
        self.module.outline().functions[function].blocks.clone()
    }

    pub fn set_blocks(&mut self, function: FunctionIndex, blocks: Blocks) {
        self.new_blocks.insert(function, blocks);
    }

    /// Messages call the new id by the name of `original`, if that is given.
    pub fn new_id(&mut self, original: Option<Id>) -> Id {
        let number = IdNumber(self.next_number);
        self.next_number = self.next_number.saturating_add(1);
        self.module.add_id(number, original)
    }

    /// A new id for one of the values of `from`, which inherits its name and decorations.
    pub fn derive_id(&mut self, from: Id, inheritance: Inheritance) -> Id {
        let to = self.new_id(Some(from));
        self.inherit(from, to, inheritance);
        to
    }

    pub fn inherit(&mut self, from: Id, to: Id, inheritance: Inheritance) {
        self.derived_ids.push(DerivedId { from, to, inheritance });
    }

    /// Records that `value` replaces `id`. Operands change only at [`Self::use_replacements`].
    pub fn replace(&mut self, id: Id, value: Id) {
        self.replacements.resize(self.module.id_count(), None);
        // Unreachable blocks may use a load's result before the load, which then reads its own result.
        self.replacements[id.index()] = Some(value).filter(|&value| value != id);
    }

    /// The id itself, unless it has been replaced.
    pub fn replacement(&self, id: Id) -> Id {
        follow(&self.replacements, id)
    }

    pub fn use_replacements(&mut self, instruction: Handle) {
        self.module.map_ids(instruction, |id| follow(&self.replacements, id));
    }

    /// An instruction whose operands are `ids` and then the words of `literals`. It is in no block yet.
    pub fn add(&mut self, opcode: Opcode, span: Span, ids: &[Id], literals: &[u32]) -> Handle {
        let operands = opcode.entry().map_or(&[][..], |entry| entry.operands);
        let mut kinds = operands.iter().map(|operand| WordKind::of(operand.kind));
        // Beyond the grammar's list, a word repeats its last operand or goes on with a wide number.
        let repeated = operands.last().filter(|last| last.quantifier == Quantifier::Many);
        let later_literal = repeated.map_or(WordKind::NoOperand, |last| WordKind::of(last.kind));
        let mut draft = self.module.draft(opcode);
        for &id in ids {
            draft.push_id(kinds.next().unwrap_or(WordKind::Id), id);
        }
        for &word in literals {
            draft.push(kinds.next().unwrap_or(later_literal), &[word]);
        }
        draft.add(Origin::ImpliedBy(span))
    }

    /// `incoming` has pairs of a value and a parent's label.
    pub fn phi(
        &mut self,
        type_id: Id,
        result: Id,
        incoming: &[[Id; 2]],
        span: Span,
    ) -> Result<Handle, Refusal> {
        const MAX_PARENTS: usize = (MAX_INSTRUCTION_WORDS - 3) / 2;
        let count = incoming.len();
        if count > MAX_PARENTS {
            let text =
                format!("{count} branches meet with a value from here, and an `OpPhi` holds {MAX_PARENTS}");
            return Err(Refusal { code: Code::LIMIT, span, message: Message::new(text) });
        }
        Ok(self.add(op::Phi, span, &[&[type_id, result], incoming.as_flattened()].concat(), &[]))
    }

    pub fn bool_type(&mut self, span: Span) -> Id {
        self.declare(op::TypeBool, None, &[], span)
    }

    pub fn unsigned_type(&mut self, span: Span) -> Id {
        self.declare(op::TypeInt, None, &[32, 0], span)
    }

    pub fn constant(&mut self, type_id: Id, words: &[u32], span: Span) -> Id {
        self.declare(op::Constant, Some(type_id), words, span)
    }

    pub fn undefined(&mut self, type_id: Id, span: Span) -> Id {
        self.declare(op::Undef, Some(type_id), &[], span)
    }

    fn declare(&mut self, opcode: Opcode, type_id: Option<Id>, literals: &[u32], span: Span) -> Id {
        let key = (opcode, type_id, literals.to_vec());
        if let Some(&id) = self.declared.get_or_insert_with(|| reusable_declarations(self.module)).get(&key) {
            return id;
        }
        let id = self.new_id(None);
        let handle = self.add(opcode, span, &Vec::from_iter(type_id.into_iter().chain([id])), literals);
        self.new_declarations.push(handle);
        self.declared.get_or_insert_default().insert(key, id);
        id
    }

    /// Makes the changes part of the module. Returns whether there were any.
    pub fn finish(self) -> Result<bool, Refusal> {
        if self.new_blocks.is_empty() {
            return Ok(false);
        }
        let mut is_dropped = DenseMap::filled(self.module.id_count(), false);
        let result = |handle| self.module.get(handle).result();
        for (&function, new_blocks) in &self.new_blocks {
            let old = &self.module.outline().functions[function];
            for id in old.blocks.values().iter().flat_map(Block::handles).filter_map(result) {
                is_dropped[id] = true;
            }
            let kept = old.header.iter().copied().chain(new_blocks.values().iter().flat_map(Block::handles));
            for id in kept.filter_map(result) {
                is_dropped[id] = false;
            }
        }
        let mut added = annotations::copy_to_derived_ids(self.module, &self.derived_ids, &is_dropped)?;
        let mut outline = self.module.take_outline();
        for (function, blocks) in self.new_blocks {
            outline.functions[function].blocks = blocks;
        }
        added.extend(self.new_declarations.iter().map(|&handle| (Section::Declarations, handle)));
        outline.items.retain_mut(|item| match item {
            Item::Global(handle, Section::Names | Section::Annotations) => {
                annotations::remove_dropped_ids(self.module, handle, &is_dropped)
            }
            _ => true,
        });
        outline.add_globals(added);
        self.module.set_order(outline.order());
        Ok(true)
    }
}

fn follow(replacements: &[Option<Id>], mut id: Id) -> Id {
    while let Some(&Some(value)) = replacements.get(id.index()) {
        id = value;
    }
    id
}

/// Leaves out decorated constants, which may mean more than their values.
fn reusable_declarations(module: &Module) -> KnownDeclarations {
    let decorations = Decorations::of(module);
    let mut known = KnownDeclarations::default();
    for declaration in super::declarations(module) {
        let type_id = declaration.result_type().map(|operand| operand.id);
        if matches!(declaration.opcode(), op::TypeBool | op::TypeInt | op::Constant | op::Undef)
            && !declaration.has_hole()
            && let Some(id) = declaration.result()
            && (type_id.is_none() || decorations.applications(id).is_empty())
        {
            let literals = declaration.literals().flat_map(|literal| literal.words).copied().collect();
            known.insert((declaration.opcode(), type_id, literals), id);
        }
    }
    known
}
