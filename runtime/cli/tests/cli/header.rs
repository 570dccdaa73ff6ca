//! The C header is the Rust ABI. Each fact is taken from Rust's own types, and becomes a static
//! assertion for the C compiler.

use std::any::type_name;
use std::mem::{MaybeUninit, offset_of};

use raddle_mux::abi::{Calls, Reply, Table, VERSION};
use raddle_mux::{
    Argument, Callback, Capabilities, Command, Completion, DeviceInfo, DeviceKind, Error, Flush,
    Format, Grid, ImageAccess, ImageInfo, ImageKind, KernelInfo, Launch, Listing, MemoryKind,
    Pitched, Place, Point, Region, Specialization,
};

use crate::sandbox::{Sandbox, repository};

fn snake_case(name: &str) -> String {
    let letter = |(at, c): (usize, char)| match c {
        'A'..='Z' if at > 0 => format!("_{}", c.to_ascii_lowercase()),
        _ => c.to_ascii_lowercase().into(),
    };
    name.char_indices().map(letter).collect()
}

/// C's spelling of a Rust type, from its `type_name`.
fn c_type(rust: &str) -> String {
    let rust = rust.trim().replace("'_, ", "").replace("<'_>", "").replace("'_ ", "");
    let inside = |open: &str, close| rust.strip_prefix(open)?.strip_suffix(close);
    if let Some(inner) = inside("core::option::Option<", ">") {
        return c_type(inner);
    }
    if let Some((parameters, result)) =
        inside("unsafe extern \"C\" fn(", "").and_then(|f| f.rsplit_once(") -> "))
    {
        let parameters: Vec<_> = parameters.split(", ").map(c_type).collect();
        return format!("__typeof__({} (*)({}))", c_type(result), parameters.join(", "));
    }
    if let Some(array) = inside("&[", "]") {
        return format!("const {} *", c_type(array.split(';').next().unwrap()));
    }
    if let Some((element, count)) = inside("[", "]").and_then(|array| array.split_once("; ")) {
        return format!("{}[{count}]", c_type(element));
    }
    if let Some(pointee) = inside("&", "").or(inside("*const ", "")) {
        return format!("const {} *", c_type(pointee));
    }
    if let Some(pointee) = inside("*mut ", "") {
        return format!("{} *", c_type(pointee));
    }
    if let Some(element) = inside("raddle_mux::list::List<", ">") {
        return format!("{}_list", c_type(element).replace("uint8_t", "raddle_byte"));
    }
    match rust.rsplit("::").next().unwrap() {
        "bool" => "bool".into(),
        "c_void" => "void".into(),
        "Name" => "char[128]".into(),
        "Capabilities" => "uint64_t".into(),
        "DeviceKind" | "Flush" | "ImageKind" | "Listing" | "MemoryKind" | "Sampler" => {
            "uint32_t".into()
        }
        name @ ("u8" | "u32" | "u64") => format!("uint{}_t", &name[1..]),
        name => format!("raddle_{}", snake_case(name)),
    }
}

#[derive(Default)]
struct Facts {
    assertions: Vec<String>,
    constants: Vec<String>,
}

impl Facts {
    fn size<T>(&mut self) {
        let name = c_type(type_name::<T>());
        self.assertions.push(format!("sizeof({name}) == {}", size_of::<T>()));
        self.assertions.push(format!("_Alignof({name}) == {}", align_of::<T>()));
    }

    /// The last argument is there for its type.
    fn field<T, F>(&mut self, path: &str, offset: usize, _: impl FnOnce(&T) -> *const F) {
        let (name, ty) = (c_type(type_name::<T>()), c_type(type_name::<F>()));
        let actual = format!("__typeof__((({name} *)0)->{path})");
        self.assertions.push(format!("offsetof({name}, {path}) == {offset}"));
        self.assertions.push(format!("sizeof({actual}) == {}", size_of::<F>()));
        self.assertions.push(format!("__builtin_types_compatible_p({actual}, {ty})"));
    }

