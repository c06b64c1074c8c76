//! The table of what each capability and extension needs of a Vulkan device says what `vk.xml` says.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::{env, fs};

use roxmltree::{Document, Node};

/// The features that no capability stands for, besides those of Vulkan 1.0. A script may ask for any of them.
const FEATURES: &[&str] = &[
    "accelerationStructure",
    "computeFullSubgroups",
    "cooperativeMatrixFlexibleDimensions",
    "cooperativeMatrixWorkgroupScope",
    "depthClampZeroOne",
    "indexTypeUint8",
    "maintenance4",
    "maintenance9",
    "robustBufferAccess2",
    "scalarBlockLayout",
    "shaderBufferFloat16Atomics",
    "shaderBufferFloat32Atomics",
    "shaderBufferFloat64Atomics",
    "shaderDeviceClock",
    "shaderImageFloat32Atomics",
    "shaderMaximalReconvergence",
    "shaderRelaxedExtendedInstruction",
    "shaderSharedFloat16Atomics",
    "shaderSharedFloat32Atomics",
    "shaderSharedFloat64Atomics",
    "shaderSubgroupClock",
    "shaderSubgroupExtendedTypes",
    "shaderSubgroupRotateClustered",
    "shaderSubgroupUniformControlFlow",
    "shaderUniformBufferUnsizedArray",
    "shaderZeroInitializeWorkgroupMemory",
    "subgroupBroadcastDynamicId",
    "subgroupSizeControl",
    "uniformBufferStandardLayout",
    "vulkanMemoryModelAvailabilityVisibilityChains",
    "workgroupMemoryExplicitLayoutScalarBlockLayout",
];

/// The struct that has the features of each version, and the version that brought it.
const CORE_STRUCTS: [(&str, &str); 4] = [
    ("VkPhysicalDeviceFeatures", "1.0"),
    ("VkPhysicalDeviceVulkan12Features", "1.2"),
    ("VkPhysicalDeviceVulkan13Features", "1.3"),
    ("VkPhysicalDeviceVulkan14Features", "1.4"),
];

#[test]
#[ignore = "needs SPIRV_ASM_VK_XML, Vulkan's registry in version 1.4.350"]
fn the_table_of_requirements_is_that_of_the_registry() {
    let text = fs::read_to_string(env::var("SPIRV_ASM_VK_XML").expect("SPIRV_ASM_VK_XML is set")).unwrap();
    let document = Document::parse(&text).unwrap();
    let table = Registry::of(&document).table();
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../asm-ir/src/reflect/requirements.txt");
    if env::var_os("SPIRV_ASM_BLESS").is_some() {
        fs::write(&path, &table).unwrap();
    }
    assert_eq!(Vec::from_iter(fs::read_to_string(path).unwrap().lines()), Vec::from_iter(table.lines()));
}

struct Registry<'a> {
    root: Node<'a, 'a>,
    structs: HashMap<&'a str, Node<'a, 'a>>,
    /// The device extensions of Vulkan, in the registry's order.
    extensions: Vec<Node<'a, 'a>>,
    /// The enumerants that have a value of their own or are an alias.
    enumerants: HashMap<&'a str, Node<'a, 'a>>,
}

fn name<'a>(node: Node<'a, '_>) -> &'a str {
    node.attribute("name").unwrap_or_default()
}

fn gate(requirement: &str) -> String {
    requirement.strip_prefix("VK_VERSION_").map_or(requirement.into(), |version| version.replace('_', "."))
}

impl<'a> Registry<'a> {
    fn of(document: &'a Document<'a>) -> Self {
        let tagged = |tag| document.descendants().filter(move |it| it.has_tag_name(tag));
        let is_for_devices = |it: &Node<'_, '_>| {
            it.attribute("type") == Some("device")
                && it.attribute("supported").unwrap().split(',').any(|api| api == "vulkan")
        };
        let has_value = |it: &Node<'_, '_>| {
            ["value", "offset", "bitpos", "alias"].iter().any(|key| it.has_attribute(*key))
        };
        Self {
            root: document.root(),
            structs: tagged("type")
                .filter(|it| it.attribute("category") == Some("struct"))
                .map(|it| (name(it), it))
                .collect(),
            extensions: tagged("extension").filter(is_for_devices).collect(),
            enumerants: tagged("enum").filter(has_value).map(|it| (name(it), it)).collect(),
        }
    }

