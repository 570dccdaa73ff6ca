//! The shape of a launch: checking it, and choosing a local size.

use std::array::from_fn;

use raddle_mux::{Capabilities, Grid, KernelInfo, Listing, Target};

use crate::grouping::group_limit;
use crate::module::MadeKernel;
use crate::{Error, Kernel, Mode, Result, Size, fork};

/// Work-items in a group whose size we choose: enough to hide the cost of starting it.
const USUAL_GROUP: u64 = 256;
/// The least that we choose for the sake of spreading the work: the lanes of a wide vector.
const SMALL_GROUP: u64 = 16;
/// The longest row that we choose for a group that has several.
const ROW: u64 = 64;

/// A grid as the program gave it.
#[derive(Clone, Debug)]
pub(crate) struct Shape {
    pub global: Size,
    pub local: Option<Size>,
    pub offset: Option<Size>,
    /// The first group, and how many.
    pub groups: Option<(Size, Size)>,
}

impl Shape {
    /// The shape that resolves to `grid`.
    pub fn of(grid: &Grid) -> Self {
        let size = |sizes: [u64; 3]| Size(sizes[..grid.dimensions as usize].into());
        Self {
            global: size(grid.global),
            local: Some(size(grid.local.map(u64::from))),
            offset: Some(size(grid.offset)),
            groups: Some((size(grid.first_group), size(grid.group_count))),
        }
    }

    /// The grid that it means for `kernel`. It may have no groups.
    pub fn resolve(&self, kernel: &Kernel, info: &KernelInfo) -> Result<Grid> {
        let limit = group_limit(kernel, info);
        let refuse = |problem| Error::Grid { kernel: kernel.signature().name.clone(), problem };
        let dimensions = self.global.0.len();
        let Some(global) = self.global.in_dimensions(dimensions, 1).filter(|_| dimensions > 0)
        else {
            return Err(refuse(format!(
                "the global size has {dimensions} dimensions; give 1 to 3"
            )));
        };
        let global = from_fn(|d| {
            if d < dimensions { kernel.signature().grid_for(global)[d] } else { global[d] }
        });
        let items = global.iter().fold(1u64, |items, &size| items.max(1).saturating_mul(size));
        if items > i64::MAX as u64 {
            let problem = format!("the global size {:?} is 2^63 work-items or more", self.global.0);
            return Err(refuse(problem));
        }
        let mismatch =
            || format!("give one number for each of the grid's {dimensions} dimension(s)");
        let components = |what: &str, size: &Size, unused| {
            let problem = || refuse(format!("the {what} is {:?}; {}", size.0, mismatch()));
            size.in_dimensions(dimensions, unused).ok_or_else(problem)
        };

        let offset =
            self.offset.as_ref().map_or(Ok([0; 3]), |size| components("offset", size, 0))?;
        if (0..3).any(|d| offset[d].checked_add(global[d]).is_none()) {
            let problem =
                format!("the offset {:?} takes global ids past 2^64", &offset[..dimensions]);
            return Err(refuse(problem));
        }

        let local = match &self.local {
            Some(size) => size
                .in_dimensions(dimensions, 1)
                .ok_or_else(|| bad_local(kernel, &size.0, mismatch()))?,
            None => choose_local(kernel, limit, global),
        };
        if local[dimensions..].iter().any(|&size| size != 1) {
            let problem =
                format!("the kernel requires it, but the grid has {dimensions} dimension(s)");
            return Err(bad_local(kernel, &local, problem));
        }
        let local = check_local(kernel, limit, local, dimensions)?;

        let all: [u64; 3] = from_fn(|d| global[d].div_ceil(local[d].into()));
        let (first_group, group_count) = match &self.groups {
            Some((first, count)) => {
                (components("first group", first, 0)?, components("count of groups", count, 1)?)
            }
            None => ([0; 3], all),
        };
        if (0..3).any(|d| first_group[d].saturating_add(group_count[d]) > all[d]) {
            let [first, count, all] = [&first_group, &group_count, &all].map(|a| &a[..dimensions]);
            return Err(refuse(format!(
                "{count:?} groups from {first:?} on do not lie within the grid's {all:?}"
            )));
        }
        if kernel.is_builtin() && (group_count != all || offset != [0; 3]) {
            let problem = "a built-in kernel takes no offset or range of groups; slice its buffers";
            return Err(refuse(problem.into()));
        }
        if group_count != all {
            let action = "run a part of a launch's work-groups";
            kernel.device().require(Capabilities::GROUP_RANGES, action, "run them all")?;
        }
        Ok(Grid { dimensions: dimensions as u32, local, global, offset, first_group, group_count })
    }
}

