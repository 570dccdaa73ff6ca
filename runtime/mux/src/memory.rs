//! Where a buffer lies, and how the host sees it.

/// A sort of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u32)]
pub enum MemoryKind {
    /// The quickest for kernels. The host reaches it through commands alone.
    DeviceLocal = 0,
    /// The host can map it. Needs [`HOST_VISIBLE`](crate::Capabilities::HOST_VISIBLE).
    HostVisible = 1,
    /// The host can map it, and kernels see it at the same address, so it may hold pointers. Needs
    /// [`SHARED_ADDRESSES`](crate::Capabilities::SHARED_ADDRESSES).
    Shared = 2,
}

/// The side that is to see what the other has written to mapped memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Flush {
    /// The host is about to touch the bytes.
    ToHost = 0,
    /// The host has written the bytes.
    ToDevice = 1,
}
