//! Nests reducible control flow as ifs and loops, with no block copied.
//!
//! Each edge notes the block that it *aims* at, and control then falls out of the constructs around
//! it, or leaves its loop. A block stands after its dominator, under a test of the aim unless nothing
//! else can fall that far. So work-items that part meet again at the first block that they share.

use std::collections::BTreeSet;

use super::Lacking;
use crate::analysis::{Cfg, Loops};
use crate::ir::{Block, Exit, Function, Value};

/// Past this depth, ifs stand side by side. lavapipe ignores conditions past a depth of 80.
const MAX_DEPTH: u32 = 24;
const MAX_LOOP_DEPTH: u32 = 40;

#[derive(Debug, PartialEq, Eq)]
pub enum Statement {
    /// The parameters and the nodes of a block.
    Body(Block),
    /// Sets the parameters of the block that an edge, by its index, goes to; and aims there.
    Pass(Block, usize),
    /// Opens an if on a value being as stated.
    If(Value, bool),
    /// Opens an if on the aim being one of these.
    IfAimed(Vec<Block>),
    Else,
    /// Opens a loop. Control leaves each turn only by `Break` and `Continue`.
    Loop,
    /// Closes an if or a loop.
    End,
    Break,
    Continue,
    Return,
}

/// Blocks, by their positions in reverse postorder.
type Set = BTreeSet<usize>;

pub fn structure(function: &Function) -> Result<Vec<Statement>, Lacking> {
    let cfg = Cfg::new(function);
    let loops = Loops::new(function, &cfg);
    if loops.all.iter().any(|each| each.depth > MAX_LOOP_DEPTH) {
        return Err("loops that are nested more than 40 deep");
    }
    let mut nester = Nester {
        function,
        cfg: &cfg,
        loops: &loops,
        followers: vec![Vec::new(); function.block_count()],
        after_loop: vec![Vec::new(); loops.all.len()],
        sizes: vec![1; function.block_count()],
        around: Vec::new(),
        statements: Vec::new(),
    };
    for &block in cfg.order[1..].iter().rev() {
        let (above, region) = (cfg.dominator(block), nester.region(block));
        nester.sizes[above.index()] += nester.sizes[block.index()];
        match loops.around(above).take_while(|&id| Some(id) != region).last() {
            Some(left) => nester.after_loop[left].push(cfg.position(block)),
            None => nester.followers[above.index()].push(cfg.position(block)),
        }
    }
    nester.sequence(Function::ENTRY, 0);
    Ok(nester.statements)
}

struct Nester<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    loops: &'a Loops,
    /// The blocks that each block directly dominates within its loop.
    followers: Vec<Vec<usize>>,
    /// Those that the blocks of each loop directly dominate, in the loop around it.
    after_loop: Vec<Vec<usize>>,
    /// How many blocks each dominates.
    sizes: Vec<u32>,
    /// The open loops, each with the blocks that it has been left for.
    around: Vec<(usize, Set)>,
    statements: Vec<Statement>,
}

