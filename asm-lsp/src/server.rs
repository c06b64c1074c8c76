//! The life of a connection: which files are open, and which message gets which answer.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{
    DidChangeTextDocument, DidChangeWatchedFiles, DidCloseTextDocument, DidOpenTextDocument, Exit,
    LogMessage, Notification as Notifies, PublishDiagnostics,
};
use lsp_types::request::{Initialize, Request as _, Shutdown};
use lsp_types::{Diagnostic, LogMessageParams, MessageType, PublishDiagnosticsParams, Uri};
use serde_json::{Value, from_value, json};

use crate::capabilities::capabilities;
use crate::client::Client;
use crate::diagnostics::diagnostics;
use crate::file::File;
use crate::framing::{Incoming, write_result};
use crate::requests::{Reply, RequestError, handler};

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
    /// The open files, by URI.
    files: BTreeMap<String, File>,
    /// The URIs of the files that have changed since their diagnostics were sent.
    unchecked: Vec<String>,
    /// Whether any file has changed since then, which another may include.
    has_changed_files: bool,
}

impl<W: Write> Server<W> {
    pub fn new(output: W) -> Self {
        let client = Client::default();
        Self {
            output,
            state: State::Started,
            client,
            files: BTreeMap::new(),
            unchecked: Vec::new(),
            has_changed_files: false,
        }
    }

    pub fn handle(&mut self, incoming: Incoming) -> io::Result<ControlFlow<()>> {
        if incoming.may_hide_a_change {
            self.mark_out_of_sync(None);
        }
        match incoming.message {
            Err(malformed) => malformed.answer(&mut self.output)?,
            Ok(Message::Notification(Notification { method, .. })) if method == Exit::METHOD => {
                return Ok(ControlFlow::Break(()));
            }
            Ok(Message::Notification(notification)) if self.state == State::Initialized => {
                self.apply(notification, incoming.has_replaced_bytes)?;
            }
            Ok(Message::Request(Request { id, method, params })) => {
                self.publish_diagnostics()?;
                match catch_panic(|| self.answer(&method, params)) {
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
    fn mark_out_of_sync(&mut self, uri: Option<&str>) {
        for (key, file) in &mut self.files {
            if uri.is_none_or(|uri| uri == key) {
                file.is_in_sync = false;
            }
        }
    }

    fn answer(&mut self, method: &str, params: Value) -> Reply {
        use ErrorCode::{InvalidParams, InvalidRequest, MethodNotFound, ServerNotInitialized};
        match (self.state, method) {
            (State::Started, Initialize::METHOD) => {
                self.state = State::Initialized;
                self.client = Client::new(&params);
                let about = json!({ "name": "spvasm", "version": env!("CARGO_PKG_VERSION") });
                Ok(json!({ "capabilities": capabilities(&self.client), "serverInfo": about }).to_string())
            }
            (State::Started, _) => Err((ServerNotInitialized, "`initialize` must come first".into())),
            (State::ShutDown, _) => Err((InvalidRequest, "the server has shut down".into())),
            (_, Initialize::METHOD) => Err((InvalidRequest, "the server is initialized already".into())),
            (_, Shutdown::METHOD) => {
                self.state = State::ShutDown;
                Ok(Value::Null.to_string())
            }
            _ => {
                let handler = handler(method).ok_or((MethodNotFound, format!("`{method}` is not served")))?;
                let uri = params["textDocument"]["uri"].as_str();
                let uri = uri.ok_or((InvalidParams, "the request names no text document".into()))?;
                let Some(file) = self.files.get(uri) else { return Ok(Value::Null.to_string()) };
                handler(file, &self.client, params)
            }
        }
    }

    /// Opens, changes or closes a file, or notes that one has changed on disk. Other notifications have no effect.
    fn apply(&mut self, notification: Notification, has_replaced_bytes: bool) -> io::Result<()> {
        let Notification { method, params } = notification;
        let uri = params["textDocument"]["uri"].as_str().map(String::from);
        let key = uri.clone().unwrap_or_default();
        let changed = match method.as_str() {
            DidOpenTextDocument::METHOD => parsed::<DidOpenTextDocument>(params).map(|params| {
                let opened = params.text_document;
                File::new(opened.uri, opened.version, opened.text)
            }),
            DidChangeTextDocument::METHOD => parsed::<DidChangeTextDocument>(params).and_then(|params| {
                let file = self.files.remove(&key).ok_or("the file is not open")?;
                let changes = params.content_changes.into_iter();
                Ok(changes.fold(file, |file, change| file.changed(params.text_document.version, change)))
            }),
            DidCloseTextDocument::METHOD => {
                let Some(file) = self.files.remove(&key) else { return Ok(()) };
                self.has_changed_files = true;
                return self.publish(file.uri, Vec::new(), None);
            }
            DidChangeWatchedFiles::METHOD => {
                self.has_changed_files = true;
                return Ok(());
            }
            _ => return Ok(()),
        };
        let stored = changed.map(|file| self.store(key, file));
        if stored.is_err() || has_replaced_bytes {
            self.mark_out_of_sync(uri.as_deref());
        }
        stored.or_else(|reason| self.log(format!("`{method}` is ignored: {reason}")))
    }

    fn store(&mut self, uri: String, file: File) {
        if !self.unchecked.contains(&uri) {
            self.unchecked.push(uri.clone());
        }
        self.files.insert(uri, file);
        self.has_changed_files = true;
    }

    /// Has each file with includes read them again, from the editor where they are open.
    fn refresh_includes(&mut self) {
        if !self.files.values().any(|file| file.document.may_include()) {
            return;
        }
        let documents = self.files.values().map(|file| &file.document);
        let unsaved =
            Vec::from_iter(documents.filter_map(|open| Some((open.path()?.into(), open.text().into()))));
        for (uri, file) in self.files.iter_mut().filter(|(_, file)| file.document.may_include()) {
            file.document.set_unsaved(unsaved.clone());
            if !self.unchecked.contains(uri) {
                self.unchecked.push(uri.clone());
            }
        }
    }

    pub fn publish_diagnostics(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.has_changed_files) {
            self.refresh_includes();
        }
        for uri in std::mem::take(&mut self.unchecked) {
            let Some(file) = self.files.get(&uri) else { continue };
            match catch_panic(|| Ok(diagnostics(file, &self.client))) {
                Ok(found) => self.publish(file.uri.clone(), found, Some(file.version))?,
                Err((_, reason)) => self.log(reason)?,
            }
        }
        Ok(())
    }

    fn publish(&mut self, uri: Uri, diagnostics: Vec<Diagnostic>, version: Option<i32>) -> io::Result<()> {
        self.notify::<PublishDiagnostics>(PublishDiagnosticsParams { uri, diagnostics, version })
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

/// Turns a panic into an error, so that a bug fails one request and the connection survives.
fn catch_panic<T>(work: impl FnOnce() -> Result<T, RequestError>) -> Result<T, RequestError> {
    const FAILED: &str = "the server failed on this text; its standard error says where";
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err((ErrorCode::InternalError, FAILED.into())))
}
