//! The allocations of a launch, and every access to them.
//!
//! A pointer is a real address with the index of its allocation beside it. No allocation is freed
//! before the launch ends, so a pointer to a dead variable reads stale bytes and does no harm.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};

use super::Watcher;
use crate::Globals;
use crate::ir::{Allocation, GlobalId, Module, Slot, SlotId, Space, Type};
use crate::launch::{Argument, Cause};
use crate::reflect::Signature;
use crate::storage::Storage;

/// One more than the index of the read that found no value, or [`DEFINED`].
pub type Origin = u16;

pub const DEFINED: Origin = 0;

/// A value: its bits and, for a pointer, the region that it may reach.
#[derive(Clone, Copy, Default)]
pub(super) struct Datum {
    pub bits: u64,
    /// One more than an index into [`Memory::regions`], 0 for none, or [`TRUSTED`].
    region: u32,
    pub origin: Origin,
}

/// Bytes that an access may touch.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub address: u64,
    pub size: u64,
    pub space: Space,
    /// `None` for a trusted pointer.
    pub region: Option<usize>,
    pub offset: u64,
}

/// The region of a pointer whose accesses the caller has vouched for.
const TRUSTED: u32 = u32::MAX;

impl Datum {
    pub fn number(bits: u64) -> Self {
        Self { bits, region: 0, origin: DEFINED }
    }

    pub fn moved_by(self, bytes: u64) -> Self {
        Self { bits: self.bits.wrapping_add(bytes), ..self }
    }

    pub fn trusted(address: u64) -> Self {
        Self { region: if address == 0 { 0 } else { TRUSTED }, ..Self::number(address) }
    }

    fn pointer(address: u64, index: usize) -> Self {
        Self { region: index as u32 + 1, ..Self::number(address) }
    }
}

/// One instance of an allocation.
struct Region<'a> {
    start: *mut u8,
    size: u64,
    space: Space,
    allocation: Allocation,
    /// For a private variable, those of its function.
    slots: &'a [Slot],
}

impl Region<'_> {
    fn address(&self) -> u64 {
        self.start.addr() as u64
    }

    /// The bytes from `address` to the end, if it points into the region or just past it.
    fn room_after(&self, address: u64) -> Option<u64> {
        self.size.checked_sub(address.wrapping_sub(self.address())).filter(|_| address != 0)
    }
}

/// The private variables of one frame. They must live as long as the [`Memory`] is used.
pub(super) struct Variables {
    storage: Storage,
    first_region: usize,
}

impl Variables {
    pub fn pointer(&self, slot: SlotId) -> Datum {
        let address = self.storage.address(slot.index()).addr() as u64;
        Datum::pointer(address, self.first_region + slot.index())
    }

    pub fn regions(&self, count: usize) -> std::ops::Range<usize> {
        self.first_region..self.first_region + count
    }

    pub fn clear(&mut self) {
        self.storage.clear();
    }
}

pub(super) struct Memory<'a> {
    module: &'a Module,
    kernel: &'a Signature,
    /// The arguments, then the module's variables, then the private variables of every frame.
    regions: Vec<Region<'a>>,
    argument_count: usize,
    /// Whether the launch has an [`Argument::Address`].
    trusts_addresses: bool,
    local: Vec<Storage>,
    watcher: Option<Watcher<'a>>,
}

