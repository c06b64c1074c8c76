//! Adds an index to a pointer, and notes one that is out of bounds.

use super::Batch;
use crate::code::Index;
use crate::lanes::{CHUNK, Chunk, Mask, expanded, lanes_of};

impl Batch<'_> {
    #[inline(always)]
    pub(super) fn index(&mut self, index: &Index, mask: &Mask) {
        let is_wide = self.code.indexes[index.site as usize].is_wide;
        for (chunk, active) in mask.chunks() {
            let registers = &mut self.registers;
            let low = *registers.chunk(index.index.low, chunk);
            let high = *registers.chunk(index.index.high, chunk);
            let lengths = *registers.chunk(index.length, chunk);
            let mut blames = *registers.chunk(index.blame, chunk);
            let mut offsets = registers.wide_chunk(index.offset, chunk);
            let mut is_bad: Chunk = expanded(active);
            for lane in 0..CHUNK {
                is_bad[lane] &= high[lane] | u32::from(low[lane] >= lengths[lane]);
                let step = u64::from(low[lane]) * u64::from(index.stride);
                offsets[lane] = offsets[lane].wrapping_add(index.displacement).wrapping_add(step);
            }
            let has_bad = is_bad.iter().fold(0, |all, bad| all | bad) != 0;
            for lane in lanes_of(if has_bad { active } else { 0 }).filter(|&lane| is_bad[lane] != 0) {
                let high = if is_wide { high[lane] } else { (low[lane] as i32 >> 31) as u32 };
                offsets[lane] = offsets[lane].wrapping_add(u64::from(high.wrapping_mul(index.stride)) << 32);
                if blames[lane] == 0 {
                    blames[lane] = index.site + 1;
                    let bits = u64::from(high) << 32 | u64::from(low[lane]);
                    self.bad_indexes.insert((index.site, chunk * CHUNK + lane), (bits, lengths[lane]));
                }
            }
            registers.write_wide(index.new_offset, chunk, active, offsets);
            registers.write(index.new_blame, chunk, active, blames);
        }
    }
}
