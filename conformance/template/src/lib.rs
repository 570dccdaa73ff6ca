//! The `template` target for Raddle.
//!
//! This file is the contract: it turns handles into objects, and hands them on. `commands` is what
//! the device does, `kernel` how it runs SPIR-V, and `queue` when.

mod commands;
mod handles;
mod kernel;
mod queue;

use raddle_mux::cpu::Memory;
use raddle_mux::{
    BufferHandle, Capabilities, Command, CommandsHandle, Completion, DeviceInfo, DeviceKind,
    KernelHandle, KernelInfo, List, MemoryKind, ModuleHandle, Name, Open, Point, Result,
    SemaphoreHandle, Specialization, Target,
};

use commands::Commands;
use handles::Handles;
use kernel::{Kernel, Module};
use queue::{Dispatch, Queue, Semaphore};

raddle_mux::export_target!(Driver);

/// The target, which has one device.
#[derive(Default)]
pub struct Driver {
    buffers: Handles<Memory>,
    modules: Handles<Module>,
    kernels: Handles<Kernel>,
    commands: Handles<Commands>,
    semaphores: Handles<Semaphore>,
    queue: Queue,
}

impl Open for Driver {
    const NAME: &'static str = "template";

    fn open() -> Result<Self> {
        Ok(Self::default())
    }
}

// SAFETY: the interpreter checks every access, and a dispatch is finished only after its commands
// have returned.
unsafe impl Target for Driver {
    unsafe fn device_count(&self) -> Result<u32> {
        Ok(1)
    }

    unsafe fn device_info(&self, _device: u32) -> Result<DeviceInfo> {
        let mut info = DeviceInfo::default();
        info.name = Name::new("The template device");
        info.kind = DeviceKind::OTHER;
        info.compute_units = 1;
        info.capabilities = Capabilities::SPIRV | Capabilities::CHECKED;
        info.capabilities |= Capabilities::FLOAT16 | Capabilities::FLOAT64;
        info.capabilities |= Capabilities::INT64_ATOMICS | Capabilities::SUB_GROUPS;
        info.capabilities |= Capabilities::GROUP_RANGES;
        info.memory_bytes = 4 << 30;
        info.max_buffer_bytes = 1 << 30;
        info.max_group_size = 1024;
        info.max_local_bytes = 64 << 10;
        info.max_private_bytes = 1 << 20;
        info.max_group_private_bytes = 1 << 30;
        Ok(info)
    }

    unsafe fn create_buffer(&self, _device: u32, size: u64, _: MemoryKind) -> Result<BufferHandle> {
        Ok(BufferHandle(self.buffers.add(Memory::new(size as usize)?)))
    }

    unsafe fn destroy_buffer(&self, buffer: BufferHandle) -> Result<()> {
        self.buffers.remove(buffer.0)
    }

    unsafe fn create_module(
        &self,
        _device: u32,
        spirv: List<'_, u8>,
        specialization: List<'_, Specialization>,
        _checked: bool,
    ) -> Result<ModuleHandle> {
        Ok(ModuleHandle(self.modules.add(Module::new(&spirv, &specialization)?)))
    }

    unsafe fn destroy_module(&self, module: ModuleHandle) -> Result<()> {
        self.modules.remove(module.0)
    }

    unsafe fn create_kernel(
        &self,
        _device: u32,
        module: ModuleHandle,
        name: List<'_, u8>,
    ) -> Result<KernelHandle> {
        Ok(KernelHandle(self.kernels.add(Kernel::new(self.modules.get(module.0)?, &name.text())?)))
    }

    unsafe fn destroy_kernel(&self, kernel: KernelHandle) -> Result<()> {
        self.kernels.remove(kernel.0)
    }

    unsafe fn kernel_info(&self, _kernel: KernelHandle) -> Result<KernelInfo> {
        let mut info = KernelInfo::default();
        info.sub_group_size = raddle_kernel::launch::SUB_GROUP_SIZE;
        Ok(info)
    }

    unsafe fn create_commands(
        &self,
        _device: u32,
        commands: List<'_, Command<'_>>,
    ) -> Result<CommandsHandle> {
        Ok(CommandsHandle(self.commands.add(Commands::new(self, &commands)?)))
    }

    unsafe fn destroy_commands(&self, commands: CommandsHandle) -> Result<()> {
        self.commands.remove(commands.0)
    }

    unsafe fn create_semaphore(&self, _device: u32) -> Result<SemaphoreHandle> {
        Ok(SemaphoreHandle(self.semaphores.add(Semaphore::default())))
    }

    unsafe fn destroy_semaphore(&self, semaphore: SemaphoreHandle) -> Result<()> {
        self.semaphores.remove(semaphore.0)
    }

    unsafe fn dispatch(
        &self,
        _device: u32,
        commands: CommandsHandle,
        waits: List<'_, Point>,
        signals: List<'_, Point>,
        done: Completion,
    ) -> Result<()> {
        let resolve = |point: &Point| Ok((self.semaphores.get(point.semaphore.0)?, point.value));
        self.queue.push(Dispatch {
            commands: self.commands.get(commands.0)?,
            waits: waits.iter().map(resolve).collect::<Result<_>>()?,
            signals: signals.iter().map(resolve).collect::<Result<_>>()?,
            done,
        })
    }
}
