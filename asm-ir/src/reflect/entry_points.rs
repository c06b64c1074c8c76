//! Each entry point: its workgroup, its inputs and outputs, and the resources that it uses.

use foldhash::HashSet;

use super::constant_uses::ConstantUses;
use super::facts::{STAND_IN, value_of};
use super::{Block, EntryPoint, Form, List, Problem, Reflector, Shapes, StageVariable};
use crate::analysis::{AppliedDecoration, GlobalUses, Reached, listed_since};
use crate::layout::LayoutRules;
use crate::module::{Handle, Instruction, OperandValue, Section};
use spirv_asm_core::compiled_once::{collect_vec, sort};
use spirv_asm_core::grammar::{
    BuiltIn, Decoration, Enumerant, ExecutionMode, ExecutionModel, StorageClass, WordKind, op,
};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::{DenseLists, DenseMap, Key};
use spirv_asm_typed::Stage;

/// Where the interface has a variable.
#[derive(Clone, Copy)]
enum Listed {
    Nowhere,
    Binding(u32),
    PushConstants(u32),
    ShaderRecord(u32),
}

/// What is worked out once for all entry points.
struct Shared<'f> {
    uses: GlobalUses<'f>,
    listed: DenseMap<Id, Listed>,
    /// For each variable, 1 more than the position of the last entry point that uses it.
    last_user: DenseMap<Id, usize>,
    /// The execution modes of each function.
    modes: DenseLists<Id, Handle>,
    /// The constant that is the built-in `WorkgroupSize`, which overrides the execution modes.
    workgroup_size: Option<Instruction<'f>>,
    kernel_shapes: Option<Shapes<'f>>,
    /// Only a kernel's constants can hold addresses, so the first kernel fills it.
    constant_uses: Option<ConstantUses>,
}

impl<'f> Reflector<'f> {
    pub(super) fn add_entry_points(
        &mut self,
        declarations: &mut dyn Iterator<Item = Instruction<'f>>,
    ) -> Result<(), Problem> {
        let mut shared = self.shared();
        for declaration in declarations {
            let Some(function) = declaration.entry_function() else { continue };
            let entry = self.entry_point(declaration, function.id, &mut shared)?;
            self.facts.count_copied(
                entry.modes.len() + entry.inputs.len() + entry.outputs.len() + entry.arguments.len(),
            );
            self.refuse_too_many_copies(function.id)?;
            self.interface.entry_points.push(entry);
        }
        Ok(())
    }

