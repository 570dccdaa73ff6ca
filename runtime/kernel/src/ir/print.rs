//! The IR as text.

use std::fmt::{self, Display, Formatter};

use super::{
    Edge, Exit, Function, FunctionId, GlobalId, ImageOp, Module, Op, SlotId, Type, Value, eval,
};

/// An operation's name: its variant's, in lower case, with what tells it from its siblings.
fn mnemonic(op: Op) -> String {
    let text = match op {
        Op::Unary(op) => format!("{op:?}"),
        Op::Binary(op) => format!("{op:?}"),
        Op::Compare(predicate) => format!("{predicate:?}"),
        Op::Convert(conversion) => format!("{conversion:?}"),
        Op::Math(function) => function.name().to_owned(),
        Op::Query(query) => format!("{query:?}"),
        Op::Load { volatile: false } => "load".to_owned(),
        Op::Store { volatile: false } => "store".to_owned(),
        Op::ArgumentField { argument, offset } => format!("field({argument}+{offset})"),
        Op::Slot(id) => format!("{id:?}"),
        Op::Global(id) => format!("{id:?}"),
        other => format!("{other:?}"),
    };
    text.to_lowercase()
}

impl Function {
    fn operand(&self, value: Value) -> String {
        let node = &self[value];
        match node.op {
            Op::Const(bits) if node.ty == Type::Bool => (bits != 0).to_string(),
            Op::Const(bits) if node.ty.is_float() => format!("{:?}", eval::to_f64(node.ty, bits)),
            Op::Const(bits) => node.ty.signed(bits).to_string(),
            op if op.is_floating() => mnemonic(op),
            _ => format!("{value:?}"),
        }
    }

    fn operands(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.operand(value)).collect::<Vec<_>>().join(", ")
    }

    fn edge(&self, edge: &Edge) -> String {
        format!("{:?}({})", edge.to, self.operands(&edge.args))
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "function {:?} {{", self.name)?;
        let mut is_used = vec![false; self.slots.len()];
        for block in self.reachable_blocks() {
            let args = self[block].body.iter().flat_map(|&value| &self[value].args).copied();
            for value in args.chain(self[block].exit.uses()) {
                if let Op::Slot(id) = self[value].op {
                    is_used[id.index()] = true;
                }
            }
        }
        for (index, slot) in self.slots.iter().enumerate().filter(|(index, _)| is_used[*index]) {
            writeln!(f, "  {:?}: {} bytes", SlotId::new(index), slot.size)?;
        }
        for block in self.reachable_blocks() {
            let typed = |&param: &Value| format!("{param:?}: {}", self[param].ty);
            let params: Vec<String> = self[block].params.iter().map(typed).collect();
            writeln!(f, "{block:?}({}):", params.join(", "))?;
            for &value in &self[block].body {
                let node = &self[value];
                let text = format!("{} {}", mnemonic(node.op), self.operands(&node.args));
                match (node.ty, node.op) {
                    (
                        Type::Void,
                        Op::Call(_) | Op::Image(ImageOp::Read(_) | ImageOp::Sample(_), _),
                    ) => writeln!(f, "  {value:?} = {}", text.trim_end())?,
                    (Type::Void, _) => writeln!(f, "  {}", text.trim_end())?,
                    (ty, _) => writeln!(f, "  {value:?}: {ty} = {text}")?,
                }
            }
            match &self[block].exit {
                Exit::Jump(edge) => writeln!(f, "  jump {}", self.edge(edge))?,
                Exit::Branch(condition, [yes, no]) => {
                    let condition = self.operand(*condition);
                    writeln!(f, "  branch {condition}, {}, {}", self.edge(yes), self.edge(no))?;
                }
                Exit::Return(values) if values.is_empty() => writeln!(f, "  return")?,
                Exit::Return(values) => writeln!(f, "  return {}", self.operands(values))?,
                Exit::Unreachable => writeln!(f, "  unreachable")?,
            }
        }
        writeln!(f, "}}")
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, global) in self.globals.iter().enumerate() {
            let (id, name) = (GlobalId::new(index), global.name.as_deref().unwrap_or(""));
            writeln!(f, "{id:?} {name:?}: {} bytes, {}", global.size, global.space)?;
        }
        for kernel in &self.kernels {
            writeln!(f, "kernel {:?} = {:?}", kernel.signature.name, kernel.function)?;
        }
        for (index, function) in self.functions.iter().enumerate() {
            write!(f, "\n{:?} = {function}", FunctionId::new(index))?;
        }
        Ok(())
    }
}
