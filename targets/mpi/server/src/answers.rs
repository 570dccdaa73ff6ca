//! The calls for which rank 0 waits.

use std::rc::Rc;

use raddle_mpi_wire::message::{
    self as wire, Description, DeviceId, Id, Question, encode, malformed,
};
use raddle_mux::abi::Proxy;
use raddle_mux::{ImageInfo, List, MemoryKind, ModuleHandle, Result, Specialization, Target};

use crate::device::Device;
use crate::objects::{Buffer, Image, Kernel, Module, Objects};

fn encoded(answer: Result<impl serde::Serialize>) -> Result<Vec<u8>> {
    answer.map(|answer| encode(&answer, Vec::new()))
}

impl Objects {
    /// `listed` are the devices, or why there are none.
    pub fn answer(
        &mut self,
        question: Question,
        listed: &Result<Vec<Rc<Device>>>,
    ) -> Result<Vec<u8>> {
        // SAFETY: each handle is a live one of its device's, and rank 0 has validated the rest.
        unsafe {
            match question {
                Question::Devices { .. } => {
                    let describe = |it: &Rc<Device>| Description::from(it.offer());
                    encoded(listed.clone().map(|all| Vec::from_iter(all.iter().map(describe))))
                }
                Question::CreateBuffer { id, device, size } => {
                    encoded(self.create_buffer(id, device, size))
                }
                Question::CreateImage { id, device, shape, storage } => {
                    let (device, info) = (self.device(device)?, ImageInfo::try_from(shape)?);
                    let (mut finder, [width, height, depth]) = (self.finder(&device), info.size);
                    let bytes = [width.saturating_mul(info.format.bytes.into()), height, depth];
                    let storage = storage.map(|rows| finder.pitched(rows, bytes)).transpose()?;
                    let create =
                        |target: &Proxy| target.create_image(device.index, &info, storage.as_ref());
                    let owned = device.create(create, Proxy::destroy_image)?;
                    let image = Image { owned, info, _storage: finder.uses };
                    self.insert(id, image);
                    encoded(Ok(()))
                }
                Question::CreateModule { id, device, spirv, values, checked } => {
                    let values = Vec::from_iter(
                        values.into_iter().map(|(id, bits)| Specialization { id, bits }),
                    );
                    let (device, spirv, values) =
                        (self.device(device)?, List::new(&spirv), List::new(&values));
                    let create =
                        |target: &Proxy| target.create_module(device.index, spirv, values, checked);
                    encoded(
                        device
                            .create(create, Proxy::destroy_module)
                            .map(|it| self.insert(id, Module(it))),
                    )
                }
                Question::CreateKernel { id, device, module, name } => {
                    let device = self.device(device)?;
                    let mut finder = self.finder(&device);
                    let module =
                        module.map_or(Ok(ModuleHandle(0)), |module| finder.module(module))?;
                    let create = |target: &Proxy| {
                        target.create_kernel(device.index, module, List::new(&name))
                    };
                    let owned = device.create(create, Proxy::destroy_kernel)?;
                    let kernel = Kernel { owned, _module: finder.uses };
                    self.insert(id, kernel);
                    encoded(Ok(()))
                }
                Question::CreateSubDevice { id, device, first, units } => {
                    let part = self.device(device)?.part(first, units)?;
                    self.devices.insert(id, Rc::new(part));
                    encoded(Ok(()))
                }
                Question::Prepare(launch) => {
                    let device = self.get::<Kernel>(launch.kernel)?.owned.device.clone();
                    let mut finder = self.finder(&device);
                    let arguments = finder.arguments(&launch)?;
                    let launch = finder.launch(&launch, &arguments)?;
                    encoded(device.call(|target| target.prepare(&launch)))
                }
                Question::List { kernel, local, listing } => {
                    let (kernel, listing) =
                        (&self.get::<Kernel>(kernel)?.owned, wire::listing(listing)?);
                    encoded(
                        kernel.device.call(|target| target.list(kernel.handle, &local, listing)),
                    )
                }
                Question::Compiler(device) => {
                    encoded(self.ask(device, |target, index| target.compiler(index)))
                }
                Question::Builtins(device) => {
                    encoded(self.ask(device, |target, index| target.builtins(index)))
                }
                Question::Counters(device) => encoded(self.device(device)?.counters()),
                Question::ImageAccess { device, shape } => {
                    let ImageInfo { kind, format, .. } = shape.try_into()?;
                    let access =
                        self.ask(device, |target, index| target.image_access(index, kind, &format));
                    encoded(access.map(|access| access.bits()))
                }
                Question::KernelInfo(kernel) => {
                    let kernel = &self.get::<Kernel>(kernel)?.owned;
                    let info = kernel.device.call(|target| target.kernel_info(kernel.handle))?;
                    encoded(Ok([
                        info.max_group_size,
                        info.group_size_multiple,
                        info.sub_group_size,
                    ]))
                }
                Question::SaveCode(module) => {
                    let module = &self.get::<Module>(module)?.0;
                    encoded(module.device.call(|target| target.save_code(module.handle)))
                }
                Question::LoadCode { module, code } => {
                    let module = &self.get::<Module>(module)?.0;
                    encoded(
                        module
                            .device
                            .call(|target| target.load_code(module.handle, List::new(&code))),
                    )
                }
            }
        }
    }

    fn ask<T>(&self, device: DeviceId, call: impl FnOnce(&Proxy, u32) -> Result<T>) -> Result<T> {
        let device = self.device(device)?;
        device.call(|target| call(target, device.index))
    }

    fn create_buffer(&mut self, id: Id, device: DeviceId, size: u64) -> Result<()> {
        let device = self.device(device)?;
        if !(1..=device.info().max_buffer_bytes).contains(&size) {
            return Err(malformed(format_args!("the device has no buffers of {size} bytes")));
        }
        let kind =
            if device.is_coherent() { MemoryKind::HostVisible } else { MemoryKind::DeviceLocal };
        // SAFETY: the size is within the limit, and a coherent device has memory that can be mapped.
        let (address, owned) = unsafe {
            let create = |target: &Proxy| target.create_buffer(device.index, size, kind);
            let owned = device.create(create, Proxy::destroy_buffer)?;
            let address = || device.call(|target| target.buffer_address(owned.handle));
            (device.is_coherent().then(address).transpose()?, owned)
        };
        self.insert(id, Buffer { owned, size, address });
        Ok(())
    }
}
