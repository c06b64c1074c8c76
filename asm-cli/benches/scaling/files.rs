//! The files that commands read, each made from a shape's text when a command first names it.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use serde_json::json;
use spirv_asm_compile::Assembler;
use tempfile::TempDir;

/// The line between two modules of one shape.
pub const NEXT_FILE: &str = "; next file\n";

pub struct Files {
    text: String,
    folder: TempDir,
}

impl Files {
    pub fn new(text: String) -> Self {
        Self { text, folder: tempfile::tempdir().unwrap() }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Returns false if the command needs a binary, and the text does not assemble.
    pub fn provide_for(&self, command: &str) -> bool {
        command.split(' ').all(|word| match word.strip_prefix("*.") {
            Some(extension) => self.text.split(NEXT_FILE).enumerate().all(|(number, text)| {
                let contents = || if extension == "spv" { binary(text) } else { Some(text.into()) };
                self.write(&format!("{number:05}.{extension}"), contents)
            }),
            None => match word {
                "text" => self.write(word, || Some(self.text.clone().into())),
                "binary" => self.write(word, || binary(&self.text)),
                "renumbered" => self.write(word, || binary(&renumbered(&self.text))),
                "changed" => self.write(word, || binary(&renumbered(&changed(&self.text)))),
                "session" => self.write(word, || Some(session(&self.text).into())),
                _ => true,
            },
        })
    }

    fn write(&self, name: &str, contents: impl FnOnce() -> Option<Vec<u8>>) -> bool {
        let path = self.folder().join(name);
        path.exists() || contents().map(|contents| fs::write(path, contents).unwrap()).is_some()
    }
}

fn binary(text: &str) -> Option<Vec<u8>> {
    let assembly = Assembler::new().preserve_numeric_ids(true).assemble(text).ok()?;
    Some(assembly.words().iter().flat_map(|word| word.to_le_bytes()).collect())
}

/// The numbers fall in the order in which the names come.
fn renumbered(text: &str) -> String {
    let mut numbers = HashMap::new();
    let word_with_number = |word| match str::starts_with(word, '%') {
        true => {
            let (name, next) = (str::trim_end(word), text.len() / 4 - numbers.len());
            format!("%{}{}", numbers.entry(name).or_insert(next), &word[name.len()..])
        }
        false => word.into(),
    };
    text.split_inclusive([' ', '\n']).map(word_with_number).collect()
}

/// It has an `OpNop` after every fiftieth line, and lacks some lines that define nothing.
fn changed(text: &str) -> String {
    let change = |(number, line): (usize, &str)| match number % 50 {
        49 => format!("{line}OpNop\n"),
        24 if !line.contains('=') => String::new(),
        _ => line.into(),
    };
    text.split_inclusive('\n').enumerate().map(change).collect()
}

/// An editor opens the text, and asks all that it can about the last id and about the whole.
fn session(text: &str) -> String {
    let before = &text[..text.rfind('%').map_or(0, |at| at + 1)];
    let position = json!({ "line": before.matches('\n').count(), "character": before.rsplit('\n').next().unwrap().len() });
    let uri = "file:///text.spvasm";
    let document = json!({ "uri": uri, "languageId": "spvasm", "version": 1, "text": text });
    let mut messages = vec![
        json!({ "id": "start", "method": "initialize", "params": { "capabilities": {} } }),
        json!({ "method": "textDocument/didOpen", "params": { "textDocument": document } }),
    ];
    let params = json!({
        "textDocument": { "uri": uri },
        "position": position,
        "newName": "%renamed",
        "context": { "includeDeclaration": true },
        "options": { "tabSize": 4, "insertSpaces": true },
    });
    let methods = [
        "semanticTokens/full",
        "documentSymbol",
        "formatting",
        "completion",
        "hover",
        "references",
        "rename",
    ];
    messages.extend(
        methods.map(|it| json!({ "id": it, "method": format!("textDocument/{it}"), "params": params })),
    );
    messages.extend([json!({ "id": "end", "method": "shutdown" }), json!({ "method": "exit" })]);
    let frame = |mut message: serde_json::Value| {
        message["jsonrpc"] = "2.0".into();
        let body = message.to_string();
        format!("Content-Length: {}\r\n\r\n{body}", body.len())
    };
    messages.into_iter().map(frame).collect()
}