impl<'a> Memory<'a> {
    /// # Safety
    ///
    /// `globals` are those of `module`, and the buffers are valid for as long as the result lives.
    pub unsafe fn new(
        module: &'a Module,
        globals: &'a Globals,
        kernel: &'a Signature,
        arguments: &[Argument<'_>],
        watcher: Option<Watcher<'a>>,
    ) -> Result<Self, Cause> {
        let argument_count = arguments.len();
        let trusts_addresses = arguments.iter().any(|given| matches!(given, Argument::Address(_)));
        let (regions, local) = (Vec::new(), Vec::new());
        let mut memory =
            Self { module, kernel, regions, argument_count, trusts_addresses, local, watcher };
        let nothing = |space| (std::ptr::null_mut(), 0, space);
        for (argument, index) in arguments.iter().zip(0..) {
            let (start, size, space) = match *argument {
                // No pointer reaches an image.
                Argument::Value(_) | Argument::Image { .. } | Argument::Sampler(_) => {
                    nothing(Space::Private)
                }
                Argument::Address(_) => nothing(Space::Global),
                Argument::Buffer { address, size } => (address, size as u64, Space::Global),
                Argument::Local(size) => {
                    const WIDEST_VECTOR: u64 = 128;
                    (memory.add_local(size as u64, WIDEST_VECTOR)?, size as u64, Space::Local)
                }
            };
            let allocation = Allocation::Argument(index);
            memory.regions.push(Region { start, size, space, allocation, slots: &[] });
        }
        for (index, global) in module.globals.iter().enumerate() {
            let id = GlobalId::new(index);
            let (start, size, space) = match global.space {
                // It may be another kernel's, so it gets its bytes when it is first named.
                Space::Local => nothing(Space::Local),
                space => (globals.address(id), global.size, space),
            };
            let allocation = Allocation::Global(id);
            memory.regions.push(Region { start, size, space, allocation, slots: &[] });
        }
        Ok(memory)
    }

    fn add_local(&mut self, size: u64, align: u64) -> Result<*mut u8, Cause> {
        let storage = Storage::new([(size, align)].into_iter()).map_err(Cause::OutOfMemory)?;
        let start = storage.address(0);
        self.local.push(storage);
        Ok(start)
    }

    pub fn clear_local(&mut self) {
        self.local.iter_mut().for_each(Storage::clear);
    }

    pub fn local_regions(&self) -> impl Iterator<Item = usize> {
        let shared = 0..self.argument_count + self.module.globals.len();
        shared.filter(|&index| self.regions[index].space == Space::Local)
    }

    pub fn add_private(&mut self, slots: &'a [Slot]) -> Result<Variables, Cause> {
        let storage = Storage::new(slots.iter().map(|slot| (slot.size, slot.align)))
            .map_err(Cause::OutOfMemory)?;
        let first_region = self.regions.len();
        self.regions.extend(slots.iter().enumerate().map(|(index, slot)| Region {
            start: storage.address(index),
            size: slot.size,
            space: Space::Private,
            allocation: Allocation::Slot(SlotId::new(index)),
            slots,
        }));
        Ok(Variables { storage, first_region })
    }

    pub fn argument(&self, index: u32) -> Datum {
        Datum::pointer(self.regions[index as usize].address(), index as usize)
    }

    pub fn global(&mut self, id: GlobalId) -> Result<Datum, Cause> {
        let (global, index) = (&self.module.globals[id.index()], self.argument_count + id.index());
        if self.regions[index].start.is_null() {
            self.regions[index].start = self.add_local(global.size, global.align)?;
            self.regions[index].size = global.size;
        }
        Ok(Datum::pointer(self.regions[index].address(), index))
    }

    /// A pointer to `address`, in whichever allocation reaches furthest from there: an argument, a
    /// variable of the module, or one of `private`.
    pub fn pointer_at<'v>(
        &self,
        address: u64,
        private: impl IntoIterator<Item = &'v Variables>,
    ) -> Datum {
        let private = private.into_iter().filter_map(|variables| {
            Some(variables.first_region + variables.storage.variable_near(address)?)
        });
        let stray = if self.trusts_addresses { Datum::trusted } else { Datum::number };
        (0..self.argument_count + self.module.globals.len())
            .rev()
            .chain(private)
            .filter_map(|index| Some((index, self.regions[index].room_after(address)?)))
            .max_by_key(|&(_, room)| room)
            .map_or(stray(address), |(index, _)| Datum::pointer(address, index))
    }

