//! What is known at a place in a kernel.

use super::form::Form;
use super::variables::{Kind, Variables};

const MAX_FACTS: usize = 24;
#[derive(Clone, Debug)]
pub struct Facts {
    /// None of these is negative. The coefficients of each have no common divisor.
    pub forms: Vec<Form>,
    /// Whether the converse holds: a work-item comes here in every turn that meets `forms`.
    pub is_certain: bool,
    /// Whether none can come here.
    pub is_impossible: bool,
}

impl Facts {
    pub const NONE: Self = Self { forms: Vec::new(), is_certain: true, is_impossible: false };
    pub const IMPOSSIBLE: Self = Self { forms: Vec::new(), is_certain: false, is_impossible: true };

    /// Adds that `form` is not negative.
    pub fn add(&mut self, form: Form, variables: &Variables) {
        let lookup = variables.lookup();
        let mut work = vec![form];
        while let Some(form) = work.pop() {
            if !form.is_modest(&lookup) || self.forms.len() + work.len() >= MAX_FACTS {
                self.is_certain = false;
                continue;
            }
            // What is below the lesser of two is below both.
            let least = form.terms.iter().find_map(|&(var, factor)| match &variables[var].kind {
                Kind::Least(x, y) if (1..1 << 32).contains(&factor) => {
                    Some([x, y].map(|side| form.without(var).plus(factor, side)))
                }
                _ => None,
            });
            if let Some(both) = least {
                work.extend(both);
                continue;
            }
            let content = form.content();
            let form = form.divided(content);
            self.is_impossible |= form.range_given(&self.forms, &lookup).high < 0;
            self.forms.push(form);
        }
    }

    /// Drops the forms that say nothing, or less than another.
    pub fn tidied(mut self, variables: &Variables) -> Self {
        for form in std::mem::take(&mut self.forms) {
            match self.forms.iter_mut().find(|kept| kept.terms == form.terms) {
                Some(kept) => kept.constant = kept.constant.min(form.constant),
                None if form.range(&variables.lookup()).low < 0 => self.forms.push(form),
                None => {}
            }
        }
        self
    }

    /// The forms that `other` lacks.
    pub fn beyond(&self, other: &Self) -> Vec<Form> {
        self.forms.iter().filter(|form| !other.forms.contains(form)).cloned().collect()
    }
}
