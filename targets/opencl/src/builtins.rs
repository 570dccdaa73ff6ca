//! The driver's built-in kernels.
//!
//! OpenCL does not say what such a kernel touches, and ours are always checked. So we offer those
//! whose reach is known.

use std::sync::Arc;

use raddle_mux::counted::object;
use raddle_mux::{Argument, Capabilities, Error, ErrorKind, Launch, Result};

use crate::context::Context;
use crate::describe::Description;
use crate::memory::Buffer;
use crate::program::{self, Code, Form};
use crate::recording::{Recording, Step};
use crate::run::{Passed, Run};
use crate::transfer::Spot;

/// One that takes buffers alone, and in which each work-item touches one element of each.
pub struct Builtin {
    /// The driver's name. Ours has `_` for each `.`.
    name: &'static str,
    parameters: &'static str,
    /// For each parameter, the size of its elements and whether they are written.
    elements: &'static [(usize, bool)],
}

const KNOWN: &[Builtin] = &[Builtin {
    name: "pocl.add.i8",
    parameters: "global const char *a, global const char *b, global char *sum",
    elements: &[(1, false), (1, false), (1, true)],
}];

/// Those that a device lists.
pub fn of(device: &Description) -> impl Iterator<Item = &'static Builtin> {
    KNOWN.iter().filter(|known| device.builtins.iter().any(|name| name == known.name))
}

/// Packages of PoCL list built-in kernels whose code they leave out, and only a build tells.
pub fn drop_broken(device: &mut Description) {
    let context = of(device).next().and_then(|_| Context::new(Arc::new(device.clone())).ok());
    let sound = of(device).filter(|it| context.iter().any(|context| it.build(context).is_ok()));
    device.builtins = sound.map(|builtin| builtin.name.into()).collect();
    device.info.capabilities.set(Capabilities::BUILTINS, !device.builtins.is_empty());
}

impl Builtin {
    pub fn name(&self) -> String {
        self.name.replace('.', "_")
    }

    pub fn line(&self) -> String {
        format!("{}({})\n", self.name(), self.parameters)
    }

    pub fn build(&self, context: &Context) -> Result<Code> {
        let program =
            program::build(context, &[self.name.as_bytes(), &[0]].concat(), Form::Builtin, "")?;
        Code::new(context, &program, self.name, None)
    }

    /// The kernel knows no offsets and takes its buffers to be apart, so a slice, or a buffer that
    /// comes twice, is passed as a copy.
    ///
    /// # Safety
    /// The launch is a valid one of this kernel, and its handles are ours.
    pub unsafe fn record(
        &self,
        recording: &mut Recording<'_>,
        code: &Arc<Code>,
        launch: &Launch<'_>,
    ) -> Result<()> {
        let count = launch.grid.global.iter().product::<u64>() as usize;
        let (mut passed, mut results) = (Vec::new(), Vec::new());
        for (index, (argument, &(unit, is_written))) in
            launch.arguments.iter().zip(self.elements).enumerate()
        {
            let size = count.saturating_mul(unit);
            let (Argument::Buffer(region), true) = (argument, held(argument) >= size as u64) else {
                let message = format!(
                    "built-in kernel {:?} needs {size} bytes in argument {index}, which holds {}",
                    self.name(),
                    held(argument)
                );
                recording.steps.push(Step::Fail(Error::new(ErrorKind::Fault, message)));
                return Ok(());
            };
            // SAFETY: the caller vouches for the handle.
            let mem = unsafe { object::<Buffer>(region.buffer.0) }.mem.raw();
            if region.offset == 0 && !passed.contains(&mem) {
                passed.push(mem);
                continue;
            }
            let (own, copy) = (Spot::Buffer(mem, region.offset as usize), recording.scratch(size)?);
            passed.push(copy);
            match is_written {
                true => results.push((Spot::Buffer(copy, 0), own, size)),
                false => recording.copy(own, Spot::Buffer(copy, 0), size),
            }
        }
        recording.steps.push(Step::Run(Run {
            code: code.clone(),
            arguments: passed.into_iter().map(Passed::buffer).collect(),
            dimensions: 1,
            global: [count, 1, 1],
            local: None,
            checked: None,
        }));
        results.into_iter().for_each(|(copy, own, size)| recording.copy(copy, own, size));
        Ok(())
    }
}

fn held(argument: &Argument<'_>) -> u64 {
    if let Argument::Buffer(region) = argument { region.size } else { 0 }
}
