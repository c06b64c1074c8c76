//! Diagnostics and quick fixes.

use serde_json::{Value, json};
use spirv_asm_core::foreign::holds_binary;

use super::{FRAGMENT, edited, items, offsets, with};
use crate::editor::{Editor, URI, position};
use crate::spvasm;
use crate::support::{SUM, cases};

#[test]
fn diagnostics_follow_the_typing_and_a_quick_fix_mends_the_text() {
    for text in [with(SUM, "\"main\"", "\"mäin😀\""), with(SUM, "\"main\"", "\"😀\"").replace('\n', "\r\n")]
    {
        let mut editor = Editor::new();
        assert_eq!(editor.open(&text), json!([]));
        let at = text.find("%invocation").unwrap() + "%invo".len();
        let range = json!({ "start": position(&text, at), "end": position(&text, at + 1) });
        let found = editor.change(json!([{ "range": range, "text": "" }]));
        let broken = with(&text, "%invocation", "%invoation");
        let misspelt = items(&found).iter().find(|it| it["code"] == "undefined_id").unwrap();
        assert_eq!(
            (&broken[offsets(&broken, &misspelt["range"])], &misspelt["severity"]),
            ("%invoation", &json!(1))
        );
        let fixes =
            editor.ask("codeAction", json!({ "range": misspelt["range"], "context": { "diagnostics": [] } }));
        assert_eq!(edited(&broken, &fixes["result"][0]["edit"]["changes"][URI]), text);
        assert_eq!(editor.change(json!([{ "text": text }])), json!([]));
    }
}

#[test]
fn the_diagnostics_are_those_of_check_under_the_options_of_the_text() {
    let mut editor = Editor::new();
    assert_eq!(editor.open(FRAGMENT), json!([]));
    for case in cases("mistakes").into_iter().chain(cases("faults")) {
        // The command checks a binary as such, which has no lines to show.
        let Some(text) = str::from_utf8(&case.text).ok().filter(|_| !holds_binary(&case.text)) else {
            continue;
        };
        let reported = String::from_utf8(spvasm("check --message-format json -", text).stderr).unwrap();
        let reported = reported.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let expected = reported
            .filter(|it| it["code"].is_string())
            .map(|it| (it["code"].clone(), it["line"].as_u64().unwrap() - 1));
        let found = editor.open(text);
        let found = items(&found)
            .iter()
            .map(|it| (it["code"].clone(), it["range"]["start"]["line"].as_u64().unwrap()));
        assert_eq!(Vec::from_iter(found), Vec::from_iter(expected), "{}", case.name);
    }
}
