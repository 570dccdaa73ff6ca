//! Typed indices into the IR's arenas.

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $name {
            /// The handle of the entry at `index`.
            pub const fn new(index: usize) -> Self {
                Self(index as u32)
            }

            /// The entry's place in its arena.
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }
    };
}

handle!(
    /// A node, and the value that it gives.
    Value, "v"
);
handle!(
    /// A basic block.
    Block, "b"
);
handle!(
    /// A private variable of a function.
    SlotId, "slot"
);
handle!(
    /// A function of a module.
    FunctionId, "f"
);
handle!(
    /// A variable of a module.
    GlobalId, "global"
);
