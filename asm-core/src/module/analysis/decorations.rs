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

    /// Those of the id itself and of its members, with groups opened.
    pub fn on(&self, id: Id) -> impl Iterator<Item = Decoration<'m>> {
        self.applications(id).iter().flat_map(move |application| {
            let annotations = match self.module.get(application.annotation).applied_group() {
                Some(group) => self.applications(group.id),
                None => std::slice::from_ref(application),
            };
            annotations.iter().filter_map(move |&Application { annotation, .. }| {
                let (decoration, parameters) = self.module.get(annotation).decoration()?;
                let name = kind::Decoration.by_value(decoration)?.name;
                Some(Decoration { name, member: application.member, parameters })
            })
        })
    }
}
