//! Modules with a little damage.

const HEADER_BYTES: usize = 20;

/// `spirv` with up to three instructions damaged, as the seed decides.
pub fn mutate(spirv: &[u8], seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let (header, body) = spirv.split_at(HEADER_BYTES.min(spirv.len()));
    let mut all = instructions(body);
    for _ in 0..random.u32(1..4) {
        if !all.is_empty() {
            damage_one(&mut all, &mut random);
        }
    }
    all.iter_mut().for_each(|words| words[0] = (words.len() as u32) << 16 | words[0] & 0xffff);
    let mut bytes = header.to_vec();
    bytes.extend(all.into_iter().flatten().flat_map(u32::to_le_bytes));
    if seed.is_multiple_of(8) && !bytes.is_empty() {
        let place = random.usize(..bytes.len());
        bytes[place] ^= 1 << random.u32(..8);
    }
    bytes
}

fn instructions(body: &[u8]) -> Vec<Vec<u32>> {
    let words: Vec<u32> = body.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let (mut all, mut rest) = (Vec::new(), &words[..]);
    while let Some(first) = rest.first() {
        let (instruction, later) = rest.split_at(((first >> 16) as usize).clamp(1, rest.len()));
        all.push(instruction.to_vec());
        rest = later;
    }
    all
}

/// Damages one instruction. Lengths stay true, so that the damage is met deep in the reader.
fn damage_one(all: &mut Vec<Vec<u32>>, random: &mut fastrand::Rng) {
    let (here, there) = (random.usize(..all.len()), random.usize(..all.len()));
    let other = all[there].clone();
    let neighbour = all[(here + random.usize(..20)).saturating_sub(15).min(all.len() - 1)].clone();
    let place = random.usize(..all[here].len());
    match random.u32(..10) {
        0 => _ = all.remove(here),
        1 => all.swap(here, there),
        2 => all.insert(here, other),
        3 => all[here].truncate(place + 1),
        4 => all[here].push(other[other.len() - 1]),
        5 => all[here][0] = if random.bool() { other[0] } else { random.u32(..420) },
        6 => all[here][place] = [0, 1, 3, 64, 1 << 16, 1 << 31, u32::MAX][random.usize(..7)],
        7 => all[here][place] = all[here][place].wrapping_add_signed(random.i32(-8..8)),
        8 => all[here][place] = other[place.min(other.len() - 1)],
        _ => all[here][place] = neighbour[random.usize(..neighbour.len())],
    }
}
