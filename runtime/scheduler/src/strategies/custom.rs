//! The parts that a splitter made. A launch that none took is left to `auto`.

use super::{Placement, Plan, Refusal, Situation, auto};
use crate::{Reason, Strategy};

pub(super) fn plan(situation: &Situation<'_>) -> Result<Plan, Refusal> {
    let Some(bands) = situation.custom else { return auto::plan(situation) };
    Ok(Plan {
        placement: Placement::Bands(bands.clone()),
        maker: Strategy::Custom,
        unsplit: Reason::Strategy,
    })
}
