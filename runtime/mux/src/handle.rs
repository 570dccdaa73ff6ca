//! The names that a target gives its objects.

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        ///
        /// The number means something only to the target that made it, and is never 0.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(pub u64);
    )*};
}

handles! {
    /// Memory on a device.
    BufferHandle;
    /// Texels on a device.
    ImageHandle;
    /// A SPIR-V module, specialized for a device.
    ModuleHandle;
    /// An entry point of a module, or a built-in kernel.
    KernelHandle;
    /// A frozen list of commands.
    CommandsHandle;
    /// A count on a device that only rises.
    SemaphoreHandle;
}
