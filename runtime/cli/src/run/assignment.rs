//! Which parameter each word of the command line is for.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use raddle::reflect::{Binding, Parameter, Signature};

use super::argument::Form;
use crate::outcome::{Failure, Result, wrong};
use crate::program::{declaration, position};
use crate::value;

/// One word for each parameter. Those with no name go, in order, to the parameters that are left.
pub fn assign(signature: &Signature, words: &[OsString]) -> Result<Vec<OsString>> {
    let parameters = &signature.parameters;
    let (mut slots, mut plain) = (vec![None; parameters.len()], Vec::new());
    for word in words {
        match named(signature, word)? {
            Some((at, _)) if slots[at].is_some() => {
                return Err(wrong!("{} is given twice", place(signature, at)));
            }
            Some((at, rest)) => slots[at] = Some(rest.to_owned()),
            None => plain.push(word.clone()),
        }
    }
    let open = Vec::from_iter((0..slots.len()).filter(|&at| slots[at].is_none()));
    if let Some(last) = plain.len().checked_sub(1).filter(|&last| last + 1 < open.len())
        && let Some(members) =
            split_block(open[last..].iter().map(|&at| &parameters[at]), &plain[last])
    {
        plain.splice(last.., members);
    }
    if let Some(&at) = open.get(plain.len())
        && let Some(binding) = parameters[at].binding
    {
        let (place, list) = (place(signature, at), declarations(signature));
        return Err(wrong!(
            "{place}, {binding}, is not bound; give an argument for each of {list}"
        ));
    } else if plain.len() != open.len() {
        let (list, count) = (declarations(signature), parameters.len());
        let (plural, given) = (if count == 1 { "" } else { "s" }, count - open.len() + plain.len());
        return Err(wrong!("{list} takes {count} argument{plural}, not {given}"));
    }
    let mut plain = plain.into_iter();
    Ok(slots.into_iter().filter_map(|slot| slot.or_else(|| plain.next())).collect())
}

/// A parameter, for an error.
pub fn place(signature: &Signature, at: usize) -> String {
    format!("argument {at} of {:?} ({})", signature.name, declaration(&signature.parameters[at]))
}

fn declarations(signature: &Signature) -> String {
    let list: Vec<_> = signature.parameters.iter().map(declaration).collect();
    format!("{}({})", signature.name, list.join(", "))
}

/// The parameter that `word` names, and the rest of it. `in=` and the like are names only before
/// another such word.
fn named<'a>(signature: &Signature, word: &'a OsStr) -> Result<Option<(usize, &'a OsStr)>> {
    let word = word.as_bytes();
    let Some(end) = word.iter().position(|&byte| byte == b'=') else { return Ok(None) };
    let (name, rest) = (String::from_utf8_lossy(&word[..end]), &word[end + 1..]);
    match (position(signature, &name, |_| true), Form::has_keyword(word)) {
        (Some(at), is_form) if !is_form || Form::has_keyword(rest) => {
            Ok(Some((at, OsStr::from_bytes(rest))))
        }
        (_, true) => Ok(None),
        _ => Err(unknown(signature, &name)),
    }
}

fn unknown(signature: &Signature, name: &str) -> Failure {
    wrong!(
        "`{name}=` is none of in=, out=, inout=, local= and sampler=, nor a parameter of {}",
        declarations(signature)
    )
}

/// A word for each of these push constants, if `word` lists the numbers of them all.
fn split_block<'a>(
    members: impl Iterator<Item = &'a Parameter>,
    word: &OsStr,
) -> Option<Vec<OsString>> {
    let numbers = Vec::from_iter(word.to_str()?.split(','));
    let mut rest = &numbers[..];
    let words = members.map(|member| {
        let Some(Binding::PushConstant { .. }) = member.binding else { return None };
        let own = rest.split_off(..value::count(&member.data)? as usize)?;
        Some(own.join(",").into())
    });
    words.collect::<Option<_>>().filter(|_| rest.is_empty())
}
