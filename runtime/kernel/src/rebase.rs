//! Gives a kernel parameters that move its buffers, so that it can run on windows of them.

use rustc_hash::FxHashMap;
use spirv::{Capability, ExecutionModel, Op, StorageClass};

use crate::ReadError;
use crate::read::words::{HEADER_WORDS, Id, Instruction, decode, instructions};
use crate::read::{Note, too_large};

/// Where the header keeps the first id that is not used.
const BOUND: usize = 3;

/// A module whose only kernel is `name`, with one more `long` parameter for each of its buffers,
/// after all the others. Each is added, in bytes, to its buffer's address.
///
/// Given only the bytes of a buffer from `n` on, and `-n`, the kernel works as on the whole buffer
/// as long as it keeps to those bytes. A checked launch holds it to them.
///
/// A shader sees the sizes of its buffers, so it takes those in bytes too, after the shifts. It
/// becomes a plain kernel with no bindings, which only our reader can tell.
///
/// The module must be one that [`read`](crate::read) accepts.
pub fn rebase(spirv: &[u8], name: &str) -> Result<Vec<u8>, ReadError> {
    let words = decode(spirv)?;
    let all = instructions(&words)?;
    let is_ours = |it: &Instruction<'_>| it.op == Op::EntryPoint && it.string(2) == name;
    if all.iter().any(|it| is_ours(it) && it.word(0) == Ok(ExecutionModel::GLCompute as u32)) {
        return with_note(&words, &all, &Note::Rebased.write("", ""));
    }
    let kernel = all.iter().find(|it| is_ours(it)).map_or(Ok(0), |entry| entry.word(1))?;
    let is_kernel =
        |it: &Instruction<'_>| it.op == Op::Function && it.rest(1).starts_with(&[kernel]);
    let Some(start) = all.iter().position(is_kernel) else { return Ok(spirv.into()) };
    let head = all[start..].iter().take_while(|it| it.op != Op::Label);
    let parameters = head.filter(|it| it.op == Op::FunctionParameter);
    let parameters = parameters.map(|it| Ok((it.word(0)?, it.word(1)?)));
    let parameters = parameters.collect::<Result<Vec<_>, ReadError>>()?;

    let mut added =
        Additions { old: &all, next_id: words[BOUND], types: Vec::new(), code: Vec::new() };
    let stand_ins = added.wrap(kernel, all[start].word(0)?, &parameters)?;

    let mut out = words[..HEADER_WORDS].to_vec();
    out[BOUND] = added.next_id;
    for capability in [Capability::Int8, Capability::Int64].map(|it| [it as u32]) {
        if !all.iter().any(|it| it.op == Op::Capability && it.operands == capability) {
            push(&mut out, Op::Capability, &capability)?;
        }
    }
    for it in &all {
        let replaced = |index: usize| {
            let mut operands = it.operands.to_vec();
            *operands.get_mut(index)? = *stand_ins.get(it.operands.get(index)?)?;
            Some(operands)
        };
        let (keeps, copy) = match it.op {
            Op::EntryPoint => (false, replaced(1).filter(|_| is_ours(it))),
            Op::ExecutionMode | Op::ExecutionModeId => (false, replaced(0)),
            Op::Name | Op::Decorate if !it.operands.starts_with(&[kernel]) => (true, replaced(0)),
            Op::GroupDecorate => {
                let targets = it.rest(1).iter().filter(|&&id| id != kernel);
                let more = targets.filter_map(|id| stand_ins.get(id));
                (false, Some(it.operands.iter().chain(more).copied().collect()))
            }
            Op::Function => {
                for (op, operands) in added.types.drain(..) {
                    push(&mut out, op, &operands)?;
                }
                (true, None)
            }
            _ => (true, None),
        };
        for operands in keeps.then_some(it.operands).into_iter().chain(copy.as_deref()) {
            push(&mut out, it.op, operands)?;
        }
    }
    out.extend(added.code);
    Ok(out.into_iter().flat_map(u32::to_le_bytes).collect())
}

