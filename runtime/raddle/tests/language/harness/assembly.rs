//! Modules written as text, for what no producer at hand emits.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::process::Command;

/// A module whose kernel `%k` takes `%out`, a global pointer to `%u64`.
///
/// Its text may use the types `%bool`, `%u8` to `%u64`, `%f16` to `%f64`, vectors such as `%v4u32`
/// and pointers such as `%global_u32`; and constants in place, as in `u32:-1` or `v2f32:1.5,2`.
pub struct Assembly<'a> {
    pub version: &'a str,
    /// Execution modes, names and decorations.
    pub annotations: &'a str,
    pub declarations: &'a str,
    /// The kernel's instructions after its first label, `%start`. A return is added.
    pub body: &'a str,
    pub functions: &'a str,
}

pub const EMPTY: Assembly<'_> =
    Assembly { version: "1.6", annotations: "", declarations: "", body: "", functions: "" };

impl Assembly<'_> {
    pub fn text(&self) -> String {
        let mut constants = Constants::default();
        let [annotations, declarations, body, functions] =
            [self.annotations, self.declarations, self.body, self.functions]
                .map(|text| constants.expand(text));
        let (types, constants) = (types(), constants.text);
        format!(
            "OpCapability Addresses
            OpCapability Kernel
            %std = OpExtInstImport \"OpenCL.std\"
            OpMemoryModel Physical64 OpenCL
            OpEntryPoint Kernel %k \"k\"
            {annotations}\n{types}\n{constants}\n{declarations}
            %kernel_type = OpTypeFunction %void %global_u64
            %k = OpFunction %void None %kernel_type
            %out = OpFunctionParameter %global_u64
            %start = OpLabel
            {body}
            OpReturn
            OpFunctionEnd
            {functions}"
        )
    }

    pub fn build(&self) -> Vec<u8> {
        assemble(self.version, &self.text())
    }
}

fn types() -> String {
    let mut text = String::from(
        "%void = OpTypeVoid\n%bool = OpTypeBool\n%true = OpConstantTrue %bool
        %false = OpConstantFalse %bool\n",
    );
    for name in ["u8", "u16", "u32", "u64", "f16", "f32", "f64"] {
        match name.split_at(1) {
            ("u", bits) => writeln!(text, "%{name} = OpTypeInt {bits} 0"),
            (_, bits) => writeln!(text, "%{name} = OpTypeFloat {bits}"),
        }
        .unwrap();
        for count in 2..=4 {
            writeln!(text, "%v{count}{name} = OpTypeVector %{name} {count}").unwrap();
        }
        writeln!(text, "%global_{name} = OpTypePointer CrossWorkgroup %{name}").unwrap();
    }
    text
}

#[derive(Default)]
struct Constants {
    ids: BTreeMap<String, String>,
    text: String,
}

impl Constants {
    fn expand(&mut self, text: &str) -> String {
        let word =
            |word: &str| word.split_once(':').map_or(word.into(), |(ty, value)| self.id(ty, value));
        text.replace('\n', " \n ").split(' ').map(word).collect::<Vec<_>>().join(" ")
    }

    fn id(&mut self, ty: &str, value: &str) -> String {
        let declaration = if ty.starts_with('v') {
            let parts: Vec<_> = value.split(',').map(|part| self.id(&ty[2..], part)).collect();
            format!("OpConstantComposite %{ty} {}", parts.join(" "))
        } else if let (Some(bits), Ok(negative @ ..0)) =
            (ty.strip_prefix('u'), value.parse::<i128>())
        {
            format!("OpConstant %{ty} {}", negative + (1 << bits.parse::<u32>().unwrap()))
        } else {
            format!("OpConstant %{ty} {value}")
        };
        let next = format!("%constant{}", self.ids.len());
        let id = self.ids.entry(declaration).or_insert_with_key(|declaration| {
            writeln!(self.text, "{next} = {declaration}").unwrap();
            next
        });
        id.clone()
    }
}

/// A module of this version, such as `1.4`, from its text. Nothing validates it.
pub fn assemble(version: &str, text: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("text"), text).unwrap();
    let mut command = Command::new("spirv-as");
    command.args(["--target-env", &format!("spv{version}"), "text", "-o", "module"]);
    let run = command.current_dir(&folder).output().expect("spirv-as, which scripts/test installs");
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    std::fs::read(folder.path().join("module")).unwrap()
}
