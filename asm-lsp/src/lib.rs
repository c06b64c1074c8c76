//! The language server for SPIR-V assembly. `spvasm lsp` starts it.
//!
//! All that only an editor needs belongs here. `editor` answers questions about a text in byte offsets, and the other
//! modules speak the protocol. Parsing, inference and the checks are those of the assembler.

mod capabilities;
mod client;
mod diagnostics;
mod editor;
mod file;
mod framing;
mod paths;
mod requests;
mod server;
mod surrogates;

use std::io::{self, BufReader, Read, Write};
use std::sync::mpsc;
use std::thread;

use server::{Server, State};

/// How many messages may wait, so that an input which keeps failing cannot fill the memory with its errors.
const READ_AHEAD: usize = 4096;

/// Serves one editor until it says `exit` or closes `input`. Returns whether it had asked to shut down first.
///
/// Only reading and writing can fail. A malformed message gets an error as its answer.
pub fn serve(input: impl Read + Send + 'static, output: impl Write) -> io::Result<bool> {
    // Reading ahead shows whether more keystrokes are waiting, which would outdate the diagnostics.
    let (sender, messages) = mpsc::sync_channel(READ_AHEAD);
    thread::spawn(move || {
        let mut input = BufReader::new(input);
        std::iter::from_fn(|| framing::read(&mut input).transpose())
            .try_for_each(|message| sender.send(message))
    });
    let mut server = Server::new(output);
    loop {
        let waiting = messages.try_recv().ok();
        if waiting.is_none() {
            server.publish_diagnostics()?;
        }
        let Some(message) = waiting.or_else(|| messages.recv().ok()) else { break };
        if server.handle(message?)?.is_break() {
            break;
        }
    }
    server.publish_diagnostics()?;
    Ok(server.state == State::ShutDown)
}
