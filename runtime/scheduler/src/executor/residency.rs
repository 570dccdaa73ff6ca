//! Which bytes of each buffer are valid where.
//!
//! A buffer that is not known here is valid at home and nowhere else. A member with its own memory
//! holds *replicas*, each a window of a buffer. Bytes move between a replica and the home, or straight
//! from a peer's replica, and count as valid only once they have arrived.

use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use raddle_mux::cpu::Memory;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::claims::{Allocation, Claim, Claims};
use crate::bytes::{ByteSet, length, overlap};
use crate::history::History;
use crate::member::Member;
use crate::objects::Store;

pub(super) struct Transfer {
    pub store: Arc<Store>,
    pub allocation: Arc<Allocation>,
    pub bytes: ByteSet,
    pub direction: Direction,
}

pub(super) enum Direction {
    In,
    /// In, from this replica of a peer's.
    Direct(Arc<Allocation>),
    Out,
    /// Out, to make room. No dispatch keeps the home valid or orders writes to it meanwhile, so the
    /// bytes go to memory of their own, from the first of them on.
    Eviction(OnceLock<Memory>),
}

impl Direction {
    pub fn is_inward(&self) -> bool {
        matches!(self, Self::In | Self::Direct(_))
    }
}

pub(super) struct Residency {
    buffers: FxHashMap<usize, Residence>,
    /// For each member.
    budgets: Vec<Budget>,
    uses: u64,
    /// Those to be begun, and the allocations that were put out. The caller takes both.
    pub transfers: Vec<Transfer>,
    pub evicted: Vec<Arc<Allocation>>,
}

struct Budget {
    room: u64,
    used: u64,
}

pub(super) struct Residence {
    store: Arc<Store>,
    /// The bytes that are not valid at home. If no replica has them, they are lost.
    stale: ByteSet,
    /// Those of them that are on their way home.
    arriving: ByteSet,
    replicas: Vec<Replica>,
    /// The last member that was lost with some.
    lost_with: usize,
}

struct Replica {
    allocation: Arc<Allocation>,
    valid: ByteSet,
    arriving: ByteSet,
    /// The parts and transfers that use it.
    pins: usize,
    last_use: u64,
    /// Whether it is being evicted, so that no part may use it.
    is_leaving: bool,
}

impl Residence {
    fn find(&mut self, allocation: &Arc<Allocation>) -> Option<&mut Replica> {
        self.replicas.iter_mut().find(|it| Arc::ptr_eq(&it.allocation, allocation))
    }

    fn on(&self, member: usize) -> impl Iterator<Item = &Replica> + Clone {
        self.replicas.iter().filter(move |it| it.allocation.member == member)
    }
}

impl Replica {
    fn size(&self) -> u64 {
        length(&self.allocation.window)
    }

    /// Those of `bytes` that are valid in it. Among many replicas, most have none.
    fn holding(&self, bytes: &ByteSet) -> ByteSet {
        match overlap(&self.valid.span(), &bytes.span()) {
            true => bytes.common(&self.valid),
            false => ByteSet::default(),
        }
    }

    fn transfer(&mut self, store: &Arc<Store>, bytes: ByteSet, direction: Direction) -> Transfer {
        self.pins += 1;
        Transfer { store: store.clone(), allocation: self.allocation.clone(), bytes, direction }
    }
}

