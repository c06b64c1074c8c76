//! Reads a text for the stages that want its module, and not its words.

use super::Assembler;
use super::options::Switch;
use spirv_asm_core::compiled_once::sort;
use spirv_asm_core::diagnostic::{Check, Log, Sources, Strictness};
use spirv_asm_core::parse::{self, Detail, Dialect, Ids, Preamble};
use spirv_asm_core::target::TargetEnv;
use spirv_asm_ir::module::{Module, ReadFrom};
use spirv_asm_passes::infer::declare_spelled_names;
use spirv_asm_passes::place;

pub struct TextModule {
    /// The module is broken if the log has errors.
    pub module: Module,
    pub ids: Ids,
    pub log: Log,
}

impl Assembler {
    /// Whether the options ask for more than the instructions as they are written.
    pub fn has_passes(&self) -> bool {
        self.options.arranges() || self.options.legalizes() || self.options.has(Switch::DebugNames)
    }

    pub fn chosen_env(&self) -> Option<TargetEnv> {
        self.options.target.env
    }

    /// Parses a text and runs all the passes. If given, `version` chooses the SPIR-V version instead of the options.
    pub fn read_module(&self, sources: &Sources<'_>, version: Option<TargetEnv>) -> TextModule {
        let mut log = self.log();
        let mut preamble = Preamble::read(sources, version.or(self.chosen_env()), true, &mut log);
        let (listing, ids) =
            self.parse(sources, &mut preamble, Dialect::Standard, Detail::Operands, &mut log);
        let mut module = Module::from_text(listing, &ids, preamble.version);
        self.run_passes(&mut module, &preamble, sources, &ids, &mut log);
        self.report_root_cause(sources, &mut log);
        TextModule { module, ids, log }
    }

    /// Parses part of a module. Its instructions keep the order of the text, followed by the declarations that their names imply.
    /// Each `_` and each number in the place of an id keeps its placeholder.
    pub fn read_pattern(&self, sources: &Sources<'_>) -> TextModule {
        let mut log = Log::new(Strictness::All, &[Check::DuplicateId]);
        let stated = Preamble::read(sources, None, false, &mut log).version;
        let mut ids = Ids::in_order(&sources.text);
        let options = self.parse_options(Dialect::Pattern, Detail::Operands, None);
        let mut module = Module::from_text(parse::parse(sources, options, &mut ids, &mut log), &ids, stated);
        module.may_reassign = options.will_be_legalized;
        if options.will_be_inferred {
            declare_spelled_names(&mut module, sources, &ids);
        }
        if options.will_be_placed {
            place::arrange(&mut module, ReadFrom::Text(sources, &ids), &mut log);
            let mut kept = Vec::from_iter(module.instructions().map(|instruction| instruction.handle));
            sort(&mut kept);
            module.set_order(kept);
        }
        self.report_root_cause(sources, &mut log);
        TextModule { module, ids, log }
    }
}
