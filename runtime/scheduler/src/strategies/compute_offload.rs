//! Keeps the primary device free.

use super::{Plan, Refusal, Situation, auto};

pub(super) fn plan(situation: &Situation<'_>) -> Result<Plan, Refusal> {
    let others = situation.those(|it| it.index != situation.primary);
    if others.is_empty() {
        return Err(
            "it keeps the primary device free, and no other can take the launch; enable another",
        );
    }
    auto::plan(&Situation { candidates: &others, ..*situation })
}
