//! Blocks, phis, branches and switches.

use rustc_hash::FxHashMap;
use spirv::Op as Spv;

use super::{Body, Local, Scalars};
use crate::ir::{Block, Edge, Exit, Function, Predicate, Type, Value};
use crate::read::error::{Result, damaged, require};
use crate::read::sections::FunctionText;
use crate::read::types::Ty;
use crate::read::words::{self, Id, Instruction};

/// A switch with no more cases than this tests them in turn.
const LINEAR_CASES: usize = 3;

struct BlockText<'t> {
    /// Without the label. The last one ends the block.
    instructions: &'t [Instruction<'t>],
    /// Set once an edge to it is seen.
    start: Option<Start>,
}

struct Start {
    block: Block,
    /// Each phi's type, and its value by predecessor.
    phis: Vec<(Ty, FxHashMap<Id, Id>)>,
}

/// The blocks of a function. One is lowered only after an edge to it, and so after all that
/// dominate it: their order in the module does not matter, and dead ones are never read.
struct Flow<'t> {
    blocks: FxHashMap<Id, BlockText<'t>>,
    pending: std::collections::VecDeque<(Id, Block)>,
    /// The label of the block that is being lowered.
    current: Id,
    result: Ty,
}

impl Body<'_, '_> {
    pub(super) fn function(&mut self, text: &FunctionText<'_>) -> Result<()> {
        let result = self.reader.types.get(text.result_type)?;
        self.b.function.results = self.leaves(&result)?.into_iter().map(|(_, ty)| ty).collect();
        for &(ty, id) in &text.parameters {
            self.add_params(Function::ENTRY, self.reader.types.get(ty)?, id)?;
        }
        let mut blocks = FxHashMap::default();
        for chunk in text.body.chunk_by(|_, next| next.op != Spv::Label) {
            let block = BlockText { instructions: &chunk[1..], start: None };
            if chunk[0].op != Spv::Label || blocks.insert(chunk[0].word(0)?, block).is_some() {
                return Err(damaged("a block has no label of its own").at(&chunk[0]));
            }
        }
        let first = text.body.first().ok_or_else(|| damaged("it has no code"))?.word(0)?;
        let mut flow = Flow { blocks, pending: Default::default(), current: first, result };
        flow.pending.push_back((first, Function::ENTRY));
        if let Some(text) = flow.blocks.get_mut(&first) {
            text.start = Some(Start { block: Function::ENTRY, phis: Vec::new() });
        }
        while let Some((label, block)) = flow.pending.pop_front() {
            (flow.current, self.b.block) = (label, block);
            let (last, others) = (flow.blocks[&label].instructions.split_last())
                .ok_or_else(|| damaged(format!("block %{label} is empty")))?;
            for instruction in others.iter().filter(|instruction| instruction.op != Spv::Phi) {
                self.charged(instruction, |body| body.instruction(instruction))?;
            }
            self.charged(last, |body| body.terminator(last, &mut flow))?;
        }
        Ok(())
    }

    /// Runs `lower`, charges the nodes that it makes, and places its error.
    fn charged(
        &mut self,
        instruction: &Instruction<'_>,
        lower: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let before = self.b.function.value_count();
        let line = self.reader.sections.line_of(instruction);
        self.b.function.remarks.start_line(Value::new(before), line);
        lower(self)
            .and_then(|()| {
                self.reader.budget.spend((self.b.function.value_count() - before) as u64)
            })
            .map_err(|error| error.at(instruction))
    }

    fn add_params(&mut self, block: Block, ty: Ty, id: Id) -> Result<()> {
        let leaves = self.leaves(&ty)?.into_iter();
        let params = leaves.map(|(_, leaf)| self.b.function.add_param(block, leaf)).collect();
        self.bind(id, ty, Local::Scalars(params))
    }

    fn terminator(&mut self, instruction: &Instruction<'_>, flow: &mut Flow<'_>) -> Result<()> {
        let exit = match instruction.op {
            Spv::Branch => Exit::Jump(self.edge(flow, instruction.word(0)?)?),
            Spv::BranchConditional => {
                let condition = self.single(instruction, 0, |ty| ty == Type::Bool)?;
                let yes = self.edge(flow, instruction.word(1)?)?;
                Exit::Branch(condition, [yes, self.edge(flow, instruction.word(2)?)?])
            }
            Spv::Switch => return self.switch(instruction, flow),
            Spv::Return => Exit::Return(self.conform(&flow.result, Scalars::new())?.into_vec()),
            Spv::ReturnValue => {
                Exit::Return(self.scalars_as(&flow.result, instruction.word(0)?)?.into_vec())
            }
            Spv::Unreachable => Exit::Unreachable,
            _ => return Err(damaged("a block ends with no branch or return")),
        };
        self.b.exit(exit);
        Ok(())
    }

