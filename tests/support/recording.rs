//! The format of the reference tools' results in `tests/recorded`.

use spirv_asm::Disassembler;

use crate::support::{Case, cases};

/// Each flag of `spirv-dis`, then some together.
pub const DIS_FLAGS: &[&[&str]] = &[
    &[],
    &["--raw-id"],
    &["--no-header"],
    &["--no-indent"],
    &["--offsets"],
    &["--comment"],
    &["--nested-indent"],
    &["--reorder-blocks"],
    &["--color"],
    &["--handle-unknown-opcodes"],
    &["--comment", "--offsets", "--nested-indent", "--reorder-blocks", "--color"],
    &["--comment", "--no-indent", "--raw-id", "--nested-indent"],
];

pub fn disassembler(flags: &[&str]) -> Disassembler {
    let has = |flag| flags.contains(&flag);
    Disassembler::new()
        .raw_ids(has("--raw-id"))
        .header(!has("--no-header"))
        .indent(!has("--no-indent"))
        .offsets(has("--offsets"))
        .comments(has("--comment"))
        .nested_indent(has("--nested-indent"))
        .reorder_blocks(has("--reorder-blocks"))
        .color(has("--color"))
        .handle_unknown_opcodes(has("--handle-unknown-opcodes"))
}

/// The cases that both assemblers accept with the same words.
pub fn agreed_cases() -> Vec<Case> {
    let same_words = ["immediate-", "unknown-", "string-", "value-", "version-"];
    let quirks = cases("quirks")
        .into_iter()
        .filter(|case| same_words.iter().any(|start| case.name.starts_with(start)));
    let differing =
        ["debug-printf-by-name", "hex-float-without-digits", "infinity-keyword", "unknown-ext-inst-set"];
    let reports = cases("reports").into_iter().filter(|case| !differing.contains(&&*case.name));
    cases("accept").into_iter().chain(quirks).chain(reports).chain(cases("flow")).collect()
}

/// A line for each case, with and without preserved ids.
pub fn assembled(assemble: impl Fn(&[u8], bool) -> Option<Vec<u32>>) -> String {
    let line = |case: &Case, preserve| {
        let words = assemble(&case.text, preserve)
            .map(|words| words.iter().map(|word| format!(" {word:x}")).collect());
        format!(
            "{}{}:{}\n",
            case.name,
            if preserve { " (preserved)" } else { "" },
            words.unwrap_or(String::from(" refused"))
        )
    };
    agreed_cases().iter().flat_map(|case| [line(case, false), line(case, true)]).collect()
}

/// The accepted cases plainly, and those with control flow under every flag.
pub fn disassembled(disassemble: impl Fn(&[u32], &[&str]) -> String) -> String {
    // `spirv-dis` refuses these, or prints what cannot be assembled again.
    let unreadable = [
        "immediate-",
        "unknown-",
        "string-invalid",
        "literal-plain-float",
        "spec-op-immediate",
        "ext-known-set-immediate",
        "switch-type-defined-after",
    ];
    let plain = cases("accept")
        .into_iter()
        .filter(|case| !unreadable.iter().any(|start| case.name.starts_with(start)));
    let section = |case: &Case, flags: &[&str]| {
        let text = disassemble(&spirv_asm::assemble(&case.text).unwrap(), flags);
        format!("==== {} {flags:?}\n{}", case.name, text.replace('\r', "\\r").replace('\x1b', "\\e"))
    };
    let mut text: String = plain.map(|case| section(&case, &["--no-header"])).collect();
    for case in cases("flow") {
        text.extend(DIS_FLAGS.iter().map(|flags| section(&case, flags)));
    }
    text
}
