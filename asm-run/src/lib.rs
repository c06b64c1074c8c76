//! Runs a SPIR-V compute shader or kernel, on the built-in executor or on a Vulkan or OpenCL driver, finds its races and undefined behaviour, and shows the values inside it.
//!
//! This is `spvasm run` for Rust tests. The drivers are loaded at run time, so it builds without them.
//! The default feature `drivers` holds their bindings and all `unsafe` code. Without it, only [`Runner::isolate`] reaches a driver.
//!
//! ```
//! use spirv_asm_run::Runner;
//!
//! # std::env::set_current_dir("..")?;
//! let text = std::fs::read("examples/sum.spvasm")?;
//! let outcome = Runner::new().set("data", "0..64").watch("%sum").invocation([3, 0, 0]).run_file("sum.spvasm", &text)?;
//! assert_eq!(outcome.value("data").unwrap()[4], 10);
//! assert_eq!(Vec::from_iter(outcome.watched().map(|watched| watched.value())), [1, 3, 6]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// All that only running needs belongs here. `inputs` makes a plan from a checked module (`program`) and values (`value`),
// and `script` makes one from an Amber script. `plan` runs it on the executor or on a `driver`, which gives an `outcome` to
// `render`. `compare` runs it on both, and `variants` with several schedules or subgroup sizes.

#![cfg_attr(not(feature = "drivers"), forbid(unsafe_code))]

mod compare;
mod driver;
mod error;
mod finding;
mod inputs;
mod options;
mod outcome;
mod plan;
mod printf;
#[doc(hidden)]
pub mod program;
mod render;
mod run;
mod runner;
mod script;
mod value;
mod variants;

pub use error::Error;
pub use finding::Finding;
pub use outcome::{Outcome, Watched};
pub use runner::Runner;
pub use spirv_asm_core::{Check, TargetEnv};

/// For `spirv-asm-cli`, which depends on this crate's exact version.
#[doc(hidden)]
pub mod command {
    pub use crate::program::{Api, CommentKind, LOG_BYTES, RunComment, run_comments};

    pub use crate::driver::{DRIVER_PROCESS_FLAG, Isolation, serve_parent};
    pub use crate::error::{Cause, Failure, cause, has_timed_out};
    pub use crate::finding::dispatch_position;
    pub use crate::options::{
        DispatchOptions, ExecutorOptions, ExpectedValue, Options, Origin, Setting, Sizes,
    };
    pub use crate::outcome::MAX_PRINTED_BYTES;
    pub use crate::plan::{Finished, MAX_BYTES, built_in_device};
    pub use crate::render::{Ending, json_serializer, write_buffers, write_json, write_logged};
    pub use crate::run::{chosen_version, run, without_driver};
    pub use crate::script::{FileKind, ReadFile, Script, Tools, is_script};
    pub use crate::value::{Input, Leeway, Number, Tolerance};
}

/// Compiles the example of the manual.
#[cfg(doctest)]
#[doc = include_str!("../../docs/run.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/findings.md")]
struct Findings;
