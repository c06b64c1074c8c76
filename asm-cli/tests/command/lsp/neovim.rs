//! A real editor, with the setup that we ship.

use std::process::Command;

use super::with;
use crate::support::{SUM, root, run};
use crate::{SPVASM, folder_with, spvasm};

#[test]
#[ignore = "needs Neovim"]
fn neovim_shows_diagnostics_renames_and_formats() {
    let text = with(&with(SUM, "\"main\"", "\"mäin😀\""), "%invocation", "%invoation").replace("      ", " ");
    let folder = folder_with(&[("sum.spvasm", text.as_bytes())]);
    let inherited = std::env::var_os("PATH").unwrap();
    let path = [std::path::Path::new(SPVASM).parent().unwrap().into()]
        .into_iter()
        .chain(std::env::split_paths(&inherited));
    let mut neovim = Command::new("nvim");
    neovim
        .current_dir(&folder)
        .env("PATH", std::env::join_paths(path).unwrap())
        .env("XDG_STATE_HOME", folder.path());
    neovim.args(["--headless", "--clean", "-u"]).arg(root().join("editors/neovim/spvasm.lua"));
    let output = run(neovim.arg("-l").arg(root().join("asm-cli/tests/command/neovim.lua")), b"");
    assert!(output.status.success(), "{}", crate::stderr(&output));
    let expected = with(SUM, "\"main\"", "\"mäin😀\"").replace("%invocation", "%global_id");
    assert_eq!(std::fs::read(folder.path().join("sum.spvasm")).unwrap(), spvasm("fmt", expected).stdout);
}
