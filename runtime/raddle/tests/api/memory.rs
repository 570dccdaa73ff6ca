//! Kinds of memory, wrapping, mapping and raw pointers.

use std::sync::Arc;

use raddle::{Argument, Buffer, Error, Flush, MemoryKind, Module, Semaphore};

use crate::harness::{compile, each, refused};

#[test]
fn every_kind_of_memory_is_read_written_and_mapped_at_an_offset() {
    each(|rig| {
        for kind in [MemoryKind::DeviceLocal, MemoryKind::HostVisible, MemoryKind::Shared] {
            let x = Buffer::<u64>::zeroed_in(&rig.device, 4, kind)?;
            x.write(1, &[1, 2])?;
            x.slice(2..)?.map_mut(|tail| tail[1] = tail[0] + 1)?;
            drop(rig.append(&x.slice(1..3)?, 7).run()?);
            assert_eq!(x.map(<[u64]>::to_vec)?, [0, 17, 27, 3], "{kind:?}");
            assert_eq!(x.memory_kind(), kind);
            assert_eq!(x.address().is_err(), kind == MemoryKind::DeviceLocal);
            assert_eq!(x.into_vec()?, [0, 17, 27, 3], "{kind:?}");
        }
        Ok(())
    });
}

#[test]
fn a_wrapped_vector_is_never_copied_unless_something_else_holds_it() {
    each(|rig| {
        let vector = vec![1u64, 2];
        let address = vector.as_ptr();
        let x = Buffer::wrap(&rig.device, vector)?;
        assert_eq!(x.address()?.cast_const(), address);
        drop(rig.append(&x, 3).run()?);
        let copy = x.clone().into_vec()?;
        let vector = x.into_vec()?;
        assert_eq!((&copy, vector.as_ptr()), (&vec![13, 23], address));
        assert_eq!(vector, copy);
        let tail = Buffer::wrap(&rig.device, vector)?.slice(1..)?;
        assert_eq!(tail.into_vec()?, [23]);
        assert_eq!(Buffer::wrap(&rig.device, Vec::<u8>::new())?.into_vec()?, [0u8; 0]);
        Ok(())
    });
}

#[test]
fn an_owner_is_not_mistaken_for_the_elements() {
    each(|rig| {
        let mut elements = [1u8, 2];
        // SAFETY: the array is left alone until the buffer is gone.
        let x = unsafe { Buffer::wrap_raw(&rig.device, elements.as_mut_ptr(), 2, vec![8u8, 9]) }?;
        assert_eq!(x.into_vec()?, [1, 2]);
        Ok(())
    });
}

#[test]
fn wrapped_memory_outlives_the_work_on_it() {
    each(|rig| {
        let (mut elements, witness, gate) = ([1u64, 2], Arc::new(()), Semaphore::new());
        // SAFETY: the array is left alone until the work has ended and the buffer is gone.
        let x =
            unsafe { Buffer::wrap_raw(&rig.device, elements.as_mut_ptr(), 2, witness.clone()) }?;
        let held =
            rig.device.queue().submit(&rig.record([rig.append(&x, 3)]), &[gate.at(1)], &[])?;
        drop(x);
        assert_eq!(Arc::strong_count(&witness), 2);
        gate.signal(1)?;
        held.wait()?;
        assert_eq!((elements, Arc::strong_count(&witness)), ([13, 23], 1));
        Ok(())
    });
}

#[test]
fn wrapped_memory_is_held_to_the_alignment_of_its_real_address() {
    each(|rig| {
        let whole = rig.zeros::<f32>(16);
        // SAFETY: the wrapper keeps `whole` alive, and nothing else uses that.
        let x = unsafe { Buffer::wrap_raw(&rig.device, whole.address()?.add(1), 15, whole) }?;
        refused(rig.kernel("wide").launch(1).arg(&x).run(), &["multiple of 32"]);
        refused(x.slice(..2)?.cast::<u64>(), &["no multiple of 8"]);
        rig.kernel("wide").launch(1).arg(&x.slice(7..)?).run()?.wait()?;
        assert_eq!(x.to_vec()?[6..8], [0.0, 1.0]);
        Ok(())
    });
}

