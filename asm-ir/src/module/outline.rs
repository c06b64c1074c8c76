//! A module's sections, functions and blocks, as lists of handles.
//!
//! Broken input has an outline too: a function may lack its start or its end, and a block its label or its
//! terminator. To restructure a module, a pass takes the outline, edits it and sets its [`Outline::order`].

use foldhash::HashMap;

use super::{Handle, Instruction, Module, Section};
use spirv_asm_core::compiled_once::opaque;
use spirv_asm_core::grammar::op;
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::{DenseMap, Key, key_type};

key_type! {
    /// A function's position among the functions of its module, in the order in which they start.
    FunctionIndex
}

key_type! {
    /// A block's position among the blocks of its function.
    BlockIndex
}

#[derive(Default)]
pub struct Outline {
    /// In the module's order. What was written inside a function but cannot stand there follows that function.
    pub items: Vec<Item>,
    pub functions: DenseMap<FunctionIndex, Function>,
    pub has_unknown_opcode: bool,
    pub(super) memory_model: Option<Handle>,
    pub(super) locations: DenseMap<Handle, Location>,
    /// For a struct or a composite constant, the instructions that carry its further operands.
    pub(super) continuations: HashMap<Handle, Vec<Handle>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    /// An instruction outside functions, and the section that it belongs to.
    Global(Handle, Section),
    Function(FunctionIndex),
}

/// Where an instruction was written.
#[derive(Clone, Copy, Default)]
pub(super) struct Location {
    pub function: Option<FunctionIndex>,
    pub block: Option<BlockIndex>,
}

#[derive(Default)]
pub struct Function {
    pub opening: Opening,
    /// The parameters, and any debug instructions and unknown opcodes that precede the first block.
    pub header: Vec<Handle>,
    pub blocks: DenseMap<BlockIndex, Block>,
    pub end: Option<Handle>,
    /// The function that was still open when this one started.
    pub enclosing: Option<FunctionIndex>,
    pub has_label: bool,
    /// An unknown opcode may be a label, a terminator or the function's end.
    pub has_unknown_opcode: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Opening {
    /// Its `OpFunction`.
    Written(Handle),
    /// The function began before the fragment that continues it. Its first block has no label.
    BeforeFragment,
    /// Stray code: consecutive instructions that belong in a function and stand outside any.
    #[default]
    Missing,
}

#[derive(Clone, Default)]
pub struct Block {
    pub label: Option<Handle>,
    /// The instructions between the label and the terminator.
    pub body: Vec<Handle>,
    pub terminator: Option<Handle>,
    /// The debug instructions and unknown opcodes between the terminator and the next block.
    pub trailing: Vec<Handle>,
}

impl Module {
    /// The instructions outside functions that belong to a section, wherever they stand.
    pub fn section(&self, wanted: Section) -> impl Iterator<Item = Instruction<'_>> {
        opaque!(self.outline().items.iter().filter_map(move |item| match *item {
            Item::Global(handle, section) if section == wanted => Some(self.get(handle)),
            _ => None,
        }))
    }
}

impl Outline {
    /// The innermost function that was open where an instruction stands. `None` for one that is newer than the outline.
    #[inline]
    pub fn function_of(&self, instruction: Handle) -> Option<FunctionIndex> {
        self.locations.values().get(instruction.index())?.function
    }

    /// The block, within [`Self::function_of`], that has the instruction as its label, its terminator or in its body.
    #[inline]
    pub fn block_of(&self, instruction: Handle) -> Option<BlockIndex> {
        self.locations.values().get(instruction.index())?.block
    }

    /// The function whose `OpFunction` defines an id.
    pub fn function_named(&self, module: &Module, id: Id) -> Option<FunctionIndex> {
        let function = module.definition(id).filter(|definition| definition.opcode() == op::Function)?;
        self.function_of(function.handle)
    }

    /// The block of `function` whose label is `id`.
    #[inline]
    pub fn block_named(&self, module: &Module, function: FunctionIndex, id: Id) -> Option<BlockIndex> {
        let label = module.definition(id).filter(|definition| definition.opcode() == op::Label)?.handle;
        self.block_of(label).filter(|_| self.function_of(label) == Some(function))
    }

    /// A declaration, then the instructions that carry its further operands.
    #[inline]
    pub fn with_continuations(&self, declaration: Handle) -> impl Iterator<Item = Handle> + Clone + use<'_> {
        one_then(Some(declaration), self.continuations.get(&declaration).map_or(&[], Vec::as_slice))
    }

    /// An item's first instruction.
    pub fn first_of(&self, item: Item) -> Option<Handle> {
        match item {
            Item::Global(handle, _) => Some(handle),
            Item::Function(index) => self.functions[index].handles().next(),
        }
    }

    /// Records the function and the block of each instruction in a function.
    pub(super) fn locate_code(&mut self) {
        for (index, function) in self.functions.iter() {
            for handle in function.handles() {
                self.locations[handle] = Location { function: Some(index), block: None };
            }
            for (position, block) in function.blocks.iter() {
                for handle in one_then(block.label, &block.body).chain(one_then(block.terminator, &[])) {
                    self.locations[handle].block = Some(position);
                }
            }
        }
    }

    /// Every instruction, item by item.
    pub fn order(&self) -> Vec<Handle> {
        let mut order = Vec::with_capacity(self.locations.len());
        for item in &self.items {
            match *item {
                Item::Global(handle, _) => order.push(handle),
                Item::Function(function) => order.extend(self.functions[function].handles()),
            }
        }
        order
    }
}

impl Function {
    /// Its `OpFunction`.
    pub fn definition(&self) -> Option<Handle> {
        if let Opening::Written(handle) = self.opening { Some(handle) } else { None }
    }

    pub fn parameters<'m>(&self, module: &'m Module) -> impl Iterator<Item = Instruction<'m>> {
        opaque!(module.each(&self.header).filter(|item| item.opcode() == op::FunctionParameter))
    }

    /// A complete function without blocks is a declaration. Any other counts as a definition.
    pub fn section(&self) -> Section {
        let may_have_body = self.has_label || self.has_unknown_opcode;
        let is_declaration = self.definition().is_some() && self.end.is_some() && !may_have_body;
        if is_declaration { Section::FunctionDeclarations } else { Section::Functions }
    }

    /// All its instructions, from `OpFunction` to `OpFunctionEnd`.
    pub fn handles(&self) -> impl Iterator<Item = Handle> {
        let start = one_then(self.definition(), &self.header);
        opaque!(start.chain(self.blocks.values().iter().flat_map(Block::handles)).chain(self.end))
    }
}

impl Block {
    /// Its body and its terminator.
    pub fn code(&self) -> impl DoubleEndedIterator<Item = Handle> + Clone {
        self.body.iter().copied().chain(self.terminator)
    }

    pub fn handles(&self) -> impl Iterator<Item = Handle> {
        opaque!(one_then(self.label, &self.body).chain(one_then(self.terminator, &self.trailing)))
    }
}

#[inline]
fn one_then(mut first: Option<Handle>, mut rest: &[Handle]) -> impl Iterator<Item = Handle> + Clone {
    std::iter::from_fn(move || first.take().or_else(|| rest.split_off_first().copied()))
}
