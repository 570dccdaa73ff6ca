//! Which earlier nodes a node must follow, given the host's addresses that each reads and writes.
//! A buffer's bytes go by the address of their home, wherever they are.

use std::collections::BTreeMap;
use std::ops::Range;

use smallvec::SmallVec;

use crate::terms::NodeId;

/// So few segments are not worth clearing away.
const FEW: usize = 32;

#[derive(Default)]
pub(super) struct Order {
    /// By their first address. They do not overlap.
    segments: BTreeMap<u64, Segment>,
    /// How many there were after the last sweep.
    swept: usize,
}

#[derive(Clone)]
struct Segment {
    end: u64,
    writer: Option<NodeId>,
    /// Those since the writer.
    readers: SmallVec<[NodeId; 4]>,
}

/// Earlier nodes, which may have ended, each with whether it wrote the bytes.
pub(super) type Earlier = SmallVec<[(NodeId, bool); 8]>;

impl Order {
    pub fn write(&mut self, node: NodeId, bytes: &Range<u64>, earlier: &mut Earlier) {
        if bytes.is_empty() {
            return;
        }
        let new = Segment { end: bytes.end, writer: Some(node), readers: SmallVec::new() };
        let mut follow = |old: Segment| {
            earlier.extend(old.writer.map(|writer| (writer, true)));
            earlier.extend(old.readers.into_iter().map(|reader| (reader, false)));
        };
        if let Some(same) = self.segments.get_mut(&bytes.start).filter(|it| it.end == bytes.end) {
            return follow(std::mem::replace(same, new));
        }
        self.split(bytes.start);
        self.split(bytes.end);
        self.segments.extract_if(bytes.clone(), |_, _| true).for_each(|(_, old)| follow(old));
        self.segments.insert(bytes.start, new);
    }

    pub fn read(
        &mut self,
        node: NodeId,
        bytes: &Range<u64>,
        earlier: &mut Earlier,
        is_live: impl Fn(NodeId) -> bool,
    ) {
        let mut at = bytes.start;
        if at < bytes.end && self.segments.get(&at).is_none_or(|it| it.end != bytes.end) {
            self.split(bytes.start);
            self.split(bytes.end);
        }
        while at < bytes.end {
            if !self.segments.contains_key(&at) {
                let end = self.segments.range(at..bytes.end).next().map_or(bytes.end, |it| *it.0);
                self.segments.insert(at, Segment { end, writer: None, readers: SmallVec::new() });
            }
            let Segment { end, writer, readers } =
                self.segments.get_mut(&at).expect("gaps are filled");
            earlier.extend(writer.map(|writer| (writer, true)));
            if readers.len() == readers.capacity() {
                readers.retain(|reader| is_live(*reader));
                // Room for as many again keeps this from happening at every read.
                readers.reserve(readers.len());
            }
            readers.push(node);
            at = *end;
        }
    }

    /// Drops the segments that no live node has touched, once there are enough to pay for looking.
    pub fn sweep(&mut self, is_live: impl Fn(NodeId) -> bool) {
        if self.segments.len() > 2 * self.swept + FEW {
            self.segments
                .retain(|_, it| it.writer.iter().chain(&it.readers).any(|&node| is_live(node)));
            self.swept = self.segments.len();
        }
    }

    /// Notes that no node is live.
    pub fn rest(&mut self) {
        if self.segments.len() > FEW {
            *self = Self::default();
        }
    }

    fn split(&mut self, at: u64) {
        if let Some((_, left)) =
            self.segments.range_mut(..at).next_back().filter(|it| it.1.end > at)
        {
            let right = left.clone();
            left.end = at;
            self.segments.insert(at, right);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bytes::overlap;

    #[test]
    fn a_node_follows_all_that_it_conflicts_with_and_no_other() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut order, mut accesses, mut ancestors) =
                (Order::default(), Vec::new(), Vec::<u64>::new());
            for node in 0..60 {
                let start = random.u64(..40);
                let (bytes, writes) = (start..start + random.u64(..12), random.bool());
                let mut earlier = Earlier::new();
                if writes {
                    order.write(node, &bytes, &mut earlier);
                } else {
                    order.read(node, &bytes, &mut earlier, |_| true);
                }
                order.sweep(|_| true);
                let conflicts = |other: u64| {
                    let (theirs, wrote): &(Range<u64>, bool) = &accesses[other as usize];
                    (writes || *wrote) && overlap(theirs, &bytes)
                };
                assert!(earlier.iter().all(|it| conflicts(it.0)), "seed {seed}, node {node}");
                let all =
                    earlier.iter().fold(0, |all, it| all | 1 << it.0 | ancestors[it.0 as usize]);
                assert!(
                    (0..node).all(|it| !conflicts(it) || all >> it & 1 == 1),
                    "seed {seed}, node {node}"
                );
                ancestors.push(all);
                accesses.push((bytes, writes));
            }
        }
    }
}
