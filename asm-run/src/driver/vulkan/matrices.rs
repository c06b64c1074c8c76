//! Checks a shader's cooperative matrices against the sizes and component types that a device lists.

use std::ffi::c_void;
use std::{fmt, mem, ptr};

use ash::vk::{self, ComponentTypeKHR as Component};

use super::adapter::Adapter;
use super::requirements::Enabled;
use crate::driver::Pipeline;
use crate::program::{CooperativeMatrix, MatrixProduct};
use spirv_asm_core::grammar::{CooperativeMatrixUse as Use, Enumerant};

const OFFERS_SHOWN: usize = 12;

/// A multiplication that a device has. It is laid out as `VkCooperativeMatrixFlexibleDimensionsPropertiesNV`, which
/// is newer than `ash`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Properties {
    structure_type: vk::StructureType,
    next: *mut c_void,
    /// M, N and K.
    sizes: [u32; 3],
    /// Those of A, B, C and the result.
    components: [Component; 4],
    saturates: vk::Bool32,
    scope: vk::ScopeKHR,
    /// The size that a workgroup must have, if the scope is the workgroup.
    workgroup_invocations: u32,
}

impl Properties {
    const BLANK: Self = Self {
        structure_type: vk::StructureType::from_raw(1_000_593_001),
        next: ptr::null_mut(),
        sizes: [0; 3],
        components: [Component::FLOAT16; 4],
        saturates: vk::FALSE,
        scope: vk::ScopeKHR::SUBGROUP,
        workgroup_invocations: 0,
    };
}

#[derive(Clone, Copy)]
struct Offer {
    properties: Properties,
    /// Whether any multiples of the sizes will do.
    is_flexible: bool,
}

impl Offer {
    /// The multiplication with the sizes that are listed.
    fn product(&self) -> MatrixProduct {
        let Properties { sizes: [m, n, k], components: [a, b, c, result], saturates, scope, .. } =
            self.properties;
        let scope = scope.as_raw() as u32;
        let matrix = |usage: Use, rows, columns, component: Component| CooperativeMatrix {
            component: component.as_raw(),
            scope,
            rows,
            columns,
            usage: usage.word(),
        };
        let matrices = [
            matrix(Use::MatrixAKHR, m, k, a),
            matrix(Use::MatrixBKHR, k, n, b),
            matrix(Use::MatrixAccumulatorKHR, m, n, c),
            matrix(Use::MatrixAccumulatorKHR, m, n, result),
        ];
        MatrixProduct { matrices, saturates: saturates != 0 }
    }

    /// Whether `matrix` can stand for `offered`, which is one of this offer's. The signs of integers are not compared.
    fn takes(&self, matrix: &CooperativeMatrix, offered: &CooperativeMatrix) -> bool {
        let fits = |size: u32, offered| {
            if self.is_flexible { size.checked_rem(offered) == Some(0) } else { size == offered }
        };
        matrix.usage == offered.usage
            && matrix.scope == offered.scope
            && fits(matrix.rows, offered.rows)
            && fits(matrix.columns, offered.columns)
            && unsigned(matrix.component) == unsigned(offered.component)
    }

    fn computes(&self, product: &MatrixProduct) -> bool {
        let MatrixProduct { matrices, saturates } = self.product();
        let fits = |(matrix, offered): (&CooperativeMatrix, &CooperativeMatrix)| {
            self.takes(matrix, offered) && matrix.component == offered.component
        };
        product.saturates == saturates && product.matrices.iter().zip(&matrices).all(fits)
    }
}

/// The sign of an integer type means nothing until an instruction gives it one.
fn unsigned(component: i32) -> Component {
    match Component::from_raw(component) {
        Component::SINT8 => Component::UINT8,
        Component::SINT16 => Component::UINT16,
        Component::SINT32 => Component::UINT32,
        Component::SINT64 => Component::UINT64,
        other => other,
    }
}