impl Kernel {
    /// Shows it as it would run in groups of size `local`, or of a usual size.
    pub fn listing(&self, listing: Listing, local: Option<[u32; 3]>, mode: Mode) -> Result<String> {
        let MadeKernel { kernel, info } = self.made(mode)?;
        let limit = group_limit(self, info);
        let usual = || choose_local(self, limit, [1 << 32, 1, 1]);
        let local = check_local(self, limit, local.map_or_else(usual, |it| it.map(u64::from)), 3)?;
        fork::watch();
        // SAFETY: the handle is live, and the size was checked.
        self.device().call(|target| unsafe { target.list(kernel.handle, &local, listing) })
    }
}

fn bad_local(kernel: &Kernel, local: &[u64], problem: String) -> Error {
    Error::LocalSize { kernel: kernel.signature().name.clone(), local: local.to_vec(), problem }
}

fn check_local(
    kernel: &Kernel,
    limit: u32,
    local: [u64; 3],
    dimensions: usize,
) -> Result<[u32; 3]> {
    let (signature, device) = (kernel.signature(), kernel.device());
    let (info, name) = (device.info(), &signature.name);
    let refuse = |problem| Err(bad_local(kernel, &local[..dimensions], problem));
    let items = local.iter().fold(1u64, |items, &size| items.saturating_mul(size));
    if items == 0 {
        return refuse("a group needs at least 1 work-item in each dimension".into());
    }
    if let Some(required) = signature.required_local_size.filter(|r| r.map(u64::from) != local) {
        return refuse(format!("the kernel requires {required:?}; give that, or none"));
    }
    if items > limit.into() {
        return refuse(format!(
            "{device} allows {limit} work-items in a group; use smaller groups"
        ));
    }
    let private = u128::from(signature.private_bytes);
    device.fits(
        format_args!("the private memory of a work-item of {name:?}"),
        private,
        info.max_private_bytes,
        "keep large arrays in a buffer",
    )?;
    device.fits(
        format_args!("the private memory of a group of {name:?}"),
        private * u128::from(items),
        info.max_group_private_bytes,
        "use smaller groups",
    )?;
    Ok(local.map(|size| size as u32))
}

/// A kernel that can tell how it is grouped gets whole groups, of a size that does not depend on
/// the number of cores. Any other gets powers of two, so that few variants of it are compiled.
fn choose_local(kernel: &Kernel, limit: u32, global: [u64; 3]) -> [u64; 3] {
    let (signature, info) = (kernel.signature(), kernel.device().info());
    if let Some(required) = signature.required_local_size {
        return required.map(u64::from);
    }
    let global = global.map(|size| size.max(1));
    let by_memory = info.max_group_private_bytes.checked_div(signature.private_bytes);
    let mut room = USUAL_GROUP.min(limit.into()).min(by_memory.unwrap_or(u64::MAX)).max(1);
    if !signature.observes_groups {
        let items = global.iter().fold(1u64, |items, &size| items.saturating_mul(size));
        let spread = items / (4 * u64::from(info.compute_units.max(1)));
        room = room.min(spread.max(SMALL_GROUP));
    }
    let rows = global[1].saturating_mul(global[2]);
    from_fn(|d| {
        let most = if d == 0 { room.min(ROW.max(room / rows)) } else { room };
        let size = if signature.observes_groups {
            (1..=most).rfind(|&size| global[d].is_multiple_of(size)).unwrap_or(1)
        } else {
            global[d].min(most).next_power_of_two().min(1 << most.ilog2())
        };
        room /= size;
        size
    })
}
