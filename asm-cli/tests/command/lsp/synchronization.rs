//! The server's copy of a text follows the editor's. Where it may not, the server offers no edits.

use serde_json::{Value, json};

use super::{edited, items};
use crate::editor::{Editor, URI, position};

const TEXT: &str = "; 😀\n%a = OpTypeVoid\nOpCapability Shadr\n";

/// The body of a `didChange` that replaces some columns of the first line. `text` stands in the JSON as it is.
fn change(version: &str, columns: [u32; 2], text: &[u8]) -> Vec<u8> {
    let [start, end] = columns.map(|column| json!({ "line": 0, "character": column }));
    let opening = format!(
        r#"{{"jsonrpc":"2.0","method":"textDocument/didChange","params":{{
        "textDocument":{{"uri":"{URI}","version":{version}}},
        "contentChanges":[{{"range":{{"start":{start},"end":{end}}},"text":""#
    );
    [opening.as_bytes(), text, br#""}]}}"#].concat()
}

fn formatting(editor: &mut Editor) -> Value {
    editor.ask("formatting", json!({ "options": { "tabSize": 2, "insertSpaces": true } }))
}

/// Whether formatting, renaming, quick fixes and completion each come with an edit.
fn offered_edits(editor: &mut Editor) -> [bool; 4] {
    let id = position(TEXT, TEXT.find("%a").unwrap());
    let end = position(TEXT, TEXT.len() - 1);
    let fixes = json!({ "range": { "start": id, "end": end }, "context": { "diagnostics": [] } });
    [
        formatting(editor)["result"].is_array(),
        editor.ask("rename", json!({ "position": id, "newName": "b" }))["result"].is_object(),
        !items(&editor.ask("codeAction", fixes)["result"]).is_empty(),
        editor.ask("completion", json!({ "position": end }))["result"][0]["textEdit"].is_object(),
    ]
}

#[test]
fn a_lone_surrogate_counts_as_the_replacement_character() {
    let mut editor = Editor::new();
    editor.open("%a = OpTypeVoid\n");
    editor.send(change("9", [0, 0], br"; keep \ud83d this \ude00\ud83d\ude00 \\ud83d\n"));
    assert_eq!(editor.receive()["params"]["version"], 9);
    let remark = "; keep \u{fffd} this \u{fffd}😀 \\ud83d\n";
    let edits = formatting(&mut editor)["result"].take();
    assert_eq!(
        edited(&format!("{remark}%a = OpTypeVoid\n"), &edits),
        format!("{remark}          %a = OpTypeVoid\n")
    );
}

#[test]
fn after_a_change_that_cannot_be_followed_there_are_no_edits_until_the_whole_text_comes() {
    let cases = [
        ("no JSON", vec![change("9", [1, 1], b"\"")]),
        ("a version of the wrong type", vec![change("null", [1, 1], b"x")]),
        ("an older version", vec![change("0", [1, 1], b"x")]),
        ("bytes that are not UTF-8", vec![change("9", [1, 1], b"\xe9")]),
        ("half of a character is replaced", vec![change("9", [3, 4], br"\ude01")]),
        ("two halves meet", vec![change("9", [1, 1], br"\ud83d"), change("10", [2, 2], br"\ude00")]),
    ];
    for (case, bodies) in cases {
        let mut editor = Editor::new();
        editor.open(TEXT);
        for body in bodies {
            editor.send(body);
            editor.receive();
        }
        assert_eq!(offered_edits(&mut editor), [false; 4], "{case}");
        editor.send(change("99", [1, 1], b"y"));
        editor.receive();
        assert_eq!(offered_edits(&mut editor), [false; 4], "{case}");
        editor.change(json!([{ "text": TEXT }]));
        assert_eq!(offered_edits(&mut editor), [true; 4], "{case}");
    }
}

#[test]
fn a_change_without_its_length_is_not_passed_over_in_silence() {
    let mut editor = Editor::new();
    editor.open(TEXT);
    editor.write(&[&b"Content-Lenght: 9\r\n\r\n"[..], &change("9", [1, 1], b"x")].concat());
    assert!(formatting(&mut editor)["error"]["message"].as_str().unwrap().contains("reopen"));
    editor.open(TEXT);
    assert_eq!(offered_edits(&mut editor), [true; 4]);
}
