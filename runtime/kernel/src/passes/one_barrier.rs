//! Needs a kernel with no calls, whose only collective operations are barriers. Leaves one barrier,
//! at the end of one loop round the whole kernel, whose every turn runs from a barrier to the next.

use super::edit::{Rewrite, rewrite};
use super::promote::add_temporary;
use super::reducible::move_values_to_memory;
use super::{make_reducible, promote, remove_dead};
use crate::ir::{Block, Builder, Edge, Exit, Function, Op, Predicate, Scope, Type};

/// Gives the loop's header, or `None` if there is no barrier.
pub fn join_barriers(function: &mut Function) -> Option<Block> {
    let mut cuts = Vec::new();
    rewrite(function, |b, value| {
        if !matches!(b.function[value].op, Op::Barrier(_)) {
            return Rewrite::Keep;
        }
        let after = b.function.add_block();
        cuts.push((b.block, after));
        b.jump(after, &[]);
        b.block = after;
        Rewrite::Remove
    });
    if cuts.is_empty() {
        return None;
    }
    let [start, header, meeting] = [(); 3].map(|()| function.add_block());
    function[start].body = std::mem::take(&mut function[Function::ENTRY].body);
    function[start].exit =
        std::mem::replace(&mut function[Function::ENTRY].exit, Exit::Jump(Edge::new(start, &[])));
    move_values_to_memory(function, &function.reachable_blocks());

    let place = add_temporary(function, Type::I32);
    let mut b = Builder::new(function, Function::ENTRY);
    b.jump(header, &[]);
    b.block = meeting;
    b.push(Op::Barrier(Scope::WorkGroup), Type::Void, &[]);
    b.jump(header, &[]);
    let mut test = header;
    for ((before, after), number) in cuts.into_iter().zip(1..) {
        let (number, next) = (b.constant(Type::I32, number), b.function.add_block());
        b.block = if before == Function::ENTRY { start } else { before };
        b.store(place, number);
        b.jump(meeting, &[]);
        b.block = test;
        let reached = b.load(Type::I32, place);
        let is_here = b.compare(Predicate::Eq, reached, number);
        b.exit(Exit::Branch(is_here, [Edge::new(after, &[]), Edge::new(next, &[])]));
        test = next;
    }
    // A variable that was never stored is promoted as 0, which is no barrier's number.
    b.block = test;
    b.jump(start, &[]);
    promote(function);
    remove_dead(function);
    make_reducible(function);
    Some(header)
}
