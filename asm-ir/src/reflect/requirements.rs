//! What a Vulkan device needs for a version of SPIR-V, a capability or an extension.
//!
//! `requirements.txt` has the facts of `vk.xml`, and a test compares the two. Each line has a kind, a name, and
//! the ways to have it. A way is a gate, which is a version or an extension, and perhaps what must be true behind it.

use std::sync::LazyLock;

use super::DeviceFeature;
use spirv_asm_core::compiled_once::collect_vec;
use spirv_asm_core::grammar::{Capability, Enumerant};

pub const TABLE: &str = include_str!("requirements.txt");

#[derive(Clone, Copy)]
pub struct Way {
    /// A version of Vulkan, such as `1.2`, or an extension.
    pub gate: &'static str,
    /// The name of the feature or of the subgroup operation, or else the gate.
    pub name: &'static str,
    pub condition: Condition,
}

#[derive(Clone, Copy)]
pub enum Condition {
    None,
    Feature { structure_type: i32, index: usize },
    SubgroupOperation(u32),
}

impl Way {
    /// `GATE`, `GATE:FEATURE:STRUCTURE_TYPE:INDEX` or `GATE:OPERATION:BIT`.
    pub fn parse(text: &'static str) -> Option<Self> {
        let (gate, name, condition) = match collect_vec(text.split(':'))[..] {
            [gate, name, bit] => (gate, name, Condition::SubgroupOperation(bit.parse().ok()?)),
            [gate, name, structure_type, index] => {
                let structure_type = structure_type.parse().ok()?;
                (gate, name, Condition::Feature { structure_type, index: index.parse().ok()? })
            }
            _ => (text, text, Condition::None),
        };
        Some(Self { gate, name, condition })
    }

    pub fn minor_version(self) -> Option<u32> {
        self.gate.strip_prefix("1.")?.parse().ok()
    }

    /// Whether it asks for nothing but a version of Vulkan.
    pub fn is_version(self) -> bool {
        matches!(self.condition, Condition::None) && self.minor_version().is_some()
    }

    pub fn title(self) -> String {
        if self.is_version() { format!("Vulkan {}", self.gate) } else { self.name.into() }
    }
}

/// Each line's kind, name and ways. A capability has its main name, where the registry has an alias.
static ROWS: LazyLock<Vec<[&str; 3]>> = LazyLock::new(|| {
    collect_vec(TABLE.lines().filter_map(|line| {
        let (kind, rest) = line.split_once(' ')?;
        let (name, ways) = rest.split_once(' ')?;
        let capability = Capability::from_name(name.as_bytes()).filter(|_| kind == "capability");
        Some([kind, capability.map_or(name, Capability::name), ways])
    }))
});

/// The ways in the rows of a kind, such as `capability`, that have this name.
pub fn ways(kind: &str, name: &str) -> Vec<Way> {
    let mut found = Vec::new();
    for [.., ways] in ROWS.iter().filter(|row| row[1] == name && row[0] == kind) {
        found.append(&mut collect_vec(ways.split(' ').filter_map(Way::parse)));
    }
    found
}

/// The ways to a feature. It has a row of its own, unless that of a capability names it.
pub fn feature_ways(name: &str) -> Vec<Way> {
    let texts = TABLE.split_ascii_whitespace().filter(|text| text.split(':').nth(1) == Some(name));
    collect_vec(texts.filter_map(Way::parse))
}

/// The name of each feature that has a way. It may be listed several times.
#[inline] // The macros do not need it.
pub fn feature_names() -> Vec<&'static str> {
    let ways = TABLE.split_ascii_whitespace().filter_map(Way::parse);
    ways.filter(|way| matches!(way.condition, Condition::Feature { .. })).map(|way| way.name).collect()
}

/// For SPIR-V 1.`minor_version`, each capability and each extension: the ways to have it, and how a message names it.
/// Vulkan lacks a capability that has no way.
pub fn declared_needs(
    minor_version: u8,
    capabilities: &[Capability],
    extensions: &[String],
) -> Vec<(Vec<Way>, String)> {
    let gates: &[_] = match minor_version {
        0 => &["1.0"],
        1..=3 => &["1.1"],
        4 => &["1.2", "VK_KHR_spirv_1_4"],
        5 => &["1.2"],
        _ => &["1.3"],
    };
    let mut needs = vec![(
        collect_vec(gates.iter().filter_map(|gate| Way::parse(gate))),
        format!("SPIR-V 1.{minor_version}"),
    )];
    for capability in capabilities {
        needs.push((ways("capability", capability.name()), format!("the capability `{capability}`")));
    }
    for name in extensions {
        let ways = ways("extension", name);
        // The registry omits some that need nothing, such as `SPV_KHR_no_integer_wrap_decoration`.
        needs.extend((!ways.is_empty()).then(|| (ways, format!("the extension `{name}`"))));
    }
    needs
}

impl DeviceFeature {
    /// One of [`declared_needs`]. `None` if every device has it.
    #[doc(hidden)]
    pub fn for_declared(ways: &[Way], cause: &str) -> Option<Self> {
        let mut any_of = Vec::new();
        for way in ways {
            if way.is_version() && way.minor_version() == Some(0) {
                return None;
            } else if !any_of.contains(&way.title()) {
                any_of.push(way.title());
            }
        }
        Some(Self { any_of, cause: cause.into() })
    }
}
