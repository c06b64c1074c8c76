//! Cuts messages out of the input, and frames answers.
//!
//! The reader of `lsp-server` never finds the next message after a wrong length, and allocates any length that it is told.

use std::borrow::Cow;
use std::io::{self, BufRead, Read, Write};

use lsp_server::{ErrorCode, Message, RequestId};
use lsp_types::notification::{DidChangeTextDocument, DidOpenTextDocument, Notification as _};
use serde_json::{Value, json};

use crate::surrogates::replace_lone_surrogates;

const MAX_MESSAGE_BYTES: u64 = 1 << 30;
const LENGTH_HEADER: &str = "content-length:";
/// Some editors leave these in a file's path, like spaces and non-ASCII characters. `lsp-types` would refuse the whole message.
const UNFIT_FOR_A_URI: &[u8] = br#""<>[\]^`{|}"#;

/// A message, and what was lost in reading it.
pub struct Incoming {
    pub message: Result<Message, Malformed>,
    /// Whether the message, or input that was skipped before it, could not be read and may have changed a file.
    pub may_hide_a_change: bool,
    /// Whether bytes that are not UTF-8 were replaced, so that the message's text is not exactly the editor's.
    pub has_replaced_bytes: bool,
}

impl Incoming {
    fn unreadable(reason: &str) -> Self {
        let malformed = Malformed { id: Value::Null, code: ErrorCode::ParseError, reason: reason.into() };
        Self { message: Err(malformed), may_hide_a_change: true, has_replaced_bytes: false }
    }
}

/// A body that is not a valid message.
pub struct Malformed {
    /// The request's id, or `null` if it has none.
    id: Value,
    code: ErrorCode,
    reason: String,
}

impl Malformed {
    /// The responses of `lsp-server` cannot have the `null` id that JSON-RPC asks for here.
    pub fn answer(self, output: &mut impl Write) -> io::Result<()> {
        let error = json!({ "code": self.code as i32, "message": self.reason });
        write(output, &json!({ "jsonrpc": "2.0", "id": self.id, "error": error }).to_string())
    }
}

/// `result` is JSON already, which the responses of `lsp-server` cannot hold.
pub fn write_result(output: &mut impl Write, id: RequestId, result: &str) -> io::Result<()> {
    write(output, &format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, json!(id)))
}

fn write(output: &mut impl Write, body: &str) -> io::Result<()> {
    write!(output, "Content-Length: {}\r\n\r\n{body}", body.len())?;
    output.flush()
}

/// `None` at the end of the input. Anything before a `Content-Length` is skipped.
pub fn read(input: &mut impl BufRead) -> io::Result<Option<Incoming>> {
    let mut has_skipped_json = false;
    let mut length = None;
    let length = loop {
        let mut line = Vec::new();
        if input.take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        has_skipped_json |= line.contains('{');
        match (line.rsplit_once(LENGTH_HEADER), length) {
            (Some((_, digits)), _) => match digits.trim().parse() {
                Ok(stated @ ..=MAX_MESSAGE_BYTES) => length = Some(stated),
                _ => return Ok(Some(Incoming::unreadable("the Content-Length is no number up to 1 GiB"))),
            },
            (None, Some(length)) if line.trim().is_empty() => break length,
            _ => {}
        }
    };
    let mut body = Vec::new();
    input.take(length).read_to_end(&mut body)?;
    replace_lone_surrogates(&mut body);
    let body = String::from_utf8_lossy(&body);
    let value = match serde_json::from_str::<Value>(&body) {
        Ok(value) => value,
        Err(error) => return Ok(Some(Incoming::unreadable(&format!("the message is no JSON: {error}")))),
    };
    let is_change =
        value["method"] == DidChangeTextDocument::METHOD || value["method"] == DidOpenTextDocument::METHOD;
    // An array is a batch of messages, which the protocol does not allow.
    let may_be_a_change = is_change || value.is_array();
    let message = message_in(value);
    Ok(Some(Incoming {
        may_hide_a_change: has_skipped_json
            || may_be_a_change && !matches!(message, Ok(Message::Notification(_))),
        has_replaced_bytes: matches!(body, Cow::Owned(_)),
        message,
    }))
}

fn message_in(mut value: Value) -> Result<Message, Malformed> {
    if let Some(Value::String(uri)) = value.pointer_mut("/params/textDocument/uri") {
        let encode = |byte: u8| match byte.is_ascii_graphic() && !UNFIT_FOR_A_URI.contains(&byte) {
            true => char::from(byte).into(),
            false => format!("%{byte:02X}"),
        };
        *uri = uri.bytes().map(encode).collect();
    }
    let id = value.get("id").cloned().unwrap_or_default();
    let reason = "the message is no request, response or notification".into();
    // A request with an id of the wrong kind reads as a notification, and would get no answer.
    let is_read_with_its_id =
        |message: &Message| id.is_null() || !matches!(message, Message::Notification(_));
    let message = serde_json::from_value(value).ok().filter(is_read_with_its_id);
    message.ok_or(Malformed { id, code: ErrorCode::InvalidRequest, reason })
}
