//! What a kernel's source said of it that SPIR-V has no place for.
//!
//! Each note is an `OpString` of its key, the kernel's name and its text, with dots between. The
//! first two are written by `llvm-spirv` too.

/// A kind of note.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Note {
    /// The parameters' types in OpenCL C, with a comma after each.
    Types,
    /// Their qualifiers, likewise.
    Qualifiers,
    /// The kernel's attributes.
    Attributes,
    /// The kernel may assume that no group is short. It has no text.
    UniformGroups,
    /// The module's shaders were [rebased](crate::rebase). It has no kernel and no text.
    Rebased,
}

impl Note {
    const ALL: [Self; 5] =
        [Self::Types, Self::Qualifiers, Self::Attributes, Self::UniformGroups, Self::Rebased];

    fn key(self) -> &'static str {
        match self {
            Self::Types => "kernel_arg_type",
            Self::Qualifiers => "kernel_arg_type_qual",
            Self::Attributes => "kernel_attributes",
            Self::UniformGroups => "kernel_uniform_groups",
            Self::Rebased => "shaders_rebased",
        }
    }

    pub fn write(self, kernel: &str, text: &str) -> String {
        format!("{}.{kernel}.{text}", self.key())
    }

    /// The kind, the kernel and the text, if `string` is a note.
    pub fn read(string: &str) -> Option<(Self, &str, &str)> {
        let (key, rest) = string.split_once('.')?;
        let (kernel, text) = rest.split_once('.')?;
        Some((Self::ALL.into_iter().find(|note| note.key() == key)?, kernel, text))
    }
}
