//! Assembles a macro's tokens, among which Rust supplies some numbers.

use super::Assembler;
use spirv_asm_check::supplied::assertions_for;
use spirv_asm_core::diagnostic::{Error, Report, Sources};
use spirv_asm_core::parse::{Detail, Dialect, Preamble};
use spirv_asm_ir::module::{Instruction, Module};
use spirv_asm_ir::symbolic::Assertions;

pub struct ModuleToExpand {
    pub module: Module,
    /// The encoded module, with a stand-in for each number from Rust.
    pub words: Vec<u32>,
    pub assertions: Assertions,
    pub warnings: Report,
}

impl Assembler {
    /// Rust tokens have no `;` comments, so the text sets no options.
    pub fn assemble_to_expand(&self, sources: &Sources<'_>) -> Result<ModuleToExpand, Error> {
        let mut log = self.log();
        let mut preamble = Preamble::read(sources, self.options.target.env, true, &mut log);
        let (listing, ids) = self.parse(sources, &mut preamble, Dialect::Numbers, Detail::Operands, &mut log);
        let mut module = Module::from_text(listing, &ids, preamble.version);
        let assembler = self.for_module(&module);
        assembler.run_passes(&mut module, &preamble, sources, &ids, &mut log);
        let mut assertions = Assertions::default();
        if !log.has_errors() && module.instructions().any(Instruction::has_hole) {
            assertions = assertions_for(&mut module, sources, &ids, assembler.options.target, &mut log);
        }
        self.report_root_cause(sources, &mut log);
        let warnings = log.finish(sources)?;
        let words = module.encode(self.header(&preamble, module.bound()));
        Ok(ModuleToExpand { module, words, assertions, warnings })
    }
}
