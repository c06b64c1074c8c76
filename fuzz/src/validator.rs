//! `spirv-val` as a second judge. It is slow, so it is asked only where `SPIRV_ASM_VALIDATE` is set.

use std::env;
use std::io::Write;
use std::process::{Command, Stdio};

use crate::{bytes_of, reached};

/// Its first message is the error. `None` if it is not to be asked.
pub fn verdict(words: &[u32]) -> Option<Result<(), String>> {
    env::var_os("SPIRV_ASM_VALIDATE")?;
    let mut command = Command::new("spirv-val");
    let mut child = command.arg("-").stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().expect("spirv-val");
    child.stdin.take().unwrap().write_all(&bytes_of(words)).unwrap();
    let output = child.wait_with_output().unwrap();
    Some(output.status.success().then_some(()).ok_or_else(|| String::from_utf8_lossy(&output.stderr).into()))
}

/// The checks leave some rules to the validator, so a result need meet those only if its inputs do.
#[track_caller]
pub fn assert_stays_valid(inputs: &[impl AsRef<[u32]>], result: &[u32]) {
    let Some(of_result) = verdict(result) else { return };
    reached("spirv-val has judged");
    if let Err(message) = of_result {
        let is_excused = inputs.iter().any(|input| verdict(input.as_ref()) != Some(Ok(())));
        assert!(is_excused, "spirv-val refuses the result: {message}");
    }
}
