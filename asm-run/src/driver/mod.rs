//! Hands a job to a driver, in this process or in a child.

mod child;
mod opencl;
mod vulkan;

pub use child::{DRIVER_PROCESS_FLAG, Isolation, serve_parent};

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::{Failure, failure};
use crate::program::{Api, Delivery, DeviceNeeds};
use child::DriverOutput;

/// The note on a run that a device has given up.
const LOST_DEVICE: &str = "a loop may be endless, or the run may take longer than the GPU's watchdog allows, which is often a few seconds; a bad memory access can also cause this";

/// All that a driver is given.
#[derive(Serialize, Deserialize)]
pub(crate) struct Job {
    pub words: Vec<u32>,
    pub entry: Vec<u8>,
    pub needs: DeviceNeeds,
    pub device: Option<String>,
    pub groups: [u32; 3],
    pub local: [u32; 3],
    /// A kernel's `WorkDim`.
    pub dimensions: u32,
    /// The buffers of one array follow each other.
    pub buffers: Vec<Buffer>,
}

impl Job {
    /// The invocations of one workgroup.
    fn workgroup_size(&self) -> u64 {
        self.local.map(u64::from).into_iter().fold(1, u64::saturating_mul)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Buffer {
    /// Never [`Delivery::SpecConstant`], whose value is in the module already.
    pub delivery: Delivery,
    /// The contents, which may lack trailing zeros, so that an empty log or output costs nothing to pass.
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
    pub size: u64,
    pub is_read_back: bool,
}

impl Buffer {
    fn set_contents(&mut self, contents: &[u8]) {
        const STEP: usize = 4096;
        let blank_steps = contents.rchunks(STEP).take_while(|step| **step == [0; STEP][..step.len()]).count();
        self.bytes = contents[..contents.len().saturating_sub(blank_steps * STEP)].into();
    }
}

#[derive(Serialize, Deserialize)]
enum Request {
    Run(Api, Box<Job>),
    List(Api),
}

#[derive(Default, Serialize, Deserialize)]
struct Reply {
    buffers: Vec<Buffer>,
    devices: Vec<String>,
}

impl Request {
    fn serve(self) -> Result<Reply, Failure> {
        let ran = |buffers| Reply { buffers, ..Reply::default() };
        let listed = |devices| Reply { devices, ..Reply::default() };
        match self {
            Self::Run(Api::Vulkan, job) => vulkan::run(*job).map(ran),
            Self::Run(Api::OpenCl, job) => opencl::run(*job).map(ran),
            Self::List(Api::Vulkan) => vulkan::list().map(listed),
            Self::List(Api::OpenCl) => opencl::list().map(listed),
        }
    }
}

/// Returns the job's buffers as the run has left them.
pub fn run(api: Api, job: Job, child: Option<&Isolation>) -> Result<(Vec<Buffer>, DriverOutput), Failure> {
    let request = Request::Run(api, Box::new(job));
    let (reply, printed) = match child {
        Some(child) => child.ask(request)?,
        None => (request.serve()?, DriverOutput::default()),
    };
    Ok((reply.buffers, printed))
}

/// A line for each device, in the order of their numbers.
pub fn list_devices(api: Api, isolation: &Isolation) -> Result<Vec<String>, Error> {
    Ok(isolation.ask(Request::List(api))?.0.devices)
}

/// The devices that `wanted` allows, by number or by a part of the name. There is at least one.
fn candidates<D>(all: Vec<D>, describe: fn(&D) -> String, wanted: Option<&str>) -> Result<Vec<D>, Failure> {
    let Some(wanted) = wanted else { return Ok(all) };
    let lines = Vec::from_iter(all.iter().map(describe));
    let fits = |number: usize| match wanted.parse::<usize>() {
        Ok(wanted) if wanted < lines.len().max(10) => wanted == number,
        _ => lines[number].to_lowercase().contains(&wanted.to_lowercase()),
    };
    let fitting =
        Vec::from_iter((0..).zip(all).filter_map(|(number, device)| fits(number).then_some(device)));
    if fitting.is_empty() {
        let listed = lines.iter().enumerate().map(|(number, line)| format!("{number}: {line}"));
        return Err(failure!("no device is `{wanted}`; those for this module are:").notes(listed));
    }
    Ok(fitting)
}
