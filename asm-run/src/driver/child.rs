//! The process that holds the driver, where a crash or an endless loop cannot take the caller with it.
//!
//! Requests come on its standard input. Drivers print too, so on its standard output each reply follows a marker. The
//! same marker on its standard error tells the parent which request the lines before it belong to.

use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::process::{self, ExitCode};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::in_process::flush_driver_output;
use super::{Description, Device, Drivers, Job};
use crate::error::Failure;
use crate::program::Api;

/// The argument that makes `spvasm` act as the child. It has the version in it, so another version refuses it.
pub const DRIVER_PROCESS_FLAG: &str = concat!("--driver-process-", env!("CARGO_PKG_VERSION"));

/// It is written after a line break of its own.
pub(super) const MARKER: &[u8] = b"\0\x01spvasm reply\x01\0\n";

/// How long the child may take to end once its standard input has closed.
pub(super) const WAIT_FOR_END: Duration = Duration::from_millis(500);

/// All but `List` and `Open` are for the device that is open.
#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    List(Api),
    Open(Box<Job>),
    Address { buffer: usize },
    Write { buffer: usize, offset: u64, bytes: serde_bytes::ByteBuf },
    Read { buffer: usize, range: Range<usize> },
    Dispatch { pipeline: usize, groups: [u32; 3] },
    Close,
}

/// A request fills at most one field.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Reply {
    /// A line for each device.
    pub lines: Vec<String>,
    pub opened: Description,
    pub address: u64,
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

/// The child's `main`: serves requests until its standard input closes.
pub fn serve_parent() -> ExitCode {
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        let mut input = io::stdin().lock();
        while rmp_serde::from_read(&mut input).is_ok_and(|request| sender.send(request).is_ok()) {}
        drop(sender);
        // If the parent is killed, nobody else would stop an endless loop. A driver's exit handlers would wait for that loop.
        thread::sleep(WAIT_FOR_END);
        process::abort();
    });
    let drivers = Drivers::default();
    let mut device = None;
    for request in requests {
        if send(&serve(request, &drivers, &mut device)).is_err() {
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

fn serve<'d>(
    request: Request,
    drivers: &'d Drivers,
    open_device: &mut Option<Box<dyn Device + 'd>>,
) -> Result<Reply, Failure> {
    let mut reply = Reply::default();
    match (request, open_device.as_mut()) {
        (Request::List(api), _) => reply.lines = drivers.list(api)?,
        (Request::Open(job), _) => reply.opened = open_device.insert(drivers.open(*job)?).description(),
        (Request::Close, _) => *open_device = None,
        (_, None) => return Err(Failure::new("no device is open")),
        (Request::Address { buffer }, Some(device)) => reply.address = device.address(buffer)?,
        (Request::Write { buffer, offset, bytes }, Some(device)) => device.write(buffer, offset, &bytes)?,
        (Request::Read { buffer, range }, Some(device)) => reply.bytes = device.read(buffer, range)?,
        (Request::Dispatch { pipeline, groups }, Some(device)) => device.dispatch(pipeline, groups)?,
    }
    Ok(reply)
}

fn send(reply: &Result<Reply, Failure>) -> io::Result<()> {
    flush_driver_output();
    let marker = [b"\n", MARKER].concat();
    io::stderr().write_all(&marker)?;
    let mut out = BufWriter::new(io::stdout().lock());
    out.write_all(&marker)?;
    rmp_serde::encode::write(&mut out, reply).map_err(io::Error::other)?;
    out.flush()
}
