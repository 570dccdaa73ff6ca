//! AMD's GPUs alone.

use super::{Plan, Refusal, Situation, auto};

pub(super) fn plan(situation: &Situation<'_>) -> Result<Plan, Refusal> {
    let radeons = situation.those(|it| it.member.is_gpu && it.member.is_amd);
    if radeons.is_empty() {
        return Err(
            "it uses AMD's GPUs alone, and there is none; install AMD's driver, or use another strategy",
        );
    }
    auto::plan(&Situation { candidates: &radeons, ..*situation })
}
