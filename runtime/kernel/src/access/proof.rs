//! Proves that each byte of an argument belongs to the groups at one place along an axis.
//!
//! The argument is seen as rows of some period. In each row, the groups at each place own one share
//! of the same size. An access keeps to its share if its terms, apart from whole periods and the
//! group's own, stay within that size. Its boxes are made of the same terms, so they do too.

use super::Access;
use super::form::{Interval, Var, gcd};
use super::shape::Shape;
use super::strided::MAX_STEPS;
use super::variables::Variables;

/// Where an access lies in its row, in bytes and but for whole periods.
struct Placement {
    in_row: Interval,
    /// The same, less a share for each group before its own.
    in_share: Interval,
}

/// Whether no byte that one place along `axis` may write is touched by another.
pub fn are_apart(accesses: &[Access], axis: usize, variables: &Variables) -> bool {
    let mut accesses: Vec<&Access> = accesses.iter().collect();
    accesses.sort_by_key(|access| access.shape.span.low);
    // Parts of the argument that no access joins are proved each by itself.
    let mut end = -1;
    let mut parts = accesses.chunk_by(|before, next| {
        end = end.max(before.shape.span.high);
        next.shape.span.low <= end
    });
    parts.all(|part| {
        part.iter().all(|access| !access.writes) || is_shared_out(part, Var::group(axis), variables)
    })
}

fn is_shared_out(accesses: &[&Access], group: Var, variables: &Variables) -> bool {
    let everywhere = variables.lookup();
    let shapes = || accesses.iter().map(|access| &access.shape);
    let groups =
        shapes().fold(Interval::EMPTY, |all, shape| all.hull(shape.lookup(&everywhere)(group)));
    if groups.count() == 1 {
        return true;
    }
    let mut shares = shapes()
        .flat_map(|shape| &shape.terms)
        .map(|term| term.stride * term.form.coefficient(group));
    let Some(share) = shares.find(|&share| share != 0) else { return false };
    if accesses.iter().any(|access| access.writes && has_too_many_steps(&access.shape)) {
        return false;
    }
    let mut period = 0;
    let placed = shapes().map(|shape| place(shape, group, share, &mut period, variables));
    let Some(placements) = placed.collect::<Option<Vec<_>>>() else { return false };
    // Accesses that are a constant number of rows apart suggest a shorter period.
    let starts = || placements.iter().map(|placement| placement.in_share.low);
    let first = starts().min().unwrap_or(0);
    let row = starts().map(|start| start - first).filter(|&gap| gap >= share.abs()).min();
    [Some(period), row.map(|row| gcd(period, row))]
        .into_iter()
        .flatten()
        .any(|period| keep_to_shares(&placements, share.abs(), period))
}

/// If so, a box would be widened to fit a [`Strided`](super::Strided), perhaps into another's share.
fn has_too_many_steps(shape: &Shape) -> bool {
    shape.terms.iter().filter(|term| term.stride.abs() > shape.size).count() > MAX_STEPS
}

/// Also makes `period` divide each stride that goes from row to row.
fn place(
    shape: &Shape,
    group: Var,
    share: i128,
    period: &mut i128,
    variables: &Variables,
) -> Option<Placement> {
    let everywhere = variables.lookup();
    let lookup = shape.lookup(&everywhere);
    let bytes = Interval::new(shape.start, shape.start + shape.size - 1);
    let (mut in_row, mut in_share, mut own_share) = (bytes, bytes, 0);
    for term in &shape.terms {
        if term.stride * term.form.coefficient(group) != 0 {
            own_share = term.stride * term.form.coefficient(group);
            in_row = in_row.plus(term.stride, term.range);
            in_share = in_share.plus(term.stride, term.form.without(group).range(&lookup));
        } else if term.stride.abs() < share.abs() || term.range.count() == 1 {
            in_row = in_row.plus(term.stride, term.range);
            in_share = in_share.plus(term.stride, term.range);
        } else {
            *period = gcd(*period, term.stride);
        }
    }
    if own_share == 0 && lookup(group).count() == 1 {
        return Some(Placement { in_row, in_share: in_share.shifted(-share * lookup(group).low) });
    }
    (own_share == share).then_some(Placement { in_row, in_share })
}

/// A `period` of 0 means one row.
fn keep_to_shares(placements: &[Placement], share: i128, period: i128) -> bool {
    let widest = placements.iter().map(|each| each.in_share).max_by_key(|bytes| bytes.count());
    let earliest = widest.map_or(0, |bytes| bytes.high + 1 - share);
    let (mut in_row, mut in_share) = (Interval::EMPTY, Interval::EMPTY);
    for placement in placements {
        let rows = (placement.in_share.low - earliest).checked_div_euclid(period).unwrap_or(0);
        in_row = in_row.hull(placement.in_row.shifted(-rows * period));
        in_share = in_share.hull(placement.in_share.shifted(-rows * period));
    }
    in_share.count() <= share && (period == 0 || in_row.count() <= period)
}