fn with_note(words: &[u32], all: &[Instruction<'_>], note: &str) -> Result<Vec<u8>, ReadError> {
    let precedes = |op| matches!(op, Op::EntryPoint | Op::ExecutionMode | Op::ExecutionModeId);
    let last = all.iter().rfind(|it| precedes(it.op));
    let (head, rest) =
        words.split_at(last.map_or(HEADER_WORDS, |it| it.offset + 1 + it.operands.len()));
    let (mut out, text) = (head.to_vec(), [note.as_bytes(), &[0; 4]].concat());
    let text = text.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
    push(&mut out, Op::String, &Vec::from_iter([words[BOUND]].into_iter().chain(text)))?;
    out[BOUND] = words[BOUND].saturating_add(1);
    Ok(out.iter().chain(rest).flat_map(|word| word.to_le_bytes()).collect())
}

fn push(words: &mut Vec<u32>, op: Op, operands: &[u32]) -> Result<(), ReadError> {
    let length = u16::try_from(operands.len() + 1).map_err(|_| {
        too_large("the kernel has too many parameters to run on parts of its buffers")
    })?;
    words.push(u32::from(length) << 16 | op as u32);
    words.extend(operands);
    Ok(())
}

struct Additions<'w> {
    old: &'w [Instruction<'w>],
    next_id: Id,
    types: Vec<(Op, Vec<u32>)>,
    code: Vec<u32>,
}

impl Additions<'_> {
    /// Writes the function that calls `kernel`. Gives the id that stands in for the kernel's, and
    /// for that of each of its parameters.
    fn wrap(
        &mut self,
        kernel: Id,
        void: Id,
        parameters: &[(Id, Id)],
    ) -> Result<FxHashMap<Id, Id>, ReadError> {
        let (byte, long) = (self.ty(Op::TypeInt, &[8, 0]), self.ty(Op::TypeInt, &[64, 0]));
        let storage: Vec<_> =
            parameters.iter().map(|&(ty, _)| self.storage_of_buffer(ty)).collect();
        let types =
            parameters.iter().map(|&(ty, _)| ty).chain(storage.iter().flatten().map(|_| long));
        let signature: Vec<_> = [void].into_iter().chain(types).collect();
        let function_type = self.ty(Op::TypeFunction, &signature);
        let wrapper = self.value(Op::Function, void, &[0, function_type])?;
        let ours = signature[1..].iter().map(|&ty| self.value(Op::FunctionParameter, ty, &[]));
        let ours = ours.collect::<Result<Vec<_>, _>>()?;
        let label = self.id();
        push(&mut self.code, Op::Label, &[label])?;

        let (mut call, mut shifts) = (vec![kernel], ours[parameters.len()..].iter());
        for ((&(ty, _), &value), storage) in parameters.iter().zip(&ours).zip(storage) {
            call.push(match storage.and_then(|class| Some((class, *shifts.next()?))) {
                Some((class, shift)) => {
                    let bytes = self.ty(Op::TypePointer, &[class, byte]);
                    let start = self.cast(value, ty, bytes)?;
                    let moved = self.value(Op::PtrAccessChain, bytes, &[start, shift])?;
                    self.cast(moved, bytes, ty)?
                }
                None => value,
            });
        }
        self.value(Op::FunctionCall, void, &call)?;
        push(&mut self.code, Op::Return, &[])?;
        push(&mut self.code, Op::FunctionEnd, &[])?;
        Ok(parameters.iter().map(|&(_, id)| id).zip(ours).chain([(kernel, wrapper)]).collect())
    }

    fn storage_of_buffer(&self, ty: Id) -> Option<u32> {
        let pointer = self
            .old
            .iter()
            .find(|it| it.op == Op::TypePointer && it.operands.starts_with(&[ty]))?;
        let classes = [StorageClass::CrossWorkgroup, StorageClass::UniformConstant];
        pointer.word(1).ok().filter(|&class| classes.iter().any(|&it| it as u32 == class))
    }

    /// SPIR-V allows one declaration of a type.
    fn ty(&mut self, op: Op, operands: &[u32]) -> Id {
        let old = self.old.iter().map(|it| (it.op, it.operands));
        let mut known = old.chain(self.types.iter().map(|(op, words)| (*op, &words[..])));
        if let Some((_, words)) =
            known.find(|&(its, words)| its == op && words.get(1..) == Some(operands))
        {
            return words[0];
        }
        let id = self.id();
        self.types.push((op, [&[id], operands].concat()));
        id
    }

    fn cast(&mut self, value: Id, from: Id, to: Id) -> Result<Id, ReadError> {
        if from == to { Ok(value) } else { self.value(Op::Bitcast, to, &[value]) }
    }

    fn value(&mut self, op: Op, ty: Id, operands: &[u32]) -> Result<Id, ReadError> {
        let id = self.id();
        push(&mut self.code, op, &[&[ty, id], operands].concat())?;
        Ok(id)
    }

    /// Ids that run out are used twice, which the reader refuses.
    fn id(&mut self) -> Id {
        let next = self.next_id.saturating_add(1);
        std::mem::replace(&mut self.next_id, next)
    }
}
