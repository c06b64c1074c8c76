//! Gives the types in buffers the `Block`, offsets, strides and matrix order that they lack.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::{Declarer, Text};
use crate::check::Target;
use crate::diagnostic::{Check, Code, Log, Message, Span};
use crate::grammar::op;
use crate::id::Id;
use crate::lookup::DenseMap;
use crate::module::analysis::{Decoration, Decorations, LayoutRules, MATRIX_ARRAY_DEPTH, Type, TypeLayouts};
use crate::module::{Handle, Instruction, Module, Section, Term};

const SIZES: [&str; 5] = ["Offset", "OffsetIdEXT", "ArrayStride", "ArrayStrideIdEXT", "MatrixStride"];

/// A type that a buffer holds.
#[derive(Clone, Copy)]
struct Root {
    type_id: Id,
    rules: LayoutRules,
    /// The variable, or the physical pointer's type.
    cause: Handle,
    needs_block: bool,
}

/// A decoration to add, by its target, the member and its name.
type Added = BTreeMap<(Id, Option<u32>, &'static str), (Option<u32>, Root)>;

pub(super) fn lay_out_buffers(declarer: &mut Declarer<'_>, text: Text<'_>, target: Target, log: &mut Log) {
    let module = &*declarer.module;
    let decorations = Decorations::of(module);
    let declarations = module.outline().section(module, Section::Declarations);
    let roots = Vec::from_iter(declarations.filter_map(|it| root(module, &decorations, it, target)));
    if roots.is_empty() {
        return;
    }
    let mut layout = LayoutPass::new(module, &decorations, text, log);
    for &root in roots.iter().filter(|root| root.needs_block) {
        layout.added.entry((root.type_id, None, "Block")).or_insert((None, root));
    }
    for rules in LayoutRules::ALL {
        layout.lay_out(rules, roots.iter().copied().filter(|root| root.rules == rules).collect());
    }
    for ((id, member, name), (value, root)) in layout.added {
        let target = [Term::Id(id)].into_iter().chain(member.map(Term::Word));
        let terms = Vec::from_iter(target.chain([Term::Name(name)]).chain(value.map(Term::Word)));
        let span = declarer.module.get(root.cause).span();
        declarer.add(if member.is_some() { op::MemberDecorate } else { op::Decorate }, span, &terms);
    }
}

fn root(
    module: &Module,
    decorations: &Decorations<'_>,
    declaration: Instruction<'_>,
    target: Target,
) -> Option<Root> {
    let (class, cause) = (declaration.storage_class()?, declaration.handle);
    let pointee = |id| if let Type::Pointer { pointee, .. } = module.as_type(id)? { pointee } else { None };
    let held = match declaration.opcode() {
        op::TypePointer if class == "PhysicalStorageBuffer" => {
            let rules = target.layout_rules(class, false);
            let type_id = pointee(declaration.result()?)?;
            // Vulkan lets only a block end in a runtime array.
            let last =
                module.part_count(type_id).checked_sub(1).and_then(|last| module.type_part(type_id, last));
            let ends_open = module.as_type(type_id) == Some(Type::Struct)
                && matches!(last.and_then(|it| module.as_type(it)), Some(Type::RuntimeArray { .. }));
            let needs_block =
                ends_open && !decorations.has(type_id, "Block") && !decorations.has(type_id, "BufferBlock");
            return Some(Root { type_id, rules, cause, needs_block });
        }
        op::Variable => pointee(declaration.result_type()?.id)?,
        op::UntypedVariableKHR => declaration.id_arguments().next()?.id,
        _ => return None,
    };
    // An array of buffers is no buffer.
    let type_id =
        elements(module, held).take(2).last().filter(|&id| module.as_type(id) == Some(Type::Struct))?;
    let (is_block, is_buffer_block) =
        (decorations.has(type_id, "Block"), decorations.has(type_id, "BufferBlock"));
    let is_buffer = matches!(class, "Uniform" | "StorageBuffer" | "PushConstant" | "ShaderRecordBufferKHR")
        || class == "Workgroup" && is_block;
    is_buffer.then(|| Root {
        type_id,
        rules: target.layout_rules(class, is_buffer_block),
        cause,
        needs_block: !is_block && !is_buffer_block,
    })
}

/// A type, then the element of each array in turn. A cycle makes it endless.
fn elements(module: &Module, id: Id) -> impl Iterator<Item = Id> {
    std::iter::successors(Some(id), |&id| match module.as_type(id)? {
        Type::Array { element, .. } | Type::RuntimeArray { element } => Some(element),
        _ => None,
    })
}

struct LayoutPass<'a> {
    module: &'a Module,
    decorations: &'a Decorations<'a>,
    text: Text<'a>,
    log: &'a mut Log,
    /// Whether the size of a type follows from numbers that are known now.
    is_sized: DenseMap<Id, bool>,
    /// The type inside all the arrays that a type is.
    innermost: DenseMap<Id, Id>,
    added: Added,
    /// The types that have had their error.
    refused: HashSet<Id>,
}

