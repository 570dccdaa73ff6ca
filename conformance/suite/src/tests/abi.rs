//! The table and its replies. A target that is wrong in these ways never gets as far as a test, so
//! most of them hold the runtime's side, with tables made here.

use std::ffi::c_void;
use std::mem::offset_of;
use std::path::Path;

use raddle_core::Registry;
use raddle_mux::abi::{Calls, Proxy, Reply, Table, TableError, entry_point_name};
use raddle_mux::{Capabilities, DeviceInfo, ErrorKind, List, Target};
use raddle_reference::Reference;

use crate::check::{Failure, Outcome, equal, fails, holds, same};
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(replies_fit_older_and_newer_callers, ["abi.reply"]),
    test!(the_entry_point_is_named_after_the_library, ["abi.entry"]),
    test!(names_can_be_selected, ["abi.name"]),
    test!(the_first_of_one_name_is_kept, ["abi.unique"]),
    test!(other_versions_are_refused, ["abi.version"]),
    test!(required_calls_are_required, ["abi.required"]),
    test!(a_capability_needs_its_calls, ["abi.declared"]),
    test!(tables_may_be_shorter_or_longer, ["abi.size", "abi.optional"]),
    test!(unknown_statuses_keep_their_sentence, ["abi.status"]),
];

const GOOD: Table = Table::of::<Reference>();
const SLOT: usize = size_of::<usize>();
const FIRST_OPTIONAL: usize = offset_of!(Table, calls) + offset_of!(Calls, buffer_address);

