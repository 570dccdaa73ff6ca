//! Goes through a kernel's blocks once for a launch, and collects its accesses.

use rustc_hash::FxHashMap;

use super::facts::Facts;
use super::form::{Form, Var};
use super::plan::{BlockPlan, Plan};
use super::shape::Shape;
use super::sites::{Site, Size};
use super::variables::{Case, Kind, Variables};
use super::{Access, Features, Given, Memory, Ranges};
use crate::ir::{Block, Exit, Function, Value};
use crate::launch::Grid;

/// How many of a block's latest touches are searched for one that a new one adjoins, and how many
/// writes are remembered as sure to follow a block.
const RECALL: usize = 16;

pub struct Walk<'a> {
    pub plan: &'a Plan,
    pub grid: &'a Grid,
    pub arguments: &'a [Given<'a>],
    pub variables: Variables,
    pub values: FxHashMap<Value, Form>,
    /// The nodes that the condition in hand may still look at.
    pub visits: u32,
    /// What holds on the side of a counted loop's test that stays in the loop.
    pub onward: FxHashMap<(Block, bool), Facts>,
    /// Those that have been walked.
    blocks: FxHashMap<Block, Walked>,
}

struct Walked {
    facts: Facts,
    /// What holds on each edge of its exit.
    edges: Vec<Facts>,
    touches: Vec<Touch>,
}

/// A [`Site`] in one launch.
#[derive(Clone, PartialEq, Eq)]
struct Touch {
    argument: usize,
    writes: bool,
    offset: Form,
    size: i128,
    is_certain: bool,
}

