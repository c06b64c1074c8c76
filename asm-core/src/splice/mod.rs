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

mod commit;
mod convert;
mod fill;
mod host;
mod input;
pub(crate) mod runtime;
mod splicer;

use std::fmt;

use rspirv::dr::Builder;
use rspirv::grammar::{INSTRUCTION_TABLE, Instruction as Class};
use rspirv::spirv::Word;

use host::{Host, Index};
pub use input::Input;
use input::Supplied;
pub use splicer::Splicer;

use crate::diagnostic::{Code, Error, Log, Message};
use crate::grammar::op;
use crate::layout::{Home, Section, home};
use crate::parse::{Form, Instruction, Slot, Value};
use crate::place::{Identity, Loose, Plan};
use crate::template::Template;

/// Assembly text, parsed once, to be spliced any number of times.
///
/// In the text, `%names` are local to one splice, `#name` is an input (an id, a number or a string,
/// as the operand requires), `#(#name)*` fills a variadic operand from a list, and `#name = Op...`
/// defines an id that the caller allocated.
pub struct Fragment {
    template: Template,
    /// rspirv's entry for each statement, which it finds by a linear search.
    classes: Vec<&'static Class<'static>>,
    result: Option<Slot>,
    /// Whether the template's plan holds for every splice.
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
        let mut classes = Vec::new();
        for instruction in template.listing.iter() {
            let span = instruction.opcode_span(text);
            let class = INSTRUCTION_TABLE.lookup_opcode(instruction.opcode().0.into());
            match class.filter(|_| instruction.statement.form != Form::Raw) {
                Some(class) => classes.push(class),
                None => log.error(Code::SPLICE, span, || convert::unknown_to_rspirv(&text[span.range()])),
            }
        }
        log.finish(&template.sources)?;
        let result = template.last_written().and_then(|last| last.result());
        Ok(Self { has_fixed_plan: has_fixed_plan(&template), template, classes, result })
    }

    /// The names of the inputs, without `#`, each once, in the order of the text.
    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        let text = self.template.text();
        let mut seen = foldhash::HashSet::default();
        let mut written: Vec<_> = self
            .template
            .listing
            .arguments
            .iter()
            .filter(|it| it.value != Value::Settled)
            .map(|it| it.span)
            .collect();
        written.sort_by_key(|span| span.start);
        let names = written
            .into_iter()
            .filter_map(|span| str::from_utf8(text[span.range()].strip_prefix(b"#")?).ok());
        names.filter(move |name| seen.insert(*name))
    }

    /// Adds the fragment to the builder's module. On an error the builder is as it was.
    ///
    /// This searches the module's declarations for each one in the fragment; a [`Splicer`] does not.
    pub fn splice(&self, builder: &mut Builder, inputs: &[(&str, &dyn Input)]) -> Result<Spliced<'_>, Error> {
        self.splice_into(builder, None, &input::supplied(inputs))
    }

    /// Everything that can fail comes before the first change to the builder.
    pub(crate) fn splice_into(
        &self,
        builder: &mut Builder,
        index: Option<&mut Index>,
        inputs: &[(&str, Supplied)],
    ) -> Result<Spliced<'_>, Error> {
        let Template { sources, .. } = &self.template;
        let (text, mut log) = (self.template.text(), Log::strict());
        let mut host = Host::new(builder, index);
        let mut filled = fill::fill(&self.template, inputs, &host, &mut log);
        if log.has_errors() {
            return Err(log.into_error(sources));
        }

        let set_of = &|slot: Slot| filled.facts[slot.index()].as_set;
        let starts_in_function = builder.selected_function().is_some();
        let loose = Loose {
            listing: &filled.listing,
            text,
            slot_count: filled.identities.len(),
            set_of,
            starts_in_function,
        };
        let mut plan =
            if self.has_fixed_plan { self.template.plan.clone() } else { Plan::new(loose, &mut log) };
        debug_assert_eq!(plan.order, Plan::new(loose, &mut Log::muted()).order);
        plan.merge(loose, &mut filled.identities, &mut host);
        for instruction in host.kept_apart.iter().map(|&index| filled.listing.get(index)) {
            if instruction.entry().is_some_and(|entry| entry.is_unique_type()) {
                log.error(Code::SPLICE, crate::place::result_span(instruction), || {
                    Message::new(
                        "this type is already declared under another id, and may be declared only once",
                    )
                    .help("give it a `%name`, so that it merges")
                });
            }
        }
        let steps = commit::prepare(&plan, &filled.listing, &self.classes, builder, text, &mut log);
        if log.has_errors() {
            return Err(log.into_error(sources));
        }

        let mut identities = filled.identities;
        commit::commit(steps, &mut identities, builder);
        Ok(Spliced { fragment: self, identities })
    }
}

/// Inputs and the builder's selection move only what may stand in or outside a function, what depends
/// on an input's definition, and repeats, which may come to differ.
fn has_fixed_plan(template: &Template) -> bool {
    let stays = |instruction: Instruction<'_>| {
        let home = instruction.entry().map(|entry| home(entry, instruction.words));
        let is_input = |slot| template.ids.name(template.text(), slot).starts_with(b"#");
        !matches!(home, Some(Home::Either | Home::Global(Section::Trailer)))
            && instruction.opcode() != op::TypeForwardPointer
            && !instruction.result().is_some_and(is_input)
    };
    template.plan.order.len() == template.listing.len() && template.listing.iter().all(stays)
}

impl fmt::Debug for Fragment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Fragment").field(&String::from_utf8_lossy(self.template.text())).finish()
    }
}

/// The ids that one splice gave a fragment's names.
#[derive(Clone, Debug)]
pub struct Spliced<'f> {
    fragment: &'f Fragment,
    identities: Vec<Identity>,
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
        let is_wanted =
            |&slot: &Slot| template.ids.name(template.text(), slot).strip_prefix(b"%") == Some(wanted);
        self.number(template.ids.slots().find(is_wanted)?)
    }

    fn number(&self, mut slot: Slot) -> Option<Word> {
        loop {
            match self.identities[slot.index()] {
                Identity::Held(id) => return Some(id.0),
                Identity::Own(survivor) if survivor != slot => slot = survivor,
                Identity::Own(_) => return None,
            }
        }
    }
}
