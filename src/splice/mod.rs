//! Splices assembly text into a module that an [`rspirv`] builder is making.
//!
//! Each instruction goes to its section, equal declarations merge with those that the module has,
//! and code goes to the selected block. `spirv_asm!(builder => { ... })` does this with text that is
//! checked while compiling; a [`Fragment`] does it with text that arrives at run time.
//!
//! ```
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

// A splice makes a module of the fragment alone, and asks the builder only for what that needs. It decides
// everything before it changes the builder, and allocates ids last. An input that decides operands is skipped
// in the first reading of the text, and `variants` has the same parser read it again for each value.

mod built_ins;
mod callers;
mod commit;
mod convert;
mod fill;
mod host;
mod id_map;
mod index;
mod infer;
mod input;
mod late_checks;
mod names;
mod parts;
mod positions;
mod reading;
pub(crate) mod runtime;
mod splicer;
mod surroundings;
mod tables;
mod values;
mod variants;

use std::fmt;
use std::sync::Arc;

use rspirv::dr::Builder;
use rspirv::spirv::Word;

pub use input::Input;
use input::Supplied;
use reading::Reading;
use splicer::EarlierSplices;
pub use splicer::Splicer;
use variants::Variants;

use spirv_asm_core::diagnostic::{Check, Error};
use spirv_asm_core::id::{Id, IdNumber};
use spirv_asm_core::parse::Choices;
use spirv_asm_passes::place::{Identities, Identity};

/// Assembly text, parsed once, to be spliced any number of times.
///
/// In the text, `%names` are local to one splice, `#name` is an [`Input`], `#(#name)*` fills operands
/// from a list, and `#name = Op...` assigns an id that the caller allocated. `const(#name)` makes a constant of a number.
/// The text may leave out all that [`Assembler::infer`](crate::Assembler::infer) adds.
///
/// An input may be an opcode, an enumerant or an extended instruction. The text is then parsed once more
/// for each value, and the operands that the value decides are checked at the splice.
pub struct Fragment {
    /// The reading without the values of any inputs.
    general: Reading,
    variants: Variants,
}

impl Fragment {
    /// Parses and checks a text, which diagnostics call `<fragment>`.
    pub fn parse(text: impl AsRef<[u8]>) -> Result<Self, Error> {
        Self::parse_files(&[("<fragment>", text.as_ref())], None)
    }

    /// With `checks_except`, each splice's inputs must pass every check but those.
    fn parse_files(files: &[(&str, &[u8])], checks_except: Option<&'static [Check]>) -> Result<Self, Error> {
        let general = Reading::new(files, Choices::Open, checks_except)?;
        Ok(Self { general, variants: Variants::default() })
    }

    /// The names of the inputs, without `#`, each once, in the order of the text.
    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        self.general.inputs()
    }

    /// Adds the fragment to the builder's module. On an error the builder is as it was.
    ///
    /// This searches the module's declarations for each one in the fragment; a [`Splicer`] does not.
    pub fn splice(&self, builder: &mut Builder, inputs: &[(&str, &dyn Input)]) -> Result<Spliced<'_>, Error> {
        self.splice_into(builder, None, &input::supplied(inputs))
    }

    #[track_caller]
    pub(crate) fn splice_into(
        &self,
        builder: &mut Builder,
        earlier: Option<&mut EarlierSplices>,
        inputs: &[(&str, Supplied)],
    ) -> Result<Spliced<'_>, Error> {
        // A scope may come as an id or as an enumerant, so the text alone does not tell whether there are choices.
        let has_choices =
            self.general.is_open || inputs.iter().any(|(_, value)| matches!(value, Supplied::Name(_)));
        let variant = if has_choices { Some(self.variants.get(&self.general, inputs)?) } else { None };
        let identities = variant.as_deref().unwrap_or(&self.general).splice(builder, earlier, inputs)?;
        Ok(Spliced { fragment: self, variant, identities })
    }
}

impl fmt::Debug for Fragment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = String::from_utf8_lossy(&self.general.template.sources.text);
        f.debug_tuple("Fragment").field(&text).finish()
    }
}

/// The ids that one splice gave a fragment's names.
#[derive(Clone)]
pub struct Spliced<'f> {
    fragment: &'f Fragment,
    variant: Option<Arc<Reading>>,
    identities: Identities,
}

impl Spliced<'_> {
    /// The result of the fragment's last instruction, if that has one.
    pub fn result(&self) -> Option<Word> {
        self.number(self.reading().result?)
    }

    /// The id of `%name`, which may be given with or without the `%`.
    pub fn id(&self, name: &str) -> Option<Word> {
        let template = &self.reading().template;
        let wanted = name.strip_prefix('%').unwrap_or(name).as_bytes();
        let is_wanted = |&id: &Id| template.name(id).is_some_and(|name| name[1..] == *wanted);
        self.number(template.ids.all().find(is_wanted)?)
    }

    fn reading(&self) -> &Reading {
        self.variant.as_deref().unwrap_or(&self.fragment.general)
    }

    fn number(&self, id: Id) -> Option<Word> {
        Some(number_of(&self.identities, id)?.0)
    }
}

/// The builder's number for an id of a fragment that has been spliced.
fn number_of(identities: &Identities, mut id: Id) -> Option<IdNumber> {
    loop {
        match identities[id] {
            Identity::External(number) => return Some(number),
            Identity::Own(merged) if merged != id => id = merged,
            Identity::Own(_) => return None,
        }
    }
}

impl fmt::Debug for Spliced<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Spliced")
            .field("fragment", self.fragment)
            .field("identities", &self.identities)
            .finish()
    }
}
