//! Reading a target's list of built-in kernels.

use raddle_kernel::image::{Access, ImageType};
use raddle_kernel::ir::{Space, Type};
use raddle_kernel::reflect::{DataType, Parameter, ParameterKind, Signature};

const SCALARS: [(&str, Type); 11] = [
    ("char", Type::I8),
    ("uchar", Type::I8),
    ("short", Type::I16),
    ("ushort", Type::I16),
    ("int", Type::I32),
    ("uint", Type::I32),
    ("long", Type::I64),
    ("ulong", Type::I64),
    ("half", Type::F16),
    ("float", Type::F32),
    ("double", Type::F64),
];

const ACCESSES: [(&str, Access); 3] =
    [("read_only", Access::Read), ("write_only", Access::Write), ("read_write", Access::ReadWrite)];

/// Reads lines such as `scale(global float *x, float by)`, or says what is wrong with them.
pub(crate) fn parse(list: &str) -> Result<Vec<Signature>, String> {
    let mut signatures = Vec::<Signature>::new();
    for line in list.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let signature = signature(line)
            .map_err(|problem| format!("its built-in kernel {line:?} cannot be read: {problem}"))?;
        if signatures.iter().any(|known| known.name == signature.name) {
            return Err(format!("it lists the built-in kernel {:?} twice", signature.name));
        }
        signatures.push(signature);
    }
    Ok(signatures)
}

fn signature(line: &str) -> Result<Signature, String> {
    let (name, list) = line
        .strip_suffix(')')
        .and_then(|open| open.split_once('('))
        .filter(|(name, _)| is_name(name.trim()))
        .ok_or("write a name, and then the parameters in brackets")?;
    let read = |text: &str| {
        let problem = || format!("{:?} is not a parameter such as `global float *x`", text.trim());
        parameter(text).ok_or_else(problem)
    };
    let mut signature = Signature::default();
    signature.name = name.trim().into();
    if !list.trim().is_empty() {
        signature.parameters = list.split(',').map(read).collect::<Result<_, _>>()?;
    }
    Ok(signature)
}

fn parameter(text: &str) -> Option<Parameter> {
    let text = text.replace('*', " * ");
    let words: Vec<_> = text.split_whitespace().filter(|&word| word != "const").collect();
    let (name, words) = words.split_last().filter(|(name, _)| is_name(name))?;
    let unknown = DataType::Opaque { size: 0 };
    let (kind, data) = match *words {
        ["sampler_t"] => (ParameterKind::Sampler, unknown),
        [ty] => (ParameterKind::Value, numbers(ty)?),
        [access, ty] => {
            let ty = ImageType::named(ty.strip_suffix("_t")?, find(&ACCESSES, access)?)?;
            (ParameterKind::Image(ty), unknown)
        }
        [space, ty, "*"] => {
            let spaces = [
                ("global", ParameterKind::Buffer(Space::Global)),
                ("constant", ParameterKind::Buffer(Space::Constant)),
                ("local", ParameterKind::Local),
            ];
            (find(&spaces, space)?, if ty == "void" { unknown } else { numbers(ty)? })
        }
        _ => return None,
    };
    Some(Parameter::new(Some((*name).into()), kind, data))
}

fn numbers(word: &str) -> Option<DataType> {
    let scalar = word.trim_end_matches(|c: char| c.is_ascii_digit());
    let ty = find(&SCALARS, scalar)?;
    match &word[scalar.len()..] {
        "" => Some(DataType::Scalar(ty)),
        lanes @ ("2" | "3" | "4" | "8" | "16") => Some(DataType::Vector(ty, lanes.parse().ok()?)),
        _ => None,
    }
}

fn find<T: Copy>(table: &[(&str, T)], word: &str) -> Option<T> {
    table.iter().find(|(known, _)| *known == word).map(|&(_, meaning)| meaning)
}

fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| !c.is_ascii_digit())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_sort_of_parameter_is_read() {
        let list = "none()\n\n all (global const float4*x, local void *t, uchar n, \
                    write_only image3d_t v, sampler_t s)";
        let [none, all] = &parse(list).unwrap()[..] else { panic!("two kernels") };
        assert_eq!((&*none.name, none.parameters.len(), &*all.name), ("none", 0, "all"));
        let volume = ImageType::named("image3d", Access::Write).unwrap();
        let unknown = DataType::Opaque { size: 0 };
        let expected = [
            ("x", ParameterKind::Buffer(Space::Global), DataType::Vector(Type::F32, 4)),
            ("t", ParameterKind::Local, unknown.clone()),
            ("n", ParameterKind::Value, DataType::Scalar(Type::I8)),
            ("v", ParameterKind::Image(volume), unknown.clone()),
            ("s", ParameterKind::Sampler, unknown),
        ];
        let expected =
            expected.map(|(name, kind, data)| Parameter::new(Some(name.into()), kind, data));
        assert_eq!(all.parameters, expected);
    }

    #[test]
    fn a_wrong_line_is_quoted() {
        let lines =
            ["f", "(int x)", "f(int)", "f(float *x)", "f(int5 x)", "f(void x)", "f(int x,)"];
        for line in lines {
            assert!(parse(line).unwrap_err().contains(&format!("{line:?}")), "{line}");
        }
        assert!(parse("f()\nf(int x)").unwrap_err().contains("twice"));
    }
}
