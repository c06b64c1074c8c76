//! Gives the types in buffers the `Block`, offsets, strides and matrix order that they lack.

use foldhash::{HashMap, HashSet};

use spirv_asm_core::compiled_once::{collect_vec, sort_by_key};
use spirv_asm_core::diagnostic::{Check, Code, Log, Message, Span};
use spirv_asm_core::grammar::Decoration::{
    ArrayStride, ArrayStrideIdEXT, Block, BufferBlock, ColMajor, MatrixStride, Offset, OffsetIdEXT, RowMajor,
};
use spirv_asm_core::grammar::{Decoration, Enumerant, StorageClass, op};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::DenseMap;
use spirv_asm_ir::{
    AppliedDecoration, Builder, Constants, Decorations, Handle, Instruction, LayoutRules, MATRIX_ARRAY_DEPTH,
    Module, ReadFrom, Section, Specialization, Target, Term, Type, TypeLayouts,
};

/// A type that a buffer holds.
#[derive(Clone, Copy)]
struct Root {
    type_id: Id,
    rules: LayoutRules,
    /// The variable, or the physical pointer's type.
    cause: Handle,
    needs_block: bool,
}

/// An id or one of its members, and a decoration for it.
type Key = (Id, Option<u32>, Decoration);

/// An `OpSpecConstantOp` may have a `_`, a number or a built-in that is settled only after a first round of layout.
/// That round leaves out what depends on such a length, and a second one adds it.
#[derive(Default)]
pub(super) struct Rounds {
    /// Whether the first round has left anything for a second.
    pub needs_second: bool,
    /// The types for which an error has been reported, in either round.
    refused: HashSet<Id>,
}

pub(super) fn lay_out_buffers(
    builder: &mut Builder<'_>,
    input: ReadFrom<'_>,
    target: Target,
    rounds: &mut Rounds,
    log: &mut Log,
) {
    let module = &*builder.module;
    let decorations = Decorations::of(module);
    let declarations = module.section(Section::Declarations);
    let roots =
        collect_vec(declarations.filter_map(|global| root(module, &decorations, global.handle, target)));
    if roots.is_empty() {
        return;
    }
    let mut layout = LayoutPass::new(module, &decorations, input, rounds, log);
    for &root in roots.iter().filter(|root| root.needs_block) {
        layout.insert((root.type_id, None, Block), None, root);
    }
    for rules in LayoutRules::VULKAN {
        layout.lay_out(rules, &roots);
    }
    let mut added = collect_vec(layout.added.iter().map(|(&key, &value)| (key, value)));
    sort_by_key(&mut added, |&((id, member, kind), _)| (id, member, kind.name()));
    for &((id, member, kind), (value, root)) in &added {
        let terms = [Some(Term::Id(id)), member.map(Term::Word), Some(kind.into()), value.map(Term::Word)];
        let terms = collect_vec(terms.into_iter().flatten());
        let span = builder.module.get(root.cause).span();
        builder.add(if member.is_some() { op::MemberDecorate } else { op::Decorate }, span, &terms);
    }
}

