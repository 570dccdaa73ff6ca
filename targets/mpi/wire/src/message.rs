//! The messages. Any change here needs a new [`VERSION`](crate::VERSION).
//!
//! Rank 0 names each object and each dispatch, so most of its messages need no answer. It keeps
//! the host's addresses to itself: a command names one by its *slot* in the command buffer.

#![expect(missing_docs, reason = "fields have the names and meanings of the target trait")]

use raddle_mux::{
    Capabilities, DeviceInfo, DeviceKind, Error, ErrorKind, Format, Grid, ImageInfo, ImageKind,
    Listing, Name,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Rank;

/// The name of a buffer, an image, a module, a kernel, a command buffer or a semaphore.
pub type Id = u64;
/// A device's place in its server's list, or the number that a sub-device was given.
pub type DeviceId = u32;
/// The name of a dispatch or of a question.
pub type Ticket = u64;
pub type Slot = u32;
pub type Outcome<T = ()> = Result<T, Failure>;

/// What a server is sent, by rank 0 unless it says otherwise.
#[derive(Debug, Serialize, Deserialize)]
pub enum ToServer {
    Ask {
        ticket: Ticket,
        question: Question,
    },
    CreateSemaphore(Id),
    /// An error is kept for its dispatches.
    CreateCommands {
        id: Id,
        device: DeviceId,
        list: Vec<Command>,
    },
    Destroy(Id),
    DestroySubDevice(DeviceId),
    Dispatch {
        ticket: Ticket,
        commands: Id,
        waits: Vec<(Id, u64)>,
        signals: Vec<(Id, u64)>,
    },
    /// The bytes that a dispatch has asked for follow. It may come from a peer.
    Supply {
        ticket: Ticket,
    },
    /// Rank 0 has taken a delivery or made a call; or a peer has no bytes to lend.
    Resume {
        ticket: Ticket,
        outcome: Outcome,
    },
    /// A peer's dispatch asks for some rows.
    Lend {
        ticket: Ticket,
        source: BufferRows,
        extent: [u64; 3],
    },
    /// The program is over.
    Close,
}

/// What rank 0 is sent.
#[derive(Debug, Serialize, Deserialize)]
pub enum ToTarget {
    /// The [encoded](encode) answer to a question.
    Answer {
        ticket: Ticket,
        outcome: Outcome<Vec<u8>>,
    },
    /// A dispatch has come to a command that reads the host's memory.
    Fetch {
        ticket: Ticket,
        slot: Slot,
    },
    /// It has come to one that writes there, and the bytes follow.
    Deliver {
        ticket: Ticket,
        slot: Slot,
    },
    /// It has come to a callback.
    Call {
        ticket: Ticket,
        slot: Slot,
    },
    /// It has read a counter.
    Reading {
        ticket: Ticket,
        slot: Slot,
        value: u64,
    },
    /// Kernels have printed this.
    Printed(Vec<u8>),
    Done {
        ticket: Ticket,
        outcome: Outcome,
    },
}

/// A call whose caller waits. The answer is `()` unless another type is named.
#[derive(Debug, Serialize, Deserialize)]
pub enum Question {
    /// `Vec<Description>`. If rank 0 will not pulse while it is idle, its silence means nothing.
    Devices {
        will_pulse: bool,
    },
    CreateBuffer {
        id: Id,
        device: DeviceId,
        size: u64,
    },
    CreateImage {
        id: Id,
        device: DeviceId,
        shape: ImageShape,
        storage: Option<BufferRows>,
    },
    CreateModule {
        id: Id,
        device: DeviceId,
        spirv: Vec<u8>,
        values: Vec<(u32, u64)>,
        checked: bool,
    },
    CreateKernel {
        id: Id,
        device: DeviceId,
        module: Option<Id>,
        name: Vec<u8>,
    },
    CreateSubDevice {
        id: DeviceId,
        device: DeviceId,
        first: u32,
        units: u32,
    },
    Prepare(Launch),
    /// `String`, as are the next three.
    List {
        kernel: Id,
        local: [u32; 3],
        listing: u32,
    },
    Compiler(DeviceId),
    Builtins(DeviceId),
    Counters(DeviceId),
    /// `u32`.
    ImageAccess {
        device: DeviceId,
        shape: ImageShape,
    },
    /// `[u32; 3]`.
    KernelInfo(Id),
    /// `Vec<u8>`.
    SaveCode(Id),
    LoadCode {
        module: Id,
        code: Vec<u8>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Command {
    /// A row is measured in texels if either side is an image, or else in bytes.
    Copy {
        source: Place,
        destination: Place,
        extent: [u64; 3],
    },
    Fill {
        destination: Span,
        pattern: Vec<u8>,
    },
    FillImage {
        image: Id,
        origin: [u64; 3],
        extent: [u64; 3],
        texel: Vec<u8>,
    },
    Launch(Launch),
    Callback(Slot),
    Query {
        counter: u32,
        slot: Slot,
    },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Place {
    Host(Slot),
    Buffer(BufferRows),
    Image {
        image: Id,
        origin: [u64; 3],
    },
    /// A buffer of another device, which may be on the same rank.
    Peer(Rank, BufferRows),
}

/// Where a block starts in a buffer, and how far apart its rows and slices are.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct BufferRows {
    pub buffer: Id,
    pub offset: u64,
    pub pitches: [u64; 2],
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Span {
    pub buffer: Id,
    pub offset: u64,
    pub size: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Launch {
    pub kernel: Id,
    #[serde(with = "GridFields")]
    pub grid: Grid,
    pub arguments: Vec<Argument>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Grid")]
struct GridFields {
    dimensions: u32,
    local: [u32; 3],
    global: [u64; 3],
    offset: [u64; 3],
    first_group: [u64; 3],
    group_count: [u64; 3],
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Argument {
    Value(Vec<u8>),
    Buffer(Span),
    Null,
    Local(u64),
    Image(Id),
    Sampler(u32),
}

/// An [`ImageInfo`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ImageShape {
    kind: u32,
    format: [u32; 3],
    size: [u64; 3],
}

impl From<ImageInfo> for ImageShape {
    fn from(ImageInfo { kind, format, size }: ImageInfo) -> Self {
        Self { kind: kind as u32, format: [format.order, format.channel_type, format.bytes], size }
    }
}

impl TryFrom<ImageShape> for ImageInfo {
    type Error = Error;

    fn try_from(ImageShape { kind, format, size }: ImageShape) -> Result<Self, Error> {
        use ImageKind::*;
        let known =
            [D1, D1Array, D1Buffer, D2, D2Array, D3].into_iter().find(|&it| it as u32 == kind);
        let kind =
            known.ok_or_else(|| malformed(format_args!("there is no kind of image {kind}")))?;
        let [order, channel_type, bytes] = format;
        Ok(Self { kind, format: Format { order, channel_type, bytes }, size })
    }
}

/// The listing that has this number.
pub fn listing(number: u32) -> Result<Listing, Error> {
    let all = [Listing::Summary, Listing::Ir, Listing::Assembly];
    let known = all.into_iter().find(|&it| it as u32 == number);
    known.ok_or_else(|| malformed(format_args!("there is no listing {number}")))
}

/// A [`DeviceInfo`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Description {
    name: String,
    vendor: String,
    kind: usize,
    capabilities: u64,
    narrow_limits: [u32; 5],
    wide_limits: [u64; 6],
    uuid: [u8; 16],
}

const DEVICE_KINDS: [DeviceKind; 3] = [DeviceKind::OTHER, DeviceKind::CPU, DeviceKind::GPU];

fn limits(info: &mut DeviceInfo) -> ([&mut u32; 5], [&mut u64; 6]) {
    let narrow = [
        &mut info.compute_units,
        &mut info.max_group_size,
        &mut info.max_image_side,
        &mut info.max_volume_side,
        &mut info.max_image_layers,
    ];
    let wide = [
        &mut info.memory_bytes,
        &mut info.max_buffer_bytes,
        &mut info.max_local_bytes,
        &mut info.max_private_bytes,
        &mut info.max_group_private_bytes,
        &mut info.max_buffer_texels,
    ];
    (narrow, wide)
}

impl From<DeviceInfo> for Description {
    fn from(mut info: DeviceInfo) -> Self {
        let (narrow, wide) = limits(&mut info);
        Self {
            narrow_limits: narrow.map(|limit| *limit),
            wide_limits: wide.map(|limit| *limit),
            name: info.name.to_string(),
            vendor: info.vendor.to_string(),
            kind: DEVICE_KINDS.iter().position(|&kind| kind == info.kind).unwrap_or(0),
            capabilities: info.capabilities.bits(),
            uuid: info.uuid,
        }
    }
}

impl From<Description> for DeviceInfo {
    fn from(description: Description) -> Self {
        let mut info = Self::default();
        (info.name, info.vendor) = (Name::new(&description.name), Name::new(&description.vendor));
        info.kind = DEVICE_KINDS.get(description.kind).copied().unwrap_or_default();
        info.capabilities = Capabilities::from_bits_truncate(description.capabilities);
        info.uuid = description.uuid;
        let (narrow, wide) = limits(&mut info);
        narrow.into_iter().zip(description.narrow_limits).for_each(|(limit, value)| *limit = value);
        wide.into_iter().zip(description.wide_limits).for_each(|(limit, value)| *limit = value);
        info
    }
}

/// An [`Error`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Failure {
    status: u32,
    message: String,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { status: error.kind as u32, message: error.message }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::from_status(failure.status, failure.message)
    }
}

/// The error for a message that no rank of this version sends.
pub fn malformed(problem: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Other, format!("a message is malformed: {problem}"))
}

/// Adds a value to `bytes`.
pub fn encode(value: &impl Serialize, bytes: Vec<u8>) -> Vec<u8> {
    postcard::to_extend(value, bytes).expect("each list of a message knows its length")
}

/// The first value in `bytes`, and the rest of them.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, &[u8]), Error> {
    postcard::take_from_bytes(bytes).map_err(malformed)
}