    fn region(&self, pointer: Datum) -> Option<&Region<'a>> {
        self.regions.get(pointer.region.wrapping_sub(1) as usize)
    }

    pub fn points_into(&self, pointer: Datum, space: Space) -> bool {
        let merged = |space| if space == Space::Constant { Space::Global } else { space };
        let home = self.region(pointer).map(|region| region.space);
        let home = home.or((pointer.region == TRUSTED).then_some(Space::Global));
        pointer.bits != 0 && home.map(merged) == Some(merged(space))
    }

    /// Why an access to `allocation` is refused.
    pub fn refusal(
        &self,
        allocation: Allocation,
        slots: &[Slot],
        allocation_size: u64,
        offset: u64,
        size: u64,
        writes: bool,
    ) -> Cause {
        let is_constant = matches!(allocation, Allocation::Global(id)
            if self.module.globals[id.index()].space == Space::Constant);
        let allocation = self.module.describe(allocation, self.kernel, slots);
        if writes && is_constant {
            return Cause::WriteToConstant(allocation);
        }
        Cause::OutOfBounds { allocation, allocation_size, offset: offset as i64, size, writes }
    }

    /// The real pointer for an access, if the access is allowed.
    fn check(&self, pointer: Datum, size: u64, writes: bool) -> Result<*mut u8, Cause> {
        if pointer.region == TRUSTED {
            return Ok(std::ptr::with_exposed_provenance_mut(pointer.bits as usize));
        }
        let Some(region) = self.region(pointer) else { return Err(Cause::WildPointer) };
        let offset = pointer.bits.wrapping_sub(region.address());
        let fits = size <= region.size && offset <= region.size - size;
        if !fits || writes && region.space == Space::Constant {
            let Region { allocation, slots, .. } = *region;
            return Err(self.refusal(allocation, slots, region.size, offset, size, writes));
        }
        if let (Some(watcher), Allocation::Argument(index)) = (self.watcher, region.allocation) {
            watcher(index as usize, offset..offset + size, writes);
        }
        Ok(region.start.wrapping_add(offset as usize))
    }

    /// Where an access goes, if it may.
    pub fn locate(&self, pointer: Datum, size: u64) -> Option<Place> {
        let address = self.check(pointer, size, false).ok()?.expose_provenance() as u64;
        let region = self.region(pointer);
        let (space, start) = region.map_or((Space::Global, 0), |it| (it.space, it.address()));
        let region = region.map(|_| pointer.region as usize - 1);
        Some(Place { address, size, space, region, offset: address - start })
    }

    pub fn describe(&self, Place { region, offset, .. }: Place) -> String {
        let Some(region) = region else { return format!("the address {offset:#x}") };
        let Region { allocation, slots, .. } = self.regions[region];
        format!("offset {offset} of {}", self.module.describe(allocation, self.kernel, slots))
    }

    pub fn holds_the_same(&self, x: Place, y: Place) -> bool {
        let byte = |place: Place, index| {
            // SAFETY: a place lies in a live allocation, and `locate` has exposed its address.
            unsafe {
                std::ptr::with_exposed_provenance::<u8>((place.address + index) as usize).read()
            }
        };
        (0..x.size.min(y.size)).all(|index| byte(x, index) == byte(y, index))
    }

    pub fn load(&self, pointer: Datum, ty: Type) -> Result<u64, Cause> {
        let size = ty.size();
        let at = self.check(pointer, size, false)?;
        // SAFETY: these bytes lie in a live allocation.
        Ok(unsafe {
            match size {
                1 => at.read().into(),
                2 => at.cast::<u16>().read_unaligned().into(),
                4 => at.cast::<u32>().read_unaligned().into(),
                8 => at.cast::<u64>().read_unaligned(),
                _ => unreachable!("{ty} is never loaded"),
            }
        })
    }

    pub fn store(&self, pointer: Datum, ty: Type, bits: u64) -> Result<(), Cause> {
        let size = ty.size();
        let at = self.check(pointer, size, true)?;
        // SAFETY: these bytes lie in a live allocation that may be written.
        unsafe {
            match size {
                1 => at.write(bits as u8),
                2 => at.cast::<u16>().write_unaligned(bits as u16),
                4 => at.cast::<u32>().write_unaligned(bits as u32),
                8 => at.cast::<u64>().write_unaligned(bits),
                _ => unreachable!("{ty} is never stored"),
            }
        }
        Ok(())
    }

    pub fn copy(&self, to: Datum, from: Datum, size: u64) -> Result<(), Cause> {
        if size > 0 {
            let (from, to) = (self.check(from, size, false)?, self.check(to, size, true)?);
            // SAFETY: both ranges lie in live allocations, and `copy` lets them overlap.
            unsafe { std::ptr::copy(from, to, size as usize) }
        }
        Ok(())
    }

    /// Gives the value at `pointer`, and replaces it in the same step if `update` gives a new one,
    /// which it may only if the access `writes`.
    pub fn atomic(
        &self,
        pointer: Datum,
        ty: Type,
        writes: bool,
        update: impl Fn(u64) -> Option<u64>,
    ) -> Result<u64, Cause> {
        /// Stands in for the hardware where that has no atomic instruction.
        static MISALIGNED: Mutex<()> = Mutex::new(());
        let at = self.check(pointer, ty.size(), writes)?;
        match ty.size() {
            4 if at.cast::<AtomicU32>().is_aligned() => {
                // SAFETY: it is aligned and lies in a live allocation.
                let cell = unsafe { AtomicU32::from_ptr(at.cast()) };
                let narrow = |old: u32| update(old.into()).map(|new| new as u32);
                let (Ok(old) | Err(old)) = cell.fetch_update(SeqCst, SeqCst, narrow);
                Ok(old.into())
            }
            8 if at.cast::<AtomicU64>().is_aligned() => {
                // SAFETY: it is aligned and lies in a live allocation.
                let cell = unsafe { AtomicU64::from_ptr(at.cast()) };
                let (Ok(old) | Err(old)) = cell.fetch_update(SeqCst, SeqCst, update);
                Ok(old)
            }
            _ => {
                let _alone = MISALIGNED.lock().unwrap_or_else(PoisonError::into_inner);
                let old = self.load(pointer, ty)?;
                update(old).map_or(Ok(()), |new| self.store(pointer, ty, new))?;
                Ok(old)
            }
        }
    }
}
