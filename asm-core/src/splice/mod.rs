//! Splices assembly text into a module that an [`rspirv`] builder is making.
//!
//! Each instruction goes to its section, equal declarations merge with those that the module has,
//! and code goes to the selected block. `spirv_asm!(builder => { ... })` does this with text that is
//! checked while compiling; a [`Fragment`] does it with text that arrives at run time.
//!
//! ```
//! # use spirv_asm_core as spirv_asm;
//! use spirv_asm::splice::Fragment;
//!
//! let constant = Fragment::parse("%type = OpTypeInt #width 0  %value = OpConstant %type #n")?;
//! let mut builder = rspirv::dr::Builder::new();
//! let first = constant.splice(&mut builder, &[("width", &64), ("n", &7)])?;
//! let second = constant.splice(&mut builder, &[("width", &64), ("n", &8)])?;
//! assert_eq!(first.id("type"), second.id("type"));
//! assert_ne!(first.result(), second.result());
//! # Ok::<(), spirv_asm::Error>(())
//! ```

mod callers;
mod commit;
mod convert;
mod fill;
mod host;
mod index;
mod input;
pub(crate) mod runtime;
mod splicer;

use std::fmt;
use std::panic::Location;

use rspirv::dr::Builder;
use rspirv::grammar::{INSTRUCTION_TABLE, Instruction as Class};
use rspirv::spirv::Word;

use callers::Callers;
use host::Host;
use index::DeclarationIndex;
pub use input::Input;
use input::Supplied;
pub use splicer::Splicer;

use crate::diagnostic::{Code, Error, Log, Message};
use crate::grammar::op;
use crate::id::Id;
use crate::lookup::DenseMap;
use crate::module::{Handle, Home, Instruction, Section, Source};
use crate::parse::Awaits;
use crate::place::{Identities, Identity, Plan};
use crate::template::Template;

/// Assembly text, parsed once, to be spliced any number of times.
///
/// In the text, `%names` are local to one splice, `#name` is an input (an id, a number or a string,
/// as the operand requires), `#(#name)*` fills a variadic operand from a list, and `#name = Op...`
/// defines an id that the caller allocated.
pub struct Fragment {
    template: Template,
    /// rspirv's entry for each instruction, which it finds by a linear search.
    classes: DenseMap<Handle, &'static Class<'static>>,
    result: Option<Id>,
    /// Whether the template's plan holds for every splice in which each extended instruction computes something.
    has_fixed_plan: bool,
}

impl Fragment {
    /// Parses and checks a text, which diagnostics call `<fragment>`.
    pub fn parse(text: impl AsRef<[u8]>) -> Result<Self, Error> {
        Self::parse_named("<fragment>", text.as_ref())
    }

    pub(crate) fn parse_named(name: &str, text: &[u8]) -> Result<Self, Error> {
        let template = Template::parse(name, text)?;
        let mut log = Log::strict();
        let mut classes = DenseMap::default();
        for instruction in template.module.instructions() {
            let class = INSTRUCTION_TABLE.lookup_opcode(instruction.opcode().0.into());
            match class.filter(|_| !instruction.origin().is_raw_text()) {
                Some(class) => _ = classes.push(class),
                None => template.source().error(
                    Code::SPLICE,
                    instruction.place(),
                    &mut log,
                    convert::unknown_to_rspirv,
                ),
            }
        }
        log.finish(&template.sources)?;
        let result = template.last_written().and_then(|last| last.result());
        Ok(Self { has_fixed_plan: has_fixed_plan(&template), template, classes, result })
    }

