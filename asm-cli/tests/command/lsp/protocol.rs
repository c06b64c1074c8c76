//! The server answers and goes on, whatever it is sent.

use serde_json::{Value, json};

use crate::editor::{Editor, URI, position};
use crate::support::{SUM, cases, seeds};

#[test]
fn a_path_need_not_be_escaped() {
    let mut editor = Editor::new();
    let document = json!({ "uri": "file:///[é] a.spvasm", "languageId": "spvasm", "version": 1, "text": "" });
    editor.notify("textDocument/didOpen", json!({ "textDocument": document }));
    assert_eq!(editor.receive()["params"]["uri"], "file:///%5B%C3%A9%5D%20a.spvasm");
}

#[test]
fn malformed_messages_are_answered_and_the_server_goes_on() {
    let mut editor = Editor::start();
    assert_eq!(editor.request("textDocument/hover", json!({}))["error"]["code"], -32002);
    editor.request("initialize", json!({ "capabilities": {} }));
    editor.open(SUM);
    let frames: [(&[u8], i32); 7] = [
        (b"Content-Length: 5\r\n\r\n{nope", -32700),
        (b"Content-Length: 2\r\n\r\n\xff\xfe", -32700),
        (b"Content-Length: 3\r\n\r\n{\"longer\": \"than it says\"}", -32700),
        (b"Content-Length: 99999999999999\r\n\r\n{}", -32700),
        (b"Content-Length: 23\r\n\r\n{\"id\":1.5,\"method\":\"x\"}", -32600),
        (b"noise\nContent-Length: 2\r\n\r\n[]", -32600),
        (b"content-length: 8\r\nContent-Type: x\r\n\r\n{\"id\":0}", -32600),
    ];
    for (frame, code) in frames {
        editor.write(frame);
        assert_eq!(editor.receive()["error"]["code"], code, "{}", frame.escape_ascii());
        assert!(editor.ask("foldingRange", json!({}))["result"].is_array());
    }
    editor.notify("textDocument/didChange", json!({ "textDocument": 7 }));
    assert_eq!(editor.receive()["method"], "window/logMessage");
    assert_eq!(editor.ask("hover", json!({ "position": "here" }))["error"]["code"], -32602);
    assert_eq!(editor.ask("unheardOf", json!({}))["error"]["code"], -32601);
    assert_eq!(
        editor.ask("hover", json!({ "position": { "line": u32::MAX, "character": u32::MAX } }))["error"],
        Value::Null
    );
    editor.notify("textDocument/didClose", json!({ "textDocument": { "uri": URI } }));
    assert_eq!(editor.receive()["params"]["diagnostics"], json!([]));
    editor.request("shutdown", Value::Null);
    editor.notify("exit", Value::Null);
    assert_eq!((editor.exit_code(), Editor::new().exit_code()), (Some(0), Some(1)));
}

#[test]
fn every_request_gets_its_answer_anywhere_in_a_half_typed_text() {
    let texts = ["rules", "infer", "quirks", "mistakes"].into_iter().flat_map(cases);
    let texts = Vec::from_iter(texts.filter_map(|case| String::from_utf8(case.text).ok()));
    let mut editor = Editor::new();
    for (seed, mut random) in seeds(150) {
        let mut characters = Vec::from_iter(random.choice(&texts).unwrap().chars());
        let start = random.usize(..=characters.len());
        let lost = start..characters.len().min(start + random.usize(..20));
        characters.splice(
            lost,
            random.choice(["", " ", "\n", "\"", "%", "=", "|", "_", "😀", "\\", "!", "("]).unwrap().chars(),
        );
        let (before, text) = (String::from_iter(&characters[..start]), String::from_iter(characters));
        editor.open(&text);
        let at = position(&before, before.len());
        let params = json!({
            "position": at, "range": { "start": position("", 0), "end": at }, "newName": "renamed",
            "context": { "diagnostics": [], "includeDeclaration": true, "triggerKind": 1, "isRetrigger": false },
            "options": { "tabSize": 4, "insertSpaces": true },
        });
        let methods = "codeAction completion signatureHelp hover inlayHint definition references documentHighlight \
            prepareRename rename documentSymbol foldingRange semanticTokens/full formatting";
        for method in methods.split(' ') {
            let error = editor.ask(method, params.clone())["error"].take();
            let may_refuse = matches!(method, "rename" | "formatting") && error["code"] == -32803;
            assert!(error.is_null() || may_refuse, "seed {seed}, {method}: {error}");
        }
    }
}
