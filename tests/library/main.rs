//! The library as its users see it. Expected words are the reference tools' or the specification's.

mod arrange;
mod arrange_files;
mod assemble;
mod assertions;
mod assertions_fragments;
mod binaries;
mod checks;
#[path = "../support/demotion.rs"]
mod demotion;
mod diff;
mod disassemble;
#[path = "../support/dispatch.rs"]
mod dispatch;
#[path = "../support/executor.rs"]
mod executor;
mod foreign;
mod format;
#[path = "../support/formatting.rs"]
mod formatting;
mod fuzz_findings;
#[path = "../support/gotos.rs"]
mod gotos;
mod includes;
mod infer;
mod infer_declarations;
mod infer_descriptors;
mod infer_operands;
mod infer_random;
mod infer_refusals;
mod initializers;
mod instructions;
mod legalize_features;
mod legalize_random;
mod legalize_structure;
mod legalize_subgroups;
mod legalize_values;
mod limits;
mod link;
#[path = "../support/links.rs"]
mod links;
mod messages;
mod one_verdict;
#[path = "../support/operands.rs"]
mod operands;
mod options_comment;
mod oracle;
#[path = "../../benches/support/plain_flow.rs"]
mod plain_flow;
#[path = "../support/recording.rs"]
mod recording;
mod reflect;
mod rewriter;
mod rules;
#[path = "../support/slips.rs"]
mod slips;
#[path = "../support/strip.rs"]
mod strip;
#[path = "../support/mod.rs"]
mod support;
mod tokenizer;
#[path = "../support/undefined.rs"]
mod undefined;
#[path = "../support/verdicts.rs"]
mod verdicts;