    /// The names of the inputs, without `#`, each once, in the order of the text.
    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        let Template { ids, module, .. } = &self.template;
        let holes = module
            .instructions()
            .flat_map(Instruction::holes)
            .filter(|(_, hole)| hole.awaits != Awaits::Context);
        let mut mentions: Vec<_> =
            ids.all().map(|id| ids[id].mention).chain(holes.map(|(_, hole)| hole.span)).collect();
        mentions.sort_by_key(|span| span.start);
        let names = mentions
            .into_iter()
            .filter_map(|span| str::from_utf8(self.template.text(span).strip_prefix(b"#")?).ok());
        let mut seen = foldhash::HashSet::default();
        names.filter(move |name| seen.insert(*name))
    }

    /// Adds the fragment to the builder's module. On an error the builder is as it was.
    ///
    /// This searches the module's declarations for each one in the fragment; a [`Splicer`] does not.
    pub fn splice(&self, builder: &mut Builder, inputs: &[(&str, &dyn Input)]) -> Result<Spliced<'_>, Error> {
        self.splice_into(builder, None, &input::supplied(inputs))
    }

    /// Everything that can fail comes before the first change to the builder.
    #[track_caller]
    pub(crate) fn splice_into(
        &self,
        builder: &mut Builder,
        kept: Option<(&mut DeclarationIndex, &mut Callers)>,
        inputs: &[(&str, Supplied)],
    ) -> Result<Spliced<'_>, Error> {
        let Template { sources, ids, plan, .. } = &self.template;
        let mut log = Log::strict();
        let (index, callers) = kept.unzip();
        let mut host = Host::new(builder, index);
        let (module, mut identities) = fill::fill(&self.template, inputs, &host, &mut log);
        if log.has_errors() {
            return Err(log.into_error(sources));
        }

        let source = Source::text(&module, sources, ids);
        let mut extended = module.instructions().filter(|instruction| instruction.opcode().is_extended());
        let keeps_plan = self.has_fixed_plan && extended.all(|it| it.home() == Some(Home::Function));
        let mut plan = if keeps_plan { plan.clone() } else { Plan::new(source, &mut log) };
        debug_assert!(
            builder.selected_function().is_none() || plan.order == Plan::new(source, &mut Log::muted()).order
        );
        plan.merge(&module, &mut identities, &mut host);
        plan.put_plain_types_first(&module, &identities);
        for declaration in
            module.each(&host.kept_apart).filter(|it| it.entry().is_some_and(|entry| entry.is_unique_type()))
        {
            source.error(Code::SPLICE, declaration.result_place(), &mut log, |_| {
                Message::new("this type is already declared under another id, and may be declared only once")
                    .help("give it a `%name`, so that it merges")
            });
        }
        let steps = commit::prepare(&plan, source, &self.classes, builder, &mut log);
        if log.has_errors() {
            return Err(log.into_error(sources));
        }

        commit::commit(steps, &mut identities, builder, callers.zip(Some(Location::caller())));
        Ok(Spliced { fragment: self, identities })
    }
}

/// Inputs and the builder's selection move only what may stand in or outside a function, what depends
/// on an input's definition, and repeats, which may come to differ.
fn has_fixed_plan(template: &Template) -> bool {
    let stays = |instruction: Instruction<'_>| {
        let is_planned_as_code = instruction.opcode().is_extended()
            && template.module.outline().function_of(instruction.handle).is_some();
        (is_planned_as_code
            || !matches!(instruction.home(), Some(Home::Either | Home::Global(Section::Trailer))))
            && instruction.opcode() != op::TypeForwardPointer
            && instruction.result().is_none_or(|result| template.input_name(result).is_none())
    };
    template.plan.order.len() == template.module.handle_count() && template.module.instructions().all(stays)
}

impl fmt::Debug for Fragment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Fragment").field(&String::from_utf8_lossy(&self.template.sources.text)).finish()
    }
}

/// The ids that one splice gave a fragment's names.
#[derive(Clone, Debug)]
pub struct Spliced<'f> {
    fragment: &'f Fragment,
    identities: Identities,
}

impl Spliced<'_> {
    /// The result of the fragment's last instruction, if that has one.
    pub fn result(&self) -> Option<Word> {
        self.number(self.fragment.result?)
    }

    /// The id of `%name`, which may be given with or without the `%`.
    pub fn id(&self, name: &str) -> Option<Word> {
        let template = &self.fragment.template;
        let wanted = name.strip_prefix('%').unwrap_or(name).as_bytes();
        let is_wanted = |&id: &Id| template.text(template.ids[id].mention).strip_prefix(b"%") == Some(wanted);
        self.number(template.ids.all().find(is_wanted)?)
    }

    fn number(&self, mut id: Id) -> Option<Word> {
        loop {
            match self.identities[id] {
                Identity::Held(number) => return Some(number.0),
                Identity::Own(survivor) if survivor != id => id = survivor,
                Identity::Own(_) => return None,
            }
        }
    }
}