pub fn walk(plan: &Plan, grid: &Grid, arguments: &[Given<'_>], memories: Vec<Memory>) -> Ranges {
    let (values, onward, blocks) = Default::default();
    let variables = Variables::new(grid);
    let mut walk = Walk { plan, grid, arguments, variables, values, visits: 0, onward, blocks };
    let mut start = Facts::NONE;
    for d in 0..3 {
        let position = Form::of(Var::local(d)).plus(grid.local[d].into(), &Form::of(Var::group(d)));
        start.add(position.times(-1).shifted(i128::from(grid.global[d]) - 1), &walk.variables);
    }
    let start = start.tidied(&walk.variables);
    plan.prelude.iter().for_each(|&value| walk.evaluate(value, &start));

    let mut features = Features::default();
    let mut passes = vec![1.0; plan.cycles.len()];
    for block in &plan.blocks {
        let mut facts =
            if block.block == Function::ENTRY { start.clone() } else { walk.arrive(block) };
        if facts.is_impossible {
            let edges = vec![Facts::IMPOSSIBLE; plan.function[block.block].exit.edges().len()];
            walk.blocks.insert(block.block, Walked { facts, edges, touches: Vec::new() });
            continue;
        }
        if let Some(id) = block.heads {
            let turns;
            (facts, turns) = walk.enter_loop(id, block, facts);
            passes[id] = turns.mean * plan.loops.all[id].parent.map_or(1.0, |outer| passes[outer]);
            features.is_guess |= turns.is_guess;
        } else {
            block.params.iter().for_each(|&param| walk.join(param, &facts));
        }
        features.add(plan.loops.innermost(block.block).map_or(1.0, |id| passes[id]), &block.cost);
        let walked = walk.pass_through(block, facts, &memories);
        walk.blocks.insert(block.block, walked);
    }
    walk.collect(memories, features)
}

impl Walk<'_> {
    fn arrive(&self, block: &BlockPlan) -> Facts {
        let edge = |&(from, index): &(Block, usize)| &self.blocks[&from].edges[index];
        let mut live = block.entries.iter().filter(|entry| !edge(entry).is_impossible);
        let anchor = &self.blocks[&block.anchor].facts;
        let stays = |from: Block| {
            let loops = &self.plan.loops;
            loops.innermost(from).is_none_or(|id| loops.contains(id, block.block))
        };
        match (live.next(), live.next()) {
            (None, _) => Facts::IMPOSSIBLE,
            (Some(only), None)
                if stays(only.0) && (edge(only).is_certain || !block.is_unavoidable) =>
            {
                edge(only).clone()
            }
            _ => Facts { is_certain: anchor.is_certain && block.is_unavoidable, ..anchor.clone() },
        }
    }

    /// For each edge that may give `param` its value: what holds on it, and what it passes.
    pub fn entries_of(&self, param: Value) -> Option<Vec<(Facts, Value)>> {
        let &(place, index) = self.plan.params.get(&param)?;
        let mut entries = Vec::new();
        for &(from, edge) in &self.plan.blocks[place].entries {
            let facts = &self.blocks.get(&from)?.edges[edge];
            let passed = self.plan.function[from].exit.edges()[edge].args[index];
            entries.extend((!facts.is_impossible).then(|| (facts.clone(), passed)));
        }
        Some(entries)
    }

    fn join(&mut self, param: Value, facts: &Facts) {
        let form = self.entries_of(param).map(|entries| {
            let case = |(edge, passed): (Facts, Value)| Case {
                facts: edge.beyond(facts),
                value: self.form(passed),
            };
            let cases = entries.into_iter().map(case).collect();
            self.variables.choice(cases)
        });
        self.define(param, form);
    }

    fn pass_through(&mut self, block: &BlockPlan, facts: Facts, memories: &[Memory]) -> Walked {
        block.nodes.iter().for_each(|&value| self.evaluate(value, &facts));
        let mut touches: Vec<Touch> = Vec::new();
        for site in &block.sites {
            let touch = self.touch(site, &facts, memories[site.argument].size);
            if touch.size > 0
                && !touches.iter_mut().rev().take(RECALL).any(|other| other.absorb(&touch))
            {
                touches.push(touch);
            }
        }
        let edges = match self.plan.function[block.block].exit {
            Exit::Jump(_) => vec![facts.clone()],
            Exit::Branch(condition, _) => [true, false]
                .map(|truth| {
                    let counted = self.onward.remove(&(block.block, truth));
                    counted
                        .unwrap_or_else(|| self.assume(condition, truth, &facts, None))
                        .tidied(&self.variables)
                })
                .into(),
            Exit::Return(_) | Exit::Unreachable => Vec::new(),
        };
        Walked { facts, edges, touches }
    }

    fn touch(&mut self, site: &Site, facts: &Facts, whole: u64) -> Touch {
        let &Site { argument, writes, pointer, size, is_certain } = site;
        let Some(pointer) = pointer else {
            return Touch {
                argument,
                writes,
                offset: Form::number(0),
                size: whole.into(),
                is_certain,
            };
        };
        let size = match size {
            Size::Fixed(bytes) => Form::number(bytes.into()),
            Size::Computed(value) => self.number(value, false, facts),
        };
        Touch {
            argument,
            writes,
            offset: self.number(pointer, true, facts),
            size: size.range_given(&facts.forms, &self.variables.lookup()).high,
            is_certain: is_certain && size.terms.is_empty(),
        }
    }

    fn collect(self, mut memories: Vec<Memory>, features: Features) -> Ranges {
        let loops = &self.plan.loops;
        // The writes that follow the start of each block whichever way it goes, within its turn.
        let mut sure: FxHashMap<Block, Vec<&Touch>> = FxHashMap::default();
        for plan in self.plan.blocks.iter().rev() {
            let (block, walked) = (plan.block, &self.blocks[&plan.block]);
            let edges = self.plan.function[block].exit.edges().iter().zip(&walked.edges);
            let live: Vec<_> = edges.filter(|(_, facts)| !facts.is_impossible).collect();
            let onward = live.iter().map(|(edge, _)| {
                let is_alongside = loops.innermost(edge.to) == loops.innermost(block);
                sure.get(&edge.to).filter(|_| is_alongside).cloned().unwrap_or_default()
            });
            let mut after = onward
                .reduce(|first, second| {
                    first.into_iter().filter(|touch| second.contains(touch)).collect()
                })
                .unwrap_or_default();

            let takes_every_value = |var: Var| match self.variables[var].kind {
                Kind::Id => true,
                Kind::Turn(id) => loops.contains(id, block),
                _ => false,
            };
            let on_both_sides =
                if live.len() == 2 && walked.facts.is_certain { &after[..] } else { &[] };
            let own = walked.touches.iter().map(|touch| (touch, true));
            for (touch, is_own) in own.chain(on_both_sides.iter().map(|&touch| (touch, false))) {
                let memory = &mut memories[touch.argument];
                let Some(shape) = Shape::new(
                    &touch.offset,
                    touch.size,
                    &walked.facts.forms,
                    &self.variables,
                    memory.size,
                ) else {
                    continue;
                };
                let is_certain = touch.writes
                    && touch.is_certain
                    && walked.facts.is_certain
                    && shape.is_exact(takes_every_value);
                if is_own || is_certain {
                    memory.accesses.push(Access { writes: touch.writes, is_certain, shape });
                }
            }
            after.extend(walked.touches.iter().filter(|touch| touch.writes && touch.is_certain));
            after.truncate(RECALL);
            sure.insert(block, after);
        }
        Ranges { variables: self.variables, memories, features }
    }
}

impl Touch {
    /// Grows to take in `other`, if the two meet.
    fn absorb(&mut self, other: &Self) -> bool {
        let gap = other.offset.constant - self.offset.constant;
        let meets = (self.argument, self.writes, self.is_certain)
            == (other.argument, other.writes, other.is_certain)
            && self.offset.terms == other.offset.terms
            && (-other.size..=self.size).contains(&gap);
        if meets {
            self.size = self.size.max(gap + other.size) - gap.min(0);
            self.offset.constant += gap.min(0);
        }
        meets
    }
}
