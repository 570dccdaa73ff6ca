//! Reads the names that clang gives OpenCL C's overloaded functions (the Itanium C++ ABI's).

use crate::image::{Access, ImageType};
use crate::ir::Type;

/// No built-in function has a longer name, and the limit bounds the recursion here.
const MAX_SYMBOL: usize = 256;

/// The numbers in an argument, or in what it points to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mangled {
    /// `Void` for an enum or an opaque type.
    pub ty: Type,
    pub signed: bool,
    pub components: usize,
    pub image: Option<ImageType>,
}

/// A symbol without the prefix that marks the imports of our own source route.
pub fn linkage_name(symbol: &str) -> &str {
    symbol.strip_prefix("rt.").unwrap_or(symbol)
}

/// A symbol's plain name, and the types of as many arguments as can be read.
pub fn demangle(symbol: &str) -> (&str, Vec<Mangled>) {
    let symbol = linkage_name(symbol);
    let rest = symbol.strip_prefix("_Z").filter(|rest| rest.len() <= MAX_SYMBOL);
    let mut parser = Parser { rest: rest.unwrap_or_default(), substitutions: Vec::new() };
    match parser.name() {
        Some(name) => (name, std::iter::from_fn(|| parser.ty()).collect()),
        None => (symbol, Vec::new()),
    }
}

struct Parser<'a> {
    rest: &'a str,
    /// The types that `S_`, `S0_` and so on stand for.
    substitutions: Vec<Mangled>,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, length: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(taken)
    }

    fn number(&mut self) -> Option<usize> {
        self.take(self.rest.bytes().take_while(u8::is_ascii_digit).count())?.parse().ok()
    }

    fn name(&mut self) -> Option<&'a str> {
        self.number().and_then(|length| self.take(length))
    }

    fn ty(&mut self) -> Option<Mangled> {
        const SCALARS: [(&str, Type, bool); 17] = [
            ("v", Type::Void, false),
            ("b", Type::Bool, false),
            ("c", Type::I8, true),
            ("a", Type::I8, true),
            ("h", Type::I8, false),
            ("s", Type::I16, true),
            ("t", Type::I16, false),
            ("i", Type::I32, true),
            ("j", Type::I32, false),
            ("l", Type::I64, true),
            ("m", Type::I64, false),
            ("x", Type::I64, true),
            ("y", Type::I64, false),
            ("Dh", Type::F16, false),
            ("DF16_", Type::F16, false),
            ("f", Type::F32, false),
            ("d", Type::F64, false),
        ];
        if let Some(&(_, ty, signed)) = SCALARS.iter().find(|(code, ..)| self.eat(code)) {
            return Some(Mangled { ty, signed, components: 1, image: None });
        }
        if self.eat("S") {
            let digits = self.take(self.rest.find('_')?)?;
            self.eat("_");
            let index = match digits {
                "" => 0,
                _ => usize::from_str_radix(digits, 36).ok()?.checked_add(1)?,
            };
            return self.substitutions.get(index).copied();
        }
        let ty = if self.eat("P") || self.eat("U7_Atomic") {
            self.ty()?
        } else if self.eat("Dv") {
            let components = self.number().filter(|count| (1..=16).contains(count))?;
            self.eat("_");
            Mangled { components, ..self.ty()? }
        } else if self.rest.starts_with(['U', 'r', 'V', 'K']) {
            // An address space and the qualifiers after it make one substitution.
            if self.eat("U") {
                self.name()?;
            }
            self.rest = self.rest.trim_start_matches(['r', 'V', 'K']);
            self.ty()?
        } else {
            let image = image_type(self.name()?);
            Mangled { ty: Type::Void, signed: false, components: 1, image }
        };
        self.substitutions.push(ty);
        Some(ty)
    }
}

/// Reads a name such as `ocl_image2d_ro`.
fn image_type(name: &str) -> Option<ImageType> {
    let (stem, access) = name.strip_prefix("ocl_")?.rsplit_once('_')?;
    let access = match access {
        "ro" => Access::Read,
        "wo" => Access::Write,
        "rw" => Access::ReadWrite,
        _ => return None,
    };
    ImageType::named(stem, access)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn substitutions_keep_sign_and_width() {
        let of = |ty, signed, components| Mangled { ty, signed, components, image: None };
        let (short4, int) = (of(Type::I16, true, 4), of(Type::I32, true, 1));
        assert_eq!(demangle("rt._Z3maxDv4_sS_"), ("max", vec![short4, short4]));
        assert_eq!(demangle("_Z4copyPU3AS3Dv4_sPU3AS1KS_"), ("copy", vec![short4, short4]));
        assert_eq!(demangle("_Z3addPU3AS4VU7_Atomicii"), ("add", vec![int, int]));
        assert_eq!(demangle("printf"), ("printf", vec![]));
        assert_eq!(demangle("_Z99short"), ("_Z99short", vec![]));
    }
}
