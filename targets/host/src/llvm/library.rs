//! Finds libLLVM and the calls of its C interface that we use.
//!
//! It is loaded privately and none of its global options is set, since other drivers in the
//! process hold other LLVMs. It is never unloaded.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use raddle_mux::env;

use super::LlvmError;
use super::exit::InUse;

const OLDEST_VERSION: u32 = 15;
/// The newest that has been tested. Later ones are tried after all the others.
const NEWEST_VERSION: u32 = 22;
const LATER_VERSIONS: u32 = 12;

const BACK_END: &str = if cfg!(target_arch = "x86_64") {
    "X86"
} else if cfg!(target_arch = "aarch64") {
    "AArch64"
} else if cfg!(target_arch = "riscv64") {
    "RISCV"
} else if cfg!(target_arch = "powerpc64") {
    "PowerPC"
} else {
    std::env::consts::ARCH
};

/// Any of LLVM's opaque references.
pub type Ref = *mut c_void;
pub type Text = *const c_char;

macro_rules! calls {
    ($($field:ident = $name:literal ($($param:ty),*) $(-> $result:ty)?;)+) => {
        /// A loaded libLLVM.
        pub struct Llvm {
            pub description: String,
            $(pub $field: unsafe extern "C" fn($($param),*) $(-> $result)?,)+
        }

        impl Llvm {
            fn bind(library: &Library, description: String) -> Result<Self, String> {
                // SAFETY: each type is that of the function in LLVM's C headers, from 15 on.
                unsafe { Ok(Self { description, $($field: symbol(library, $name)?,)+ }) }
            }
        }
    };
}

calls! {
    create_context = "LLVMContextCreate"() -> Ref;
    dispose_context = "LLVMContextDispose"(Ref);
    copy_to_buffer = "LLVMCreateMemoryBufferWithMemoryRangeCopy"(*const u8, usize, Text) -> Ref;
    buffer_start = "LLVMGetBufferStart"(Ref) -> *const u8;
    buffer_size = "LLVMGetBufferSize"(Ref) -> usize;
    dispose_buffer = "LLVMDisposeMemoryBuffer"(Ref);
    parse = "LLVMParseIRInContext"(Ref, Ref, *mut Ref, *mut *mut c_char) -> c_int;
    verify = "LLVMVerifyModule"(Ref, c_uint, *mut *mut c_char) -> c_int;
    error_message = "LLVMGetErrorMessage"(Ref) -> *mut c_char;
    dispose_error_message = "LLVMDisposeErrorMessage"(*mut c_char);
    default_triple = "LLVMGetDefaultTargetTriple"() -> *mut c_char;
    host_cpu = "LLVMGetHostCPUName"() -> *mut c_char;
    find_target = "LLVMGetTargetFromTriple"(Text, *mut Ref, *mut *mut c_char) -> c_int;
    create_machine = "LLVMCreateTargetMachine"(Ref, Text, Text, Text, c_uint, c_uint, c_uint) -> Ref;
    dispose_machine = "LLVMDisposeTargetMachine"(Ref);
    create_layout = "LLVMCreateTargetDataLayout"(Ref) -> Ref;
    dispose_layout = "LLVMDisposeTargetData"(Ref);
    set_layout = "LLVMSetModuleDataLayout"(Ref, Ref);
    set_triple = "LLVMSetTarget"(Ref, Text);
    create_pass_options = "LLVMCreatePassBuilderOptions"() -> Ref;
    dispose_pass_options = "LLVMDisposePassBuilderOptions"(Ref);
    run_passes = "LLVMRunPasses"(Ref, Text, Ref, Ref) -> Ref;
    emit = "LLVMTargetMachineEmitToMemoryBuffer"(Ref, Ref, c_uint, *mut *mut c_char, *mut Ref) -> c_int;
    create_jit = "LLVMOrcCreateLLJIT"(*mut Ref, Ref) -> Ref;
    dispose_jit = "LLVMOrcDisposeLLJIT"(Ref) -> Ref;
    jit_library = "LLVMOrcLLJITGetMainJITDylib"(Ref) -> Ref;
    jit_intern = "LLVMOrcLLJITMangleAndIntern"(Ref, Text) -> Ref;
    absolute_symbols = "LLVMOrcAbsoluteSymbols"(*mut c_void, usize) -> Ref;
    jit_define = "LLVMOrcJITDylibDefine"(Ref, Ref) -> Ref;
    jit_add_object = "LLVMOrcLLJITAddObjectFile"(Ref, Ref, Ref) -> Ref;
    jit_look_up = "LLVMOrcLLJITLookup"(Ref, *mut u64, Text) -> Ref;
}

/// # Safety
/// `T` is the type of the symbol, and the library stays loaded while the result is used.
unsafe fn symbol<T: Copy>(library: &Library, name: &str) -> Result<T, String> {
    // SAFETY: the caller vouches for the type.
    unsafe { library.get::<T>(name) }.map(|symbol| *symbol).map_err(|_| format!("it has no {name}"))
}