impl<'a> LayoutPass<'a> {
    fn new(module: &'a Module, decorations: &'a Decorations<'a>, text: Text<'a>, log: &'a mut Log) -> Self {
        let (mut is_sized, mut innermost) =
            (DenseMap::filled(module.id_count(), true), DenseMap::from_iter(module.ids()));
        for id in module.outline().section(module, Section::Declarations).filter_map(Instruction::result) {
            let has_sized_parts = match module.as_type(id) {
                Some(Type::Array { element, length }) => {
                    is_sized[element]
                        && module.constant_bits(length).is_some()
                        && !decorations.has(length, "SpecId")
                }
                Some(Type::RuntimeArray { .. }) => false,
                Some(Type::Struct) => module.type_parts(id).all(|part| is_sized[part]),
                _ => continue,
            };
            is_sized[id] = has_sized_parts && !decorations.on(id).any(is_unknown_size);
            innermost[id] = elements(module, id).nth(1).map_or(id, |element| innermost[element]);
        }
        Self {
            module,
            decorations,
            text,
            log,
            is_sized,
            innermost,
            added: Added::new(),
            refused: HashSet::default(),
        }
    }

    fn lay_out(&mut self, rules: LayoutRules, roots: Vec<Root>) {
        if roots.is_empty() {
            return;
        }
        let (layouts, mut seen) = (TypeLayouts::of(self.module, self.decorations, rules), HashSet::default());
        let mut pending = Vec::from_iter(roots.into_iter().rev().map(|root| (root.type_id, root)));
        while let Some((id, root)) = pending.pop() {
            match self.module.as_type(id).filter(|_| seen.insert(id)) {
                Some(Type::Struct) => {
                    pending.extend(self.module.type_parts(id).map(|part| (part, root)));
                    self.lay_out_struct(&layouts, id, root);
                }
                Some(Type::Array { element, .. } | Type::RuntimeArray { element }) => {
                    pending.push((element, root));
                    // The stride of an array of matrices depends on the member that holds it.
                    if id == root.type_id || !self.is_matrix(self.innermost[id]) {
                        self.add_stride(id, element, layouts.footprint(id).and_then(|it| it.stride), root);
                    }
                }
                _ => {}
            }
        }
    }

    fn is_matrix(&self, id: Id) -> bool {
        matches!(self.module.as_type(id), Some(Type::Matrix { .. }))
    }