impl Residency {
    pub fn new(members: &[Member]) -> Self {
        let budgets =
            members.iter().map(|member| Budget { room: member.room(), used: 0 }).collect();
        Self {
            buffers: FxHashMap::default(),
            budgets,
            uses: 0,
            transfers: Vec::new(),
            evicted: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.buffers.is_empty()
    }

    pub fn knows(&self, store: &Store) -> bool {
        self.buffers.contains_key(&store.key())
    }

    /// Whether the home has all of a store, and no member has any of `bytes`.
    pub fn is_home_alone(&self, store: &Store, bytes: &Range<u64>) -> bool {
        let is_clear = |set: &ByteSet| !overlap(&set.span(), bytes);
        self.buffers.get(&store.key()).is_none_or(|it| {
            it.stale.is_empty()
                && it.replicas.iter().all(|it| is_clear(&it.valid) && is_clear(&it.arriving))
        })
    }

    pub fn room(&self, member: usize) -> u64 {
        self.budgets[member].room
    }

    /// Each time, so that a member that never has room is given up in the end.
    pub fn shrink(&mut self, member: usize) {
        let Budget { room, used } = &mut self.budgets[member];
        *room = (*room).min(*used) / 4 * 3;
    }

    /// Notes that there is no work. Whatever took a member's memory may be gone by the next.
    pub fn rest(&mut self, members: &[Member]) {
        self.budgets
            .iter_mut()
            .zip(members)
            .for_each(|(budget, member)| budget.room = member.room());
    }

    pub fn free(&mut self, member: usize, bytes: u64) {
        self.budgets[member].used = self.budgets[member].used.saturating_sub(bytes);
    }

    /// Finds or makes a replica for each claim, and pins it. If there is no room, it takes none.
    pub fn acquire(&mut self, member: usize, claims: &mut Claims, may_evict: bool) -> bool {
        let existing = |claim: &Claim, must_be_exact: bool| {
            let wanted = &claim.window;
            let suits = |it: &&Replica| {
                let window = &it.allocation.window;
                let holds = window.start <= wanted.start && wanted.end <= window.end;
                !it.is_leaving && holds && (!must_be_exact || window == wanted)
            };
            let replicas = self.buffers.get(&claim.store.key())?.on(member);
            replicas.filter(suits).max_by_key(|it| it.last_use).map(|it| it.allocation.clone())
        };
        let search = |exact| {
            claims.on_member().map(|claim| existing(claim, exact)).collect::<SmallVec<[_; 4]>>()
        };
        let sizes = |found: &[Option<Arc<Allocation>>]| {
            claims.on_member().zip(found).fold((0, claims.scratch), |(old, new), pair| match pair {
                (_, Some(allocation)) => (old + length(&allocation.window), new),
                (claim, None) => (old, new + length(&claim.window)),
            })
        };
        let mut found = search(false);
        // Replicas that are larger than they need be may leave no room for the rest.
        if let (old, new) = sizes(&found)
            && old + new > self.room(member)
        {
            found = search(true);
        }
        let (_, new) = sizes(&found);
        let Budget { room, used } = self.budgets[member];
        if used + new > room && !(may_evict && self.make_room(member, new, &found)) {
            return false;
        }
        self.budgets[member].used += new;
        self.uses += 1;
        for (claim, found) in claims.list.iter_mut().filter(|claim| !claim.is_at_home).zip(found) {
            let residence = self.buffers.entry(claim.store.key()).or_insert_with(|| {
                let (stale, arriving, replicas, lost_with) = Default::default();
                Residence { store: claim.store.clone(), stale, arriving, replicas, lost_with }
            });
            let allocation = found.unwrap_or_else(|| {
                let allocation = Arc::new(Allocation {
                    member,
                    window: claim.window.clone(),
                    buffer: OnceLock::new(),
                });
                let (valid, arriving, pins, last_use, is_leaving) = Default::default();
                residence.replicas.push(Replica {
                    allocation: allocation.clone(),
                    valid,
                    arriving,
                    pins,
                    last_use,
                    is_leaving,
                });
                allocation
            });
            let replica = residence.find(&allocation).expect("it was kept or made");
            (replica.pins, replica.last_use) = (replica.pins + 1, self.uses);
            claim.allocation = Some(allocation);
        }
        true
    }

    /// Puts out the replicas that were used longest ago, and says whether there is room now. One
    /// that alone holds some bytes first sends them home.
    fn make_room(&mut self, member: usize, bytes: u64, kept: &[Option<Arc<Allocation>>]) -> bool {
        let replicas =
            self.buffers.iter().flat_map(|(&key, it)| it.on(member).map(move |it| (key, it)));
        let mut leaving: u64 =
            replicas.clone().filter(|it| it.1.is_leaving).map(|it| it.1.size()).sum();
        let is_kept =
            |it: &Replica| kept.iter().flatten().any(|kept| Arc::ptr_eq(kept, &it.allocation));
        let idle = replicas.filter(|(_, it)| it.pins == 0 && !is_kept(it));
        let mut idle: Vec<_> =
            idle.map(|(key, it)| (it.last_use, key, it.allocation.clone())).collect();
        idle.sort_unstable_by_key(|it| it.0);
        for (_, key, allocation) in idle {
            let Budget { room, used } = &mut self.budgets[member];
            if used.saturating_sub(leaving) + bytes <= *room {
                break;
            }
            let Residence { store, stale, replicas, .. } =
                self.buffers.get_mut(&key).expect("it has a replica");
            let index = replicas.iter().position(|it| Arc::ptr_eq(&it.allocation, &allocation));
            let mut replica = replicas.swap_remove(index.expect("it was just found"));
            let mut unique = replica.valid.common(stale);
            replicas
                .iter()
                .filter(|it| !it.is_leaving)
                .for_each(|other| unique.remove(&other.valid));
            if unique.is_empty() {
                *used -= replica.size();
                self.evicted.push(allocation);
            } else {
                leaving += replica.size();
                replica.is_leaving = true;
                self.transfers.push(replica.transfer(
                    store,
                    unique,
                    Direction::Eviction(OnceLock::new()),
                ));
                replicas.push(replica);
            }
        }
        self.budgets[member].used + bytes <= self.room(member)
    }

    pub fn unpin(&mut self, claim: &Claim) {
        if let Some(replica) = self.replica(claim) {
            replica.pins -= 1;
        }
    }

    /// Begins to move what a claim lacks, and says whether it lacks nothing. The error is bytes that
    /// are nowhere, with the member that they were lost with.
    pub fn fetch(&mut self, claim: &Claim, history: &History) -> Result<bool, (Range<u64>, usize)> {
        let Some(residence) = self.buffers.get_mut(&claim.store.key()) else { return Ok(true) };
        let Residence { store, stale, arriving, replicas, lost_with } = residence;
        let ours = claim
            .allocation
            .as_ref()
            .and_then(|ours| replicas.iter().position(|it| Arc::ptr_eq(&it.allocation, ours)));
        let mut missing = match ours {
            Some(ours) => claim.touch.needs.without(&replicas[ours].valid),
            None => claim.touch.needs.common(stale),
        };
        if missing.is_empty() {
            return Ok(true);
        }
        if let Some(ours) = ours {
            let member = replicas[ours].allocation.member;
            missing.remove(&replicas[ours].arriving);
            let mut bring = |replica: &mut Replica, bytes: ByteSet, direction| {
                replica.arriving.add(&bytes);
                self.transfers.push(replica.transfer(store, bytes, direction));
            };
            let at_home = missing.without(stale);
            if !at_home.is_empty() {
                missing.remove(&at_home);
                bring(&mut replicas[ours], at_home, Direction::In);
            }
            for theirs in 0..replicas.len() {
                if missing.is_empty() {
                    break;
                }
                let source = &mut replicas[theirs];
                let held = source.holding(&missing);
                if !held.is_empty() && history.direct(source.allocation.member, member).is_some() {
                    source.pins += 1;
                    missing.remove(&held);
                    let direction = Direction::Direct(source.allocation.clone());
                    bring(&mut replicas[ours], held, direction);
                }
            }
        }
        let mut away = missing.without(arriving);
        for replica in replicas {
            if away.is_empty() {
                break;
            }
            let held = replica.holding(&away);
            if !held.is_empty() {
                away.remove(&held);
                arriving.add(&held);
                self.transfers.push(replica.transfer(store, held, Direction::Out));
            }
        }
        away.runs().first().map_or(Ok(false), |lost| Err((lost.clone(), *lost_with)))
    }

    pub fn transfer_ended(&mut self, transfer: &Transfer, has_succeeded: bool) {
        let Transfer { store, allocation, bytes, direction } = transfer;
        if bytes.count() > store.size / 4 {
            store.streak.store(0, Ordering::Relaxed);
        }
        let Some(residence) = self.buffers.get_mut(&store.key()) else { return };
        if let Direction::Out = direction {
            residence.arriving.remove(bytes);
            if has_succeeded {
                residence.stale.remove(bytes);
            }
        }
        if let Direction::Direct(source) = direction
            && let Some(source) = residence.find(source)
        {
            source.pins -= 1;
        }
        let Residence { stale, arriving, replicas, .. } = residence;
        let Some(replica) = replicas.iter_mut().find(|it| Arc::ptr_eq(&it.allocation, allocation))
        else {
            return;
        };
        replica.pins -= 1;
        match direction {
            Direction::Out => {}
            Direction::In | Direction::Direct(_) => {
                replica.arriving.remove(bytes);
                if has_succeeded {
                    replica.valid.add(bytes);
                }
            }
            Direction::Eviction(memory) => {
                replica.is_leaving = false;
                let Some(memory) = memory.get().filter(|_| has_succeeded) else { return };
                let wanted = bytes.common(&replica.valid).common(stale).without(arriving);
                for run in wanted.runs() {
                    let from =
                        memory.address().wrapping_add((run.start - bytes.span().start) as usize);
                    // SAFETY: the buffer is known, so its home is valid. Stale bytes that are not
                    // arriving are touched by nothing else, and `memory` spans `bytes`.
                    unsafe {
                        store.at(run.start).copy_from_nonoverlapping(from, length(run) as usize)
                    };
                }
                stale.remove(&wanted);
            }
        }
    }

    /// Notes that the home alone has these bytes, or is about to.
    pub fn written_at_home(&mut self, store: &Store, bytes: &ByteSet) {
        if let Some(residence) = self.buffers.get_mut(&store.key()) {
            residence.stale.remove(bytes);
            residence.replicas.iter_mut().for_each(|replica| replica.valid.remove(bytes));
        }
    }

    /// Notes that a claim's replica alone has the bytes that it wrote. If that is gone, so are they.
    pub fn written_on_member(&mut self, claim: &Claim) {
        let (Some(residence), Some(ours)) =
            (self.buffers.get_mut(&claim.store.key()), &claim.allocation)
        else {
            return;
        };
        let bytes = &claim.touch.writes;
        residence.stale.add(bytes);
        for replica in &mut residence.replicas {
            if Arc::ptr_eq(&replica.allocation, ours) {
                replica.valid.add(bytes);
            } else {
                replica.valid.remove(bytes);
            }
        }
    }

    /// Those of the bytes that a claim writes which are valid in its replica.
    pub fn valid_writes(&mut self, claim: &Claim) -> ByteSet {
        self.replica(claim)
            .map(|replica| replica.valid.common(&claim.touch.writes))
            .unwrap_or_default()
    }

    fn replica(&mut self, claim: &Claim) -> Option<&mut Replica> {
        self.buffers.get_mut(&claim.store.key())?.find(claim.allocation.as_ref()?)
    }

    /// A member that has all of these bytes, if the home has none of them.
    pub fn sole_holder(&self, store: &Store, bytes: &Range<u64>) -> Option<usize> {
        let (residence, bytes) = (self.buffers.get(&store.key())?, ByteSet::from(bytes.clone()));
        let holder = residence.replicas.iter().find(|it| bytes.without(&it.valid).is_empty())?;
        bytes.without(&residence.stale).is_empty().then_some(holder.allocation.member)
    }

    /// About how long it takes to bring bytes to a member, or home.
    pub fn fetch_time(
        &self,
        store: &Store,
        member: Option<usize>,
        needs: &ByteSet,
        history: &History,
    ) -> f64 {
        let links = &history.links;
        let inward =
            |bytes: &ByteSet| member.map_or(0.0, |member| links[member].time(bytes.count()));
        let Some(residence) = self.buffers.get(&store.key()) else { return inward(needs) };
        let mut missing = needs.clone();
        member
            .into_iter()
            .flat_map(|member| residence.on(member))
            .for_each(|it| missing.remove(&it.valid));
        let (mut away, mut time) = (missing.common(&residence.stale), 0.0);
        for replica in &residence.replicas {
            if away.is_empty() {
                break;
            }
            let (holder, held) = (replica.allocation.member, replica.holding(&away));
            if held.is_empty() {
                continue;
            }
            let direct = member.and_then(|member| history.direct(holder, member));
            time += direct.unwrap_or(&links[holder]).time(held.count());
            away.remove(&held);
            if direct.is_some() {
                missing.remove(&held);
            }
        }
        time + inward(&missing)
    }

    pub fn forget(&mut self, store: &Store) -> Option<Residence> {
        let residence = self.buffers.remove(&store.key())?;
        residence.replicas.iter().for_each(|it| self.free(it.allocation.member, it.size()));
        Some(residence)
    }

    /// Takes away all of a member's replicas.
    pub fn lose(&mut self, member: usize) -> Vec<Arc<Allocation>> {
        let mut gone = Vec::new();
        for residence in self.buffers.values_mut() {
            for replica in residence.replicas.extract_if(.., |it| it.allocation.member == member) {
                residence.lost_with = member;
                gone.push(replica.allocation);
            }
        }
        gone
    }
}