    fn shared(&self) -> Shared<'f> {
        let module = self.facts.module;
        let mut listed = DenseMap::filled(module.id_count(), Listed::Nowhere);
        for (position, binding) in (0..).zip(&self.interface.bindings) {
            listed[binding.id] = Listed::Binding(position);
        }
        for (position, block) in (0..).zip(&self.interface.push_constants) {
            listed[block.id] = Listed::PushConstants(position);
        }
        for (position, block) in (0..).zip(&self.interface.shader_records) {
            listed[block.id] = Listed::ShaderRecord(position);
        }
        let modes = module.section(Section::ExecutionModes);
        let modes = collect_vec(modes.filter_map(|mode| Some((mode.mode_function()?.id, mode.handle))));
        Shared {
            uses: GlobalUses::of_every_version(module),
            listed,
            last_user: DenseMap::filled(module.id_count(), 0),
            modes: DenseLists::new(module.id_count(), &modes),
            workgroup_size: self
                .facts
                .decorations
                .workgroup_sizes()
                .find_map(|(id, _)| module.definition(id)),
            kernel_shapes: None,
            constant_uses: None,
        }
    }

    fn entry_point(
        &mut self,
        declaration: Instruction<'f>,
        id: Id,
        shared: &mut Shared<'f>,
    ) -> Result<EntryPoint, Problem> {
        let facts = self.facts;
        let module = facts.module;
        let refuse = |predicate| facts.problem(id, predicate);
        let stage =
            declaration.enumerant().map(stage_of).ok_or_else(|| refuse("has no known execution model"))?;
        let name = declaration.string().and_then(|name| String::from_utf8(name).ok());
        let name = name.ok_or_else(|| refuse("is an entry point whose name is not UTF-8"))?;
        let reached = shared.uses.reached_by(declaration).ok_or_else(|| self.too_large(id))?;
        let function =
            *reached.functions.first().ok_or_else(|| refuse("is an entry point, but no function"))?;
        if reached.lacks_code {
            return Err(refuse("has code that is missing, so what it uses is not known"));
        }
        let mut entry = EntryPoint {
            name,
            stage,
            local_size: None,
            local_size_ids: [None; 3],
            bindings: Vec::new(),
            push_constants: None,
            inputs: Vec::new(),
            outputs: Vec::new(),
            arguments: Vec::new(),
            workgroup_variables: Vec::new(),
            workgroup_bytes: 0,
            function: function.index(),
            modes: collect_vec(module.each(&shared.modes[id]).filter_map(Instruction::enumerant)),
            size_statement: None,
        };
        if matches!(stage, Stage::Compute | Stage::Task | Stage::Mesh | Stage::Kernel) {
            let is_size = |mode: &Instruction<'_>| {
                matches!(mode.enumerant(), Some(ExecutionMode::LocalSize | ExecutionMode::LocalSizeId))
            };
            if let Some(statement) =
                shared.workgroup_size.or_else(|| module.each(&shared.modes[id]).find(is_size))
            {
                self.add_local_size(&mut entry, statement, id);
            }
        }
        self.add_uses(&mut entry, &reached, shared);
        let this_user = self.interface.entry_points.len() + 1;
        for listed in declaration.interface() {
            self.add_stage_variable(&mut entry, listed.id, shared.last_user[listed.id] == this_user);
            self.refuse_too_many_copies(id)?;
        }
        if stage == Stage::Kernel {
            let shapes = shared.kernel_shapes.get_or_insert_with(|| Shapes::new(facts, LayoutRules::OpenCl));
            for parameter in module.outline().functions[function].parameters(module) {
                entry.arguments.push(
                    self.argument(parameter, shapes)
                        .ok_or_else(|| refuse("has a parameter of no known type"))?,
                );
            }
        }
        Ok(entry)
    }

    fn add_local_size(&mut self, entry: &mut EntryPoint, statement: Instruction<'_>, function: Id) {
        let facts = self.facts;
        let mut sizes = Vec::new();
        if let Some(operands) = size_operands(statement) {
            for (operand, spec_id) in operands.iter().zip(&mut entry.local_size_ids) {
                *spec_id = operand.id().and_then(|id| facts.decoration(id, Decoration::SpecId));
                sizes.extend(match operand.id() {
                    Some(id) => facts.number(id),
                    None if operand.kind == WordKind::Hole => Some(STAND_IN.into()),
                    None => Some(operand.word().into()),
                });
            }
        } else if let Some(components) = statement.result().and_then(|id| facts.constants().components(id)) {
            sizes = components;
        }
        entry.size_statement = Some(statement.handle);
        match collect_vec(sizes.iter().filter_map(|&size| u32::try_from(size).ok()))[..] {
            [x, y, z] if sizes.len() == 3 => entry.local_size = Some([x, y, z]),
            _ => self.leave_out(function, "has workgroups whose size cannot be worked out"),
        }
    }

    fn add_uses(&mut self, entry: &mut EntryPoint, reached: &Reached, shared: &mut Shared<'_>) {
        let module = self.facts.module;
        let this_user = self.interface.entry_points.len() + 1;
        let mut largest_block = 0;
        let mut uses = collect_vec(reached.variables.iter().map(|used| used.id));
        uses.append(&mut self.possible_uses(&reached.unreadable));
        let direct_uses = uses.len();
        if entry.stage == Stage::Kernel {
            let constants = shared.constant_uses.get_or_insert_with(|| ConstantUses::of(module));
            for &function in &reached.functions {
                uses.extend_from_slice(constants.in_function(function));
            }
        }
        let mut position = 0;
        while let Some(&used) = uses.get(position) {
            position += 1;
            if std::mem::replace(&mut shared.last_user[used], this_user) == this_user {
                continue;
            }
            // An initializer or a constant may hold the address of another variable.
            let definition = module.definition(used);
            uses.extend(definition.and_then(Instruction::initializer).map(|initializer| initializer.id));
            if let Some(constants) = &shared.constant_uses {
                uses.extend_from_slice(constants.sources_of(used));
            }
            match shared.listed[used] {
                Listed::Binding(position) => {
                    self.interface.bindings[position as usize].is_used = true;
                    entry.bindings.push(position as usize);
                }
                Listed::PushConstants(position) => {
                    self.interface.push_constants[position as usize].is_used = true;
                    entry.push_constants.get_or_insert(position as usize);
                }
                Listed::ShaderRecord(position) => {
                    self.interface.shader_records[position as usize].is_used = true
                }
                Listed::Nowhere => {}
            }
            let is_shared = |variable: &Instruction<'_>| {
                variable.opcode().is_variable() && variable.storage_class() == Some(StorageClass::Workgroup)
            };
            let Some(variable) = definition.filter(is_shared) else { continue };
            let block = Block { is_used: true, ..self.block(variable, used) };
            if let Some(shape) = &block.shape {
                if shape.type_id.is_some_and(|id| self.facts.decorations.has(id, Decoration::Block)) {
                    largest_block = shape.end_of_data().max(largest_block);
                } else {
                    entry.workgroup_bytes = entry.workgroup_bytes.saturating_add(shape.end_of_data());
                }
            }
            entry.workgroup_variables.push(block);
        }
        entry.workgroup_bytes = entry.workgroup_bytes.saturating_add(largest_block);
        self.facts.count_copied(uses.len() - direct_uses);
        sort(&mut entry.bindings);
    }

    /// The global variables whose numbers are among the words of instructions that the grammar does not explain.
    fn possible_uses(&self, unreadable: &[Handle]) -> Vec<Id> {
        if unreadable.is_empty() {
            return Vec::new();
        }
        let module = self.facts.module;
        let mut words = HashSet::default();
        for instruction in module.each(unreadable) {
            self.facts.count_copied(instruction.words().len());
            for word in instruction.encoded_words() {
                words.insert(word);
            }
        }
        self.facts.count_copied(module.id_count());
        collect_vec(
            module
                .ids()
                .filter(|&id| words.contains(&module.number(id).0) && listed_since(module, id).is_some()),
        )
    }

    /// Does nothing unless the id is an `Input` or an `Output` variable.
    fn add_stage_variable(&mut self, entry: &mut EntryPoint, id: Id, is_used: bool) {
        let facts = self.facts;
        let Some(variable) = facts.module.definition(id) else { return };
        let list = match variable.storage_class() {
            Some(StorageClass::Input) => &mut entry.inputs,
            Some(StorageClass::Output) => &mut entry.outputs,
            _ => return,
        };
        let shape =
            self.data_type(variable).map_or(Err("no stated type".into()), |data| self.shapes.of(data));
        let shape = self.or_problem(id, shape);
        let blank = StageVariable {
            name: None,
            location: None,
            component: 0,
            built_in: None,
            shape: None,
            is_used,
            id,
            member: None,
        };
        let mut whole = StageVariable { name: facts.name(id), shape, ..blank.clone() };
        for decoration in facts.decorations.own(id) {
            whole.apply(decoration);
        }
        // Tessellation, geometry and mesh shaders have an array of blocks, with one for each vertex.
        let block = whole.shape.as_ref().map(|shape| match &shape.form {
            Form::List(List { element, .. }) => element,
            _ => shape,
        });
        let has_own_place = whole.location.is_some() || whole.built_in.is_some();
        let Some(block) = block.filter(|block| !has_own_place && !block.members().is_empty()) else {
            return list.push(whole);
        };
        let id = block.type_id.unwrap_or(id);
        let first = list.len();
        for (position, member) in (0..).zip(block.members()) {
            facts.count_copied(1 + member.name.as_ref().map_or(0, String::len));
            let shape = Some(member.shape.clone());
            list.push(StageVariable {
                name: member.name.clone(),
                shape,
                id,
                member: Some(position),
                ..blank.clone()
            });
        }
        for decoration in facts.decorations.on(id) {
            facts.count_copied(1);
            if let Some(member) = decoration.member.and_then(|member| list[first..].get_mut(member as usize))
            {
                member.apply(decoration);
            }
        }
    }
}

