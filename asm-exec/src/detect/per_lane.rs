//! A value for each lane, of which lanes with the same history share one copy.

use std::ops::{Index, Range};

use crate::lanes::CHUNK;

pub struct PerLane<T> {
    /// For each lane, the position of its value.
    positions: Vec<u32>,
    /// Each with the number of lanes that have it.
    values: Vec<(T, usize)>,
}

impl<T: Clone + Default> PerLane<T> {
    pub fn new() -> Self {
        Self { positions: Vec::new(), values: Vec::new() }
    }

    /// Gives the default to this many lanes.
    pub fn reset(&mut self, lanes: usize) {
        self.positions.clear();
        self.positions.resize(lanes, 0);
        self.values.clear();
        self.values.push((T::default(), lanes));
    }

    /// The lanes from the start of a range on that share a value. The range must not be empty.
    #[inline]
    pub fn first_run(&self, lanes: Range<usize>) -> Range<usize> {
        let positions = &self.positions[lanes.clone()];
        let is_same = |chunk: &&[u32; CHUNK]| {
            chunk.iter().fold(0, |differences, own| differences | own ^ positions[0]) == 0
        };
        let whole = CHUNK * positions.as_chunks().0.iter().take_while(is_same).count();
        let count = whole + positions[whole..].iter().take_while(|&&own| own == positions[0]).count();
        lanes.start..lanes.start + count
    }

    /// Cuts a range into the runs that share a value.
    pub fn runs(&self, lanes: Range<usize>) -> impl Iterator<Item = (Range<usize>, &T)> {
        let mut next = lanes.start;
        std::iter::from_fn(move || {
            let run = (next < lanes.end).then(|| self.first_run(next..lanes.end))?;
            next = run.end;
            Some((run.clone(), &self[run.start]))
        })
    }

    /// Changes the values of some lanes. Neighbours that share one go on sharing it.
    pub fn change(&mut self, mut lanes: Range<usize>, mut change: impl FnMut(&mut T)) {
        while !lanes.is_empty() {
            let run = self.first_run(lanes.clone());
            lanes.start = run.end;
            change(self.of_run(run));
        }
    }

    /// The value of one lane, which then shares it with no other.
    pub fn own(&mut self, lane: usize) -> &mut T {
        self.of_run(lane..lane + 1)
    }

    fn of_run(&mut self, run: Range<usize>) -> &mut T {
        let position = self.positions[run.start] as usize;
        let (value, users) = &mut self.values[position];
        if *users == run.len() {
            return &mut self.values[position].0;
        }
        *users -= run.len();
        let copy = (value.clone(), run.len());
        self.positions[run].fill(self.values.len() as u32);
        self.values.push(copy);
        &mut self.values.last_mut().expect("one has just been added").0
    }
}

impl<T> Index<usize> for PerLane<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, lane: usize) -> &T {
        &self.values[self.positions[lane] as usize].0
    }
}
