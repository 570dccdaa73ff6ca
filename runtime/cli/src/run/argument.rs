//! The forms of a kernel's arguments on the command line.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use raddle::{Addressing, Filter, Sampler};

use crate::data::{Element, Layout};
use crate::number::Number;
use crate::outcome::{Result, wrong};

pub enum Form<'a> {
    Numbers(&'a str),
    In(&'a Path),
    Out(&'a Path, Layout),
    InOut(&'a Path, &'a Path),
    Local(usize),
    Sampler(Sampler),
    Null,
}

impl<'a> Form<'a> {
    /// Whether `word` opens with a word of a form, rather than with a name.
    pub fn has_keyword(word: &[u8]) -> bool {
        ["in=", "out=", "inout=", "local=", "sampler="]
            .iter()
            .any(|it| word.starts_with(it.as_bytes()))
    }

    /// A shader's sampler is normalized unless it says otherwise.
    pub fn parse(word: &'a OsStr, is_shader: bool) -> Result<Self> {
        let mut parts = word.as_bytes().splitn(2, |&byte| byte == b'=');
        match (parts.next().unwrap_or_default(), parts.next()) {
            (b"null", None) => Ok(Self::Null),
            (_, None) => Ok(Self::Numbers(word.to_str().unwrap_or_default())),
            (b"in", Some(file)) => Ok(Self::In(path(file)?)),
            (b"out", Some(rest)) => Self::output(rest),
            (b"inout", Some(rest)) => Self::both(rest),
            (b"local", Some(size)) => match String::from_utf8_lossy(size).parse() {
                Ok(bytes @ 1..) => Ok(Self::Local(bytes)),
                _ => Err(wrong!("local= takes a number of bytes above 0, as in local=1024")),
            },
            (b"sampler", Some(words)) => {
                sampler(&String::from_utf8_lossy(words), is_shader).map(Self::Sampler)
            }
            (other, _) => Err(wrong!(
                "`{}=` is none of in=, out=, inout=, local= and sampler=",
                String::from_utf8_lossy(other)
            )),
        }
    }

    /// Splits from the right, since a file's name may hold a colon.
    fn output(text: &'a [u8]) -> Result<Self> {
        let [shape, ty, file] = text.rsplitn(3, |&byte| byte == b':').collect::<Vec<_>>()[..]
        else {
            return Err(wrong!("out= takes FILE:TYPE:SHAPE, as in out=c.npy:f32:1024x1024"));
        };
        let (shape, ty) = (String::from_utf8_lossy(shape), String::from_utf8_lossy(ty));
        let number = Number::all().find(|number| number.to_string() == ty).ok_or_else(|| {
            let names: Vec<_> = Number::all().map(|number| number.to_string()).collect();
            wrong!("`{ty}` is not a type; there are {}", names.join(", "))
        })?;
        let sizes = shape.split('x').map(|size| size.parse().ok().filter(|&size| size > 0));
        let sizes = sizes.collect::<Option<_>>();
        let sizes = sizes.ok_or_else(|| {
            wrong!("`{shape}` is not a shape; give sizes above 0, as in 1000 or 480x640")
        })?;
        Ok(Self::Out(path(file)?, Layout::new(Element::number(number), sizes)?))
    }

    /// Splits at the colon that ends the name of a file, or else at the first.
    fn both(text: &'a [u8]) -> Result<Self> {
        let mut colons = (0..text.len()).filter(|&at| text[at] == b':');
        let after_file = colons.clone().find(|&at| path(&text[..at]).is_ok_and(Path::is_file));
        let at = after_file.or(colons.next());
        let at =
            at.ok_or_else(|| wrong!("inout= takes FILE:RESULT, as in inout=y.npy:result.npy"))?;
        Ok(Self::InOut(path(&text[..at])?, path(&text[at + 1..])?))
    }
}

fn sampler(words: &str, normalized: bool) -> Result<Sampler> {
    let mut sampler =
        Sampler { normalized, addressing: Addressing::ClampToEdge, filter: Filter::Nearest };
    for word in words.split(',') {
        match word {
            "nearest" => sampler.filter = Filter::Nearest,
            "linear" => sampler.filter = Filter::Linear,
            "edge" => sampler.addressing = Addressing::ClampToEdge,
            "clamp" => sampler.addressing = Addressing::Clamp,
            "repeat" => sampler.addressing = Addressing::Repeat,
            "mirror" => sampler.addressing = Addressing::MirroredRepeat,
            "normalized" => sampler.normalized = true,
            "texels" => sampler.normalized = false,
            _ => {
                return Err(wrong!(
                    "`{word}` is none of nearest, linear, edge, clamp, repeat, mirror, normalized and texels"
                ));
            }
        }
    }
    if !sampler.is_valid() {
        return Err(wrong!("repeat and mirror need coordinates from 0 to 1; add `normalized`"));
    }
    Ok(sampler)
}

fn path(name: &[u8]) -> Result<&Path> {
    if name.is_empty() {
        return Err(wrong!("the name of a file is missing"));
    }
    Ok(Path::new(OsStr::from_bytes(name)))
}