impl StageVariable {
    fn apply(&mut self, decoration: AppliedDecoration<'_>) {
        match decoration.kind {
            Decoration::Location => self.location = Some(value_of(decoration)),
            Decoration::Component => self.component = value_of(decoration),
            Decoration::BuiltIn => self.built_in = decoration.enumerant().map(BuiltIn::name),
            _ => {}
        }
    }
}

/// The three literals or constants of an instruction that states a local size. `None` if it computes them.
pub fn size_operands(statement: Instruction<'_>) -> Option<[OperandValue<'_>; 3]> {
    use op::{ConstantComposite, ExecutionMode, ExecutionModeId, SpecConstantComposite};
    let lists_them = [ExecutionMode, ExecutionModeId, ConstantComposite, SpecConstantComposite]
        .contains(&statement.opcode());
    // Each of those has two operands before the sizes.
    let size = |axis: usize| statement.operand_at(3 + axis).filter(|_| lists_them && statement.is_readable());
    Some([size(0)?, size(1)?, size(2)?])
}

fn stage_of(model: ExecutionModel) -> Stage {
    use ExecutionModel::*;
    match model {
        Vertex => Stage::Vertex,
        TessellationControl => Stage::TessellationControl,
        TessellationEvaluation => Stage::TessellationEvaluation,
        Geometry => Stage::Geometry,
        Fragment => Stage::Fragment,
        GLCompute => Stage::Compute,
        Kernel => Stage::Kernel,
        TaskEXT | TaskNV => Stage::Task,
        MeshEXT | MeshNV => Stage::Mesh,
        RayGenerationKHR => Stage::RayGeneration,
        IntersectionKHR => Stage::Intersection,
        AnyHitKHR => Stage::AnyHit,
        ClosestHitKHR => Stage::ClosestHit,
        MissKHR => Stage::Miss,
        CallableKHR => Stage::Callable,
    }
}
