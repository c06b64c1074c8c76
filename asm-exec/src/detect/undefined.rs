//! Which bits of the registers and of workgroup memory are undefined, and where each was made.
//!
//! Most registers never hold an undefined value, and cost one flag. One whose undefined lanes are all alike, as those of a new
//! variable are, costs a mask.

use crate::checks::CheckTables;
use crate::lanes::{Mask, Pair, Register};

/// The undefined part of one word. If its bits come from several sources, it names one.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Undefined {
    /// 0 for a word that is defined.
    pub bits: u32,
    /// Its position in [`CheckTables::sources`].
    pub source: u32,
    /// One more than the position of the operation that first took it, or 0.
    pub first_use: u32,
}

impl Undefined {
    pub const NONE: Self = Self::new(0, 0);

    pub const fn new(bits: u32, source: u32) -> Self {
        Self { bits, source, first_use: 0 }
    }

    #[inline]
    pub fn is_some(self) -> bool {
        self.bits != 0
    }

    #[inline]
    pub fn or(self, other: Self) -> Self {
        if self.is_some() { self } else { other }
    }

    /// As it is once the operation at this position has taken it.
    #[inline]
    pub fn used_at(self, position: u32) -> Self {
        Self { first_use: if self.first_use == 0 { position + 1 } else { self.first_use }, ..self }
    }

    #[inline]
    pub fn with_bits(self, bits: u32) -> Self {
        Self { bits, ..self }
    }
}

/// The undefined part of a number of up to 64 bits.
#[derive(Clone, Copy, Default)]
pub struct UndefinedNumber {
    pub bits: u64,
    /// One of its undefined words, which says where they come from.
    pub origin: Undefined,
}

impl UndefinedNumber {
    pub fn of(low: Undefined, high: Undefined) -> Self {
        Self { bits: u64::from(high.bits) << 32 | u64::from(low.bits), origin: low.or(high) }
    }

    /// The low and the high word.
    pub fn words(self) -> [Undefined; 2] {
        [0, 32].map(|shift| self.origin.with_bits((self.bits >> shift) as u32))
    }
}

#[derive(Clone)]
struct Shadow {
    lanes: Mask,
    count: usize,
    /// What each of `lanes` has, as long as `each` is empty.
    common: Undefined,
    each: Vec<Undefined>,
}

pub struct UndefinedRegisters {
    /// For each register, whether it has an undefined lane.
    is_marked: Vec<bool>,
    marked_count: usize,
    shadows: Vec<Option<Box<Shadow>>>,
    lanes: usize,
}

impl UndefinedRegisters {
    pub fn new(registers: u32, lanes: usize, tables: &CheckTables) -> Self {
        let count = registers as usize;
        let mut new =
            Self { is_marked: vec![false; count], marked_count: 0, shadows: vec![None; count], lanes };
        let mut all = Mask::none(lanes);
        all.set_range(0..lanes, true);
        for &(register, bits, source) in &tables.undefined_constants {
            new.fill(register, &all, Undefined::new(bits, source));
        }
        new
    }

    #[inline(always)]
    pub fn are_all_defined(&self) -> bool {
        self.marked_count == 0
    }

    #[inline(always)]
    pub fn is_marked(&self, register: Register) -> bool {
        self.is_marked[register.0 as usize]
    }

    /// Whether any of `count` registers may be marked. It is cheaper not to look through many.
    pub fn may_be_marked(&self, first: Register, count: u32) -> bool {
        count > 1024 || self.is_marked[first.0 as usize..][..count as usize].contains(&true)
    }

    #[inline(always)]
    fn shadow(&self, register: Register) -> Option<&Shadow> {
        if self.is_marked(register) { self.shadows[register.0 as usize].as_deref() } else { None }
    }

    /// Lets `change` have the shadow of a register, and then updates its mark.
    #[inline]
    fn change(&mut self, register: Register, change: impl FnOnce(&mut Shadow)) {
        let position = register.0 as usize;
        let empty =
            || Shadow { lanes: Mask::none(self.lanes), count: 0, common: Undefined::NONE, each: Vec::new() };
        let shadow = self.shadows[position].get_or_insert_with(|| Box::new(empty()));
        change(shadow);
        if shadow.count == 0 {
            shadow.each.clear();
        }
        self.marked_count -= usize::from(self.is_marked[position]);
        self.is_marked[position] = shadow.count > 0;
        self.marked_count += usize::from(shadow.count > 0);
    }

    #[inline]
    pub fn get(&self, register: Register, lane: usize) -> Undefined {
        match self.shadow(register) {
            Some(shadow) if shadow.lanes.contains(lane) => {
                shadow.each.get(lane).copied().unwrap_or(shadow.common)
            }
            _ => Undefined::NONE,
        }
    }

    pub fn get_wide(&self, pair: Pair, lane: usize) -> UndefinedNumber {
        UndefinedNumber::of(self.get(pair.low, lane), self.get(pair.high, lane))
    }

    /// That of the first register which has one in this lane.
    pub fn first_among(&self, registers: &[Register], lane: usize) -> Undefined {
        registers.iter().fold(Undefined::NONE, |found, &register| found.or(self.get(register, lane)))
    }

