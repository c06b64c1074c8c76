//! Prepares a module for a driver: finds its inputs and what it needs of a device, and adds the code that watches it.
//!
//! 1. [`Program::read`] reads and checks the module, chooses its version and entry point, and refuses inputs that no
//!    flag can supply (`read`, `version`, `entry`).
//! 2. [`Program::specialize`] writes the given values into the specialization constants and checks the module again
//!    (`constants`, `specialized`).
//! 3. [`Program::variables`] lays out each other input as a [`Shape`] (`variables`, `shape`).
//! 4. [`Program::instrument`] adds the logging and the index checks (`watch`), lists what the device must have
//!    (`needs`, `features`, `matrices`), and removes the names that a driver would take for symbols (`symbols`).
//! 5. After the run, [`Instrumented::read_log`] turns the log into values and diagnostics.
//!
//! `steps` calls these in order, fills the buffers and calls the driver.

mod comment;
mod constants;
mod entry;
mod features;
mod matrices;
mod names;
mod needs;
mod read;
mod shape;
mod specialized;
mod symbols;
mod variables;
mod version;
mod watch;

pub use comment::{RunComment, run_comments};
pub use features::NeededFeature;
pub use matrices::{CooperativeMatrix, MatrixProduct};
pub use needs::{DeviceNeeds, Serializable};
pub use read::ReadOptions;
pub use shape::{Form, List, ListKind, Member, Shape, Tail};
pub use variables::{ArgumentPassing, Count, Delivery, Variable};
pub use watch::{Instrumented, LOG_BYTES, Launch, LogBuffer, Logged, Probe, Seen, VariableExtent, Watching};

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use names::DebugNames;
use spirv_asm_compile::CheckedModule;
use spirv_asm_core::diagnostic::{Code, Diagnostic, Error, Log, Message, Span};
use spirv_asm_core::id::Id;
use spirv_asm_core::target::TargetEnv;
use spirv_asm_ir::{Constants, FunctionIndex, Handle, Instruction, Module, Section, Source, Type};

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
}

/// An entry point, and all that it reaches.
struct ChosenEntryPoint {
    declaration: Handle,
    api: Api,
    /// The entry point's own function comes first.
    functions: Vec<FunctionIndex>,
    /// The global variables that those functions use.
    variables: HashSet<Id>,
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

    fn section(&self, section: Section) -> impl Iterator<Item = Instruction<'_>> {
        self.module.section(section)
    }

    fn source(&self) -> Source<'_> {
        self.module.source()
    }

    fn refuse(&self, span: Span, message: Message) -> Error {
        refusal(&self.module, span, message)
    }
}

fn refusal(module: &CheckedModule, span: Span, message: Message) -> Error {
    let mut log = Log::strict();
    log.error(Code::RUN, span, || message);
    log.into_error(&module.input())
}
