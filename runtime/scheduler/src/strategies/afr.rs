//! Whole frames to the devices in turn.

use super::{Plan, Refusal, Situation};
use crate::{Reason, Strategy};

pub(super) fn plan(&Situation { candidates, frame, .. }: &Situation<'_>) -> Result<Plan, Refusal> {
    let next = &candidates[(frame % candidates.len() as u64) as usize];
    Ok(Plan::whole(next, Strategy::Afr, Reason::Strategy))
}
