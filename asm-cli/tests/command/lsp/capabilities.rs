//! An editor gets only the optional parts of LSP 3.17 that it has announced.

use serde_json::{Value, json};

use super::items;
use crate::editor::{Editor, URI, position};
use crate::support::SUM;

fn basic_editor(text: &str) -> Editor {
    let mut editor = Editor::announcing(json!({}));
    editor.open(text);
    editor
}

fn after(editor: &mut Editor, prefix: &str, method: &str) -> Value {
    let position = position(SUM, SUM.find(prefix).unwrap() + prefix.len());
    editor.ask(method, json!({ "position": position }))["result"].take()
}

#[test]
fn rename_options_and_code_action_literals_need_their_capabilities() {
    let offered = |mut editor: Editor| {
        let diagnostics = editor.open("OpCapability Shadr");
        let params = json!({ "range": diagnostics[0]["range"], "context": { "diagnostics": [] } });
        let fixes = items(&editor.ask("codeAction", params)["result"]).len();
        json!([editor.capabilities["renameProvider"], editor.capabilities["codeActionProvider"], fixes])
    };
    assert_eq!(offered(Editor::announcing(json!({}))), json!([true, null, 0]));
    assert_eq!(offered(Editor::new()), json!([{ "prepareProvider": true }, true, 1]));
}

#[test]
fn symbols_are_flat_and_kinds_are_those_of_the_first_protocol() {
    let mut editor = basic_editor(SUM);
    let outline = editor.ask("documentSymbol", json!({}))["result"].take();
    for symbol in items(&outline) {
        assert!(symbol["location"]["uri"] == URI && symbol["children"].is_null(), "{symbol}");
        assert!(matches!(symbol["kind"].as_u64(), Some(1..=18)), "{symbol}");
    }
    let block = items(&outline).iter().find(|symbol| symbol["name"] == "%done").unwrap();
    assert_eq!(block["containerName"], "%main");
    for prefix in ["OpCapability ", "OpStore ", "OpLoad "] {
        let completions = after(&mut editor, prefix, "completion");
        assert!(!items(&completions).is_empty());
        assert!(items(&completions).iter().all(|item| matches!(item["kind"].as_u64(), Some(1..=18))));
    }
}

#[test]
fn documentation_is_plain_text_and_parameters_are_strings() {
    let mut editor = basic_editor(SUM);
    let hover = after(&mut editor, "OpULess", "hover")["contents"].take();
    let text = hover["value"].as_str().unwrap();
    assert_eq!(hover["kind"], "plaintext");
    assert!(text.starts_with("%result = OpULessThan") && text.contains("\nSpecification: https:"), "{text}");
    assert!(!text.contains('`'), "{text}");

    let help = after(&mut editor, "OpStore ", "signatureHelp");
    let signature = &help["signatures"][0];
    assert_eq!(help["activeParameter"], 0);
    assert!(signature["activeParameter"].is_null() && signature["documentation"].is_string(), "{signature}");
    assert_eq!(
        signature["parameters"][0],
        json!({ "label": "%Pointer", "documentation": "an id for Pointer" })
    );
}

#[test]
fn the_editors_first_format_counts() {
    for formats in [["plaintext", "markdown"], ["markdown", "plaintext"]] {
        let mut editor =
            Editor::announcing(json!({ "textDocument": { "hover": { "contentFormat": formats } } }));
        editor.open(SUM);
        assert_eq!(after(&mut editor, "OpULess", "hover")["contents"]["kind"], formats[0]);
    }
}

#[test]
fn a_related_place_is_a_link_or_else_a_note() {
    let text = "; spvasm: --allow memory_model\n%a = OpTypeBool\n%a = OpTypeVoid";
    let linked = Editor::new().open(text)[0].take();
    assert_eq!(linked["relatedInformation"][0]["location"]["range"]["start"]["line"], 1);
    let noted = Editor::announcing(json!({})).open(text)[0].take();
    assert!(noted["relatedInformation"].is_null());
    assert!(noted["message"].as_str().unwrap().contains("\nnote: line 2: "), "{noted}");
}
