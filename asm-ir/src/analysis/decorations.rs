//! The decorations of each id, whether they are given directly or through a group.

use std::borrow::Cow;

use foldhash::HashMap;

use crate::module::{Decorated, Handle, Instruction, Module, OperandValue, Place, Section};
use crate::symbolic::Value;
use spirv_asm_core::compiled_once::opaque;
use spirv_asm_core::grammar::{BuiltIn, Decoration, Enumerant, LinkageType, WordKind};
use spirv_asm_core::id::Id;
use spirv_asm_core::lookup::DenseLists;

/// An id with at most this many annotations is scanned at each query. One with more gets a summary.
const MAX_SCANNED: usize = 16;

pub struct Decorations<'m> {
    module: &'m Module,
    index: Cow<'m, DecorationIndex>,
}

/// What [`Decorations`] works out. It does not borrow the module, so it can be stored beside it.
#[derive(Clone)]
pub struct DecorationIndex {
    applications: DenseLists<Id, Application>,
    /// For an id with many annotations or with a group: the annotation that gives the first decoration of each kind, members' excluded.
    summaries: HashMap<Id, Vec<(Decoration, Handle)>>,
}

impl DecorationIndex {
    pub fn new(module: &Module) -> Self {
        let mut pairs = Vec::with_capacity(module.outline().items.len());
        for annotation in module.section(Section::Annotations) {
            for Decorated { target, member } in annotation.decorated() {
                pairs.push((target.id, Application { annotation: annotation.handle, member }));
            }
        }
        let applications = DenseLists::new(module.id_count(), &pairs);
        let mut index = Self { applications, summaries: HashMap::default() };
        // A group's decorations are all direct, so they are known before the groups are applied.
        for &of_groups in &[false, true] {
            for &(id, application) in &pairs {
                let is_group = module.get(application.annotation).applied_group().is_some();
                if is_group == of_groups && (is_group || index.applications[id].len() > MAX_SCANNED) {
                    let summary = index.of(module).summary_with(id, application);
                    index.summaries.insert(id, summary);
                }
            }
        }
        index
    }

    /// `module` must be the one that was indexed, unchanged.
    pub fn of<'m>(&'m self, module: &'m Module) -> Decorations<'m> {
        Decorations { module, index: Cow::Borrowed(self) }
    }
}

/// An annotation that names an id, or one of its members. It gives one decoration, or applies a group.
#[derive(Clone, Copy)]
pub struct Application {
    pub annotation: Handle,
    pub member: Option<u32>,
}

#[derive(Clone, Copy)]
pub struct AppliedDecoration<'m> {
    pub kind: Decoration,
    pub member: Option<u32>,
    pub parameters: &'m [u32],
    /// The instruction that names the decoration, which may give it to a group.
    pub annotation: Instruction<'m>,
}

impl<'m> AppliedDecoration<'m> {
    /// The one decoration that an annotation names.
    pub fn given_by(annotation: Instruction<'m>) -> Option<Self> {
        let (decoration, parameters) = annotation.decoration()?;
        let kind = Decoration::from_word(decoration)?;
        let member = annotation.decorated_member();
        Some(Self { kind, member, parameters, annotation })
    }

    /// Whether it is the `LinkageAttributes` of an import.
    pub fn is_import(self) -> bool {
        self.annotation.enumerant() == Some(LinkageType::Import)
    }

    pub fn first_parameter(self) -> Option<OperandValue<'m>> {
        self.annotation.operand_at(self.annotation.words().len() - self.parameters.len())
    }

    /// The first parameter, if it is an enumerant of this kind.
    pub fn enumerant<E: Enumerant>(self) -> Option<E> {
        self.first_parameter()?.enumerant()
    }

    /// The first parameter, if it is an integer that is known.
    pub fn value(self) -> Option<u32> {
        let parameter = self.first_parameter().filter(|&first| !self.annotation.skip_if_hole(first))?;
        (parameter.kind == WordKind::Integer).then(|| parameter.word())
    }

    /// The first parameter, if it is an integer, which Rust may supply.
    pub fn number(self) -> Option<Value<'m>> {
        self.annotation.number(self.first_parameter()?)
    }

    /// The place of the decoration's name.
    pub fn place(self) -> Place {
        let name = self.annotation.enumerant_and_place::<Decoration>();
        name.map_or(self.annotation.place(), |(_, place)| place)
    }

    /// The place of the first parameter, or else of the name.
    pub fn value_place(self) -> Place {
        self.first_parameter().map_or(self.place(), |parameter| parameter.place)
    }
}

