//! The ways in which a device can be broken.

/// One device of the target.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub(crate) flaw: Flaw,
    /// The id of the rule that it breaks, or nothing.
    pub rule: &'static str,
    /// What it does wrong.
    pub name: &'static str,
}

impl Case {
    /// Whether it shows by never finishing.
    pub fn hangs(&self) -> bool {
        use Flaw::*;
        matches!(self.flaw, DropsSignals | WaitsForEqual | NeedsHelp | LocksCompletions)
    }
}

macro_rules! flaws {
    ($($flaw:ident $rule:literal $name:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Flaw { $($flaw),* }

        /// The devices, by index. The first two have no flaw.
        pub const CASES: &[Case] = &[$(Case { flaw: Flaw::$flaw, rule: $rule, name: $name }),*];
    };
}

flaws! {
    Sound "" "Breaks no rule, and runs the newest ready dispatch first"
    Modest "" "Breaks no rule, declares little, and panics if it is asked for more"

    SwapsCommands "order.commands" "Swaps the last two commands of a long list"
    CutsLists "commands.length" "Drops the commands past 16,384"
    RunsWhenRecorded "commands.inert" "Runs commands as they are recorded"
    RunsOnce "commands.reuse" "Runs a command buffer only the first time"
    RunsNothing "dispatch.done" "Reports success without running"
    ShortReads "read.bytes" "Drops the last byte of a read of odd size"
    ShortWrites "write.bytes" "Drops the last byte of a write of odd size"
    ShortCopies "copy.bytes" "Drops the last byte of a copy of odd size"
    AlignsCopies "copy.bytes" "Rounds the source of a copy down to a word"
    CutsCopies "copy.bytes" "Copies 4 MiB at most"
    NarrowRegions "memory.exact" "Keeps 32 bits of the offset of a fill"
    LongFills "memory.exact" "Fills one pattern too many"
    AlignsPatterns "fill.pattern" "Repeats a pattern from the buffer's start"
    EarlyWrites "memory.host" "Takes the bytes of a write when it is recorded"
    DirtyBuffers "buffer.zeroed" "Leaves a byte of a new buffer set"
    MapsACopy "memory.mapped" "Maps other memory than the buffer's"
    WrapsNothing "buffer.wrapped" "Allocates, when it should wrap"
    SmallGroups "device.limits" "Takes groups of 64 at most"

    IgnoresWaits "order.waits" "Ignores waits"
    HeedsTwoWaits "order.waits" "Ignores the waits past the second"
    SignalsEarly "order.signals" "Signals as soon as work is dispatched"
    HurriesEmpty "order.signals" "Lets an empty dispatch skip its waits"
    DropsSignals "order.signals" "Drops the signals past the fourth"
    NarrowValues "order.values" "Keeps 32 bits of a semaphore's value"
    WaitsForEqual "order.values" "Waits for the exact value"
    NeedsHelp "order.progress" "Runs work only when a thread is lent"
    FinishesEarly "dispatch.done" "Calls the completion before the commands"
    FinishesTwice "dispatch.done" "Calls the completion twice"
    Blocks "dispatch.returns" "Waits for the work in `dispatch`"
    LocksCompletions "threads.completion" "Holds its lock while it calls a completion"

    HidesFailure "failure.command" "Reports success for a command that failed"
    SignalsFailure "failure.spreads" "Signals after a failure as after a success"
    RewordsFailure "failure.spreads" "Loses the cause of a wait's failure"
    KeepsLastCause "failure.first" "Reports a command's failure over that of a wait"
    ForgetsValues "failure.keeps" "Fails the values that a semaphore had reached"
    FailsEarly "failure.settles" "Fails a dispatch before its other waits are settled"
    StaysFailed "failure.contained" "Fails all work after a failure"
    Crashes "fill.pattern" "Ends the process at a pattern of 3 bytes"
    Panics "fill.pattern" "Panics at a pattern of 3 bytes"

    SkipsLaunches "launch.items" "Reports success for a launch without running it"
    RepeatsLaunches "launch.items" "Runs each launch twice"
    FewGroups "launch.items" "Runs 65,535 groups at most"
    SkipsShortGroups "launch.short" "Leaves out a short group"
    NarrowOffsets "launch.offset" "Keeps 32 bits of the global offset"
    RangeAsOffset "launch.range" "Runs a range as a smaller grid with an offset, so group ids are off"
    RangeFromZero "launch.range" "Starts every range at the first group in z"
    IgnoresOffsets "argument.buffer" "Binds each buffer from its start"
    StagesBuffers "memory.exact" "Writes back an old copy of all of a launch's buffers"
    ChecksBuffers "launch.checked" "Checks accesses against the buffer, not the region"
    NarrowConstants "module.specialized" "Keeps 32 bits of a specialization constant"
    CountsNothing "commands.progress" "Counts no work-groups"
    ShortBuiltins "builtin.standard" "Gives a built-in kernel one work-item too few"

    LogicalShifts "integer.operators" "Shifts signed integers as unsigned ones"
    NanIsLess "float.arithmetic" "Takes a NaN for less than any number"
    OddExponential "float.maths" "Computes `expm1` as `sinh`"
    NoBarriers "barrier.waits" "Makes a fence of each barrier"
    AtomicOr "atomic.updates" "Makes an `or` of each atomic `xor`"
    NeverFilters "sampler.filter" "Takes the nearest texel under a linear sampler"
    NeverMirrors "sampler.addressing" "Repeats an image where it should mirror it"

    PacksSlices "block.rows" "Ignores the slice pitch of a buffer"
    IgnoresOrigins "block.texels" "Copies to an image's first layer or slice"
    FillsFromCorner "fill.texels" "Fills an image from its corner"
    CallsFirst "callback.order" "Calls callbacks before the other commands"
    IgnoresCallbacks "callback.fails" "Ignores a callback's failure"
    DropsQueries "query.written" "Writes no query's value"
    WholeSubDevices "sub-device.info" "Gives a sub-device one compute unit too many"
}