fn root(module: &Module, decorations: &Decorations<'_>, cause: Handle, target: Target) -> Option<Root> {
    use StorageClass::*;
    let declaration = module.get(cause);
    let class = declaration.storage_class()?;

    let pointee = |id| module.as_pointer(id)?.1;
    let has = |id, kind| decorations.has(id, kind);
    let contents = match declaration.opcode() {
        op::TypePointer if class == PhysicalStorageBuffer => {
            let rules = target.layout_rules(class, false);
            let type_id = pointee(declaration.result()?)?;
            // Vulkan lets only a block end in a runtime array.
            let last =
                module.part_count(type_id).checked_sub(1).and_then(|last| module.type_part(type_id, last));
            let ends_open = module.as_type(type_id) == Some(Type::Struct)
                && matches!(last.and_then(|id| module.as_type(id)), Some(Type::RuntimeArray { .. }));
            let needs_block = ends_open && !has(type_id, Block) && !has(type_id, BufferBlock);
            return Some(Root { type_id, rules, cause, needs_block });
        }
        op::Variable => pointee(declaration.result_type()?.id)?,
        op::UntypedVariableKHR => declaration.id_arguments().next()?.id,
        _ => return None,
    };
    // In an array of buffers, each element is the buffer.
    let type_id = element(module, contents).unwrap_or(contents);
    let is_buffer = matches!(class, Uniform | StorageBuffer | PushConstant | ShaderRecordBufferKHR)
        || class == Workgroup && has(type_id, Block);
    let rules = target.layout_rules(class, has(type_id, BufferBlock));
    let needs_block = !has(type_id, Block) && !has(type_id, BufferBlock);
    (is_buffer && module.as_type(type_id) == Some(Type::Struct)).then_some(Root {
        type_id,
        rules,
        cause,
        needs_block,
    })
}

fn element(module: &Module, array: Id) -> Option<Id> {
    match module.as_type(array)? {
        Type::Array { element, .. } | Type::RuntimeArray { element } => Some(element),
        _ => None,
    }
}

struct LayoutPass<'a> {
    module: &'a Module,
    decorations: &'a Decorations<'a>,
    input: ReadFrom<'a>,
    log: &'a mut Log,
    /// The value of each array length that no specialization can change.
    lengths: DenseMap<Id, Option<u64>>,
    /// Whether a size that is not known is left for the second round, and is no error yet.
    may_defer: bool,
    is_second_round: bool,
    rounds: &'a mut Rounds,
    /// Whether a type holds an array whose length is an `OpSpecConstantOp`. The checks do not know its size.
    is_computed: DenseMap<Id, bool>,
    /// Whether the size of a type follows from numbers that are known now.
    is_sized: DenseMap<Id, bool>,
    /// For an array, the element type inside all its nested arrays. For any other id, the id itself.
    innermost: DenseMap<Id, Id>,
    /// Each decoration to add, with its value.
    added: HashMap<Key, (Option<u32>, Root)>,
}

impl<'a> LayoutPass<'a> {
    fn new(
        module: &'a Module,
        decorations: &'a Decorations<'a>,
        input: ReadFrom<'a>,
        rounds: &'a mut Rounds,
        log: &'a mut Log,
    ) -> Self {
        let constants = Constants::specialized(module, &|id| match decorations.has(id, Decoration::SpecId) {
            true => Specialization::Open,
            false => Specialization::Default,
        });
        let mut lengths = DenseMap::filled(module.id_count(), None);
        let mut may_defer = false;
        let mut is_sized = DenseMap::filled(module.id_count(), true);
        let mut is_computed = DenseMap::filled(module.id_count(), false);
        let mut innermost = DenseMap::from_iter(module.ids());
        for id in module.section(Section::Declarations).filter_map(Instruction::result) {
            let has_sized_parts = match module.as_type(id) {
                Some(Type::Array { element, length }) => {
                    if module.definition(length).and_then(Instruction::operation).is_some() {
                        let value = constants.integer(module, length).filter(|&value| value > 0);
                        lengths[length] = value.map(|value| value as u64);
                        may_defer |= !rounds.needs_second && value.is_none();
                        is_computed[id] = true;
                    } else if !decorations.has(length, Decoration::SpecId) {
                        lengths[length] = module.constant_bits(length);
                    }
                    is_sized[element] && lengths[length].is_some()
                }
                Some(Type::RuntimeArray { .. }) => false,
                Some(Type::Struct) => module.type_parts(id).all(|part| is_sized[part]),
                _ => continue,
            };
            is_sized[id] = has_sized_parts && !decorations.on(id).any(is_unknown_size);
            is_computed[id] |= module.type_parts(id).any(|part| is_computed[part]);
            innermost[id] = element(module, id).map_or(id, |element| innermost[element]);
        }

        Self {
            module,
            decorations,
            input,
            log,
            lengths,
            may_defer,
            is_second_round: rounds.needs_second,
            rounds,
            is_computed,
            is_sized,
            innermost,
            added: HashMap::default(),
        }
    }

