//! For a target that wraps another.

/// Calls that are passed on to the field `inner`. Those after the semicolon name a device, which the
/// method `inner_device` translates.
macro_rules! forward {
    (
        $($call:ident($($argument:ident: $type:ty),*) -> $result:ty,)*;
        $($on_device:ident($($more:ident: $more_type:ty),*) -> $answer:ty,)*
    ) => {
        $(unsafe fn $call(&self $(, $argument: $type)*) -> Result<$result> {
            // SAFETY: the conditions are the same.
            unsafe { self.inner.$call($($argument),*) }
        })*
        $(unsafe fn $on_device(&self, device: u32 $(, $more: $more_type)*) -> Result<$answer> {
            // SAFETY: the conditions are the same.
            unsafe { self.inner.$on_device(self.inner_device(device) $(, $more)*) }
        })*
    };
}