    /// The edge from the current block to `label`, with the values of its phis.
    fn edge(&mut self, flow: &mut Flow<'_>, label: Id) -> Result<Edge> {
        let text = flow.blocks.get_mut(&label);
        let text = text.ok_or_else(|| damaged(format!("%{label} is not a block")))?;
        let start = match &mut text.start {
            Some(start) => start,
            none => {
                let start = self.start_block(text.instructions)?;
                flow.pending.push_back((label, start.block));
                none.insert(start)
            }
        };
        if start.block == Function::ENTRY {
            return Err(damaged("it branches to the function's first block"));
        }
        let mut args = Vec::new();
        self.reader.budget.spend(start.phis.len() as u64)?;
        for (ty, values) in &start.phis {
            let missing = || damaged(format!("a phi of %{label} has no value for this branch"));
            args.extend(self.scalars_as(ty, *values.get(&flow.current).ok_or_else(missing)?)?);
        }
        Ok(Edge { to: start.block, args })
    }

    fn start_block(&mut self, instructions: &[Instruction<'_>]) -> Result<Start> {
        let block = self.b.function.add_block();
        let mut phis = Vec::new();
        for phi in instructions.iter().filter(|instruction| instruction.op == Spv::Phi) {
            let ty = self.result_type(phi)?;
            self.add_params(block, ty.clone(), phi.word(1)?)?;
            let pairs = phi.rest(2).as_chunks::<2>().0.iter();
            phis.push((ty, pairs.map(|&[value, from]| (from, value)).collect()));
        }
        Ok(Start { block, phis })
    }

    fn switch(&mut self, instruction: &Instruction<'_>, flow: &mut Flow<'_>) -> Result<()> {
        let mut selector = self.single(instruction, 0, |ty| ty.is_int() || ty == Type::Bool)?;
        if self.b.ty(selector) == Type::Bool {
            selector = self.b.resize(Type::I8, selector, false);
        }
        let ty = self.b.ty(selector);
        let literal_words = if ty == Type::I64 { 2 } else { 1 };
        require(instruction.rest(2).len().is_multiple_of(literal_words + 1))?;
        let default = self.edge(flow, instruction.word(1)?)?;
        let mut cases = Vec::new();
        for case in instruction.rest(2).chunks_exact(literal_words + 1) {
            let value = words::number(&case[..literal_words])? & ty.mask();
            cases.push((value, self.edge(flow, case[literal_words])?));
        }
        cases.sort_by_key(|&(value, _)| value);
        cases.dedup_by_key(|&mut (value, _)| value);
        self.search_cases(selector, &cases, &default);
        Ok(())
    }

    /// Ends the block with a binary search of `cases`, which are sorted.
    fn search_cases(&mut self, selector: Value, cases: &[(u64, Edge)], default: &Edge) {
        match cases {
            [] => self.b.exit(Exit::Jump(default.clone())),
            [(value, edge)] => {
                let equal = self.b.compare_with(Predicate::Eq, selector, *value);
                self.b.exit(Exit::Branch(equal, [edge.clone(), default.clone()]));
            }
            [(value, edge), others @ ..] if cases.len() <= LINEAR_CASES => {
                let equal = self.b.compare_with(Predicate::Eq, selector, *value);
                let next = self.b.function.add_block();
                self.b.exit(Exit::Branch(equal, [edge.clone(), Edge::new(next, &[])]));
                self.b.block = next;
                self.search_cases(selector, others, default);
            }
            _ => {
                let (low, high) = cases.split_at(cases.len() / 2);
                let below = self.b.compare_with(Predicate::ULt, selector, high[0].0);
                let blocks = [(); 2].map(|()| self.b.function.add_block());
                self.b.exit(Exit::Branch(below, blocks.map(|block| Edge::new(block, &[]))));
                for (block, half) in blocks.into_iter().zip([low, high]) {
                    self.b.block = block;
                    self.search_cases(selector, half, default);
                }
            }
        }
    }
}
