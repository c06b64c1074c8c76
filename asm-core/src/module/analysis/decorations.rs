//! The decorations of each id, whether they are given directly or through a group.

use foldhash::HashMap;

use crate::compiled_once::opaque;
use crate::grammar::{WordKind, kind};
use crate::id::Id;
use crate::lookup::DenseLists;
use crate::module::{Handle, Instruction, Module, OperandValue, Place, Section};
use crate::symbolic::Value;

/// Up to this many annotations of one id are searched each time.
const SEARCHED: usize = 16;

pub(crate) struct Decorations<'m> {
    module: &'m Module,
    applications: DenseLists<Id, Application>,
    /// For an id with more annotations or with a group, the first decoration of each name that is not a member's.
    summaries: HashMap<Id, Vec<Decoration<'m>>>,
}

/// An annotation that names an id, or one of its members. It gives one decoration, or applies a group.
#[derive(Clone, Copy)]
pub(crate) struct Application {
    pub annotation: Handle,
    pub member: Option<u32>,
}

#[derive(Clone, Copy)]
pub(crate) struct Decoration<'m> {
    pub name: &'static str,
    pub member: Option<u32>,
    pub parameters: &'m [u32],
    /// The instruction that names the decoration, which may give it to a group.
    pub annotation: Instruction<'m>,
}

impl<'m> Decoration<'m> {
    /// The one decoration that an annotation names.
    pub fn given_by(annotation: Instruction<'m>) -> Option<Self> {
        let (decoration, parameters) = annotation.decoration()?;
        let (name, member) =
            (kind::Decoration.by_value(decoration)?.name, annotation.decorated().next()?.member);
        Some(Self { name, member, parameters, annotation })
    }

    /// Whether it is the `LinkageAttributes` of an import.
    pub fn is_import(self) -> bool {
        self.annotation.enumerant(&kind::LinkageType).is_some_and(|(name, _)| name == "Import")
    }

    pub fn first_parameter(self) -> Option<OperandValue<'m>> {
        self.annotation.operand_at(self.annotation.words().len() - self.parameters.len())
    }

    /// The name of the first parameter, if it is an enumerant.
    pub fn enumerant(self) -> Option<&'static str> {
        Some(self.first_parameter()?.enumerant()?.name)
    }

    /// The first parameter, if it is an integer that is known.
    pub fn value(self) -> Option<u32> {
        let parameter = self.first_parameter().filter(|&parameter| !self.annotation.skips(parameter))?;
        (parameter.kind == WordKind::Integer).then(|| parameter.word())
    }

    /// The first parameter, if it is an integer, which Rust may supply.
    pub fn number(self) -> Option<Value<'m>> {
        self.annotation.number(self.first_parameter()?)
    }

    /// The place of the decoration's name.
    pub fn place(self) -> Place {
        self.annotation.enumerant(&kind::Decoration).map_or(self.annotation.place(), |(_, place)| place)
    }

    /// The place of the first parameter, or else of the name.
    pub fn value_place(self) -> Place {
        self.first_parameter().map_or(self.place(), |parameter| parameter.place)
    }
}

impl<'m> Decorations<'m> {
    pub fn of(module: &'m Module) -> Self {
        let annotations = module.outline().section(module, Section::Annotations);
        let applications = annotations.flat_map(|annotation| {
            annotation.decorated().map(move |decorated| {
                (decorated.target.id, Application { annotation: annotation.handle, member: decorated.member })
            })
        });
        let pairs = Vec::from_iter(applications);
        let applications = DenseLists::new(module.id_count(), &pairs);
        let mut decorations = Self { module, applications, summaries: HashMap::default() };
        // A group's decorations are all direct, so they are known before the groups are applied.
        for of_groups in [false, true] {
            for &(id, application) in &pairs {
                let group = module.get(application.annotation).applied_group();
                if group.is_some() == of_groups
                    && (of_groups || decorations.applications(id).len() > SEARCHED)
                {
                    decorations.summarize(id, application);
                }
            }
        }
        decorations
    }

    /// The constants that are the built-in `WorkgroupSize`, each with the decoration that makes it so.
    pub fn workgroup_sizes(&self) -> impl Iterator<Item = (Id, Decoration<'m>)> {
        let declarations = self.module.outline().section(self.module, Section::Declarations);
        opaque!(declarations.filter(|it| it.is_constant()).filter_map(|constant| {
            let built_in = self.find(constant.result()?, "BuiltIn")?;
            (built_in.enumerant()? == "WorkgroupSize").then_some((constant.result()?, built_in))
        }))
    }

    fn summarize(&mut self, id: Id, application: Application) {
        let has_few = self.applications(id).len() <= SEARCHED && !self.summaries.contains_key(&id);
        let direct = has_few.then(|| self.own(id)).into_iter().flatten();
        let added = Vec::from_iter(direct.chain(self.opened(application)).filter(|it| it.member.is_none()));
        let summary = self.summaries.entry(id).or_default();
        for decoration in added {
            if summary.iter().all(|other| other.name != decoration.name) {
                summary.push(decoration);
            }
        }
    }

    /// In the module's order.
    pub fn applications(&self, id: Id) -> &[Application] {
        &self.applications[id]
    }

    /// The number and the parameters of the decoration that an annotation gives, or of each in the group that it applies.
    pub fn given_by(&self, application: Application) -> impl Iterator<Item = (u32, &'m [u32])> {
        let annotation = self.module.get(application.annotation);
        let of_group = annotation.applied_group().map_or(&[][..], |group| self.applications(group.id));
        let annotations =
            [annotation].into_iter().chain(of_group.iter().map(|it| self.module.get(it.annotation)));
        opaque!(annotations.filter_map(Instruction::decoration))
    }

    fn opened(&self, application: Application) -> impl Iterator<Item = Decoration<'m>> {
        let annotation = self.module.get(application.annotation);
        let of_group = annotation.applied_group().into_iter().flat_map(|group| self.own(group.id));
        let given = Decoration::given_by(annotation).into_iter().chain(of_group);
        opaque!(given.map(move |decoration| Decoration { member: application.member, ..decoration }))
    }

    /// The decorations of the id itself and of its members, with groups opened.
    pub fn on(&self, id: Id) -> impl Iterator<Item = Decoration<'m>> {
        opaque!(self.applications(id).iter().flat_map(|&application| self.opened(application)))
    }

    /// The decorations of the id itself, not of its members. They are few, since repeats of a name may be left out.
    pub fn own(&self, id: Id) -> impl Iterator<Item = Decoration<'m>> {
        let summary = self.summaries.get(&id);
        let direct = self.applications(id).iter().take(if summary.is_some() { 0 } else { SEARCHED });
        let direct = direct.filter(|it| it.member.is_none());
        let direct = direct.filter_map(|it| Decoration::given_by(self.module.get(it.annotation)));
        opaque!(summary.into_iter().flatten().copied().chain(direct))
    }

    pub fn find(&self, id: Id, name: &str) -> Option<Decoration<'m>> {
        self.own(id).find(|decoration| decoration.name == name)
    }

    pub fn has(&self, id: Id, name: &str) -> bool {
        self.find(id, name).is_some()
    }

    /// The decorations of each member of a struct.
    pub fn by_member(&self, id: Id) -> Vec<Vec<Decoration<'m>>> {
        let mut members = vec![Vec::new(); self.module.part_count(id)];
        for decoration in self.on(id) {
            if let Some(member) = decoration.member.and_then(|member| members.get_mut(member as usize)) {
                member.push(decoration);
            }
        }
        members
    }
}