impl Llvm {
    /// The library, which is loaded on first use.
    pub fn get() -> Result<&'static Self, LlvmError> {
        static LOADED: OnceLock<Result<Llvm, LlvmError>> = OnceLock::new();
        LOADED.get_or_init(find).as_ref().map_err(Clone::clone)
    }

    /// Takes a message that LLVM allocated, which may be null.
    ///
    /// # Safety
    /// It came from this library, and is not used again.
    pub unsafe fn take_message(&self, message: *mut c_char) -> String {
        if message.is_null() {
            return String::new();
        }
        // SAFETY: it is a C string from `strdup` that we own. That call uses the program's
        // allocator, which `LLVMDisposeMessage` may not: see `binding`.
        unsafe {
            let text = CStr::from_ptr(message).to_string_lossy().trim().to_owned();
            libc::free(message.cast());
            text
        }
    }

    /// Takes an error reference, which is null for success.
    ///
    /// # Safety
    /// As for [`take_message`](Self::take_message).
    pub unsafe fn check(&self, step: &'static str, error: Ref) -> Result<(), LlvmError> {
        if error.is_null() {
            return Ok(());
        }
        // SAFETY: the first call consumes the error, and gives a C string that we own.
        unsafe {
            let message = (self.error_message)(error);
            let text = CStr::from_ptr(message).to_string_lossy().into_owned();
            (self.dispose_error_message)(message);
            Err(LlvmError::Failed(step, text))
        }
    }
}

fn find() -> Result<Llvm, LlvmError> {
    let _in_use = InUse::enter()?;
    if let Some(path) = env::LLVM.get() {
        let unusable = |why| LlvmError::Unusable(path.to_string_lossy().into_owned(), why);
        return open(Path::new(&path)).map_err(unusable)?.map_err(unusable);
    }
    let versions = (OLDEST_VERSION..=NEWEST_VERSION)
        .rev()
        .chain(NEWEST_VERSION + 1..NEWEST_VERSION + LATER_VERSIONS);
    let names =
        |n| [format!("libLLVM.so.{n}.1"), format!("libLLVM-{n}.so.1"), format!("libLLVM-{n}.so")];
    let system = versions.flat_map(names).chain(["libLLVM.so".to_owned()]).map(PathBuf::from);
    let mut refused = String::new();
    for path in system.chain(std::iter::once_with(in_rustup).flatten()) {
        match open(&path) {
            Ok(Ok(llvm)) => return Ok(llvm),
            Ok(Err(why)) => refused = format!(" ({} will not do: {why})", path.display()),
            Err(_) => {}
        }
    }
    Err(LlvmError::NotFound(refused))
}

/// The libraries in rustup's toolchains, the newest first.
fn in_rustup() -> Vec<PathBuf> {
    let home = std::env::var_os("RUSTUP_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".rustup")));
    let entries = |folder: PathBuf| {
        std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
    };
    let toolchains = home
        .filter(|home| home.is_absolute())
        .into_iter()
        .flat_map(|home| entries(home.join("toolchains")));
    let is_llvm = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"libLLVM.so."))
    };
    let mut found: Vec<PathBuf> =
        toolchains.flat_map(|toolchain| entries(toolchain.join("lib"))).filter(is_llvm).collect();
    found.sort_by(|x, y| y.file_name().cmp(&x.file_name()));
    found
}

/// The outer error is for a file that does not load, and the inner for one that will not do.
fn open(path: &Path) -> Result<Result<Llvm, String>, String> {
    // SAFETY: the file is LLVM by its name, or the user's choice, and LLVM's initializers are sound.
    let library = unsafe { Library::open(Some(path), binding()) };
    let library = library.map_err(|error| {
        std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string)
    })?;
    Ok(start(Box::leak(Box::new(library)), path))
}

/// The flags to load it with.
///
/// PoCL makes its LLVM's symbols global, and those that have no version would stand in for ours.
/// So ours are all bound at once, before any can come, and to our own library first if some are
/// there already. That passes over the program's allocator too, and a sanitizer aborts at it.
fn binding() -> c_int {
    #[cfg(target_env = "gnu")]
    {
        // SAFETY: it only looks up the name.
        let is_global =
            |name: &CStr| unsafe { !libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()).is_null() };
        if is_global(c"LLVMContextCreate") && !is_global(c"__sanitizer_set_report_path") {
            return RTLD_LOCAL | RTLD_NOW | libc::RTLD_DEEPBIND;
        }
    }
    RTLD_LOCAL | RTLD_NOW
}

fn start(library: &'static Library, path: &Path) -> Result<Llvm, String> {
    // SAFETY: these are the types in LLVM's C headers, and the library is never unloaded.
    unsafe {
        symbol::<Ref>(library, "LLVMContextCreate").map_err(|_| "it is not a libLLVM")?;
        // This call came with version 15, and the one that gives the version with 16.
        symbol::<Ref>(library, "LLVMPointerTypeInContext")
            .map_err(|_| "it is older than version 15")?;
        let mut version = [OLDEST_VERSION, 0, 0];
        if let Ok(get) = symbol::<unsafe extern "C" fn(*mut c_uint, *mut c_uint, *mut c_uint)>(
            library,
            "LLVMGetVersion",
        ) {
            let [major, minor, patch] = version.each_mut();
            get(major, minor, patch);
        }
        let llvm = Llvm::bind(library, format!("LLVM {} ({})", version[0], path.display()))?;
        for part in ["TargetInfo", "Target", "TargetMC", "AsmPrinter"] {
            symbol::<unsafe extern "C" fn()>(library, &format!("LLVMInitialize{BACK_END}{part}"))?(
            );
        }
        Ok(llvm)
    }
}
