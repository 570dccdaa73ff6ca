//! Buffers and images.

use std::ptr::null_mut;
use std::sync::Arc;

use ash::vk;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme};
use gpu_allocator::{AllocationError, MemoryLocation};
use raddle_mux::{Error, ErrorKind, Result, lock};

use crate::gpu::Gpu;
use crate::loader::During;

const ALIGNMENT: u64 = 128;

pub struct Buffer {
    pub raw: vk::Buffer,
    /// Where the host finds it, or null. Such memory is coherent.
    pub host: *mut u8,
    /// Where shaders find it, or 0 on a device that runs none.
    pub address: u64,
    allocation: Allocation,
    gpu: Arc<Gpu>,
}

// SAFETY: the host's address is only handed on.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

/// Texels in a buffer.
pub type Image = raddle_mux::written::Image<Buffer>;

impl Buffer {
    /// One of zeros, that is mapped for the host to read.
    pub fn mapped_zeros(gpu: &Arc<Gpu>, size: u64) -> Result<Self> {
        let buffer = Self::allocate(gpu, size, MemoryLocation::GpuToCpu)?;
        // SAFETY: that many bytes are mapped, and nothing else has them yet.
        unsafe { buffer.host.write_bytes(0, size as usize) };
        Ok(buffer)
    }

    /// One in the device's own memory, which holds anything.
    pub fn unmapped(gpu: &Arc<Gpu>, size: u64) -> Result<Self> {
        Self::allocate(gpu, size, MemoryLocation::GpuOnly)
    }

    /// One that is mapped for the host to fill, and the device to read.
    pub fn for_device(gpu: &Arc<Gpu>, size: u64) -> Result<Self> {
        Self::allocate(gpu, size, MemoryLocation::CpuToGpu)
    }

    /// Such a one, which holds what `contents` gives for its address.
    pub fn holding<T: AsRef<[u8]>>(
        gpu: &Arc<Gpu>,
        size: u64,
        contents: impl FnOnce(u64) -> Result<T>,
    ) -> Result<Self> {
        let buffer = Self::for_device(gpu, size)?;
        let contents = contents(buffer.address)?;
        let bytes = &contents.as_ref()[..size as usize];
        // SAFETY: that many bytes are mapped, and nothing else has them yet.
        unsafe { buffer.host.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(buffer)
    }

    pub fn of(gpu: &Arc<Gpu>, bytes: &[u8]) -> Result<Self> {
        Self::holding(gpu, bytes.len() as u64, |_| Ok(bytes))
    }

    fn allocate(gpu: &Arc<Gpu>, size: u64, location: MemoryLocation) -> Result<Self> {
        let (device, description) = (&gpu.device, &gpu.description);
        let no_room = || {
            let message =
                format!("the device has no room for {size} more bytes; free some buffers");
            Error::new(ErrorKind::OutOfMemory, message)
        };
        if size > description.info.max_buffer_bytes {
            return Err(no_room());
        }
        let has_address = description.features.contains(&"bufferDeviceAddress");
        let mut usage = vk::BufferUsageFlags::TRANSFER_SRC
            | vk::BufferUsageFlags::TRANSFER_DST
            | vk::BufferUsageFlags::STORAGE_BUFFER
            | vk::BufferUsageFlags::UNIFORM_BUFFER;
        if has_address {
            usage |= vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        }
        // A gap follows it, so that a pointer just past its end is in no other.
        let mut info =
            vk::BufferCreateInfo::default().size((size + 1).next_multiple_of(4)).usage(usage);
        let families =
            description.transfer.map(|transfer| [description.compute.index, transfer.index]);
        if let Some(families) = &families {
            info = info.sharing_mode(vk::SharingMode::CONCURRENT).queue_family_indices(families);
        }
        // SAFETY: the size is within the device's limit, and the memory meets the buffer's needs.
        unsafe {
            let raw = device.create_buffer(&info, None).during("vkCreateBuffer")?;
            let (allocation, gpu) = (Allocation::default(), gpu.clone());
            let mut buffer = Self { raw, host: null_mut(), address: 0, allocation, gpu };
            let mut requirements = device.get_buffer_memory_requirements(raw);
            requirements.alignment = requirements.alignment.max(ALIGNMENT);
            let allocation_scheme = AllocationScheme::GpuAllocatorManaged;
            let wanted = AllocationCreateDesc {
                name: "",
                requirements,
                location,
                linear: true,
                allocation_scheme,
            };
            buffer.allocation =
                lock(&buffer.gpu.allocator).allocate(&wanted).map_err(|error| match error {
                    AllocationError::OutOfMemory => no_room(),
                    _ => Error::new(
                        ErrorKind::Other,
                        format!("no memory could be allocated: {error}"),
                    ),
                })?;
            let (memory, offset) = (buffer.allocation.memory(), buffer.allocation.offset());
            device.bind_buffer_memory(raw, memory, offset).during("vkBindBufferMemory")?;
            if location != MemoryLocation::GpuOnly {
                buffer.host = buffer.allocation.mapped_ptr().ok_or_else(no_room)?.as_ptr().cast();
            }
            if has_address {
                buffer.address = device
                    .get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(raw));
            }
            Ok(buffer)
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: no unfinished work names a buffer that is dropped.
        unsafe { self.gpu.device.destroy_buffer(self.raw, None) };
        // It fails only for an allocation that is not its own.
        let _ = lock(&self.gpu.allocator).free(std::mem::take(&mut self.allocation));
    }
}
