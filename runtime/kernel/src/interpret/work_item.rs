//! Runs one work-item, node by node.

use std::collections::BTreeMap;
use std::sync::atomic::{Ordering, fence};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::frame::Frame;
use super::memory::Datum;
use super::{Ids, Launch, images, maths};
use crate::ir::{
    Allocation, AtomicOp, Exit, FunctionId, Node, Op, Scope, SourceLine, Space, Type, eval,
};
use crate::launch::Cause;
use crate::printf;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    New,
    Running,
    /// At a barrier or a group operation.
    Waiting(Scope),
    Returned,
}

/// The frames of a work-item.
#[derive(Default)]
pub(super) struct Stack<'a> {
    /// The calls in progress, the kernel's first.
    calls: Vec<Frame<'a>>,
    /// The frames of calls that have returned.
    idle: FxHashMap<FunctionId, Frame<'a>>,
    /// The pointer last stored at each private address. It keeps its allocation when it is loaded
    /// again, as it would if the variable had been promoted to a value.
    pointers: BTreeMap<u64, Datum>,
}

pub(super) struct WorkItem<'a> {
    pub ids: Ids,
    pub state: State,
    stack: Stack<'a>,
}

impl<'a> WorkItem<'a> {
    pub fn new(ids: Ids) -> Self {
        Self { ids, state: State::New, stack: Stack::default() }
    }

