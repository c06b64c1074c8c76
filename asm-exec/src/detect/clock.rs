//! A vector clock that is cheap to copy and to join, however many invocations it knows of.
//!
//! It is a persistent binary trie. Clocks that come from one another share most nodes, and a join skips what they share.
//! So handing a lock on takes logarithmic time. A hash of its entries lets a join skip a part that was only built twice.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::rc::Rc;

use foldhash::quality::FixedState;

thread_local! {
    static JOINED_NODES: Cell<u64> = const { Cell::new(0) };
}

/// How many nodes this thread's joins have gone through since the last call.
pub fn take_work() -> u64 {
    JOINED_NODES.take()
}

/// A time for each key. It is 0 for a key that was never given one.
#[derive(Clone, Default)]
pub struct Clock(Option<Rc<Node>>);

enum Node {
    Leaf {
        key: u64,
        time: u32,
    },
    /// Its keys start with `prefix`, and `bit`, which is the next below that, chooses their child.
    Branch {
        prefix: u64,
        bit: u64,
        children: [Rc<Node>; 2],
        hash: u64,
    },
}

impl Clock {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    #[inline]
    pub fn has_one_key(&self) -> bool {
        matches!(self.0.as_deref(), Some(Node::Leaf { .. }))
    }

    #[inline]
    pub fn get(&self, wanted: u64) -> u32 {
        let Some(mut node) = self.0.as_deref() else { return 0 };
        loop {
            match node {
                &Node::Leaf { key, time } => return if key == wanted { time } else { 0 },
                &Node::Branch { prefix, bit, .. } if bits_above(wanted, bit) != prefix => return 0,
                Node::Branch { bit, children, .. } => node = &children[usize::from(wanted & bit != 0)],
            }
        }
    }

    /// Whether the two are copies of one clock. Others may have the same times too.
    #[inline]
    pub fn is_copy_of(&self, other: &Self) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }

    /// Gives a key at least this time.
    pub fn raise(&mut self, key: u64, time: u32) {
        if self.get(key) < time {
            self.join(&Self(Some(Rc::new(Node::Leaf { key, time }))));
        }
    }

    /// Gives each key the later of its two times.
    #[inline]
    pub fn join(&mut self, other: &Self) {
        if let Some(other) = &other.0 {
            self.0 = Some(self.0.as_ref().map_or_else(|| other.clone(), |own| joined(own, other)));
        }
    }
}

/// Remembers a join, for when many clocks that are copies of one are joined with the same other.
#[derive(Default)]
pub struct LastJoin {
    operands: [Clock; 2],
    result: Clock,
}

impl LastJoin {
    /// As [`Clock::join`].
    #[inline]
    pub fn join(&mut self, own: &mut Clock, other: &Clock) {
        if other.is_empty() || own.is_copy_of(other) {
            return;
        }
        if !(own.is_copy_of(&self.operands[0]) && other.is_copy_of(&self.operands[1])) {
            self.operands = [own.clone(), other.clone()];
            self.result = own.clone();
            self.result.join(other);
        }
        *own = self.result.clone();
    }
}

impl Node {
    fn hash(&self) -> u64 {
        match *self {
            Self::Leaf { key, time } => FixedState::default().hash_one((key, time)),
            Self::Branch { hash, .. } => hash,
        }
    }

    /// A leaf has its whole key as its prefix, and no bit.
    fn prefix_and_bit(&self) -> (u64, u64) {
        match *self {
            Self::Leaf { key, .. } => (key, 0),
            Self::Branch { prefix, bit, .. } => (prefix, bit),
        }
    }
}

#[inline]
fn bits_above(key: u64, bit: u64) -> u64 {
    key & !(bit | (bit - 1))
}

/// Returns one of the two if that has all times already, and `second` if both have. That keeps nodes shared.
fn joined(first: &Rc<Node>, second: &Rc<Node>) -> Rc<Node> {
    if Rc::ptr_eq(first, second) || first.hash() == second.hash() {
        return second.clone();
    }
    JOINED_NODES.set(JOINED_NODES.get() + 1);
    let (first_prefix, first_bit) = first.prefix_and_bit();
    let (second_prefix, second_bit) = second.prefix_and_bit();
    let child = |key: u64, bit: u64| usize::from(key & bit != 0);
    let (prefix, bit, children) = match (&**first, &**second) {
        (Node::Leaf { time: own, .. }, Node::Leaf { time: other, .. }) if first_prefix == second_prefix => {
            return if own > other { first.clone() } else { second.clone() };
        }
        (Node::Branch { children: own, .. }, Node::Branch { children: others, .. })
            if (first_prefix, first_bit) == (second_prefix, second_bit) =>
        {
            (first_prefix, first_bit, [0, 1].map(|side| joined(&own[side], &others[side])))
        }
        (&Node::Branch { prefix, bit, ref children, .. }, _)
            if bit > second_bit && bits_above(second_prefix, bit) == prefix =>
        {
            let side = child(second_prefix, bit);
            let mut children = children.clone();
            children[side] = joined(&children[side], second);
            (prefix, bit, children)
        }
        (_, &Node::Branch { prefix, bit, ref children, .. })
            if bit > first_bit && bits_above(first_prefix, bit) == prefix =>
        {
            let side = child(first_prefix, bit);
            let mut children = children.clone();
            children[side] = joined(first, &children[side]);
            (prefix, bit, children)
        }
        _ => {
            let bit = 1 << (first_prefix ^ second_prefix).ilog2();
            let mut children = [first.clone(), second.clone()];
            children.rotate_left(child(first_prefix, bit));
            (bits_above(first_prefix, bit), bit, children)
        }
    };
    let hash = children[0].hash().wrapping_add(children[1].hash());
    match [second, first].into_iter().find(|node| node.hash() == hash) {
        Some(unchanged) => unchanged.clone(),
        None => Rc::new(Node::Branch { prefix, bit, children, hash }),
    }
}

#[test]
fn clocks_agree_with_arrays_of_times() {
    let mut random = fastrand::Rng::with_seed(1);
    let keys: [u64; 24] =
        std::array::from_fn(|position| position as u64 | random.u64(..4) << random.u32(5..33));
    let mut clocks = vec![(Clock::default(), [0; 24]); 6];
    for turn in 0..3000 {
        let (other, other_times) = clocks[random.usize(..6)].clone();
        let (clock, times) = &mut clocks[random.usize(..6)];
        match random.u8(..8) {
            0 => (*clock, *times) = Default::default(),
            1 | 2 => {
                clock.join(&other);
                *times = std::array::from_fn(|position| times[position].max(other_times[position]));
            }
            _ => {
                let position = random.usize(..keys.len());
                let time = random.u32(..=turn);
                clock.raise(keys[position], time);
                times[position] = times[position].max(time);
            }
        }
        assert_eq!(keys.map(|key| clock.get(key)), *times);
    }
}