    fn constant(&mut self, prefix: &str, name: &str, value: impl Into<u64>) {
        let name = format!("RADDLE_{prefix}{}", name.to_uppercase());
        self.assertions.push(format!("{name} == {}u", value.into()));
        self.constants.push(name);
    }
}

macro_rules! structs {
    ($facts:ident; $($type:ty { $($field:ident)* })*) => {$(
        $facts.size::<$type>();
        $($facts.field(stringify!($field), offset_of!($type, $field), |value: &$type| &raw const value.$field);)*
    )*};
}

macro_rules! numbers {
    ($facts:ident; $($prefix:literal $type:ident { $($variant:ident)* })*) => {$(
        $($facts.constant($prefix, &snake_case(stringify!($variant)), $type::$variant as u32);)*
        assert_eq!(variants_of(stringify!($type)) as usize, [$($type::$variant),*].len());
    )*};
}

/// A value of a tagged union whose other bytes are 1, which is valid in every field that they have.
fn tagged<T>(tag: u32) -> T {
    let mut value = MaybeUninit::<T>::uninit();
    // SAFETY: the tag is one of the type's, and the fields are numbers and addresses that are not read.
    unsafe {
        value.as_mut_ptr().write_bytes(1, 1);
        value.as_mut_ptr().cast::<u32>().write(tag);
        value.assume_init()
    }
}

/// The variants are listed in order of their tags, each with its fields' names in C.
macro_rules! unions {
    ($facts:ident; $($prefix:literal $type:ident {
        $($variant:ident { $($field:tt: $path:literal),* })*
    })*) => {$(
        $facts.size::<$type>();
        let mut tags = 0u32..;
        $(
            let tag = tags.next().unwrap();
            let value = tagged::<$type>(tag);
            assert!(matches!(value, $type::$variant { .. }), "{}", stringify!($variant));
            $facts.constant($prefix, &snake_case(stringify!($variant)), tag);
            $(if let $type::$variant { $field: field, .. } = &value {
                let field = std::ptr::from_ref(field);
                $facts.field($path, field.addr() - (&raw const value).addr(), |_: &$type| field);
            })*
        )*
        assert_eq!(Some(variants_of(stringify!($type))), tags.next(), "{}", stringify!($type));
    )*};
}

/// Rust cannot count the variants of another crate's enum, so its source is read.
fn variants_of(name: &str) -> u32 {
    let files = repository().join("runtime/mux/src").read_dir().unwrap();
    let source: String =
        files.flat_map(|file| std::fs::read_to_string(file.unwrap().path())).collect();
    let opening =
        [" {", "<"].iter().find_map(|after| source.split_once(&format!("pub enum {name}{after}")));
    let body = opening.unwrap().1.split("\n}").next().unwrap();
    body.lines().filter(|line| line.contains(" = ") && !line.contains("///")).count() as u32
}