    fn lay_out_struct(&mut self, layouts: &TypeLayouts<'_>, id: Id, root: Root) {
        let (module, written) = (self.module, self.decorations.by_member(id));
        let mut is_start_known = true;
        for (position, (part, written)) in module.type_parts(id).zip(&written).enumerate() {
            let (member, index) = (layouts.members(id).get(position).copied(), Some(position as u32));
            let lacks = |names: &[&str]| !written.iter().any(|it| names.contains(&it.name));
            if lacks(&["Offset", "OffsetIdEXT"]) {
                self.add((id, index, "Offset"), member.map(|it| it.offset).filter(|_| is_start_known), root);
            } else {
                is_start_known = true;
            }
            is_start_known &= self.is_sized[part] && !written.iter().copied().any(is_unknown_size);
            if !self.is_matrix(self.innermost[part]) {
                continue;
            }
            let is_known = !written.iter().any(|&it| it.name == "MatrixStride" && is_unknown_size(it));
            let stride_of = |id| layouts.part_of_member(id, member.filter(|_| is_known)?)?.stride;
            if lacks(&["ColMajor", "RowMajor"]) {
                self.added.entry((id, index, "ColMajor")).or_insert((None, root));
            }
            if lacks(&["MatrixStride"]) {
                self.add((id, index, "MatrixStride"), stride_of(self.innermost[part]), root);
            }
            for (array, element) in
                elements(module, part).zip(elements(module, part).skip(1)).take(MATRIX_ARRAY_DEPTH)
            {
                self.add_stride(array, element, stride_of(array), root);
            }
        }
    }

    fn add_stride(&mut self, array: Id, element: Id, stride: Option<u64>, root: Root) {
        let has = |id, names: [&str; 2]| names.iter().any(|name| self.decorations.has(id, name));
        if !has(array, ["ArrayStride", "ArrayStrideIdEXT"])
            && !has(self.innermost[array], ["Block", "BufferBlock"])
        {
            self.add((array, None, "ArrayStride"), stride.filter(|_| self.is_sized[element]), root);
        }
    }

    /// `bytes` is `None` if it depends on a size that is not known.
    fn add(&mut self, key: (Id, Option<u32>, &'static str), bytes: Option<u64>, root: Root) {
        let ((id, member, name), module, source) = (key, self.module, self.text.source(self.module));
        let subject = move || match member {
            Some(member) => format!("the `{name}` of member {member} of {}", source.name(id)),
            None => format!("the `{name}` of {}", source.describe(id)),
        };
        let value = bytes.and_then(|bytes| u32::try_from(bytes).ok());
        let earlier = value.map(|_| *self.added.entry(key).or_insert((value, root)));
        if earlier.is_some_and(|(earlier, _)| earlier == value) || !self.refused.insert(id) {
            return;
        }
        // The checks would report what is missing once more.
        self.log.allow(Check::ExplicitLayout);
        let cause = |root: Root| -> Span { source.result_span(module.get(root.cause)) };
        match (bytes, earlier) {
            (Some(bytes), Some((Some(earlier), other))) => self.log.error(Code::INFER, module.get(root.cause).span(), || {
                let (first, second) = (other.rules.name(), root.rules.name());
                Message::new(format!("{} would be both {earlier} and {bytes}", subject()))
                    .at(cause(root))
                    .label(format!("this needs {bytes}, under {second}"))
                    .related(cause(other), format!("this needs {earlier}, under {first}"))
                    .note("a type has one layout, wherever it is used")
                    .help("declare the type a second time under another name, and use that for one of them")
            }),
            (Some(bytes), _) => self.log.error(Code::LIMIT, module.get(root.cause).span(), || {
                Message::new(format!("{} would be {bytes}, which does not fit 32 bits", subject())).at(cause(root))
            }),
            (None, _) => self.log.last_resort(Code::INFER, module.get(root.cause).span(), || {
                Message::new(format!("{} depends on a size that is not known", subject()))
                    .at(cause(root))
                    .note("an array has a known size only if its length is a plain constant, which no specialization can change")
                    .note("a Boolean or a handle has no size, and an offset or a stride from Rust is not known yet")
                    .help(match member {
                        Some(member) => format!("write `OpMemberDecorate {} {member} {name} N`, with room for the largest size", source.bare_name(id)),
                        None => format!("write `OpDecorate {} {name} N`, with room for the largest size", source.bare_name(id)),
                    })
            }),
        }
    }
}

/// Whether the decoration's value is an id, a raw word, or a number that Rust supplies.
fn is_unknown_size(decoration: Decoration<'_>) -> bool {
    SIZES.contains(&decoration.name) && decoration.value().is_none()
}