/// Turns on what the pipeline's matrices need. Returns what the device lacks, as ends of sentences that start with its name.
pub(super) fn enable(
    adapter: &Adapter<'_>,
    enabled: &mut Enabled,
    pipeline: &Pipeline,
    subgroup_size: u32,
) -> Vec<String> {
    let needs = &pipeline.needs;
    if needs.matrices.is_empty() || !adapter.has_extension("VK_KHR_cooperative_matrix") {
        return Vec::new();
    }
    let has_scope =
        |scope: vk::ScopeKHR| needs.matrices.iter().any(|matrix| matrix.scope == scope.as_raw() as u32);
    let mut lacks = Vec::new();
    let feature = "cooperativeMatrixWorkgroupScope";
    if has_scope(vk::ScopeKHR::WORKGROUP) && !enabled.take_feature(adapter, feature) {
        lacks.push(format!("lacks `{feature}`, which a cooperative matrix of a workgroup needs"));
    }
    if has_scope(vk::ScopeKHR::SUBGROUP) && pipeline.local[0].checked_rem(subgroup_size) != Some(0) {
        lacks.push(format!(
            "has subgroups of {subgroup_size} invocations, so with cooperative matrices a workgroup's size along x must be a multiple of that, not {}",
            pipeline.local[0]
        ));
    } else if needs.minor_version < 6 && !enabled.take_feature(adapter, "computeFullSubgroups") {
        lacks.push("lacks `computeFullSubgroups`, which cooperative matrices need before SPIR-V 1.6".into());
    }

    let mut offers = fixed_offers(adapter);
    if enabled.take_feature(adapter, "cooperativeMatrixFlexibleDimensions") {
        let invocations = pipeline.workgroup_size();
        offers.extend(flexible_offers(adapter).into_iter().filter(|Offer { properties, .. }| {
            properties.scope != vk::ScopeKHR::WORKGROUP
                || invocations == u64::from(properties.workgroup_invocations)
        }));
    }
    let is_offered = |matrix: &CooperativeMatrix| {
        offers.iter().any(|offer| offer.product().matrices.iter().any(|offered| offer.takes(matrix, offered)))
    };
    let missing = if let Some(matrix) = needs.matrices.iter().find(|matrix| !is_offered(matrix)) {
        let usage = match Use::from_word(matrix.usage) {
            Some(Use::MatrixAKHR) => "A",
            Some(Use::MatrixBKHR) => "B",
            _ => "an accumulator",
        };
        format!("lacks the cooperative matrix {matrix} as {usage}")
    } else if let Some(product) =
        needs.matrix_products.iter().find(|product| !offers.iter().any(|offer| offer.computes(product)))
    {
        format!("lacks the cooperative matrix product {product}")
    } else {
        return lacks;
    };
    lacks.push(missing);
    lacks.extend(offers.iter().take(OFFERS_SHOWN).map(|offer| format!("has {offer}")));
    lacks
}

fn fixed_offers(adapter: &Adapter<'_>) -> Vec<Offer> {
    let calls = ash::khr::cooperative_matrix::Instance::new(adapter.loader, adapter.instance);
    // SAFETY: the device has the extension.
    let listed = unsafe { calls.get_physical_device_cooperative_matrix_properties(adapter.handle) };
    let offer = |listing: &vk::CooperativeMatrixPropertiesKHR<'_>| Offer {
        properties: Properties {
            sizes: [listing.m_size, listing.n_size, listing.k_size],
            components: [listing.a_type, listing.b_type, listing.c_type, listing.result_type],
            saturates: listing.saturating_accumulation,
            scope: listing.scope,
            ..Properties::BLANK
        },
        is_flexible: false,
    };
    listed.unwrap_or_default().iter().map(offer).collect()
}

/// The device must have `VK_NV_cooperative_matrix2`.
fn flexible_offers(adapter: &Adapter<'_>) -> Vec<Offer> {
    type List = unsafe extern "system" fn(vk::PhysicalDevice, *mut u32, *mut Properties) -> vk::Result;
    let name = c"vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV";
    // SAFETY: the function has this signature, and it writes at most `count` structs.
    unsafe {
        let address = adapter.loader.get_instance_proc_addr(adapter.instance.handle(), name.as_ptr());
        let Some(list) = address else { return Vec::new() };
        let list = mem::transmute::<unsafe extern "system" fn(), List>(list);
        let mut count = 0;
        let _ = list(adapter.handle, &raw mut count, ptr::null_mut());
        let mut listed = vec![Properties::BLANK; count as usize];
        if list(adapter.handle, &raw mut count, listed.as_mut_ptr()) != vk::Result::SUCCESS {
            return Vec::new();
        }
        listed.truncate(count as usize);
        listed.into_iter().map(|properties| Offer { properties, is_flexible: true }).collect()
    }
}

impl fmt::Display for Offer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scope = if self.properties.scope == vk::ScopeKHR::WORKGROUP { ", for a workgroup" } else { "" };
        let multiples = if self.is_flexible { ", and multiples of those sizes" } else { "" };
        write!(f, "{}{scope}{multiples}", self.product())
    }
}