fn facts() -> Facts {
    let mut facts = Facts::default();
    structs! { facts;
        Table { version size name open calls }
        Calls {
            device_count device_info create_buffer destroy_buffer create_semaphore destroy_semaphore
            create_commands destroy_commands dispatch buffer_address create_module destroy_module
            create_kernel destroy_kernel prepare list compiler groups_done help wrap_buffer flush
            image_access create_image destroy_image builtins counters kernel_info save_code
            load_code create_sub_device destroy_sub_device cancel
        }
        DeviceInfo {
            name vendor kind compute_units capabilities memory_bytes max_buffer_bytes
            max_local_bytes max_private_bytes max_group_private_bytes max_group_size max_image_side
            max_volume_side max_image_layers max_buffer_texels uuid
        }
        KernelInfo { max_group_size group_size_multiple sub_group_size }
        Region { buffer offset size }
        Pitched { region pitches }
        Format { order channel_type bytes }
        ImageInfo { kind format size }
        Specialization { id bits }
        Grid { dimensions local global offset first_group group_count }
        Launch { kernel grid arguments reached }
        Callback { context call }
        Point { semaphore value }
        // The fields of these, and of lists, are private. The C target uses every one.
        Reply {}
        Completion {}
    }
    unions! { facts;
        "COMMAND_" Command {
            Read { source: "read.source", destination: "read.destination" }
            Write { source: "write.source", destination: "write.destination" }
            Copy { source: "copy.source", destination: "copy.destination" }
            Fill { destination: "fill.destination", pattern: "fill.pattern" }
            Launch { 0: "launch" }
            CopyBlock {
                source: "copy_block.source",
                destination: "copy_block.destination",
                extent: "copy_block.extent"
            }
            FillImage {
                image: "fill_image.image",
                origin: "fill_image.origin",
                extent: "fill_image.extent",
                texel: "fill_image.texel"
            }
            Callback { 0: "callback" }
            Query { counter: "query.counter", destination: "query.destination" }
        }
        "ARGUMENT_" Argument {
            Value { 0: "value" }
            Buffer { 0: "buffer" }
            Null {}
            Local { 0: "local" }
            Image { 0: "image" }
            Sampler { 0: "sampler" }
            Address { 0: "address" }
        }
        "PLACE_" Place {
            Host { address: "host.address", pitches: "host.pitches" }
            Buffer { 0: "buffer" }
            Image { image: "image.image", origin: "image.origin" }
        }
    }
    numbers! { facts;
        "MEMORY_" MemoryKind { DeviceLocal HostVisible Shared }
        "FLUSH_" Flush { ToHost ToDevice }
        "IMAGE_" ImageKind { D1 D1Array D1Buffer D2 D2Array D3 }
        "LISTING_" Listing { Summary Ir Assembly }
    }
    for status in 1..=variants_of("ErrorKind") {
        let kind = Error::from_status(status, String::new()).kind;
        facts.constant("ERROR_", &snake_case(&format!("{kind:?}")), kind as u32);
    }
    for kind in [DeviceKind::OTHER, DeviceKind::CPU, DeviceKind::GPU] {
        // SAFETY: it is a transparent number.
        facts.constant("DEVICE_", &kind.to_string(), unsafe {
            std::mem::transmute::<DeviceKind, u32>(kind)
        });
    }
    Capabilities::all()
        .iter_names()
        .for_each(|(name, bit)| facts.constant("CAPABILITY_", name, bit.bits()));
    ImageAccess::all()
        .iter_names()
        .for_each(|(name, bit)| facts.constant("ACCESS_", name, bit.bits()));
    facts.constant("", "ABI_VERSION", VERSION);
    facts.constant("", "SUCCESS", 0u32);
    facts
}

fn page(name: &str) -> String {
    std::fs::read_to_string(repository().join("spec").join(name)).unwrap()
}

#[test]
fn the_header_has_the_layouts_types_and_numbers_of_rust() {
    let (sandbox, Facts { assertions, constants }) = (Sandbox::new(), facts());
    let assertions: String =
        assertions.iter().map(|a| format!("_Static_assert({a}, \"{a}\");\n")).collect();
    sandbox.write("facts.c", format!("#include \"raddle_target.h\"\n{assertions}"));
    sandbox.cc("-fsyntax-only facts.c");

    let header = page("raddle_target.h");
    let words = header.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    for word in words.filter(|word| {
        word.starts_with("RADDLE_") && !word.ends_with('_') && *word != "RADDLE_TARGET_H"
    }) {
        assert!(constants.iter().any(|constant| constant == word), "{word} is not Rust's");
    }
}

#[test]
fn the_specification_has_every_call_command_and_capability() {
    let (header, calls, commands) =
        (page("raddle_target.h"), page("calls.md"), page("commands.md"));
    for call in header.split("uint32_t (*").skip(1).flat_map(|rest| rest.split(')').next()) {
        assert!(calls.contains(&format!("### `{call}`\n")), "{call}");
    }
    for name in facts().constants.iter().filter_map(|name| name.strip_prefix("RADDLE_COMMAND_")) {
        let name = name.replace('_', "");
        assert!(commands.to_uppercase().contains(&format!("### `{name}`\n")), "{name}");
    }
    for (name, _) in Capabilities::all().iter_names() {
        assert!(page("README.md").contains(&format!("\n| `{name}` |")), "{name}");
    }
}
