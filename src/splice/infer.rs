//! Runs the steps of inference that depend on a splice's inputs, or on what the builder holds.

use foldhash::HashSet;
use rspirv::dr;

use super::built_ins;
use super::convert::opcode;
use super::fill::{Filler, InputError, wrong_input};
use super::input::Supplied;
use super::tables;
use spirv_asm_compile::template::Template;
use spirv_asm_core::diagnostic::{Log, Span};
use spirv_asm_core::grammar::{AddressingModel, Capability, ExecutionModel, MemoryModel, Role, op};
use spirv_asm_core::id::{Id, IdNumber};
use spirv_asm_core::parse::WrittenId;
use spirv_asm_ir::{Assumed, Builder, Handle, Instruction, Module, Target, Term, terms};
use spirv_asm_passes::infer::{
    MemberName, Outside, Text, declare_supplied_unsigned, infer_types, named_members,
};

/// Gives the type of a value of the builder.
pub(super) type TypeOf<'a> = &'a mut dyn FnMut(IdNumber) -> Option<IdNumber>;

/// What a template leaves for each splice to infer. A splice pays only for the steps that it needs.
#[derive(Default)]
pub(super) struct Omissions {
    has_blanks: bool,
    has_numbers: bool,
    has_members: bool,
    has_built_ins: bool,
    /// The `#name` of each `const(#name)`.
    constants: Vec<Span>,
}

impl Omissions {
    pub fn of(template: &Template) -> Self {
        let Template { module, ids, sources, .. } = template;
        let has = |written| {
            module.instructions().flat_map(Instruction::ids).any(|used| ids.written(used.id) == written)
        };
        Self {
            has_blanks: has(WrittenId::Blank),
            has_numbers: has(WrittenId::Number),
            has_members: module
                .instructions()
                .any(|user| !named_members(user, Text::new(sources, ids)).is_empty()),
            has_built_ins: !template.built_ins.is_empty(),
            constants: template.constant_inputs(),
        }
    }

    pub fn is_empty(&self) -> bool {
        !(self.has_blanks || self.has_numbers || self.has_members || self.has_built_ins)
    }
}

