//! Rectangles and boxes of buffers.

use std::array::from_fn;

use raddle::{Buffer, Device, Error, Recorder};

use crate::harness::{each, refused, run};

/// The indices of a box within an array of `shape`, row after row.
pub fn indices(shape: [usize; 3], origin: [usize; 3], extent: [usize; 3]) -> Vec<usize> {
    let position = |i| [i % extent[0], i / extent[0] % extent[1], i / extent[0] / extent[1]];
    let index = |[x, y, z]: [usize; 3]| {
        origin[0] + x + shape[0] * (origin[1] + y + shape[1] * (origin[2] + z))
    };
    (0..extent.iter().product()).map(position).map(index).collect()
}

/// Copies, writes and reads random boxes of one buffer, seen in two shapes, beside a model.
pub fn agree_with_a_model(device: &Device) -> raddle::Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut model: Vec<u16> = (0..240).collect();
    let buffer = Buffer::from_slice(device, &model)?;
    let (shapes, mut copies) = ([[6, 5, 8], [10, 6, 4]], 0);
    for round in 0..400 {
        let extent = [6, 5, 4].map(|most| random.usize(usize::from(round % 8 > 0)..=most));
        let [(source, from), (destination, to)] = [(); 2].map(|()| {
            let shape = shapes[random.usize(..2)];
            let origin: [usize; 3] = from_fn(|d| random.usize(..=shape[d] - extent[d]));
            let block = buffer.block(shape).and_then(|whole| whole.part(origin, extent));
            (block.unwrap(), indices(shape, origin, extent))
        });
        let values: Vec<_> = from.iter().map(|&index| model[index]).collect();
        assert_eq!(source.to_vec::<u16>()?, values, "round {round}");
        let mut recorder = Recorder::new(device);
        let copied = recorder.copy_block(&source, &destination);
        if from.iter().any(|index| to.contains(index)) {
            assert!(matches!(copied, Err(Error::Overlap)), "round {round}");
            recorder.write_block(&destination, &values)?;
        } else {
            copied?;
            copies += 1;
        }
        let read = recorder.read_block::<u16>(&destination)?;
        run(&recorder.finish())?;
        to.iter().zip(&values).for_each(|(&index, &value)| model[index] = value);
        assert_eq!((read.to_vec()?, &buffer.to_vec()?), (values, &model), "round {round}");
        model.fill_with(|| random.u16(..));
        buffer.write(0, &model)?;
    }
    assert!((100..300).contains(&copies), "{copies} of the pairs were apart");
    Ok(())
}

#[test]
fn random_boxes_agree_with_a_model() {
    each(|rig| agree_with_a_model(&rig.device));
}

#[test]
fn a_box_that_threads_share_is_copied_whole() {
    each(|rig| {
        let (shape, origin, extent) = ([301, 101, 31], [1, 2, 3], [299, 97, 27]);
        let all: Vec<u32> = (0..301 * 101 * 31).collect();
        let block = Buffer::from_slice(&rig.device, &all)?.block(shape)?.part(origin, extent)?;
        let read = block.to_vec::<u32>()?.into_iter().map(|index| index as usize);
        assert!(read.eq(indices(shape, origin, extent)));
        Ok(())
    });
}

#[test]
fn the_host_s_side_may_have_pitches_too() {
    each(|rig| {
        let buffer = rig.zeros::<u8>(8);
        let block = buffer.pitched([2, 1, 2], [0, 5])?;
        block.write_pitched(&[1u8, 2, 9, 3, 4], [2, 3])?;
        assert_eq!(buffer.to_vec()?, [1, 2, 0, 0, 0, 3, 4, 0]);
        let mut host = [9u8; 6];
        block.read_pitched(&mut host, [2, 4])?;
        assert_eq!(host, [1, 2, 9, 9, 3, 4]);
        Ok(())
    });
}

#[test]
fn a_block_that_does_not_fit_is_refused() {
    each(|rig| {
        let buffer = rig.zeros::<u32>(12);
        let block = buffer.block([4, 3])?;
        refused(buffer.block([4, 4]), &["spans 64 bytes", "48"]);
        refused(buffer.block([usize::MAX; 3]), &["spans"]);
        refused(buffer.block([1; 4]), &["1 to 3"]);
        refused(buffer.pitched([4, 2], [3, 0]), &["rows of 16 bytes", "12 apart"]);
        refused(buffer.pitched([2, 2, 2], [2, 3]), &["slices of 16 bytes"]);
        refused(buffer.pitched([1, 2], [usize::MAX, 0]), &["spans"]);
        refused(block.part([1, 0], [4, 1]), &["does not lie within [4, 3, 1]"]);
        refused(block.part(usize::MAX, 2), &["does not lie within"]);
        refused(block.write(&[0u32; 11]), &["44 bytes", "48"]);
        refused(block.read_pitched(&mut [0u32; 13], [5, 0]), &["spans 56 bytes", "52"]);
        refused(block.to_vec::<[u8; 5]>(), &["whole number"]);
        let turned = rig.zeros::<u32>(12).block([3, 4])?;
        refused(
            Recorder::new(&rig.device).copy_block(&block, &turned),
            &["[16, 3, 1]", "[12, 4, 1]"],
        );
        Ok(())
    });
}
