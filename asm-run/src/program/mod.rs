//! Prepares a module for a run: finds its inputs and what it needs of a device, and adds the code that watches it.
//!
//! 1. [`Program::read`] reads and checks the module, chooses its version and entry point, and refuses inputs that no
//!    flag can supply (`read`, `version`, `entry`).
//! 2. [`Program::specialize`] writes the given values into the specialization constants and checks the module again
//!    (`constants`, `specialized`).
//! 3. [`Program::variables`] gives each other input with its [`Shape`], as reflection has them (`variables`). `addresses`
//!    gives the shapes of buffers that only an address leads to.
//! 4. [`Program::instrument`] adds the logging and the index checks (`watch`), lists what the device must have
//!    (`needs`, `matrices`), and removes the names that a driver would take for symbols (`symbols`).
//! 5. After the run, [`Instrumented::read_log`] turns the log into values and diagnostics.
//!
//! For the executor, `Program::lower` takes the place of the last two. `findings` words what either has found.
//!
//! `inputs` and `script` take the first three steps as they make a plan, and `plan` takes the others as it runs one.

mod addresses;
mod clspv;
mod comment;
mod constants;
mod entry;
mod findings;
mod matrices;
mod needs;
mod read;
mod specialized;
mod symbols;
mod variables;
mod version;
mod watch;

pub use comment::{CommentKind, RunComment, run_comments};
pub(crate) use findings::AddressedBuffer;
pub use matrices::{CooperativeMatrix, MatrixProduct};
pub(crate) use needs::FLOAT_CONTROLS;
pub use needs::{DeviceNeeds, NeededFeature, Serializable};
pub use read::ReadOptions;
pub(crate) use read::versions;
pub use spirv_asm_ir::reflect::{Form, List, ListKind, Member, Shape};
pub(crate) use variables::slot_name;
pub use variables::{ArgumentPassing, Count, Delivery, Variable};
pub use watch::{
    Instrumented, LOG_BYTES, Launch, LogBuffer, Logged, PartPath, Probe, Seen, VariableExtent, Watching,
};
pub(crate) use watch::{Lowered, Sizes};

use serde::{Deserialize, Serialize};

use spirv_asm_compile::CheckedModule;
use spirv_asm_core::binary::Header;
use spirv_asm_core::diagnostic::{Code, Diagnostic, Error, Message, Span};
use spirv_asm_core::id::Id;
use spirv_asm_core::target::TargetEnv;
use spirv_asm_ir::reflect::{EntryPoint, Facts, Interface};
use spirv_asm_ir::{
    Constants, DebugNames, FunctionIndex, Handle, IdOperand, Instruction, Module, ReadFrom, Section, Source,
    Type,
};

/// The interface to the drivers that can run an entry point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Api {
    /// For `GLCompute`.
    Vulkan,
    /// For `Kernel`.
    OpenCl,
}

/// A valid module, and the entry point that is to run.
pub struct Program {
    module: CheckedModule,
    entry: ChosenEntryPoint,
    /// Whether the module's target may take looser block layouts, since the user has named no Vulkan environment.
    may_loosen_layouts: bool,
    chosen_version: Option<TargetEnv>,
    names: DebugNames,
    constants: Constants,
    /// It has only the chosen entry point, and follows the values of the specialization constants.
    interface: Interface,
}

/// An entry point, and all that it reaches.
struct ChosenEntryPoint {
    declaration: Handle,
    api: Api,
    /// The entry point's own function comes first.
    functions: Vec<FunctionIndex>,
    /// The first use of each global variable in those functions.
    variables: Vec<IdOperand>,
}

impl ChosenEntryPoint {
    /// The instructions of its functions, without those that only remark on the code.
    fn instructions<'m>(&self, module: &'m Module) -> impl Iterator<Item = Instruction<'m>> {
        let handles =
            self.functions.iter().flat_map(|&function| module.outline().functions[function].handles());
        handles.map(|handle| module.get(handle)).filter(|instruction| !instruction.only_describes())
    }

    fn parameters<'m>(&self, module: &'m Module) -> impl Iterator<Item = Instruction<'m>> + use<'m> {
        parameters(module, self.functions[0])
    }
}

fn parameters(module: &Module, function: FunctionIndex) -> impl Iterator<Item = Instruction<'_>> {
    module.outline().functions[function].parameters(module)
}

fn value_type(module: &Module, value: Id) -> Option<Type> {
    module.as_type(module.type_of(value)?)
}

fn called_function(module: &Module, call: Instruction<'_>) -> Option<FunctionIndex> {
    module.outline().function_named(module, call.callee()?.id)
}

impl Program {
    pub fn api(&self) -> Api {
        self.entry.api
    }

    pub fn entry_name(&self) -> Vec<u8> {
        self.module.get(self.entry.declaration).string().unwrap_or_default()
    }

    /// The version chosen for a text that states none. `None` if it is the default.
    pub fn chosen_version(&self) -> Option<TargetEnv> {
        self.chosen_version
    }

    pub fn warnings(&self) -> &[Diagnostic] {
        &self.module.warnings
    }

    /// The binary of the module as it is now.
    pub(crate) fn encode(&self) -> Vec<u32> {
        let version = self.module.version.version;
        self.module.encode(Header { version, generator: 0, bound: self.module.bound(), schema: 0 })
    }

    fn facts(&self) -> Facts<'_> {
        Facts::new(self.source(), self.module.decorations(), &self.names)
    }

    /// Reflects the module as it is now.
    fn reflect(&mut self) -> Result<(), Error> {
        let interface = Interface::of(&self.facts(), Some(self.entry.declaration));
        self.interface =
            interface.map_err(|problem| self.refuse(problem.span, Message::new(problem.text)))?;
        Ok(())
    }

    fn reflected_entry(&self) -> &EntryPoint {
        &self.interface.entry_points[0]
    }

    fn debug_name(&self, id: Id) -> Option<String> {
        self.names.of_id(&self.module, id)
    }

    /// The name that the text gives an id, or that the disassembler gives it in a binary, without its `%`.
    fn id_name(&self, id: Id) -> Option<String> {
        let name = match self.module.input() {
            ReadFrom::Binary(file) => file.id_name(self.module.number(id)),
            _ => self.source().written_name_without_percent(id)?.into(),
        };
        Some(String::from_utf8_lossy(&name).into_owned())
    }

    fn section(&self, section: Section) -> impl Iterator<Item = Instruction<'_>> {
        self.module.section(section)
    }

    fn source(&self) -> Source<'_> {
        self.module.source()
    }

    /// An error at a place in the module.
    pub(crate) fn error(&self, code: Code, span: Span, message: Message) -> Error {
        Error::at(&self.module.input(), code, span, message)
    }

    fn refuse(&self, span: Span, message: Message) -> Error {
        refusal(&self.module, span, message)
    }
}

fn refusal(module: &CheckedModule, span: Span, message: Message) -> Error {
    Error::at(&module.input(), Code::RUN, span, message)
}

/// A refusal of what a run cannot do yet, for which a test is skipped.
fn unsupported(module: &CheckedModule, span: Span, message: Message) -> Error {
    Error::at(&module.input(), Code::UNSUPPORTED, span, message)
}