impl Filler<'_> {
    /// `tables` are the constants whose inputs are lists.
    pub(super) fn infer(
        &mut self,
        module: &mut Module,
        omissions: &Omissions,
        tables: &[Handle],
        type_of: TypeOf<'_>,
        log: &mut Log,
    ) {
        let template = self.template;
        let mut constants = Vec::new();
        for &span in &omissions.constants {
            match self.input(span).and_then(as_literal) {
                Ok(literal) => constants.push((span, literal)),
                Err((code, message)) => return log.error(code, span, || message),
            }
        }
        let text = Text { constants: &constants, ..Text::new(&template.sources, &template.ids) };
        if omissions.has_numbers || omissions.has_built_ins {
            self.assume_surroundings(module);
        }
        if omissions.has_built_ins {
            built_ins::declare(self, module, text, log);
        }
        let (values, wanted) = self.typed_operands(module, omissions, type_of);
        let mut builder = Builder::appending(module);
        let copied = self.copy_declarations(&mut builder, wanted);
        let members = if omissions.has_members { self.member_names(&copied) } else { Vec::new() };
        if !constants.is_empty() {
            declare_supplied_unsigned(&mut builder, text, log);
        }
        for &table in tables {
            tables::declare(self, &mut builder, table, log);
        }
        if !log.has_errors() {
            let outside = Outside { values: &values, members: &members, ..Outside::default() };
            infer_types(&mut builder, text, outside, Target::default(), log);
        }
        builder.finish();
        module.assumed = Assumed::default();
        self.id_map.cover(module);
    }

    /// The type of a number may depend on whether the module is a kernel, and on what the function returns.
    fn assume_surroundings(&mut self, module: &mut Module) {
        let returned = self.host.selected_function().and_then(|function| function.def.as_ref()?.result_type);
        module.assumed.return_type = returned.map(|number| self.id_map.id_in(module, IdNumber(number)));
        let is_of_kernel = |own: Instruction<'_>| {
            own.enumerant() == Some(Capability::Kernel) || own.enumerant() == Some(ExecutionModel::Kernel)
        };
        let is_kernel = self.host.is_kernel() || module.instructions().any(is_of_kernel);
        let mut builder = Builder::appending(module);
        builder.module.assumed.memory_model = match self.host.memory_model() {
            Some(model) => Some(self.copy(&mut builder, model, &mut Vec::new())),
            // It is the one that finishing will add.
            None if is_kernel => {
                let model = terms![AddressingModel::Physical64, MemoryModel::OpenCL];
                Some(builder.create(op::MemoryModel, Span::default(), model))
            }
            None => None,
        };
    }

    /// The builder's values that inference reads, each with its type, and the ids whose declarations it may read.
    pub(super) fn typed_operands(
        &mut self,
        module: &mut Module,
        omissions: &Omissions,
        type_of: TypeOf<'_>,
    ) -> (Vec<(Id, Id)>, Vec<Id>) {
        let ids = &self.template.ids;
        let mut operands = Vec::new();
        let mut wanted = Vec::from_iter(module.assumed.return_type);
        for instruction in module.instructions() {
            let has_member = omissions.has_members && instruction.opcode().index_path().is_some();
            if has_member || instruction.ids().any(|used| ids.written(used.id) != WrittenId::Name) {
                operands.extend(instruction.id_arguments().map(|used| used.id));
                // A name that code assigns again has the type of its earlier values.
                operands.extend(instruction.result().filter(|_| omissions.has_numbers));
            }
            if instruction.has_role(Role::Type) {
                wanted.extend(instruction.used_ids().map(|used| used.id));
            } else {
                wanted.extend(instruction.result_type().map(|result_type| result_type.id));
            }
            wanted.extend(instruction.function_type().map(|signature| signature.id));
        }
        let mut values = Vec::new();
        for &value in &operands {
            if let Some(type_number) = self.id_map.number(value).and_then(&mut *type_of) {
                values.push((value, self.id_map.id_in(module, type_number)));
            }
        }
        wanted.extend(operands.into_iter().chain(values.iter().map(|&(_, type_id)| type_id)));
        (values, wanted)
    }

    /// Defines copies of the host's types, plain constants and called functions among `wanted`, and of their parts, for the
    /// type rules to read. The copies stay out of the module's order, so they are not spliced. Returns the structs among them.
    pub(super) fn copy_declarations(&mut self, builder: &mut Builder<'_>, mut wanted: Vec<Id>) -> Vec<Id> {
        let ids = &self.template.ids;
        let has_number =
            |call: &Instruction<'_>| call.ids().any(|used| ids.written(used.id) == WrittenId::Number);
        let calls =
            builder.module.instructions().filter(|call| call.opcode() == op::FunctionCall).filter(has_number);
        let callees = HashSet::from_iter(calls.filter_map(Instruction::callee).map(|callee| callee.id));
        let mut structs = Vec::new();
        let mut seen = HashSet::default();
        while let Some(id) = wanted.pop() {
            let is_new = builder.module.first_definition(id).is_none() && seen.insert(id);
            let Some(number) = self.id_map.number(id).filter(|_| is_new) else { continue };
            let found = if callees.contains(&id) {
                self.host.function(number)
            } else {
                self.host.any_declaration(number)
            };
            let Some(declaration) = found else { continue };
            let opcode = opcode(declaration);
            let is_type = opcode.entry().is_some_and(|entry| entry.role == Role::Type);
            if is_type || matches!(opcode, op::Constant | op::ConstantNull | op::Function) {
                let handle = self.copy(builder, declaration, &mut wanted);
                builder.module.define_ahead(handle);
                structs.extend((opcode == op::TypeStruct).then_some(id));
            }
        }
        structs
    }

    /// An instruction of the host as one of the fragment, which stands nowhere yet. The ids that it uses are added to `used`.
    pub(super) fn copy(
        &mut self,
        builder: &mut Builder<'_>,
        original: &dr::Instruction,
        used: &mut Vec<Id>,
    ) -> Handle {
        use rspirv::binary::Assemble;

        let words = Vec::from_iter(original.operands.iter().map(Assemble::assemble));
        let mut id_of = |number| self.id_map.id_in(builder.module, IdNumber(number));
        let result = original.result_id.map(|number| Term::Id(id_of(number)));
        let mut part = |number| {
            let id = id_of(number);
            used.push(id);
            Term::Id(id)
        };
        let mut terms = Vec::from_iter(original.result_type.map(&mut part).into_iter().chain(result));
        for (operand, words) in original.operands.iter().zip(&words) {
            terms.push(operand.id_ref_any().map_or(Term::Words(words), &mut part));
        }
        builder.create(opcode(original), Span::default(), &terms)
    }

    fn member_names(&self, structs: &[Id]) -> Vec<MemberName> {
        let mut names = Vec::new();
        for &id in structs {
            let Some(number) = self.id_map.number(id) else { continue };
            for naming in self.host.member_names(number) {
                if let [_, dr::Operand::LiteralBit32(index), dr::Operand::LiteralString(name)] =
                    &naming.operands[..]
                {
                    names.push((id, *index, name.clone().into_bytes()));
                }
            }
        }
        names
    }
}

/// The literal that has a number's exact value, so that the number is read as one in the text would be.
fn as_literal(value: &Supplied) -> Result<String, InputError> {
    let float = match *value {
        Supplied::Integer(integer) => return Ok(integer.value.to_string()),
        Supplied::Single(single) => f64::from(single),
        Supplied::Double(double) => double,
        _ => return Err(wrong_input("a number")),
    };
    Ok(format!("{float:?}").to_lowercase())
}
