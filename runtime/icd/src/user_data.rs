//! What a program gives with a callback.

/// A pointer that the driver only hands back to the program's callback.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct UserData(usize);

impl UserData {
    pub fn is_null(self) -> bool {
        self.0 == 0
    }
}