    fn lay_out(&mut self, rules: LayoutRules, roots: &[Root]) {
        let roots = roots.iter().rev().filter(|root| root.rules == rules);
        let mut pending = collect_vec(roots.map(|&root| (root.type_id, root)));
        if pending.is_empty() {
            return;
        }
        let layouts = TypeLayouts::of(self.module, self.decorations, rules, &|length| self.lengths[length]);
        let mut seen = HashSet::default();
        while let Some((id, root)) = pending.pop() {
            match self.module.as_type(id).filter(|_| seen.insert(id)) {
                Some(Type::Struct) => {
                    pending.extend(collect_vec(self.module.type_parts(id).map(|part| (part, root))));
                    self.lay_out_struct(&layouts, id, root);
                    self.refuse_overlap(&layouts, id);
                }
                Some(Type::Array { element, .. } | Type::RuntimeArray { element }) => {
                    pending.push((element, root));
                    // The stride of an array of matrices depends on the member that holds it.
                    if id == root.type_id || !self.is_matrix(self.innermost[id]) {
                        let stride = layouts.footprint(id).and_then(|footprint| footprint.stride);
                        self.add_stride(id, element, stride, root);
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
        let module = self.module;
        let written = self.decorations.by_member(id);
        let mut is_start_known = true;
        for (position, (part, written)) in module.type_parts(id).zip(&written).enumerate() {
            let member = layouts.members(id).get(position).copied();
            let index = Some(position as u32);
            let lacks = |kinds: &[Decoration]| !written.iter().any(|given| kinds.contains(&given.kind));
            if lacks(&[Offset, OffsetIdEXT]) {
                let offset = member.filter(|_| is_start_known).map(|member| member.offset);
                self.add((id, index, Offset), offset, root);
            } else {
                is_start_known = true;
            }
            is_start_known &= self.is_sized[part] && !written.iter().copied().any(is_unknown_size);
            if !self.is_matrix(self.innermost[part]) {
                continue;
            }
            let is_known = !written.iter().any(|&given| given.kind == MatrixStride && is_unknown_size(given));
            let stride_of = |id| layouts.part_of_member(id, member.filter(|_| is_known)?.matrix)?.stride;
            if lacks(&[ColMajor, RowMajor]) {
                self.insert((id, index, ColMajor), None, root);
            }
            if lacks(&[MatrixStride]) {
                self.add((id, index, MatrixStride), stride_of(self.innermost[part]), root);
            }
            let mut array = part;
            for _ in 0..MATRIX_ARRAY_DEPTH {
                let Some(element) = element(module, array) else { break };
                self.add_stride(array, element, stride_of(array), root);
                array = element;
            }
        }
    }

    /// Reports a written offset inside a member of a computed size, where other offsets of the struct have been added.
    fn refuse_overlap(&mut self, layouts: &TypeLayouts<'_>, id: Id) {
        let members = layouts.members(id);
        let is_added = |position: usize| self.added.contains_key(&(id, Some(position as u32), Offset));
        if !self.is_computed[id] || !(1..members.len()).any(is_added) {
            return;
        }
        let mut by_offset = collect_vec(self.module.type_parts(id).zip(members).enumerate());
        sort_by_key(&mut by_offset, |(_, (_, member))| member.offset);
        for pair in by_offset.windows(2) {
            let &[(first, (part, earlier)), (second, (_, later))] = pair else { continue };
            let end = earlier.offset.saturating_add(earlier.footprint.end_of_data);
            if self.is_computed[part]
                && self.is_sized[part]
                && later.offset < end
                && self.rounds.refused.insert(id)
            {
                let source = self.input.source(self.module);
                let span = self.module.definition(id).map(|definition| source.result_span(definition));
                self.log.finding(Check::ExplicitLayout, span.unwrap_or_default(), || {
                    Message::new(format!("member {second} of {} overlaps member {first}", source.name(id)))
                        .note(format!(
                            "it starts at byte {}, and member {first} ends at byte {end}",
                            later.offset
                        ))
                });
            }
        }
    }

    fn add_stride(&mut self, array: Id, element: Id, stride: Option<u64>, root: Root) {
        let has = |id, kinds: [Decoration; 2]| kinds.iter().any(|&kind| self.decorations.has(id, kind));
        if !has(array, [ArrayStride, ArrayStrideIdEXT]) && !has(self.innermost[array], [Block, BufferBlock]) {
            self.add((array, None, ArrayStride), stride.filter(|_| self.is_sized[element]), root);
        }
    }

    /// Returns the decoration's value and cause, which are the earlier ones if it had been added already.
    fn insert(&mut self, key: Key, value: Option<u32>, root: Root) -> (Option<u32>, Root) {
        *self.added.entry(key).or_insert((value, root))
    }

    /// Adds an offset or a stride. `bytes` is `None` if it depends on a size that is not known.
    fn add(&mut self, key: Key, bytes: Option<u64>, root: Root) {
        if bytes.is_none() && self.may_defer {
            self.rounds.needs_second = true;
            return;
        }
        let (id, member, name) = key;
        let module = self.module;
        let source = self.input.source(self.module);
        let subject = move || match member {
            Some(member) => format!("the `{name}` of member {member} of {}", source.name(id)),
            None => format!("the `{name}` of {}", source.describe(id)),
        };
        let value = bytes.and_then(|bytes| u32::try_from(bytes).ok());
        let earlier = value.map(|_| self.insert(key, value, root));
        if earlier.is_some_and(|(earlier, _)| earlier == value) || !self.rounds.refused.insert(id) {
            return;
        }
        // The checks would report what is missing once more.
        self.log.allow(Check::ExplicitLayout);
        let cause = |root: Root| -> Span { source.result_span(module.get(root.cause)) };
        let span = module.get(root.cause).span();
        match (bytes, earlier) {
            (Some(bytes), Some((Some(earlier), other))) => self.log.error(Code::INFER, span, || {
                let first = other.rules.name();
                let second = root.rules.name();
                Message::new(format!("{} would be both {earlier} and {bytes}", subject()))
                    .at(cause(root))
                    .label(format!("this needs {bytes}, under {second}"))
                    .related(cause(other), format!("this needs {earlier}, under {first}"))
                    .note("a type has one layout, wherever it is used")
                    .help(match self.is_second_round {
                        _ if matches!(self.input, ReadFrom::Binary(_)) => {
                            "use a type of its own for each; an array stays apart if the splice that declares it gives its `ArrayStride`"
                        }
                        // Equal arrays were merged while they waited for the length.
                        true => "use a type of its own for each, and write the `OpSpecConstantOp` of its length without `_` or numbers",
                        false => "declare the type a second time under another name, and use that for one of them",
                    })
            }),
            (Some(bytes), _) => self.log.error(Code::LIMIT, span, || {
                Message::new(format!("{} would be {bytes}, which does not fit 32 bits", subject())).at(cause(root))
            }),
            (None, _) => self.log.fallback_error(Code::INFER, span, || {
                Message::new(format!("{} depends on a size that is not known", subject()))
                    .at(cause(root))
                    .note("an array has a known size only if its length is a positive integer that no specialization can change")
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
fn is_unknown_size(decoration: AppliedDecoration<'_>) -> bool {
    matches!(decoration.kind, Offset | OffsetIdEXT | ArrayStride | ArrayStrideIdEXT | MatrixStride)
        && decoration.value().is_none()
}
