//! A plan that depends on no measurement, on devices that compute alike.

use raddle_core::{Capabilities, DeviceKind};

use super::{Placement, Plan, Refusal, Situation};
use crate::{Reason, Strategy};

pub(super) fn plan(situation: &Situation<'_>) -> Result<Plan, Refusal> {
    let first = &situation.candidates[0];
    let order_matters = match situation.obstacle {
        Some(Reason::Builtin) => false,
        None | Some(Reason::OneGroup) => situation.has_unproved_writes,
        Some(_) => true,
    };
    if order_matters {
        let info = first.member.device.info();
        let has_one_thread = info.compute_units == 1 || first.member.has(Capabilities::SUB_DEVICES);
        if info.kind != DeviceKind::CPU || !has_one_thread {
            return Err(
                "its result may depend on the order of its work-items, which only a CPU can fix; rank one first",
            );
        }
        let unsplit = situation.obstacle.unwrap_or(Reason::Strategy);
        return Ok(Plan {
            placement: Placement::InOrder(first.index),
            maker: Strategy::Rep,
            unsplit,
        });
    }
    let alike = situation.those(|it| it.member.arithmetic() == first.member.arithmetic());
    Ok(match (Situation { candidates: &alike, ..*situation }).sharers() {
        Ok(sharers) => {
            let bands =
                situation.cut(sharers.iter().map(|it| (it.index, it.member.units() as f64)));
            Plan::shared(Placement::Bands(bands), Strategy::Rep)
        }
        Err(reason) => Plan::whole(first, Strategy::Rep, reason),
    })
}
