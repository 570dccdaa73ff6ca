//! Whole launches to the devices in turn.

use super::{Plan, Refusal, Situation};
use crate::{Reason, Strategy};

pub(super) fn plan(&Situation { candidates, turn, .. }: &Situation<'_>) -> Result<Plan, Refusal> {
    let next = &candidates[(turn % candidates.len() as u64) as usize];
    Ok(Plan::whole(next, Strategy::RoundRobin, Reason::Strategy))
}
