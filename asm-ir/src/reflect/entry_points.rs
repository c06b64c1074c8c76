//! Each entry point: its workgroup and the resources that it uses.

use super::facts::STAND_IN;
use super::{Block, EntryPoint, Problem, Reflector, Shapes};
use crate::analysis::GlobalUses;
use crate::layout::LayoutRules;
use crate::module::{Handle, Instruction, OperandValue, Section};
use spirv_asm_core::compiled_once::{collect_vec, sort};
use spirv_asm_core::grammar::{Decoration, ExecutionMode, ExecutionModel, StorageClass, WordKind, op};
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
    /// The execution modes of each function.
    modes: DenseLists<Id, Handle>,
    /// The constant that is the built-in `WorkgroupSize`, which overrides the execution modes.
    workgroup_size: Option<Instruction<'f>>,
    kernel_shapes: Option<Shapes<'f>>,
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
            self.facts.count_copied(entry.modes.len() + entry.arguments.len());
            self.facts.refuse_too_many_copies(function.id)?;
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
            modes: DenseLists::new(module.id_count(), &modes),
            workgroup_size: self
                .facts
                .decorations
                .workgroup_sizes()
                .find_map(|(id, _)| module.definition(id)),
            kernel_shapes: None,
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
        let (function, used) = facts.uses_of(declaration, &mut shared.uses)?;
        let mut entry = EntryPoint {
            name,
            stage,
            local_size: None,
            local_size_ids: [None; 3],
            bindings: Vec::new(),
            push_constants: None,
            arguments: Vec::new(),
            workgroup_variables: Vec::new(),
            workgroup_bytes: 0,
            function: function.index(),
            modes: collect_vec(module.each(&shared.modes[id]).filter_map(Instruction::enumerant)),
            size_statement: None,
            position: self.interface.entry_points.len(),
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
        let mut kernel_shapes = (stage == Stage::Kernel)
            .then(|| shared.kernel_shapes.get_or_insert_with(|| Shapes::new(facts, LayoutRules::OpenCl)));
        self.add_uses(&mut entry, &used, &shared.listed, kernel_shapes.as_deref_mut());
        if let Some(shapes) = kernel_shapes {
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

    fn add_uses(
        &mut self,
        entry: &mut EntryPoint,
        variables: &[Id],
        listed: &DenseMap<Id, Listed>,
        mut kernel_shapes: Option<&mut Shapes<'f>>,
    ) {
        let module = self.facts.module;
        let mut largest_block = 0;
        for &used in variables {
            match listed[used] {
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
            let is_shared =
                |variable: &Instruction<'_>| variable.storage_class() == Some(StorageClass::Workgroup);
            let Some(variable) = module.definition(used).filter(is_shared) else { continue };
            let block = Block { is_used: true, ..self.block(variable, used, kernel_shapes.as_deref_mut()) };
            if let Some(shape) = &block.shape {
                if shape.type_id.is_some_and(|id| self.facts.decorations.has(id, Decoration::Block)) {
                    largest_block = shape.end_of_data().max(largest_block);
                } else {
                    let size = if kernel_shapes.is_some() { shape.size } else { shape.end_of_data() };
                    entry.workgroup_bytes = entry.workgroup_bytes.saturating_add(size);
                }
            }
            entry.workgroup_variables.push(block);
        }
        entry.workgroup_bytes = entry.workgroup_bytes.saturating_add(largest_block);
        sort(&mut entry.bindings);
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