/// A [`Reply`], as C sees it.
#[repr(C)]
struct Fields {
    value: *mut u8,
    capacity: usize,
    context: *mut c_void,
    append: unsafe extern "C" fn(*mut c_void, List<'_, u8>),
}

fn replies_fit_older_and_newer_callers(cx: &Context) -> Outcome {
    unsafe extern "C" fn ignore(_: *mut c_void, _: List<'_, u8>) {}

    let (target, calls) = cx.device.driver().parts();
    let device_info = calls.device_info.expect("the call is required");
    let (name, full) = (cx.device.info().name.as_str().as_bytes(), size_of::<DeviceInfo>());
    for capacity in [offset_of!(DeviceInfo, capabilities), full, full + 256] {
        let mut room = vec![u64::MAX; (full + 512) / 8];
        let room = bytemuck::cast_slice_mut::<u64, u8>(&mut room);
        room[..capacity].fill(0);
        let context = std::ptr::null_mut();
        let reply = Fields { value: room.as_mut_ptr(), capacity, context, append: ignore };
        // SAFETY: the ABI fixes the reply's layout, and the index is the device's.
        let status = unsafe { device_info(target, cx.device.index(), &*(&raw const reply).cast()) };
        let what = format!("`device_info` with room for {capacity} bytes");
        equal(format_args!("the status of {what}"), 0, status)?;
        same(format_args!("the name from {what}"), name, &room[..name.len()])?;
        let past = &room[capacity..];
        same(format_args!("the bytes past {what}"), &vec![0xff; past.len()], past)?;
    }
    Ok(())
}

fn the_entry_point_is_named_after_the_library(_: &Context) -> Outcome {
    for (file, name) in [("/a.b/libgpu.so", "gpu"), ("libmy-gpu.so.1", "my_gpu")] {
        equal(file, format!("{name}_raddle_target"), entry_point_name(Path::new(file)))?;
    }
    Ok(())
}

/// Reads a good table after `change`. It is followed by more calls than we know.
fn read_changed(change: impl FnOnce(&mut Table)) -> Result<Table, TableError> {
    #[repr(C)]
    struct Longer(Table, [usize; 8]);

    let mut longer = Longer(GOOD, [usize::MAX; 8]);
    change(&mut longer.0);
    // SAFETY: no change here gives a size past the end of `longer`.
    unsafe { Table::read((&raw const longer).cast()) }
}

fn open_changed(change: impl FnOnce(&mut Table)) -> Outcome<Proxy> {
    let table =
        read_changed(change).map_err(|error| Failure::new("a table", "it is read", error))?;
    // SAFETY: the functions are those of the reference, or touch only their reply.
    Ok(unsafe { Proxy::open(&table) }?)
}

fn names_can_be_selected(_: &Context) -> Outcome {
    let named = |name: &'static str| read_changed(|table| table.name = List::new(name.as_bytes()));
    for name in ["", "all", "Upper", "a:1", "a b"] {
        let expected = Err(TableError::Name(name.into()));
        equal(format_args!("the name {name:?}"), expected, named(name).map(drop))?;
    }
    equal("a good name", Ok(()), named("my-gpu_2").map(drop))
}

fn the_first_of_one_name_is_kept(_: &Context) -> Outcome {
    let mut registry = Registry::new();
    registry.link::<Reference>();
    let first = registry.devices();
    registry.link::<Reference>();
    equal("the devices", first, registry.devices())?;
    holds(
        "the problems",
        registry.problems(),
        "one, with the name",
        |problems| matches!(&problems[..], [problem] if problem.to_string().contains("\"reference\"")),
    )
}

fn other_versions_are_refused(_: &Context) -> Outcome {
    for version in [0, 2] {
        // SAFETY: a table of another version need have no more than that.
        let table = unsafe { Table::read((&raw const version).cast()) };
        equal("a table", Err(TableError::Version(version)), table.map(drop))?;
    }
    Ok(())
}

fn required_calls_are_required(_: &Context) -> Outcome {
    let lacks = |call, table: Result<Table, _>| {
        equal("a table", Err(TableError::Missing(call)), table.map(drop))
    };
    lacks("open", read_changed(|table| table.open = None))?;
    lacks("create_buffer", read_changed(|table| table.calls.create_buffer = None))?;
    lacks("dispatch", read_changed(|table| table.size = (FIRST_OPTIONAL - SLOT) as u32))
}

fn a_capability_needs_its_calls(_: &Context) -> Outcome {
    let target = open_changed(|table| table.calls.destroy_image = None)?;
    target.check(Capabilities::SPIRV)?;
    let what = "IMAGES, with no `destroy_image`";
    fails(what, target.check(Capabilities::IMAGES), "an error that names the call", |error| {
        error.message.contains("destroy_image")
    })
}

fn tables_may_be_shorter_or_longer(_: &Context) -> Outcome {
    let compiler = |change: fn(&mut Table)| -> Outcome<_> {
        // SAFETY: the reference has a device 0.
        Ok(unsafe { open_changed(change)?.compiler(0) }.map(drop).map_err(|error| error.kind))
    };
    let absent = Err(ErrorKind::NotOffered);
    equal("a call past the end", absent, compiler(|table| table.size = FIRST_OPTIONAL as u32)?)?;
    equal("a null call", absent, compiler(|table| table.calls.compiler = None)?)?;
    equal("a call of a longer table", Ok(()), compiler(|table| table.size += 8 * SLOT as u32)?)?;
    for size in [0, 8, GOOD.size + 1] {
        let table = read_changed(|table| table.size = size);
        equal("a table", Err(TableError::Size(size)), table.map(drop))?;
    }
    Ok(())
}

fn unknown_statuses_keep_their_sentence(_: &Context) -> Outcome {
    unsafe extern "C" fn newer(_: *const c_void, reply: &Reply) -> u32 {
        // SAFETY: the ABI fixes the reply's layout, and the function belongs to its context.
        unsafe {
            let reply = &*std::ptr::from_ref(reply).cast::<Fields>();
            (reply.append)(reply.context, List::new(b"too "));
            (reply.append)(reply.context, List::new(b"hot"));
        }
        1000
    }

    let target = open_changed(|table| table.calls.device_count = Some(newer))?;
    // SAFETY: the call has no conditions.
    fails("status 1000", unsafe { target.device_count() }, "Other: too hot", |error| {
        error.kind == ErrorKind::Other && error.message == "too hot"
    })
}
