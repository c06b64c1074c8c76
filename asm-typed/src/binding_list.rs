//! Turns a module's variables into the bindings of a layout. Rust may supply their numbers, so rustc has to work this out.

use crate::Binding;
use crate::DescriptorKind::{self, CombinedImageSampler, SampledImage, Sampler};

/// At most `N` bindings, by set and binding.
#[doc(hidden)]
#[derive(Debug)]
pub struct BindingList<const N: usize> {
    bindings: [Binding; N],
    length: usize,
}

impl<const N: usize> BindingList<N> {
    /// Variables that one descriptor can serve give one binding. This takes linear time if they are already sorted.
    pub const fn of(variables: [Binding; N]) -> Self {
        let mut list = Self { bindings: variables, length: 0 };
        let mut next = 0;
        while next < N {
            list.add(variables[next]);
            next += 1;
        }
        list
    }

    pub const fn as_slice(&self) -> &[Binding] {
        self.bindings.split_at(self.length).0
    }

    const fn add(&mut self, new: Binding) {
        let mut place = self.length;
        while place > 0 && key(self.bindings[place - 1]) > key(new) {
            place -= 1;
        }
        let mut after_earlier = place;
        while after_earlier > 0 && key(self.bindings[after_earlier - 1]) == key(new) {
            let earlier = &mut self.bindings[after_earlier - 1];
            if let Some(kind) = common_kind(earlier.kind, new.kind) {
                earlier.kind = kind;
                earlier.count = larger_count(earlier.count, new.count);
                return;
            }
            after_earlier -= 1;
        }
        let mut gap = self.length;
        while gap > place {
            self.bindings[gap] = self.bindings[gap - 1];
            gap -= 1;
        }
        self.bindings[place] = new;
        self.length += 1;
    }
}

const fn key(binding: Binding) -> u64 {
    (binding.set as u64) << 32 | binding.binding as u64
}

/// By "Combined Image Sampler" in Vulkan's specification, such a descriptor also serves an image and a sampler that share its binding.
const fn common_kind(a: DescriptorKind, b: DescriptorKind) -> Option<DescriptorKind> {
    match (a, b) {
        _ if a as i32 == b as i32 => Some(a),
        (Sampler | SampledImage | CombinedImageSampler, Sampler | SampledImage | CombinedImageSampler) => {
            Some(CombinedImageSampler)
        }
        _ => None,
    }
}

/// A count that the host chooses is the larger.
const fn larger_count(a: Option<u32>, b: Option<u32>) -> Option<u32> {
    let (Some(a), Some(b)) = (a, b) else { return None };
    Some(if a > b { a } else { b })
}
