//! Names some bytes of a variable or a buffer, as in `%tile[3]`.

use std::sync::Arc;

use crate::program::{Count, Delivery, Member, Program, Shape, Variable};
use crate::value::path_to_byte;
use spirv_asm_core::diagnostic::printable;
use spirv_asm_core::grammar::Decoration;
use spirv_asm_core::id::Id;
use spirv_asm_exec::Element;
use spirv_asm_ir::LayoutRules;
use spirv_asm_ir::reflect::{Facts, Shapes};

/// The name and the shape that the host has given to a buffer with an address.
pub(crate) type AddressedBuffer = (String, Option<Arc<Shape>>);

pub(super) struct Elements<'e> {
    program: &'e Program,
    inputs: Vec<Variable>,
    addressed: &'e [AddressedBuffer],
    /// The executor lays out a block by its decorations, and any other variable as OpenCL C does.
    decorated: Shapes<'e>,
    natural: Shapes<'e>,
}

impl<'e> Elements<'e> {
    pub fn new(program: &'e Program, facts: &'e Facts<'e>, addressed: &'e [AddressedBuffer]) -> Self {
        Self {
            program,
            inputs: program.variables().unwrap_or_default(),
            addressed,
            decorated: Shapes::new(facts, LayoutRules::Decorated),
            natural: Shapes::new(facts, LayoutRules::OpenCl),
        }
    }

    /// The name of the scalar that the element starts in. It is printable.
    pub fn name(&mut self, element: Element) -> String {
        let (name, shape) = self.whole(element);
        // GLSL knows the members of a block without an instance name by their own names.
        let is_anonymous = is_made_up(&name);
        let members = shape
            .iter()
            .flat_map(|shape| shape.members())
            .filter(|member| is_anonymous && member.offset <= element.offset);
        if let Some(Member { name: Some(name), offset, shape, .. }) =
            members.max_by_key(|member| member.offset)
        {
            return printable(path_to_byte(name, shape, element.offset - offset).as_bytes());
        }
        let path = match shape {
            Some(shape) => path_to_byte(&name, &shape, element.offset),
            None if element.offset == 0 => name,
            None => format!("{name} + {} bytes", element.offset),
        };
        printable(path.as_bytes())
    }

    /// The name of the variable or the buffer that it lies in. It is printable.
    pub fn name_of_whole(&mut self, element: Element) -> String {
        printable(self.whole(element).0.as_bytes())
    }

    fn whole(&mut self, Element { root, buffer, .. }: Element) -> (String, Option<Arc<Shape>>) {
        let Some(root) = root else { return self.addressed.get(buffer).cloned().unwrap_or_default() };
        let name = self.program.source().bare_name(root);
        match self.inputs.iter().find(|input| input.id == Some(root)) {
            // Clang's arguments have only numbers, which mean nothing to the user.
            Some(Variable { delivery: Delivery::Argument { position, .. }, shape, .. })
                if name.trim_start_matches('%').parse::<u32>().is_ok() =>
            {
                (format!("arg{position}"), shape.clone())
            }
            Some(input) if input.delivery.count() == Count::One => (name, input.shape.clone()),
            Some(input) => (format!("{name}[{buffer}]"), input.shape.clone()),
            None => (name, self.shape_of_variable(root)),
        }
    }

    fn shape_of_variable(&mut self, variable: Id) -> Option<Arc<Shape>> {
        let module = &self.program.module;
        let held =
            module.definition(variable)?.data_type().map(|data| data.id).or(module.pointee_of(variable))?;
        let is_block = module.decorations().has(held, Decoration::Block);
        if is_block { self.decorated.of(held) } else { self.natural.of(held) }.ok()
    }
}

/// Whether it is `%_` or `%__0`, as a disassembler calls a variable whose name is empty.
fn is_made_up(name: &str) -> bool {
    name.strip_prefix("%_")
        .is_some_and(|rest| rest.trim_start_matches('_').bytes().all(|byte| byte.is_ascii_digit()))
}