    fn table(&self) -> String {
        let mut rows = Vec::new();
        for (kind, tag) in [("capability", "spirvcapability"), ("extension", "spirvextension")] {
            for entry in self.root.descendants().filter(|it| it.has_tag_name(tag)) {
                let ways = entry.children().filter(Node::is_element).flat_map(|enable| self.ways(enable));
                rows.push((kind, name(entry), Vec::from_iter(ways)));
            }
        }
        let listed = BTreeSet::from_iter(
            rows.iter().flat_map(|row| &row.2).filter_map(|way| Some(way.split(':').nth(1)?.to_owned())),
        );
        let first_features =
            self.structs["VkPhysicalDeviceFeatures"].descendants().filter(|node| node.has_tag_name("name"));
        let unlisted =
            first_features.filter_map(|node| node.text()).filter(|&feature| !listed.contains(feature));
        for feature in FEATURES.iter().copied().chain(unlisted) {
            let in_core =
                CORE_STRUCTS.iter().filter_map(|(own, version)| self.feature(version, own, feature));
            let in_extensions =
                self.extensions.iter().filter_map(|&it| self.feature_of_extension(name(it), feature));
            rows.push(("feature", feature, in_core.chain(in_extensions).collect()));
        }
        let gates = rows.iter().flat_map(|row| &row.2).filter_map(|way| way.split(':').next());
        let mut pending =
            Vec::from_iter(gates.chain(["VK_KHR_spirv_1_4"]).filter_map(|gate| self.extension(gate)));
        let mut dependencies = BTreeSet::new();
        while let Some(extension) = pending.pop() {
            let needed = extension.attribute("depends").unwrap_or_default().split(['+', ',', '(', ')']);
            let needed = Vec::from_iter(needed.filter_map(|it| self.extension(it)));
            if !needed.is_empty()
                && dependencies.insert((
                    "depends",
                    name(extension),
                    needed.iter().map(|&it| name(it).into()).collect(),
                ))
            {
                let version = |it: Node<'_, '_>| {
                    it.attribute("promotedto").filter(|it| it.starts_with("VK_VERSION")).map(gate)
                };
                dependencies
                    .extend(needed.iter().filter_map(|&it| Some(("promoted", name(it), vec![version(it)?]))));
                pending.extend(needed);
            }
        }
        let line = |(kind, name, ways): (&str, &str, Vec<String>)| {
            let mut seen = BTreeSet::new();
            format!(
                "{kind} {name} {}\n",
                Vec::from_iter(ways.into_iter().filter(|way| seen.insert(way.clone()))).join(" ")
            )
        };
        rows.into_iter().chain(dependencies).filter(|row| !row.2.is_empty()).map(line).collect()
    }

    fn ways(&self, enable: Node<'_, '_>) -> Vec<String> {
        let gates =
            enable.attribute("requires").or(enable.attribute("version")).or(enable.attribute("extension"));
        let way = |gate: String| match (enable.attribute("feature"), enable.attribute("value")) {
            (Some(feature), _) if gate.starts_with("VK_") => self.feature_of_extension(&gate, feature),
            (Some(feature), _) => self.feature(&gate, enable.attribute("struct")?, feature),
            (_, Some(bit)) if bit.starts_with("VK_SUBGROUP") => {
                Some(format!("{gate}:{bit}:{}", self.value(bit)))
            }
            // The widths of float controls are asked for one by one.
            _ => Some(gate),
        };
        gates.unwrap().split(',').map(gate).filter_map(way).collect()
    }

    fn extension(&self, wanted: &str) -> Option<Node<'a, 'a>> {
        self.extensions.iter().copied().find(|&it| name(it) == wanted)
    }

    fn feature_of_extension(&self, extension: &str, feature: &str) -> Option<String> {
        let types = self.extension(extension)?.descendants().filter(|it| it.has_tag_name("type"));
        types
            .map(name)
            .filter(|it| it.contains("Features"))
            .find_map(|it| self.feature(extension, it, feature))
    }

    fn feature(&self, gate: &str, struct_name: &str, feature: &str) -> Option<String> {
        let declaration = self.structs.get(struct_name)?;
        if let Some(alias) = declaration.attribute("alias") {
            return self.feature(gate, alias, feature);
        }
        let members = || declaration.children().filter(|it| it.has_tag_name("member"));
        let text_of = |member: Node<'a, 'a>, tag| {
            member.children().find(|it| it.has_tag_name(tag)).and_then(|it| it.text())
        };
        let mut features = members().filter(|&it| text_of(it, "type") == Some("VkBool32"));
        let index = features.position(|it| text_of(it, "name") == Some(feature))?;
        // The features of Vulkan 1.0 directly follow the header of this struct.
        let structure_type =
            members().next()?.attribute("values").unwrap_or("VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2");
        Some(format!("{gate}:{feature}:{}:{index}", self.value(structure_type)))
    }

    /// An extension's enumerants are numbered from 1,000,000,000, in blocks of 1,000.
    fn value(&self, enumerant: &str) -> u32 {
        let node = self.enumerants[enumerant];
        let number = |key| node.attribute(key).map(|text| text.parse::<u32>().unwrap());
        let extension =
            || number("extnumber").or_else(|| node.parent()?.parent()?.attribute("number")?.parse().ok());
        let in_block = || Some(1_000_000_000 + (extension()? - 1) * 1000 + number("offset")?);
        let own = number("value").or(number("bitpos").map(|bit| 1 << bit)).or_else(in_block);
        own.unwrap_or_else(|| self.value(node.attribute("alias").unwrap()))
    }
}
