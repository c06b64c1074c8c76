//! Texts that include other files.

use std::fs;

use serde_json::{Value, json};

use super::offsets;
use crate::editor::{Editor, position};
use crate::folder_with;

const MAIN: &str =
    "; spvasm: --infer --include part.spvasm\nOpCapability Linkage\n%Outer = OpTypeStruct %Inner";
const PART: &str = "\n%Inner = OpTypeStruct %u32\n";

fn open(editor: &mut Editor, uri: &str, text: &str) {
    let document = json!({ "uri": uri, "languageId": "spvasm", "version": 1, "text": text });
    editor.notify("textDocument/didOpen", json!({ "textDocument": document }));
}

/// The next diagnostics of this file.
fn diagnostics(editor: &mut Editor, uri: &str) -> Value {
    loop {
        let mut message = editor.receive();
        if message["params"]["uri"] == uri {
            return message["params"]["diagnostics"].take();
        }
    }
}

#[test]
fn the_server_follows_an_include() {
    let folder = folder_with(&[("main.spvasm", MAIN.as_bytes()), ("part.spvasm", PART.as_bytes())]);
    let real = fs::canonicalize(folder.path()).unwrap();
    let [main, part] = ["main", "part"].map(|name| format!("file://{}/{name}.spvasm", real.display()));
    let mut editor = Editor::new();
    open(&mut editor, &main, MAIN);
    assert_eq!(diagnostics(&mut editor, &main), json!([]));

    let mut ask = |method: &str, at: &str| {
        let params =
            json!({ "textDocument": { "uri": main }, "position": position(MAIN, MAIN.find(at).unwrap()) });
        editor.request(&format!("textDocument/{method}"), params)["result"].take()
    };
    let definition = &ask("definition", "Inner")[0];
    assert_eq!((&definition["uri"], &PART[offsets(PART, &definition["range"])]), (&json!(part), "%Inner"));
    assert_eq!(ask("definition", "part.spvasm")[0]["uri"], part);
    assert!(ask("hover", "Inner").to_string().contains("OpTypeStruct %u32"));
    assert!(ask("completion", "Inner").to_string().contains("%Inner"));

    // A change on disk, and then one that is not saved.
    fs::write(real.join("part.spvasm"), PART.replace("u32", "u23")).unwrap();
    editor.notify("workspace/didChangeWatchedFiles", json!({ "changes": [{ "uri": part, "type": 2 }] }));
    let found = &diagnostics(&mut editor, &main)[0];
    assert_eq!(&MAIN[offsets(MAIN, &found["range"])], "part.spvasm");
    assert!(found["message"].as_str().unwrap().starts_with("part.spvasm:2: "), "{found}");
    assert_eq!(found["relatedInformation"][0]["location"]["uri"], part);
    open(&mut editor, &part, PART);
    assert_eq!(diagnostics(&mut editor, &main), json!([]));
}
