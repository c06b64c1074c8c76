//! The inputs and outputs of each entry point.

use super::facts::value_of;
use super::{Facts, Form, List, Problem, Shapes, StageVariable};
use crate::analysis::{AppliedDecoration, GlobalUses};
use crate::layout::LayoutRules;
use crate::module::{Instruction, Section};
use spirv_asm_core::compiled_once::sort;
use spirv_asm_core::grammar::{BuiltIn, Decoration, Enumerant, StorageClass};
use spirv_asm_core::id::Id;

/// In the order in which the entry point lists them.
#[derive(Clone, Debug, Default)]
pub struct StageVariables {
    pub inputs: Vec<StageVariable>,
    pub outputs: Vec<StageVariable>,
}

/// One for each of [`Interface::entry_points`](super::Interface::entry_points).
pub fn stage_variables<'f>(facts: &'f Facts<'f>) -> Result<Vec<StageVariables>, Problem> {
    let module = facts.module;
    let mut shapes = Shapes::new(facts, LayoutRules::Decorated);
    let mut uses = GlobalUses::of_every_version(module);
    let mut all = Vec::new();
    for declaration in module.section(Section::EntryPoints).filter(|entry| entry.entry_function().is_some()) {
        let (_, mut used) = facts.uses_of(declaration, &mut uses)?;
        sort(&mut used);
        let mut variables = StageVariables::default();
        for listed in declaration.interface() {
            let Some(variable) = module.definition(listed.id) else { continue };
            let list = match variable.storage_class() {
                Some(StorageClass::Input) => &mut variables.inputs,
                Some(StorageClass::Output) => &mut variables.outputs,
                _ => continue,
            };
            let whole = whole_variable(
                facts,
                &mut shapes,
                variable,
                listed.id,
                used.binary_search(&listed.id).is_ok(),
            );
            add_whole_or_members(facts, whole, list);
            facts.refuse_too_many_copies(listed.id)?;
        }
        all.push(variables);
    }
    Ok(all)
}

fn whole_variable(
    facts: &Facts<'_>,
    shapes: &mut Shapes<'_>,
    variable: Instruction<'_>,
    id: Id,
    is_used: bool,
) -> StageVariable {
    let shape = facts.data_type(variable).and_then(|data| shapes.of(data).ok());
    let mut whole = StageVariable {
        name: facts.name(id),
        location: None,
        component: 0,
        built_in: None,
        shape,
        is_used,
        id,
        member: None,
    };
    for decoration in facts.decorations.own(id) {
        whole.apply(decoration);
    }
    whole
}

/// A block has its locations or built-ins on its members, unless the variable has one.
fn add_whole_or_members(facts: &Facts<'_>, whole: StageVariable, list: &mut Vec<StageVariable>) {
    // Tessellation, geometry and mesh shaders have an array of blocks, with one for each vertex.
    let block = whole.shape.as_ref().map(|shape| match &shape.form {
        Form::List(List { element, .. }) => element,
        _ => shape,
    });
    let has_own_place = whole.location.is_some() || whole.built_in.is_some();
    let Some(block) = block.filter(|block| !has_own_place && !block.members().is_empty()) else {
        return list.push(whole);
    };
    let id = block.type_id.unwrap_or(whole.id);
    let first = list.len();
    for (position, member) in (0..).zip(block.members()) {
        facts.count_copied(1 + member.name.as_ref().map_or(0, String::len));
        let name = member.name.clone();
        list.push(StageVariable {
            name,
            shape: Some(member.shape.clone()),
            id,
            member: Some(position),
            ..whole
        });
    }
    for decoration in facts.decorations.on(id) {
        facts.count_copied(1);
        if let Some(member) = decoration.member.and_then(|member| list[first..].get_mut(member as usize)) {
            member.apply(decoration);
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
