//! Finds Vulkan's loader, and says why there is no loader or no driver.

use std::env;
use std::ffi::{OsString, c_void};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

use ash::{Entry, vk};

use crate::error::{Failure, FailureKind};

/// The loader is never unloaded, since a driver's threads may outlive its instance. The error has a line for each
/// place that was tried.
static LOADER: LazyLock<Result<Entry, Vec<String>>> = LazyLock::new(load);

/// Each replaces the loader's own search by a list of drivers' manifests. The first that is set counts.
const DRIVER_VARIABLES: [&str; 2] = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"];

const MESSAGES_SHOWN: usize = 8;

pub(super) fn loader() -> Result<&'static Entry, Failure> {
    LOADER.as_ref().map_err(|reasons| {
        let advice = match env::consts::OS {
            "macos" => "install Homebrew's `vulkan-loader` and `molten-vk`, or the Vulkan SDK",
            "windows" => "install your GPU's driver, which brings the loader",
            _ => "install the loader (Debian's `libvulkan1`), and your GPU's Vulkan driver or lavapipe",
        };
        Failure::new("the Vulkan loader could not be loaded")
            .of_kind(FailureKind::NoDriver)
            .notes(reasons.clone())
            .note(advice)
    })
}

fn load() -> Result<Entry, Vec<String>> {
    // SAFETY, for both calls: the library is a Vulkan loader that is installed on this system.
    let mut reasons = match unsafe { Entry::load() } {
        Ok(entry) => return Ok(entry),
        Err(error) => vec![error.to_string()],
    };
    for path in unsearched_loaders(env::consts::OS, |name| env::var_os(name)) {
        match unsafe { Entry::load_from(&path) } {
            Ok(entry) => return Ok(entry),
            Err(error) if path.exists() => reasons.push(error.to_string()),
            Err(_) => reasons.push(format!("there is no {}", path.display())),
        }
    }
    Err(reasons)
}

/// Where a loader is usually installed and the system's dynamic linker does not look. On macOS those are the
/// directories of the Vulkan SDK and of Homebrew.
fn unsearched_loaders(os: &str, variable: impl Fn(&str) -> Option<OsString>) -> Vec<PathBuf> {
    if os != "macos" {
        return Vec::new();
    }
    let named = ["VULKAN_SDK", "HOMEBREW_PREFIX"].into_iter().filter_map(variable);
    let prefixes =
        named.filter(|prefix| !prefix.is_empty()).chain(["/opt/homebrew", "/usr/local"].map(OsString::from));
    prefixes.map(|prefix| Path::new(&prefix).join("lib/libvulkan.1.dylib")).collect()
}

/// The error for a loader that is there, and offers no device.
pub(super) fn no_driver(loader: &Entry, message: &str) -> Failure {
    let complaints = complaints(loader).into_iter().take(MESSAGES_SHOWN);
    Failure::new(message).of_kind(FailureKind::NoDriver)
        .notes(restriction())
        .notes(complaints.map(|complaint| format!("the loader says: {complaint}")))
        .note("install the Vulkan driver of your GPU, or lavapipe, which runs on any CPU: it is in Debian's `mesa-vulkan-drivers` and conda-forge's `mesa-lavapipe`")
}

/// What the environment says about which drivers to load.
fn restriction() -> Vec<String> {
    let first_set = DRIVER_VARIABLES.into_iter().find_map(|name| Some((name, env::var_os(name)?)));
    let Some((name, list)) = first_set else { return Vec::new() };
    let describe = |path: PathBuf| {
        let fault = if path.exists() { "" } else { ", which does not exist" };
        format!("{name} limits the loader to `{}`{fault}", path.display())
    };
    env::split_paths(&list).take(MESSAGES_SHOWN).map(describe).collect()
}

/// The errors and warnings that the loader and the drivers give while an instance is made.
fn complaints(loader: &Entry) -> Vec<String> {
    use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
    let messages = Mutex::new(Vec::<String>::new());
    let mut messenger = vk::DebugUtilsMessengerCreateInfoEXT::default()
        .message_severity(Severity::ERROR | Severity::WARNING)
        .message_type(vk::DebugUtilsMessageTypeFlagsEXT::GENERAL)
        .pfn_user_callback(Some(keep_message))
        .user_data((&raw const messages).cast_mut().cast());
    let extensions = [ash::ext::debug_utils::NAME.as_ptr()];
    let info =
        vk::InstanceCreateInfo::default().enabled_extension_names(&extensions).push_next(&mut messenger);
    // SAFETY: all that `info` points to, and `messages`, outlive the instance, and nothing is made from it.
    unsafe {
        if let Ok(instance) = loader.create_instance(&info, None) {
            instance.destroy_instance(None);
        }
    }
    let mut messages = messages.into_inner().unwrap_or_default();
    messages.dedup();
    messages
}

/// `messages` must point to a `Mutex<Vec<String>>`.
unsafe extern "system" fn keep_message(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    messages: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the loader passes valid data, and the pointer that `complaints` gave it.
    let message = unsafe { (*data).message_as_c_str() };
    let messages = unsafe { &*messages.cast::<Mutex<Vec<String>>>() };
    if let Some((message, mut messages)) = message.zip(messages.lock().ok()) {
        messages.push(message.to_string_lossy().trim().into());
    }
    vk::FALSE
}

#[test]
fn on_macos_the_loaders_of_the_sdk_and_of_homebrew_are_tried() {
    let variable = |name: &str| (name == "VULKAN_SDK").then(|| "/VulkanSDK/1.4/macOS".into());
    let expected = [
        "/VulkanSDK/1.4/macOS/lib/libvulkan.1.dylib",
        "/opt/homebrew/lib/libvulkan.1.dylib",
        "/usr/local/lib/libvulkan.1.dylib",
    ];
    assert_eq!(unsearched_loaders("macos", variable), expected.map(PathBuf::from));
    assert!(unsearched_loaders("linux", variable).is_empty());
}
