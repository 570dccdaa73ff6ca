//! A built-in kernel on a device that has it, AMD's first.

use super::{Candidate, Plan, Refusal, Situation, task};
use crate::{Reason, Strategy};

pub(super) fn plan(situation: &Situation<'_>) -> Result<Plan, Refusal> {
    if situation.obstacle != Some(Reason::Builtin) {
        return Err(
            "it runs built-in kernels alone; launch one of `Device::builtin`, or use another strategy",
        );
    }
    let standing = |it: &Candidate<'_>| (it.member.is_amd, it.member.is_amd && it.member.is_gpu);
    let best = situation.candidates.iter().map(standing).max();
    let first = situation.those(|it| Some(standing(it)) == best);
    let soonest = task::soonest(&Situation { candidates: &first, ..*situation });
    Ok(Plan::whole(soonest, Strategy::Ppl, Reason::Builtin))
}
