//! Hands a job to a driver, in this process or in a child.

mod child;
mod opencl;
mod vulkan;

pub use child::{DRIVER_PROCESS_FLAG, Isolation, serve_parent};

use serde::{Deserialize, Serialize};
use spirv_asm_core::grammar::{AddressingModel, Capability, Enumerant};

use crate::Error;
use crate::error::{Failure, failure};
use crate::program::{Api, ArgumentPassing, Delivery, DeviceNeeds};
use child::DriverOutput;

/// The note on a run that a device has given up.
const LOST_DEVICE: &str = "a loop may be endless, or the run may take longer than the GPU's watchdog allows, which is often a few seconds; a bad memory access can also cause this";

/// All that a driver is given.
#[derive(Serialize, Deserialize)]
pub(crate) struct Job {
    pub words: Vec<u32>,
    pub entry: Vec<u8>,
    pub needs: SentNeeds,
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
    pub slot: Slot,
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

/// Where a buffer goes. An argument has its position.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Slot {
    Descriptor { set: u32, binding: u32, is_uniform: bool },
    PushConstants,
    Global(u32),
    Local(u32),
    Value(u32),
}

impl Slot {
    pub fn of(delivery: Delivery) -> Option<Self> {
        Some(match delivery {
            Delivery::SpecConstant => return None,
            Delivery::Descriptor { set, binding, is_uniform, .. } => {
                Self::Descriptor { set, binding, is_uniform }
            }
            Delivery::PushConstant => Self::PushConstants,
            Delivery::Argument { position, passing: ArgumentPassing::Buffer } => Self::Global(position),
            Delivery::Argument { position, passing: ArgumentPassing::Local } => Self::Local(position),
            Delivery::Argument { position, passing: ArgumentPassing::Value } => Self::Value(position),
        })
    }
}

/// [`DeviceNeeds`] in the form that is sent to the child. Enumerants are sent by name.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct SentNeeds {
    minor_version: u8,
    address_bits: u32,
    capabilities: Vec<String>,
    extensions: Vec<String>,
    float_controls: Vec<(String, u32)>,
    /// Vulkan's features, of which any one in each list will do, with what calls for it.
    features: Vec<(Vec<String>, String)>,
    matrices: Vec<vulkan::Matrix>,
    matrix_products: Vec<vulkan::Product>,
    workgroup_bytes: u64,
    imports: Vec<String>,
    log_scope_word: Option<usize>,
}

impl SentNeeds {
    fn has_capability(&self, capability: Capability) -> bool {
        self.capabilities.iter().any(|name| name == capability.name())
    }
}

impl From<&DeviceNeeds> for SentNeeds {
    fn from(needs: &DeviceNeeds) -> Self {
        let controls = needs.float_controls.iter().map(|&(mode, width)| (mode.to_string(), width));
        let features = needs.features.iter().map(|feature| (feature.any_of.clone(), feature.cause.clone()));
        Self {
            minor_version: needs.minor_version,
            address_bits: if needs.addressing == Some(AddressingModel::Physical32) { 32 } else { 64 },
            capabilities: needs.capabilities.iter().map(Capability::to_string).collect(),
            extensions: needs.extensions.clone(),
            float_controls: controls.collect(),
            features: features.collect(),
            matrices: needs.matrices.iter().map(Into::into).collect(),
            matrix_products: needs.matrix_products.iter().map(Into::into).collect(),
            log_scope_word: needs.log_scope_word,
            workgroup_bytes: needs.workgroup_bytes,
            imports: needs.imports.clone(),
        }
    }
}

#[derive(Serialize, Deserialize)]
enum Request {
    RunOnVulkan(Job),
    RunOnOpenCl(Job),
    ListVulkan,
    ListOpenCl,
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
            Self::RunOnVulkan(job) => vulkan::run(job).map(ran),
            Self::RunOnOpenCl(job) => opencl::run(job).map(ran),
            Self::ListVulkan => vulkan::list().map(listed),
            Self::ListOpenCl => opencl::list().map(listed),
        }
    }
}

/// Returns the job's buffers as the run has left them.
pub(crate) fn run(
    api: Api,
    job: Job,
    isolation: Option<&Isolation>,
) -> Result<(Vec<Buffer>, DriverOutput), Failure> {
    let request = if api == Api::Vulkan { Request::RunOnVulkan(job) } else { Request::RunOnOpenCl(job) };
    let (reply, printed) = match isolation {
        Some(isolation) => isolation.ask(request)?,
        None => (request.serve()?, DriverOutput::default()),
    };
    Ok((reply.buffers, printed))
}

/// A line for each device, in the order of their numbers.
pub fn list_devices(api: Api, isolation: &Isolation) -> Result<Vec<String>, Error> {
    Ok(isolation.ask(if api == Api::Vulkan { Request::ListVulkan } else { Request::ListOpenCl })?.0.devices)
}

/// The devices that `wanted` allows, by number or by a part of the name. There is at least one.
fn candidates<D>(
    devices: Vec<D>,
    describe: impl Fn(&D) -> String,
    wanted: Option<&str>,
) -> Result<Vec<D>, Failure> {
    let Some(wanted) = wanted else { return Ok(devices) };
    let lines = Vec::from_iter(devices.iter().map(describe));
    let fits = |number: usize| match wanted.parse::<usize>() {
        Ok(wanted) if wanted < lines.len().max(10) => wanted == number,
        _ => lines[number].to_lowercase().contains(&wanted.to_lowercase()),
    };
    let fitting =
        Vec::from_iter((0..).zip(devices).filter_map(|(number, device)| fits(number).then_some(device)));
    if fitting.is_empty() {
        let listed = lines.iter().enumerate().map(|(number, line)| format!("{number}: {line}"));
        return Err(failure!("no device is `{wanted}`; those for this module are:").notes(listed));
    }
    Ok(fitting)
}