    /// The lanes of `mask` in which one of the registers has an undefined bit, if there are any.
    #[inline(always)]
    pub fn lanes_among(&self, registers: impl IntoIterator<Item = Register>, mask: &Mask) -> Option<Mask> {
        let mut defined = None;
        for shadow in registers.into_iter().filter_map(|register| self.shadow(register)) {
            defined.get_or_insert_with(|| mask.clone()).remove(&shadow.lanes);
        }
        defined.filter(|defined| defined != mask).map(|defined| mask.without(&defined))
    }

    /// The lanes of `mask` in which none of the registers has an undefined bit.
    #[inline(always)]
    pub fn defined_lanes(&self, registers: impl IntoIterator<Item = Register>, mask: &Mask) -> Mask {
        self.lanes_among(registers, mask).map_or_else(|| mask.clone(), |undefined| mask.without(&undefined))
    }

    #[inline]
    pub fn set(&mut self, register: Register, lane: usize, value: Undefined) {
        if register == Register::UNUSED || !value.is_some() && !self.is_marked(register) {
            return;
        }
        let lanes = self.lanes;
        self.change(register, |shadow| {
            shadow.count -= usize::from(shadow.lanes.contains(lane));
            shadow.lanes.set_range(lane..lane + 1, value.is_some());
            if value.is_some() {
                shadow.add([lane], value, lanes);
                shadow.count += 1;
            }
        });
    }

    pub fn set_wide(&mut self, pair: Pair, lane: usize, value: UndefinedNumber) {
        let [low, high] = value.words();
        self.set(pair.low, lane, low);
        self.set(pair.high, lane, high);
    }

    #[inline(always)]
    pub fn define(&mut self, register: Register, mask: &Mask) {
        if self.is_marked(register) {
            self.change(register, |shadow| {
                shadow.lanes.remove(mask);
                shadow.count = shadow.lanes.count();
            });
        }
    }

    #[inline(always)]
    pub fn define_wide(&mut self, pair: Pair, mask: &Mask) {
        self.define(pair.low, mask);
        self.define(pair.high, mask);
    }

    pub fn fill(&mut self, register: Register, mask: &Mask, value: Undefined) {
        self.define(register, mask);
        if !value.is_some() || register == Register::UNUSED {
            return;
        }
        let lanes = self.lanes;
        self.change(register, |shadow| {
            shadow.add(mask.lanes(), value, lanes);
            shadow.lanes.add(mask);
            shadow.count = shadow.lanes.count();
        });
    }

    /// The registers differ. `position` is that of the operation, if it counts as a use.
    #[inline(always)]
    pub fn copy(&mut self, from: Register, to: Register, mask: &Mask, position: Option<u32>) {
        self.define(to, mask);
        let Some(lanes) = self.lanes_among([from], mask) else { return };
        let used = |value: Undefined| position.map_or(value, |position| value.used_at(position));
        match self.shadow(from).filter(|shadow| shadow.each.is_empty()) {
            Some(shadow) => self.fill(to, &lanes, used(shadow.common)),
            None => {
                for lane in lanes.lanes() {
                    self.set(to, lane, used(self.get(from, lane)));
                }
            }
        }
    }
}

impl Shadow {
    /// Gives a value to some lanes that `count` does not include. There are `lane_count` in all.
    fn add(&mut self, lanes: impl IntoIterator<Item = usize>, value: Undefined, lane_count: usize) {
        if self.count == 0 {
            self.each.clear();
            self.common = value;
        } else if value != self.common || !self.each.is_empty() {
            self.each.resize(lane_count, self.common);
            for lane in lanes {
                self.each[lane] = value;
            }
        }
    }
}

/// The workgroup memory of a batch, word by word.
pub struct UndefinedWords {
    /// Those of one workgroup at its start. It is empty if all are defined.
    initial: Vec<Undefined>,
    initial_count: usize,
    words: Vec<Undefined>,
    count: usize,
}

impl UndefinedWords {
    pub fn new(workgroup_bytes: u32, tables: &CheckTables) -> Self {
        let count = if tables.uninitialized.is_empty() { 0 } else { workgroup_bytes as usize / 4 };
        let mut initial = vec![Undefined::NONE; count];
        for (first, variable) in &tables.uninitialized {
            for (word, bits) in initial[*first as usize..].iter_mut().zip(variable.words()) {
                *word = word.or(Undefined::new(bits, variable.source)).with_bits(word.bits | bits);
            }
        }
        let initial_count = initial.iter().filter(|word| word.is_some()).count();
        Self { initial, initial_count, words: Vec::new(), count: 0 }
    }

    pub fn start(&mut self, workgroups: usize) {
        self.words.clear();
        for _ in 0..workgroups {
            self.words.extend_from_slice(&self.initial);
        }
        self.count = workgroups * self.initial_count;
    }

    #[inline(always)]
    pub fn are_all_defined(&self) -> bool {
        self.count == 0
    }

    #[inline(always)]
    pub fn get(&self, position: usize) -> Undefined {
        self.words.get(position).copied().unwrap_or_default()
    }

    #[inline(always)]
    pub fn set(&mut self, position: usize, value: Undefined) {
        if position >= self.words.len() {
            if !value.is_some() {
                return;
            }
            self.words.resize(position + 1, Undefined::NONE);
        }
        let word = &mut self.words[position];
        self.count = self.count + usize::from(value.is_some()) - usize::from(word.is_some());
        *word = value;
    }
}
