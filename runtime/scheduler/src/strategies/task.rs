//! Each whole launch where it would end soonest. The executor offers the launches of a graph
//! longest path first, which makes this HEFT (Topcuoglu, Hariri and Wu, 2002).

use super::choice::{self, Choice};
use super::{Candidate, Plan, Refusal, Situation};
use crate::{Reason, Strategy};

pub(super) fn plan(situation: &Situation<'_>) -> Result<Plan, Refusal> {
    Ok(Plan::whole(soonest(situation), Strategy::Task, Reason::Strategy))
}

/// The candidate that would end soonest, or one that is due to be measured.
pub(super) fn soonest<'a>(situation: &Situation<'a>) -> &'a Candidate<'a> {
    match situation.candidates {
        [only] => only,
        all => {
            let choices: smallvec::SmallVec<[_; 4]> =
                all.iter().map(|it| Choice::whole(situation, it)).collect();
            &all[choice::pick(situation, &choices)]
        }
    }
}
