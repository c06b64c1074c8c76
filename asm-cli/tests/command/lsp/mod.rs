//! `spvasm lsp`, as an editor talks to it. A `‸` in a text is the cursor.

mod capabilities;
mod completion;
mod diagnostics;
mod hover;
#[cfg(unix)]
mod includes;
mod names;
mod neovim;
mod protocol;
mod synchronization;
mod whole_text;

use std::ops::Range;

use serde_json::{Value, json};

use crate::editor::{Editor, position};

const FRAGMENT: &str = include_str!("../../../../examples/fragment.spvasm");
const HALVINGS: &str = include_str!("../../../../examples/halvings.spvasm");

fn with(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "{old}");
    text.replacen(old, new, 1)
}

/// The text without its cursor, and the response.
fn ask_at(marked: &str, method: &str, mut params: Value) -> (String, Value) {
    let (text, mut editor) = (marked.replace('‸', ""), Editor::new());
    editor.open(&text);
    params["position"] = position(&text, marked.find('‸').unwrap_or(0));
    (text, editor.ask(method, params))
}

fn result(marked: &str, method: &str) -> Value {
    let (_, mut response) = ask_at(marked, method, json!({}));
    assert!(response["error"].is_null(), "{response}");
    response["result"].take()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("{list}"))
}

fn offsets(text: &str, range: &Value) -> Range<usize> {
    let offset = |wanted: &Value| {
        (0..=text.len()).find(|&at| text.is_char_boundary(at) && position(text, at) == *wanted).unwrap()
    };
    offset(&range["start"])..offset(&range["end"])
}

fn edited(text: &str, edits: &Value) -> String {
    let mut edited = String::from(text);
    for edit in items(edits).iter().rev() {
        edited.replace_range(offsets(text, &edit["range"]), edit["newText"].as_str().unwrap());
    }
    edited
}