impl Nester<'_> {
    fn headed_by(&self, block: Block) -> Option<usize> {
        self.loops.innermost(block).filter(|&id| self.loops.all[id].header == block)
    }

    /// The loop that a block stands in; for a header, the one that its loop stands in.
    fn region(&self, block: Block) -> Option<usize> {
        self.headed_by(block).map_or(self.loops.innermost(block), |id| self.loops.all[id].parent)
    }

    /// Writes `first`, which control has come to, and all that it dominates in its loop. Gives the
    /// aims with which control falls out of that.
    fn sequence(&mut self, first: Block, depth: u32) -> Set {
        let mut due = Set::new();
        let mut aims = self.step(first, &mut due, depth);
        while let Some(position) = due.pop_first() {
            let block = self.cfg.order[position];
            aims.remove(&position);
            if aims.is_empty() {
                aims = self.step(block, &mut due, depth);
                continue;
            }
            self.statements.push(Statement::IfAimed(vec![block]));
            aims.extend(match depth < MAX_DEPTH {
                true => self.sequence(block, depth + 1),
                false => self.step(block, &mut due, depth + 1),
            });
            self.statements.push(Statement::End);
        }
        aims
    }

    /// Writes a block or a whole loop, and adds what is to follow it to `due`.
    fn step(&mut self, block: Block, due: &mut Set, depth: u32) -> Set {
        let is_open = |id: &usize| self.around.last().is_some_and(|open| open.0 == *id);
        match self.headed_by(block).filter(|id| !is_open(id)) {
            Some(id) => {
                due.extend(&self.after_loop[id]);
                self.whole_loop(id, depth)
            }
            None => {
                due.extend(&self.followers[block.index()]);
                self.block(block, due, depth)
            }
        }
    }

    fn whole_loop(&mut self, id: usize, depth: u32) -> Set {
        self.statements.push(Statement::Loop);
        self.around.push((id, Set::new()));
        self.sequence(self.loops.all[id].header, depth);
        let mut aims = self.around.pop().map(|(_, aims)| aims).unwrap_or_default();
        self.statements.push(Statement::End);
        // What aims out of the loop around, or back to its start, goes on at once.
        for jump in [Statement::Break, Statement::Continue] {
            let takes_it =
                |position: &usize| self.jump_to(self.cfg.order[*position]).as_ref() == Some(&jump);
            let leaving: Set = aims.extract_if(.., takes_it).collect();
            if leaving.is_empty() {
                continue;
            }
            let targets = Vec::from_iter(leaving.iter().map(|&position| self.cfg.order[position]));
            if let (Statement::Break, Some((_, left_for))) = (&jump, self.around.last_mut()) {
                left_for.extend(leaving);
            }
            match aims.is_empty() {
                true => self.statements.push(jump),
                false => {
                    self.statements.extend([Statement::IfAimed(targets), jump, Statement::End])
                }
            }
        }
        aims
    }

    /// How control gets on its way to `target`, unless it falls there.
    fn jump_to(&self, target: Block) -> Option<Statement> {
        let &(id, _) = self.around.last()?;
        if target == self.loops.all[id].header {
            return Some(Statement::Continue);
        }
        (!self.loops.contains(id, target)).then_some(Statement::Break)
    }

    fn block(&mut self, block: Block, due: &mut Set, depth: u32) -> Set {
        self.statements.push(Statement::Body(block));
        let (condition, edges) = match &self.function[block].exit {
            Exit::Jump(_) => return self.pass(block, 0),
            Exit::Branch(condition, edges) => (*condition, edges),
            Exit::Return(_) | Exit::Unreachable => {
                self.statements.push(Statement::Return);
                return Set::new();
            }
        };
        // The smaller arm goes first. If it never falls, the other needs no nesting.
        let sizes = edges.each_ref().map(|edge| match self.jump_to(edge.to) {
            Some(Statement::Break) => 0,
            Some(_) => 1,
            None => 1 + self.sizes[edge.to.index()],
        });
        let first = usize::from(sizes[1] < sizes[0]);
        self.statements.push(Statement::If(condition, first == 0));
        let mut aims = self.arm(block, first, due, depth + 1);
        if aims.is_empty() {
            self.statements.push(Statement::End);
            return self.pass(block, 1 - first);
        }
        self.statements.push(Statement::Else);
        aims.extend(self.arm(block, 1 - first, due, depth + 1));
        self.statements.push(Statement::End);
        aims
    }

    /// Takes an edge, and writes its block there if that has no other way in.
    fn arm(&mut self, block: Block, index: usize, due: &mut Set, depth: u32) -> Set {
        let (aims, target) = (self.pass(block, index), self.function[block].exit.edges()[index].to);
        let ways_in =
            self.cfg.predecessors(target).iter().filter(|&&from| !self.cfg.dominates(target, from));
        if aims.is_empty() || depth > MAX_DEPTH || ways_in.count() > 1 {
            return aims;
        }
        due.remove(&self.cfg.position(target));
        self.sequence(target, depth)
    }

    fn pass(&mut self, block: Block, index: usize) -> Set {
        let target = self.function[block].exit.edges()[index].to;
        let position = self.cfg.position(target);
        self.statements.push(Statement::Pass(block, index));
        let Some(jump) = self.jump_to(target) else { return Set::from([position]) };
        if let (Statement::Break, Some((_, left_for))) = (&jump, self.around.last_mut()) {
            left_for.insert(position);
        }
        self.statements.push(jump);
        Set::new()
    }
}
