//! Makes a module ready for a driver: what it takes, what it needs of a device, and the code that looks inside it.
//!
//! [`with_program`] reads and checks it. The caller then gives values to the specialization constants, asks for the
//! [`Shape`] of each other [`Variable`], and gets the words from [`Program::instrument`].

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
pub use constants::sign_extended;
pub use features::NeededFeature;
pub use matrices::{CooperativeMatrix, MatrixProduct};
pub use names::nearest_name;
pub use needs::{DeviceNeeds, main_capability_name};
pub use read::{ReadOptions, with_program};
pub use shape::{Form, List, ListKind, Member, Scalar, Shape, Tail};
pub use variables::{ArgumentPassing, Count, Delivery, Variable};
pub use watch::{Instrumented, LOG_BYTES, Launch, LogBuffer, Logged, Probe, Seen, VariableExtent, Watching};

pub use crate::number::{FloatFormat, NumberType};

use foldhash::HashSet;

use crate::check::Target;
use crate::diagnostic::{Check, Code, Diagnostic, Error, Log, Message, Span};
use crate::id::Id;
use crate::module::{FunctionIndex, Handle, Instruction, Module, ReadFrom, Source};
use crate::target::TargetEnv;
use constants::Constants;
use names::DebugNames;

/// The interface to the drivers that can run an entry point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// For `GLCompute`.
    Vulkan,
    /// For `Kernel`.
    OpenCl,
}

/// A valid module, and the entry point that is to run.
pub struct Program<'a> {
    module: Module,
    input: ReadFrom<'a>,
    entry: ChosenEntryPoint,
    /// What the module has passed the checks for.
    target: Target,
    /// Whether `target` may take looser block layouts, since the user has named no Vulkan environment.
    may_loosen_layouts: bool,
    allowed: Vec<Check>,
    chosen_version: Option<TargetEnv>,
    names: DebugNames,
    constants: Constants,
    warnings: Vec<Diagnostic>,
}

/// An entry point, and all that it reaches.
struct ChosenEntryPoint {
    declaration: Handle,
    api: Api,
    /// The entry point's own function comes first.
    functions: Vec<FunctionIndex>,
    /// The global variables that those mention.
    variables: HashSet<Id>,
}

impl ChosenEntryPoint {
    fn instructions<'m>(&self, module: &'m Module) -> impl Iterator<Item = Instruction<'m>> {
        self.functions
            .iter()
            .flat_map(|&it| module.outline().functions[it].handles())
            .map(|it| module.get(it))
    }

    fn parameters<'m>(&self, module: &'m Module) -> impl Iterator<Item = Instruction<'m>> + use<'m> {
        parameters(module, self.functions[0])
    }
}

fn parameters(module: &Module, function: FunctionIndex) -> impl Iterator<Item = Instruction<'_>> {
    module.outline().functions[function].parameters(module)
}

impl Program<'_> {
    /// The kind of driver that runs it.
    pub fn api(&self) -> Api {
        self.entry.api
    }

    /// The name of the entry point.
    pub fn entry_name(&self) -> Vec<u8> {
        self.module.get(self.entry.declaration).string().unwrap_or_default()
    }

    /// The version that a text which states none has been given, unless that is the default.
    pub fn chosen_version(&self) -> Option<TargetEnv> {
        self.chosen_version
    }

    /// What the checks warned of.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    fn source(&self) -> Source<'_> {
        self.input.source(&self.module)
    }

    fn refuse(&self, span: Span, message: Message) -> Error {
        refusal(self.input, span, message)
    }
}

fn refusal(input: ReadFrom<'_>, span: Span, message: Message) -> Error {
    let mut log = Log::strict();
    log.error(Code::RUN, span, || message);
    log.into_error(&input)
}