    /// The innermost call, of a work-item that has started and not returned.
    pub fn frame(&self) -> &Frame<'a> {
        self.stack.calls.last().expect("the work-item is in a call")
    }

    fn frame_mut(&mut self) -> &mut Frame<'a> {
        self.stack.calls.last_mut().expect("the work-item is in a call")
    }

    /// The line that it has come to.
    pub fn line(&self) -> Option<Box<SourceLine>> {
        let frame = self.stack.calls.last()?;
        let body = &frame.function[frame.block].body;
        frame.function.remarks.line(*body.get(frame.next).or(body.last())?)
    }

    /// Whether both are at the same node, by way of the same calls.
    pub fn waits_with(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other]
            .map(|item| item.stack.calls.iter().map(|frame| (frame.block, frame.next)));
        ours.eq(theirs)
    }

    /// How far it has come. One that is behind another has the smaller value.
    pub fn progress(&self) -> SmallVec<[(usize, u64); 8]> {
        self.stack.calls.iter().flat_map(|frame| frame.progress()).collect()
    }

    /// Gives the node that it waits at its value.
    pub fn resume(&mut self, result: Datum) {
        self.frame_mut().finish_node(result);
        self.state = State::Running;
    }

    /// Runs until it waits or returns.
    pub fn run(&mut self, launch: &mut Launch<'a>) -> Result<(), Cause> {
        if self.state == State::New {
            self.stack = launch.spare.pop().unwrap_or_default();
            self.stack.pointers.clear();
            self.call(launch, launch.kernel.function, &[])?;
            self.state = State::Running;
        }
        while self.state == State::Running {
            if launch.stop.is_some_and(|stop| stop.load(Ordering::Relaxed)) {
                return Err(Cause::Cancelled);
            }
            self.run_block(launch)?;
        }
        Ok(())
    }

    /// Runs to the end of the current block, or to a node that calls, waits or uses an image.
    fn run_block(&mut self, launch: &mut Launch<'a>) -> Result<(), Cause> {
        let &Frame { function, block, next, .. } = self.frame();
        for &value in &function[block].body[next..] {
            let node = &function[value];
            let audit = launch.audit.as_mut();
            let origin = audit.map(|it| it.node(&launch.memory, &self.ids, self.frame(), value));
            match node.op {
                Op::Barrier(scope) | Op::Group(scope, _) => {
                    self.state = State::Waiting(scope);
                    return Ok(());
                }
                Op::Call(callee) => {
                    return self.call(launch, callee, &self.frame().read(&node.args));
                }
                Op::Image(op, kind) => {
                    let frame = self.frame_mut();
                    let color = images::evaluate(launch, frame, node, op, kind)?;
                    let results = color.map(|bits| Datum::number(bits.into()));
                    frame.finish_node(results[0]);
                    frame.take_results(&results);
                    return Ok(());
                }
                _ => {
                    let mut result = self.evaluate(launch, node)?;
                    result.origin = origin.unwrap_or_default();
                    let frame = self.frame_mut();
                    frame[value] = result;
                    frame.next += 1;
                }
            }
        }
        if let (Some(audit), Exit::Branch(condition, _)) =
            (&mut launch.audit, &function[block].exit)
        {
            audit.branch(&launch.memory, &self.ids, self.frame(), *condition);
        }
        let frame = self.frame_mut();
        match &function[block].exit {
            Exit::Jump(edge) => frame.take(edge),
            Exit::Branch(condition, [yes, no]) => {
                frame.take(if frame[*condition].bits != 0 { yes } else { no });
            }
            Exit::Return(values) => {
                let results = frame.read(values);
                self.leave(launch, &results);
            }
            Exit::Unreachable => return Err(Cause::Unreachable),
        }
        Ok(())
    }

    fn call(
        &mut self,
        launch: &mut Launch<'a>,
        id: FunctionId,
        args: &[Datum],
    ) -> Result<(), Cause> {
        let mut frame = match self.stack.idle.remove(&id) {
            Some(frame) => frame,
            None => Frame::new(launch, id)?,
        };
        frame.enter(launch.grid, &self.ids, args);
        launch.audit.iter_mut().for_each(|audit| audit.start_call(&frame));
        self.stack.calls.push(frame);
        Ok(())
    }

    /// Ends the innermost call, and hands `results` to the nodes that follow it in the caller.
    fn leave(&mut self, launch: &mut Launch<'a>, results: &[Datum]) {
        self.stack.idle.extend(self.stack.calls.pop().map(|frame| (frame.id, frame)));
        let Some(caller) = self.stack.calls.last_mut() else {
            self.state = State::Returned;
            launch.spare.push(std::mem::take(&mut self.stack));
            return;
        };
        caller.next += 1;
        caller.take_results(results);
    }

    fn evaluate(&mut self, launch: &Launch<'a>, node: &Node) -> Result<Datum, Cause> {
        let (frame, memory, ty) = (self.frame(), &launch.memory, node.ty);
        let arg = |index: usize| frame[node.args[index]];
        let bits = |index: usize| arg(index).bits;
        let type_of = |index: usize| frame.function[node.args[index]].ty;
        Ok(Datum::number(match node.op {
            Op::Unary(op) => eval::unary(op, ty, bits(0)),
            Op::Binary(op) => eval::binary(op, ty, bits(0), bits(1)),
            Op::Compare(predicate) => eval::compare(predicate, type_of(0), bits(0), bits(1)).into(),
            Op::Fma => eval::fma(ty, bits(0), bits(1), bits(2)),
            Op::Select => return Ok(arg(if bits(0) != 0 { 1 } else { 2 })),
            Op::Convert(_) if ty.is_ptr() && type_of(0).is_ptr() => return Ok(arg(0)),
            Op::Convert(_) if ty.is_ptr() => return Ok(self.pointer_at(launch, bits(0))),
            Op::Convert(conversion) => eval::convert(conversion, type_of(0), ty, bits(0)),
            Op::Math(function) => {
                maths::evaluate(function, type_of(0), bits(0), bits(node.args.len() - 1))
            }
            Op::PtrAdd => return Ok(arg(0).moved_by(bits(1))),
            Op::Address(displacement) => {
                let bytes = Type::I32.signed(bits(1)) + i64::from(displacement);
                return Ok(arg(0).moved_by(bytes as u64));
            }
            Op::PointsInto(space) => memory.points_into(arg(0), space).into(),
            Op::Load { .. } => {
                let loaded = memory.load(arg(0), ty)?;
                if ty.is_ptr() {
                    let stored = self.stack.pointers.get(&bits(0)).filter(|p| p.bits == loaded);
                    return Ok(stored.copied().unwrap_or_else(|| self.pointer_at(launch, loaded)));
                }
                loaded
            }
            Op::Store { .. } => {
                let (pointer, value) = (arg(0), arg(1));
                memory.store(pointer, type_of(1), value.bits)?;
                if type_of(1).is_ptr() && memory.points_into(pointer, Space::Private) {
                    self.stack.pointers.insert(pointer.bits, value);
                }
                0
            }
            Op::Copy => {
                let (to, from, size) = (arg(0), arg(1), bits(2));
                memory.copy(to, from, size)?;
                if memory.points_into(to, Space::Private) {
                    let copied = self.stack.pointers.range(from.bits..from.bits + size);
                    let copied: Vec<_> =
                        copied.map(|(at, p)| (at - from.bits + to.bits, *p)).collect();
                    self.stack.pointers.extend(copied);
                }
                0
            }
            Op::Atomic { op, .. } => {
                let ty = if op == AtomicOp::Store { type_of(1) } else { ty };
                let update = |old| eval::atomic(op, ty, old, |index| bits(1 + index));
                memory.atomic(arg(0), ty, op != AtomicOp::Load, update)?
            }
            Op::Fence => {
                fence(Ordering::SeqCst);
                0
            }
            Op::Check { writes } => {
                let [offset, size, limit, code] = std::array::from_fn(bits);
                if size > limit || offset > limit - size {
                    let allocation = Allocation::from_code(code).ok_or(Cause::WildPointer)?;
                    let slots = &frame.function.slots;
                    return Err(memory.refusal(allocation, slots, limit, offset, size, writes));
                }
                0
            }
            Op::Print => {
                let values: Vec<_> = (1..node.args.len()).map(|i| (type_of(i), bits(i))).collect();
                let mut text = Vec::new();
                let status = printf::format(launch.globals, bits(0), &values, &mut text);
                printf::emit(&text);
                status as u64 & Type::I32.mask()
            }
            op => unreachable!("{op:?} is out of place in the body of a block"),
        }))
    }

    fn pointer_at(&self, launch: &Launch<'a>, address: u64) -> Datum {
        launch.memory.pointer_at(address, self.stack.calls.iter().map(|frame| &frame.variables))
    }
}
