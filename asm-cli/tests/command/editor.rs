//! The client's end of the Language Server Protocol, for the tests and the benchmark of `spvasm lsp`.

#![allow(dead_code, reason = "the benchmark uses a part")]

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

pub const URI: &str = "file:///a%20b/shader.spvasm";

pub struct Editor {
    server: Child,
    replies: BufReader<ChildStdout>,
    pub capabilities: Value,
    /// Of the last message that was sent. It is also the version of the text.
    count: u32,
}

impl Editor {
    /// With a server that is not initialized yet.
    pub fn start() -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_spvasm"));
        let mut server = command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self {
            replies: BufReader::new(server.stdout.take().unwrap()),
            server,
            capabilities: Value::Null,
            count: 0,
        }
    }

    /// An editor that announces every capability that the server can use.
    pub fn new() -> Self {
        let markdown = ["markdown", "plaintext"];
        Self::announcing(json!({ "textDocument": {
            "codeAction": { "codeActionLiteralSupport": { "codeActionKind": { "valueSet": ["quickfix"] } } },
            "completion": { "completionItemKind": { "valueSet": Vec::from_iter(1..=25) } },
            "documentSymbol": {
                "hierarchicalDocumentSymbolSupport": true,
                "symbolKind": { "valueSet": Vec::from_iter(1..=26) },
            },
            "hover": { "contentFormat": markdown },
            "publishDiagnostics": { "relatedInformation": true },
            "rename": { "prepareSupport": true },
            "signatureHelp": { "signatureInformation": {
                "activeParameterSupport": true,
                "documentationFormat": markdown,
                "parameterInformation": { "labelOffsetSupport": true },
            } },
        } }))
    }

    pub fn announcing(capabilities: Value) -> Self {
        let mut editor = Self::start();
        editor.capabilities = editor.request("initialize", json!({ "capabilities": capabilities }))["result"]
            ["capabilities"]
            .take();
        editor.notify("initialized", json!({}));
        editor
    }

    /// Returns the diagnostics.
    pub fn open(&mut self, text: &str) -> Value {
        let document = json!({ "uri": URI, "languageId": "spvasm", "version": self.count + 1, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
        self.diagnostics()
    }

    /// Returns the diagnostics.
    pub fn change(&mut self, changes: Value) -> Value {
        let document = json!({ "uri": URI, "version": self.count + 1 });
        self.notify("textDocument/didChange", json!({ "textDocument": document, "contentChanges": changes }));
        self.diagnostics()
    }

    fn diagnostics(&mut self) -> Value {
        let mut message = self.receive();
        assert_eq!(message["params"]["version"], self.count, "{message}");
        message["params"]["diagnostics"].take()
    }

    /// The whole response to a request about the open file.
    pub fn ask(&mut self, method: &str, mut params: Value) -> Value {
        params["textDocument"] = json!({ "uri": URI });
        self.request(&format!("textDocument/{method}"), params)
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(
            json!({ "jsonrpc": "2.0", "id": self.count + 1, "method": method, "params": params }).to_string(),
        );
        let response = self.receive();
        assert_eq!(response["id"], self.count, "{response}");
        response
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string());
    }

    pub fn send(&mut self, body: impl AsRef<[u8]>) {
        self.count += 1;
        self.write(
            &[format!("Content-Length: {}\r\n\r\n", body.as_ref().len()).as_bytes(), body.as_ref()].concat(),
        );
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.server.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub fn receive(&mut self) -> Value {
        let mut header = String::new();
        while !header.ends_with("\r\n\r\n") {
            assert_ne!(self.replies.read_line(&mut header).unwrap(), 0, "the server has ended");
        }
        let mut body = vec![0; header.trim().strip_prefix("Content-Length: ").unwrap().parse().unwrap()];
        self.replies.read_exact(&mut body).unwrap();
        serde_json::from_slice(&body).unwrap()
    }

    /// Closes the server's input.
    pub fn exit_code(&mut self) -> Option<i32> {
        self.server.wait().unwrap().code()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = (self.server.kill(), self.server.wait());
    }
}

pub fn position(text: &str, offset: usize) -> Value {
    let line = text[..offset].rsplit('\n').next().unwrap();
    json!({ "line": text[..offset].matches('\n').count(), "character": line.encode_utf16().count() })
}
