//! The variables and buffers that pointers lead into, and their addresses.
//!
//! A pointer in registers is an object's number and an offset, so it never strays into another object. It becomes an address
//! only in memory or as an integer. Objects lie far apart, so an address that is somewhat out of bounds still finds its own.

use spirv_asm_core::grammar::StorageClass;
use spirv_asm_core::id::Id;
use spirv_asm_core::number::{low_bits, sign_extended};
use spirv_asm_ir::Handle;

use crate::lanes::Register;

/// The number of the object that a null pointer leads into. It has no bytes.
pub const NULL: u32 = 0;

#[derive(Clone, Copy)]
pub struct Object {
    pub space: Space,
    /// Its first byte within the space.
    pub start: u32,
    pub size: u32,
    pub class: StorageClass,
    /// The variable or the parameter that declares it.
    pub root: Option<Id>,
    /// If it is an array as a whole, as behind a kernel's argument: the size of an element.
    pub stride: Option<u32>,
    /// How many buffers follow from this one on, in an array of buffers.
    pub count: u32,
    /// Its position in that array, or among the buffers that have an address.
    pub position: u32,
    /// The decoration or the declaration that forbids writing to it.
    pub read_only: Option<Handle>,
    /// For a variable of a function that is called: a register that is true until the function returns.
    pub is_alive: Option<Register>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Space {
    /// An invocation's own memory, which is the registers from this one on.
    Private(Register),
    Workgroup,
    /// By its position in [`Memory::all`](crate::Memory::all).
    Buffer(usize),
}

impl Object {
    pub fn new(space: Space, size: u32, class: StorageClass, root: Option<Id>) -> Self {
        Self {
            space,
            start: 0,
            size,
            class,
            root,
            stride: None,
            count: 1,
            position: 0,
            read_only: None,
            is_alive: None,
        }
    }
}

/// What the code can ask about the object of a pointer.
#[derive(Clone, Copy)]
pub enum Property {
    Size,
    Class,
    Count,
}

pub struct Objects {
    all: Vec<Object>,
    /// For each object, its address, and the lowest address that counts as its own.
    addresses: Vec<u64>,
    lowest: Vec<u64>,
    /// The bits of an address.
    pub width: u32,
}

impl Objects {
    pub fn new(width: u32) -> Self {
        let null = Object::new(Space::Workgroup, 0, StorageClass::Generic, None);
        Self { all: vec![null], addresses: vec![0], lowest: vec![0], width }
    }

    /// Returns its number, or `None` if the addresses have run out.
    pub fn add(&mut self, object: Object) -> Option<u32> {
        let number = self.all.len();
        let gap: u64 = match (self.width, number) {
            (64, _) => 1 << 36,
            (_, ..64) => 1 << 23,
            _ => 1 << 12,
        };
        let end_of_last = self.addresses[number - 1] + u64::from(self.all[number - 1].size);
        let address = end_of_last.checked_next_multiple_of(gap)?.checked_add(gap)?;
        if address.checked_add(object.size.into())? > low_bits(u64::MAX, self.width) {
            return None;
        }
        self.all.push(object);
        self.addresses.push(address);
        self.lowest.push(address - gap / 2);
        Some(number as u32)
    }

    /// A number that no object has counts as [`NULL`].
    #[inline]
    pub fn get(&self, number: u32) -> &Object {
        self.all.get(number as usize).unwrap_or(&self.all[NULL as usize])
    }

    pub fn all(&self) -> &[Object] {
        &self.all
    }

    pub fn property(&self, number: u32, property: Property) -> u32 {
        let object = self.get(number);
        match property {
            Property::Size => object.size,
            Property::Class => object.class as u32,
            Property::Count => object.count,
        }
    }

    #[inline]
    pub fn address(&self, number: u32, offset: u64) -> u64 {
        let base = self.addresses.get(number as usize).copied().unwrap_or(0);
        low_bits(base.wrapping_add(offset), self.width)
    }

    /// Whether an offset in an object lies past the addresses of all objects.
    pub fn is_beyond_all(&self, number: u32, offset: i64) -> bool {
        number as usize + 1 == self.all.len()
            && offset.unsigned_abs() > self.addresses[number as usize] - self.lowest[number as usize]
    }

    /// The object and the offset that give an address.
    #[inline]
    pub fn pointer(&self, address: u64) -> (u32, u64) {
        let number = self.lowest.partition_point(|&lowest| lowest <= address) - 1;
        (number as u32, sign_extended(address.wrapping_sub(self.addresses[number]), self.width) as u64)
    }
}
