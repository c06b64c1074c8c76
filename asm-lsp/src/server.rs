//! The life of a connection: which files are open, and which message gets which answer.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{
    DidChangeTextDocument, DidCloseTextDocument, DidOpenTextDocument, Exit, LogMessage,
    Notification as Notifies, PublishDiagnostics,
};
use lsp_types::request::{Initialize, Request as _, Shutdown};
use lsp_types::{LogMessageParams, MessageType, PublishDiagnosticsParams};
use serde_json::{Value, from_value, json};

use crate::capabilities::capabilities;
use crate::client::Client;
use crate::diagnostics::diagnostics;
use crate::file::File;
use crate::framing::{Incoming, write_result};
use crate::requests::{Refusal, handler};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Started,
    Initialized,
    ShutDown,
}

pub struct Server<W> {
    output: W,
    pub state: State,
    client: Client,
    /// By their URIs.
    files: BTreeMap<String, File>,
    /// The URIs of the files that have changed since their diagnostics were sent.
    unchecked: Vec<String>,
}

impl<W: Write> Server<W> {
    pub fn new(output: W) -> Self {
        Self {
            output,
            state: State::Started,
            client: Client::default(),
            files: BTreeMap::new(),
            unchecked: Vec::new(),
        }
    }

    pub fn handle(&mut self, incoming: Incoming) -> io::Result<ControlFlow<()>> {
        if incoming.may_hide_a_change {
            self.lose_step(None);
        }
        match incoming.message {
            Err(malformed) => malformed.answer(&mut self.output)?,
            Ok(Message::Notification(it)) if it.method == Exit::METHOD => return Ok(ControlFlow::Break(())),
            Ok(Message::Notification(Notification { method, params }))
                if self.state == State::Initialized =>
            {
                let uri = params["textDocument"]["uri"].as_str().map(String::from);
                let outcome = self.take_note(&method, uri.clone().unwrap_or_default(), params)?;
                let is_change =
                    [DidOpenTextDocument::METHOD, DidChangeTextDocument::METHOD].contains(&&*method);
                if is_change && (outcome.is_err() || incoming.has_replaced_bytes) {
                    self.lose_step(uri.as_deref());
                }
                if let Err(reason) = outcome {
                    self.log(format!("`{method}` is ignored: {reason}"))?;
                }
            }
            Ok(Message::Request(Request { id, method, params })) => {
                self.publish_diagnostics()?;
                match guarded(|| self.answer(&method, params)) {
                    Ok(result) => write_result(&mut self.output, id, &result)?,
                    Err((code, reason)) => {
                        Message::from(Response::new_err(id, code as i32, reason)).write(&mut self.output)?;
                    }
                }
            }
            Ok(Message::Notification(_) | Message::Response(_)) => {}
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Notes that a change may have been missed: to the file with this URI, or without one to any file.
    fn lose_step(&mut self, uri: Option<&str>) {
        match uri {
            Some(uri) => {
                if let Some(file) = self.files.get_mut(uri) {
                    file.is_in_step = false;
                }
            }
            None => self.files.values_mut().for_each(|file| file.is_in_step = false),
        }
    }

    fn answer(&mut self, method: &str, params: Value) -> Result<String, Refusal> {
        match (self.state, method) {
            (State::Started, Initialize::METHOD) => {
                self.state = State::Initialized;
                self.client = Client::new(&params);
                let about = json!({ "name": "spvasm", "version": env!("CARGO_PKG_VERSION") });
                Ok(json!({ "capabilities": capabilities(&self.client), "serverInfo": about }).to_string())
            }
            (State::Started, _) => {
                Err((ErrorCode::ServerNotInitialized, "`initialize` must come first".into()))
            }
            (State::ShutDown, _) => Err((ErrorCode::InvalidRequest, "the server has shut down".into())),
            (_, Initialize::METHOD) => {
                Err((ErrorCode::InvalidRequest, "the server is initialized already".into()))
            }
            (_, Shutdown::METHOD) => {
                self.state = State::ShutDown;
                Ok(Value::Null.to_string())
            }
            _ => {
                let handler = handler(method)
                    .ok_or((ErrorCode::MethodNotFound, format!("`{method}` is not served")))?;
                let uri = params["textDocument"]["uri"].as_str();
                let uri =
                    uri.ok_or((ErrorCode::InvalidParams, "the request names no text document".into()))?;
                self.files
                    .get(uri)
                    .map_or(Ok(Value::Null.to_string()), |file| handler(file, &self.client, params))
            }
        }
    }

    /// The inner error says why the notification has no effect.
    fn take_note(&mut self, method: &str, uri: String, params: Value) -> io::Result<Result<(), String>> {
        let outcome = match method {
            DidOpenTextDocument::METHOD => parsed::<DidOpenTextDocument>(params).map(|it| {
                let opened = it.text_document;
                self.keep(uri, File::new(opened.uri, opened.version, opened.text));
            }),
            DidChangeTextDocument::METHOD => parsed::<DidChangeTextDocument>(params).and_then(|it| {
                let file = self.files.remove(&uri).ok_or("the file is not open")?;
                let changes = it.content_changes.into_iter();
                self.keep(
                    uri,
                    changes.fold(file, |file, change| file.changed(it.text_document.version, change)),
                );
                Ok(())
            }),
            DidCloseTextDocument::METHOD => {
                if let Some(file) = self.files.remove(&uri) {
                    self.notify::<PublishDiagnostics>(PublishDiagnosticsParams::new(
                        file.uri,
                        Vec::new(),
                        None,
                    ))?;
                }
                Ok(())
            }
            _ => Ok(()),
        };
        Ok(outcome)
    }

    fn keep(&mut self, uri: String, file: File) {
        if !self.unchecked.contains(&uri) {
            self.unchecked.push(uri.clone());
        }
        self.files.insert(uri, file);
    }

    pub fn publish_diagnostics(&mut self) -> io::Result<()> {
        for uri in std::mem::take(&mut self.unchecked) {
            let Some(file) = self.files.get(&uri) else { continue };
            match guarded(|| {
                Ok(PublishDiagnosticsParams::new(
                    file.uri.clone(),
                    diagnostics(file, &self.client),
                    Some(file.version),
                ))
            }) {
                Ok(published) => self.notify::<PublishDiagnostics>(published)?,
                Err((_, reason)) => self.log(reason)?,
            }
        }
        Ok(())
    }

    fn log(&mut self, message: String) -> io::Result<()> {
        self.notify::<LogMessage>(LogMessageParams { typ: MessageType::ERROR, message })
    }

    fn notify<N: Notifies>(&mut self, params: N::Params) -> io::Result<()> {
        Message::from(Notification::new(N::METHOD.into(), params)).write(&mut self.output)
    }
}

fn parsed<N: Notifies>(params: Value) -> Result<N::Params, String> {
    from_value(params).map_err(|error| error.to_string())
}

/// A fault of ours costs one answer, and not the connection.
fn guarded<T>(work: impl FnOnce() -> Result<T, Refusal>) -> Result<T, Refusal> {
    let failed = |_| {
        Err((
            ErrorCode::InternalError,
            "the server failed on this text; its standard error says where".into(),
        ))
    };
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(failed)
}
