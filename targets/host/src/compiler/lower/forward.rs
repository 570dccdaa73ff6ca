//! Drops the loads whose value is at hand, from their block or from those that alone lead to it,
//! and the stores that their block overwrites.

use raddle_kernel::analysis::Cfg;
use raddle_kernel::ir::{Function, Value};
use raddle_kernel::passes::edit::Replacements;
use rustc_hash::FxHashSet;

use super::aliases::{Access, Aliases, Location};

/// How many locations are remembered. More would mostly be values that spill.
const REMEMBERED: usize = 32;

#[derive(Clone)]
struct Known {
    location: Location,
    contents: Value,
    /// The store that put them there, while nothing may have read it.
    unread_store: Option<Value>,
}

pub fn forward_values(function: &mut Function, disjoint_buffers: bool) {
    let aliases = Aliases::new(function, disjoint_buffers);
    let mut replacements = Replacements::default();
    let cfg = Cfg::new(function);
    let mut at_ends: Vec<Vec<Known>> = vec![Vec::new(); function.block_count()];
    for &block in &cfg.order {
        let mut known = match cfg.predecessors(block) {
            [only] => at_ends[only.index()].clone(),
            _ => Vec::new(),
        };
        let mut needless = FxHashSet::default();
        for &value in &function[block].body {
            let Some(access) = aliases.access(function, value) else { continue };
            let same = |location| known.iter().find(|known| known.location == location);
            match access {
                Access::Load(location) if let Some(same) = same(location) => {
                    replacements.insert(value, same.contents);
                    needless.insert(value);
                    continue;
                }
                Access::Store(location) => {
                    needless.extend(same(location).and_then(|same| same.unread_store));
                }
                _ => {}
            }
            known.retain(|known| !aliases.changes(access, known.location));
            for known in known.iter_mut().filter(|known| aliases.touches(access, known.location)) {
                known.unread_store = None;
            }
            known.extend(match access {
                Access::Load(location) => {
                    Some(Known { location, contents: value, unread_store: None })
                }
                Access::Store(location) => Some(Known {
                    location,
                    contents: function[value].args[1],
                    unread_store: Some(value),
                }),
                _ => None,
            });
            known.drain(..known.len().saturating_sub(REMEMBERED));
        }
        known.iter_mut().for_each(|known| known.unread_store = None);
        at_ends[block.index()] = known;
        function[block].body.retain(|value| !needless.contains(value));
    }
    replacements.apply(function);
}
