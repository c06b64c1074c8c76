//! A script gives a result or an error with a place, and the same one with CRLF and a byte order mark. No dispatch is run.

#![no_main]

use spirv_asm_fuzz::{assert_well_formed, contains, mutate, reached, reached_deep};
use spirv_asm_run::command::{Cause, Ending, Options, Script, Tools, cause, write_json};

/// The buffers and the lines of the unmet expectations, or else the line of the error.
fn verdict(text: &[u8]) -> Result<(Vec<u8>, Vec<usize>), Option<usize>> {
    let line_of = |error: &spirv_asm_run::Error| {
        if let Cause::Located(located) = cause(error) {
            assert_well_formed(located);
        }
        error.diagnostics().first().map(|found| found.location().line())
    };
    let read_file = |path: &str, _| {
        if path.len() < 8 { Ok((path.into(), b"1 2 3 4 ".into())) } else { Err("it is absent".into()) }
    };
    let script = Script::read("input", text, &read_file).map_err(|error| line_of(&error))?;
    let finished =
        script.without_driver(&Options::default(), &Tools::default()).map_err(|error| line_of(&error))?;
    let mut buffers = Vec::new();
    write_json(&finished.outcome, &[], Ending::Finished, &mut buffers).unwrap();
    Ok((buffers, finished.unmet.iter().filter_map(line_of).collect()))
}

/// Other programs and large buffers are too slow here. Huge ones are refused at once.
fn may_be_slow(text: &[u8]) -> bool {
    let is_large = |digits: &[u8]| (4..10).contains(&digits.len());
    ["GLSL", "HLSL", "OPTIMIZATION", "shader]", "shader ]"].iter().any(|word| contains(text, word.as_bytes()))
        || text
            .split(|byte| !byte.is_ascii_hexdigit())
            .any(|digits| is_large(digits) && digits[0].is_ascii_digit())
}

spirv_asm_fuzz::target!(mutate::script_word, |text: &[u8]| {
    if may_be_slow(text) {
        return;
    }
    let clean = verdict(text);
    match clean {
        Ok(_) => reached_deep("it is accepted"),
        Err(_) => reached("it is refused"),
    }
    if text.is_ascii() && !text.contains(&b'\r') && !text.contains(&b'"') {
        let lines = Vec::from_iter(text.split(|&byte| byte == b'\n'));
        assert!(
            verdict(&["\u{feff}".as_bytes(), &lines.join(&b"\r\n"[..])].concat()) == clean,
            "it differs with CRLF"
        );
    }
});