impl<'m> Decorations<'m> {
    pub fn of(module: &'m Module) -> Self {
        Self { module, index: Cow::Owned(DecorationIndex::new(module)) }
    }

    /// The constants that are the built-in `WorkgroupSize`, each with the decoration that makes it so.
    pub fn workgroup_sizes(&self) -> impl Iterator<Item = (Id, AppliedDecoration<'m>)> {
        let declarations = self.module.section(Section::Declarations);
        opaque!(declarations.filter_map(|global| {
            let id = global.result().filter(|_| global.is_constant())?;
            let built_in = self.find(id, Decoration::BuiltIn)?;
            (built_in.enumerant() == Some(BuiltIn::WorkgroupSize)).then_some((id, built_in))
        }))
    }

    /// The summary of an id so far, and what `application` adds to it.
    fn summary_with(&self, id: Id, application: Application) -> Vec<(Decoration, Handle)> {
        let earlier = self.index.summaries.get(&id);
        let has_few = earlier.is_none() && self.applications(id).len() <= MAX_SCANNED;
        let mut summary = earlier.cloned().unwrap_or_default();
        for decoration in
            self.own(id).take(if has_few { MAX_SCANNED } else { 0 }).chain(self.expand(application))
        {
            if decoration.member.is_none() && summary.iter().all(|&(kind, _)| kind != decoration.kind) {
                summary.push((decoration.kind, decoration.annotation.handle));
            }
        }
        summary
    }

    /// The annotations that name an id, in the module's order.
    pub fn applications(&self, id: Id) -> &[Application] {
        &self.index.applications[id]
    }

    /// The number and the parameters of the decoration that an annotation gives, or of each in the group that it applies.
    pub fn given_by(&self, application: Application) -> impl Iterator<Item = (u32, &'m [u32])> {
        let annotation = self.module.get(application.annotation);
        let of_group = annotation.applied_group().map_or(&[][..], |group| self.applications(group.id));
        let members = of_group.iter().map(|applied| self.module.get(applied.annotation));
        opaque!(std::iter::once(annotation).chain(members).filter_map(Instruction::decoration))
    }

    /// The decoration that an application gives, or all those of the group that it applies.
    fn expand(&self, application: Application) -> impl Iterator<Item = AppliedDecoration<'m>> {
        let annotation = self.module.get(application.annotation);
        let mut direct = AppliedDecoration::given_by(annotation);
        let mut of_group = annotation.applied_group().map(|group| self.own(group.id));
        std::iter::from_fn(move || {
            let decoration = direct.take().or_else(|| of_group.as_mut()?.next())?;
            Some(AppliedDecoration { member: application.member, ..decoration })
        })
    }

    /// The decorations of the id and of its members, with groups expanded.
    pub fn on(&self, id: Id) -> impl Iterator<Item = AppliedDecoration<'m>> {
        opaque!(self.applications(id).iter().flat_map(|&application| self.expand(application)))
    }

    /// The decorations of the id, not of its members. Repeats of a kind may be left out, which bounds their number.
    pub fn own(&self, id: Id) -> impl Iterator<Item = AppliedDecoration<'m>> {
        opaque!(self.own_annotations(id).filter_map(AppliedDecoration::given_by))
    }

    #[inline]
    fn own_annotations(&self, id: Id) -> impl Iterator<Item = Instruction<'m>> {
        let summary = self.index.summaries.get(&id);
        let direct = self.applications(id);
        let mut positions = 0..summary.map_or(direct.len().min(MAX_SCANNED), Vec::len);
        std::iter::from_fn(move || {
            loop {
                let position = positions.next()?;
                match summary {
                    Some(summary) => return Some(self.module.get(summary[position].1)),
                    None if direct[position].member.is_none() => {
                        return Some(self.module.get(direct[position].annotation));
                    }
                    None => {}
                }
            }
        })
    }

    pub fn find(&self, id: Id, kind: Decoration) -> Option<AppliedDecoration<'m>> {
        let gives_kind = |annotation: &Instruction<'_>| {
            annotation.decoration().is_some_and(|(given, _)| given == kind.word())
        };
        AppliedDecoration::given_by(self.own_annotations(id).find(gives_kind)?)
    }

    pub fn has(&self, id: Id, kind: Decoration) -> bool {
        self.find(id, kind).is_some()
    }

    /// The decorations of each member of a struct.
    pub fn by_member(&self, id: Id) -> Vec<Vec<AppliedDecoration<'m>>> {
        let mut members = vec![Vec::new(); self.module.part_count(id)];
        for decoration in self.on(id) {
            if let Some(member) = decoration.member.and_then(|member| members.get_mut(member as usize)) {
                member.push(decoration);
            }
        }
        members
    }
}
