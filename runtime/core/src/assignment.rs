//! Which parameter each argument of a launch is for.

use raddle_kernel::reflect::{Binding, ParameterKind, Signature};

use crate::argument::{miscounted, unbound};
use crate::{Argument, Error, Result};

/// Arguments as the program gave them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Assignment {
    /// These go to the parameters that the others leave.
    pub in_order: Vec<Argument>,
    /// By the index of the parameter, unless it is empty.
    placed: Vec<Option<Argument>>,
    /// The first that could not be placed. It is reported when the launch is checked.
    mistake: Option<Box<Error>>,
}

impl Assignment {
    pub fn of(in_order: Vec<Argument>) -> Self {
        Self { in_order, ..Self::default() }
    }

    fn place(&mut self, signature: &Signature, index: usize, argument: Argument) {
        self.placed.resize(signature.parameters.len(), None);
        self.placed[index] = Some(argument);
    }

    fn refuse(&mut self, error: Error) {
        self.mistake.get_or_insert_with(|| error.into());
    }

    pub fn set(&mut self, signature: &Signature, name: &str, argument: Argument) {
        match signature.position(name) {
            Some(index) => self.place(signature, index, argument),
            None => self.refuse(Error::NoSuchParameter {
                kernel: signature.name.clone(),
                name: name.into(),
                known: signature.parameters.iter().filter_map(|it| it.name.clone()).collect(),
            }),
        }
    }

    pub fn set_push_constants(&mut self, signature: &Signature, block: &[u8]) {
        for (index, parameter) in signature.parameters.iter().enumerate() {
            let (ParameterKind::Value, Some(Binding::PushConstant { offset, size })) =
                (parameter.kind, parameter.binding)
            else {
                continue;
            };
            let (start, end) = (offset as usize, (offset + size) as usize);
            let Some(mut bytes) = block.get(start..end).map(<[u8]>::to_vec) else {
                return self.refuse(Error::Argument {
                    kernel: signature.name.clone(),
                    index,
                    name: parameter.name.clone(),
                    expected: format!("bytes {start}..{end} of the push constants"),
                    given: format!("a block of {} bytes", block.len()),
                });
            };
            bytes.resize(parameter.data.size() as usize, 0);
            self.place(signature, index, Argument::bytes(&bytes));
        }
    }

    /// One argument for each parameter.
    pub fn resolve(&self, signature: &Signature) -> Result<Vec<Argument>> {
        if let Some(mistake) = &self.mistake {
            return Err((**mistake).clone());
        }
        let given = self.in_order.len() + self.placed.iter().flatten().count();
        let (mut others, count) = (self.in_order.iter(), signature.parameters.len());
        let mut all = Vec::with_capacity(count);
        for index in 0..count {
            match self.placed.get(index).and_then(Option::as_ref).or_else(|| others.next()) {
                Some(argument) => all.push(argument.clone()),
                None => {
                    let error = unbound(signature, index);
                    return Err(error.unwrap_or_else(|| miscounted(signature, given)));
                }
            }
        }
        if given == count { Ok(all) } else { Err(miscounted(signature, given)) }
    }
}
