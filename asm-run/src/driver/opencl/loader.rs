//! Lists OpenCL's devices, or says whether the loader or a driver is missing, and why.

use std::path::{Path, PathBuf};
use std::{env, fs};

use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, Device};
use opencl3::platform::get_platforms;

use crate::error::{Failure, FailureKind};

/// Where a loader on Linux finds the `.icd` files that name the drivers, unless [`VENDORS_VARIABLE`] says otherwise.
const VENDORS: &str = "/etc/OpenCL/vendors";
const VENDORS_VARIABLE: &str = "OCL_ICD_VENDORS";

/// GPUs come first. There is at least one.
pub(super) fn devices() -> Result<Vec<Device>, Failure> {
    if let Err(error) = cl3::load_library() {
        return Err(Failure::new("the OpenCL loader could not be loaded")
            .of_kind(FailureKind::NoDriver)
            .note(error.to_string())
            .note("install the loader (Debian's `ocl-icd-libopencl1`), and a driver that takes SPIR-V, such as PoCL"));
    }
    let platforms = get_platforms().unwrap_or_default();
    let ids =
        platforms.iter().flat_map(|platform| platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default());
    let mut devices = Vec::from_iter(ids.map(Device::new));
    devices.sort_by_key(|device| device.dev_type().unwrap_or(0) & CL_DEVICE_TYPE_GPU == 0);
    if !devices.is_empty() {
        return Ok(devices);
    }
    let failure = if platforms.is_empty() {
        Failure::new("the OpenCL loader is installed, but it found no driver that loads")
            .notes(why_no_driver())
    } else {
        let names = platforms.iter().filter_map(|platform| platform.name().ok());
        Failure::new("no OpenCL driver has a device")
            .notes(names.map(|name| format!("{name} is loaded, and lists none")))
    };
    Err(failure.of_kind(FailureKind::NoDriver).note("install a driver that takes SPIR-V. PoCL runs on any CPU: install conda-forge's `pocl-cpu`, and set OCL_ICD_VENDORS to its `etc/OpenCL/vendors`"))
}

/// The loader gives no reasons, so this looks where it has looked.
fn why_no_driver() -> Vec<String> {
    // Windows lists its drivers in the registry, and macOS has only its own.
    if cfg!(any(windows, target_os = "macos")) {
        return Vec::new();
    }
    let given = env::var_os(VENDORS_VARIABLE).filter(|value| !value.is_empty()).map(PathBuf::from);
    let place = given.as_deref().unwrap_or(Path::new(VENDORS));
    let subject = match given {
        Some(_) => format!("{VENDORS_VARIABLE} limits the loader to `{}`", place.display()),
        None => format!("the loader looks in `{VENDORS}`"),
    };
    let is_icd = |path: &Path| path.extension().is_some_and(|extension| extension == "icd");
    match fs::read_dir(place) {
        Ok(entries) => {
            let mut files =
                Vec::from_iter(entries.flatten().map(|entry| entry.path()).filter(|path| is_icd(path)));
            files.sort();
            if files.is_empty() {
                return vec![format!("{subject}, which has no `.icd` file")];
            }
            files.iter().map(|file| why_file_gives_no_driver(file)).collect()
        }
        Err(_) if !place.exists() => vec![format!("{subject}, which does not exist")],
        Err(_) if is_icd(place) => vec![subject, why_file_gives_no_driver(place)],
        Err(_) => vec![format!("{subject}, {}", why_library_is_no_driver(place))],
    }
}

fn why_file_gives_no_driver(icd: &Path) -> String {
    match fs::read_to_string(icd) {
        Ok(text) => {
            let library = text.lines().next().unwrap_or_default().trim();
            format!("`{}` names `{library}`, {}", icd.display(), why_library_is_no_driver(Path::new(library)))
        }
        Err(error) => format!("`{}` cannot be read: {error}", icd.display()),
    }
}

fn why_library_is_no_driver(library: &Path) -> String {
    // SAFETY: it is installed as a driver, so the loader has just tried the same.
    match unsafe { libloading::Library::new(library) } {
        Ok(library) => {
            // A driver may have started threads.
            std::mem::forget(library);
            "which loads, but offers no platform".into()
        }
        Err(error) => format!("which does not load: {error}"),
    }
}