#[test]
fn a_thread_is_refused_what_would_wait_for_its_own_mapping() {
    each(|rig| {
        let x = rig.zeros::<u64>(1);
        let outcomes = x.map_mut(|_| [rig.append(&x, 1).run().map(drop), x.to_vec().map(drop)])?;
        assert!(outcomes.iter().all(|outcome| matches!(outcome, Err(Error::Mapped))));
        assert_eq!(x.map(|_| x.to_vec())??, [0]);
        Ok(())
    });
}

#[test]
fn a_kernel_follows_the_host_s_pointers_through_shared_buffers() {
    each(|rig| {
        let [a, b] = [(); 2]
            .map(|()| Buffer::<[u64; 2]>::zeroed_in(&rig.device, 2, MemoryKind::Shared).unwrap());
        let (first, second) = (a.address()?, b.address()?);
        a.write(0, &[[second.wrapping_add(1) as u64, 1], [0, 100]])?;
        // SAFETY: the element is in bounds, and nothing is using the buffer.
        unsafe {
            second.add(1).write([first.add(1) as u64, 10]);
            b.flush(Flush::ToDevice)?;
        }
        let sum = rig.zeros::<i64>(1);
        let total = rig.kernel("total").launch(1).arg(&sum).reaches(&a).reaches(&b);
        for head in
            [Argument::pointer(first), (&a).into(), Argument::pointer(std::ptr::null::<u8>())]
        {
            // SAFETY: the list lies in `a` and `b`.
            drop(unsafe { total.clone().arg(head).run_unchecked() }?);
        }
        assert_eq!(sum.to_vec()?, [222]);
        Ok(())
    });
}

#[test]
fn a_raw_pointer_may_point_into_the_middle_of_any_memory() {
    each(|rig| {
        let mut numbers = [0, 7];
        let middle = Argument::pointer(numbers.as_mut_ptr().wrapping_add(1));
        let launch = rig.kernel("before").launch(1).arg(middle);
        // SAFETY: the kernel touches the two numbers, which are left alone until it has ended.
        unsafe { launch.run_unchecked() }?.wait()?;
        assert_eq!(numbers, [7, 7]);
        refused(launch.run(), &["raw pointers", "unchecked"]);
        Ok(())
    });
}

#[test]
fn a_module_without_checks_keeps_raw_pointers_in_its_variables() {
    let spirv = compile(
        "global int *global last;
         kernel void k(global int *x) { if (last) *x = *last + 1; last = x; }",
    );
    each(|rig| {
        let kernel = Module::new(&rig.device, &spirv)?.without_checks().kernel("k")?;
        let mut numbers = [5, 0];
        for index in 0..2 {
            let pointer = Argument::pointer(numbers.as_mut_ptr().wrapping_add(index));
            // SAFETY: the kernel touches the two numbers, which are left alone until it has ended.
            unsafe { kernel.launch(1).arg(pointer).run_unchecked() }?.wait()?;
        }
        assert_eq!(numbers, [5, 6]);
        refused(kernel.launch(1).arg(Argument::null()).run(), &["without_checks"]);
        Ok(())
    });
}

#[test]
fn raw_pointers_are_refused_where_they_would_be_checked() {
    let spirv = compile("global int count; kernel void k(global int *x) { *x = ++count; }");
    each(|rig| {
        let (x, pointer) = (rig.zeros::<i32>(2), Argument::pointer(&0));
        let launch = rig.kernel("before").launch(1);
        refused(launch.clone().arg(pointer.clone()).run(), &["raw pointers", "unchecked"]);
        let with_variables = Module::new(&rig.device, &spirv)?.kernel("k")?.launch(1);
        let sort = rig.device.builtin("sort_u32")?.launch(1);
        let wrong = [
            (launch.clone().arg(&x).reaches(&x), "not shared"),
            (launch.arg(Argument::pointer(x.address()?.wrapping_byte_add(1))), "multiple of 4"),
            (with_variables.arg(pointer.clone()), "program-scope"),
            (sort.arg(pointer), "built-in"),
        ];
        for (launch, cause) in wrong {
            refused(launch.prepare(raddle::Mode::Unchecked), &[cause]);
        }
        Ok(())
    });
}
