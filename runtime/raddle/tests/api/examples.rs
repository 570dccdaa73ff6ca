//! The examples, each of which checks its own result.

#[path = "../../examples/enlarge.rs"]
mod enlarge;
#[path = "../../examples/heat.rs"]
mod heat;
#[path = "../../examples/saxpy.rs"]
mod saxpy;

#[test]
fn every_example_runs() -> raddle::Result<()> {
    enlarge::main()?;
    heat::main()?;
    saxpy::main()
}
