//! A short, seeded run of each kind of stress.

mod allocations;

use raddle_stress::TARGETS;
use raddle_stress::faulty::{Fault, Plan};
use raddle_stress::sequence::{ARRANGEMENTS, STEP_BYTES, World, standard_steps};

#[test]
fn each_target_takes_its_seeds_and_some_damage_to_them() {
    for target in TARGETS {
        let seeds = (target.seeds)();
        println!("{}: {} seeds", target.name, seeds.len());
        seeds.iter().take(8).for_each(|seed| (target.run)(seed));
        for (number, seed) in (0..40).zip(seeds.iter().cycle()) {
            let (mut random, mut bytes) = (fastrand::Rng::with_seed(number), seed.clone());
            match target.takes_spirv {
                true => bytes = raddle_producers::mutate(seed, number),
                false => bytes[random.usize(..seed.len())] = random.u8(..),
            }
            (target.run)(&bytes);
        }
    }
}

#[test]
fn sixteen_threads_agree_with_the_model() {
    for arrangement in 0..ARRANGEMENTS {
        let mut bytes = [0; 16 * 60 * STEP_BYTES];
        fastrand::Rng::with_seed(arrangement.into()).fill(&mut bytes);
        let world = World::new(arrangement, &Plan::new(|_| None)).unwrap();
        assert_eq!(world.run(&Vec::from_iter(bytes.chunks(60 * STEP_BYTES))), 16 * 61);
    }
}

#[test]
fn a_fault_in_any_call_of_a_target_gives_an_error_or_the_right_result() {
    let steps = standard_steps();
    let steps = &steps[..steps.len() / 2];
    for arrangement in 0..ARRANGEMENTS {
        for fault in [Fault::OutOfMemory, Fault::Lost, Fault::Panic] {
            let is_met = |&call: &u64| {
                let plan = Plan::new(move |now| (now == call).then_some(fault));
                _ = World::new(arrangement, &plan).map(|world| world.run(&[steps]));
                plan.injected() > 0
            };
            assert!((0..).take_while(is_met).count() > 50);
        }
    }
}
