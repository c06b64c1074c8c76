//! The decorations of each id, whether they are given directly or through a group.

use crate::grammar::kind;
use crate::id::Id;
use crate::lookup::DenseLists;
use crate::module::{Handle, Module, Section};

pub(crate) struct Decorations<'m> {
    module: &'m Module,
    applications: DenseLists<Id, Application>,
}

/// An annotation that names an id, or one of its members. It gives one decoration, or applies a group.
#[derive(Clone, Copy)]
pub(crate) struct Application {
    pub annotation: Handle,
    pub member: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Decoration<'m> {
    pub name: &'static str,
    pub member: Option<u32>,
    pub parameters: &'m [u32],
}

impl<'m> Decorations<'m> {
    pub fn of(module: &'m Module) -> Self {
        let annotations = module.outline().section(module, Section::Annotations);
        let applications = annotations.flat_map(|annotation| {
            annotation.decorated().map(move |decorated| {
                (decorated.target.id, Application { annotation: annotation.handle, member: decorated.member })
            })
        });
        Self { module, applications: DenseLists::new(module.id_count(), &Vec::from_iter(applications)) }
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
        annotations.filter_map(|annotation| annotation.decoration())
    }

    /// Those of the id itself and of its members, with groups opened.
    pub fn on(&self, id: Id) -> impl Iterator<Item = Decoration<'m>> {
        self.applications(id).iter().flat_map(move |&application| {
            self.given_by(application).filter_map(move |(decoration, parameters)| {
                Some(Decoration {
                    name: kind::Decoration.by_value(decoration)?.name,
                    member: application.member,
                    parameters,
                })
            })
        })
    }
}
