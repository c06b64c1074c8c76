//! Finds the functions and blocks in a sequence of instructions. No other stage looks for where they start and end.

use super::outline::Location;
use super::{
    Block, Function, FunctionIndex, Handle, Instruction, Item, Module, Opening, Outline, Placement, Section,
};
use spirv_asm_core::grammar::op;
use spirv_asm_core::lookup::DenseMap;

impl Outline {
    pub fn of(module: &Module) -> Self {
        let mut reader = OutlineReader::default();
        reader.outline.locations = DenseMap::filled(module.handle_count(), Location::default());
        reader.outline.items.reserve(module.handle_count().min(256));
        if module.starts_in_function {
            let function = reader.open_function(Opening::BeforeFragment);
            reader.outline.functions[function].blocks.push(Block::default());
        }
        for instruction in module.instructions() {
            reader.read(instruction);
        }
        reader.outline
    }
}

#[derive(Default)]
struct OutlineReader {
    outline: Outline,
    /// The functions that have started and not ended, innermost last. Text that will be placed may nest them.
    open: Vec<FunctionIndex>,
    is_in_graph: bool,
    /// The section of the previous instruction, unless it was part of a function.
    previous_section: Option<Section>,
    /// The previous instruction, if it has an unknown opcode and stands outside functions.
    previous_unknown: Option<Handle>,
    last_struct: Option<Handle>,
    last_composite: Option<Handle>,
}

impl OutlineReader {
    #[inline]
    fn read(&mut self, instruction: Instruction<'_>) {
        let is_in_function = !self.open.is_empty();
        let section = match instruction.home() {
            Some(Placement::Global(section)) => Some(section),
            _ if instruction.opcode() == op::Function => None,
            _ if self.is_in_graph => Some(Section::Trailer),
            Some(Placement::Function) => None,
            Some(Placement::Either) if is_in_function => None,
            Some(Placement::Either) if instruction.only_describes() && !self.outline.functions.is_empty() => {
                Some(Section::Functions)
            }
            Some(Placement::Either) => Some(Section::Declarations),
            // An unknown opcode in raw words goes where the previous instruction went. A misspelt one stays put.
            None if is_in_function => self.previous_section.filter(|_| instruction.origin().is_raw_text()),
            None => Some(self.previous_section.unwrap_or_else(|| self.section_of_last_function())),
        };
        match section {
            Some(section) => self.read_global(instruction, section),
            None => self.read_code(instruction),
        }
        self.previous_section = section;
        self.outline.has_unknown_opcode |= instruction.entry().is_none();
        self.previous_unknown =
            (instruction.entry().is_none() && !is_in_function).then_some(instruction.handle);
    }

    fn section_of_last_function(&self) -> Section {
        self.outline.functions.values().last().map_or(Section::Capabilities, Function::section)
    }

    fn read_global(&mut self, instruction: Instruction<'_>, section: Section) {
        self.close_stray_code();
        let handle = instruction.handle;
        self.outline.locations[handle].function = self.open.last().copied();
        self.outline.items.push(Item::Global(handle, section));
        let mut continue_declaration = |declaration| {
            if let Some(first) = declaration {
                self.outline.continuations.entry(first).or_default().push(handle);
            }
        };
        match instruction.opcode() {
            op::TypeStructContinuedINTEL => continue_declaration(self.last_struct),
            op::ConstantCompositeContinuedINTEL => continue_declaration(self.last_composite),
            op::SpecConstantCompositeContinuedINTEL => continue_declaration(self.last_composite),
            op::TypeStruct => self.last_struct = Some(handle),
            op::ConstantComposite | op::SpecConstantComposite => self.last_composite = Some(handle),
            op::MemoryModel => self.outline.memory_model = Some(handle),
            op::GraphARM => self.is_in_graph = true,
            op::GraphEndARM => self.is_in_graph = false,
            _ => {}
        }
    }

    #[inline]
    fn read_code(&mut self, instruction: Instruction<'_>) {
        let handle = instruction.handle;
        let opcode = instruction.opcode();
        let index = match self.open.last() {
            _ if opcode == op::Function => {
                self.close_stray_code();
                self.is_in_graph = false;
                self.open_function(Opening::Written(handle))
            }
            Some(&innermost) => innermost,
            None => self.open_stray_code(),
        };
        let function = &mut self.outline.functions[index];
        function.has_unknown_opcode |= instruction.entry().is_none();
        let last_block = function.blocks.keys().next_back();
        let open_block = last_block.filter(|&block| function.blocks[block].terminator.is_none());
        let mut block = None;
        match opcode {
            op::Function => {}
            op::FunctionEnd => {
                function.end = Some(handle);
                self.open.pop();
            }
            op::FunctionParameter if !function.has_label => function.header.push(handle),
            op::Label => {
                function.has_label = true;
                block = Some(function.blocks.push(Block { label: Some(handle), ..Block::default() }));
            }
            _ if open_block.is_none() && (instruction.entry().is_none() || instruction.only_describes()) => {
                let list =
                    last_block.map_or(&mut function.header, |last| &mut function.blocks[last].trailing);
                list.push(handle);
            }
            _ => {
                let current = open_block.unwrap_or_else(|| function.blocks.push(Block::default()));
                block = Some(current);
                match opcode.is_terminator() {
                    true => function.blocks[current].terminator = Some(handle),
                    false => function.blocks[current].body.push(handle),
                }
            }
        }
        self.outline.locations[handle] = Location { function: Some(index), block };
    }

    fn open_function(&mut self, opening: Opening) -> FunctionIndex {
        let enclosing = self.open.last().copied();
        let index = self.outline.functions.push(Function { opening, enclosing, ..Function::default() });
        self.open.push(index);
        self.outline.items.push(Item::Function(index));
        index
    }

    /// Opens a function for stray code. An unknown opcode just before it is probably a misspelt `OpFunction`, so it joins.
    fn open_stray_code(&mut self) -> FunctionIndex {
        let Some(unknown) = self.previous_unknown else { return self.open_function(Opening::Missing) };
        self.outline.items.pop();
        let index = self.open_function(Opening::Missing);
        self.outline.functions[index].header.push(unknown);
        self.outline.functions[index].has_unknown_opcode = true;
        self.outline.locations[unknown].function = Some(index);
        index
    }

    fn close_stray_code(&mut self) {
        self.open.pop_if(|innermost| self.outline.functions[*innermost].opening == Opening::Missing);
    }
}
