//! Loads an x86-64 ELF object of position-independent code, with no linker and no LLVM.

use memmap2::{Mmap, MmapMut};
use object::read::elf::ElfFile64;
use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationKind, RelocationTarget,
    SectionKind, SymbolIndex,
};

use super::symbols;
use crate::abi::ENTRY_NAME;

/// `jmp [rip + 2]` and padding. The address that follows it also serves as a GOT entry.
const STUB_JUMP: [u8; 8] = [0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc];
const STUB_SIZE: usize = 16;
/// The image is aligned to no more.
const PAGE: u64 = 4096;

/// The address of the entry point, and the pages that hold it. They are never writable again.
pub fn load(bytes: &[u8]) -> Result<(usize, Mmap), String> {
    let text = |error: object::Error| error.to_string();
    let file = ElfFile64::<LittleEndian>::parse(bytes).map_err(text)?;
    let externals = symbols::all();
    let mut image: Vec<u8> = externals
        .iter()
        .flat_map(|(_, address)| [STUB_JUMP, (*address as u64).to_le_bytes()])
        .flatten()
        .collect();
    let (mut starts, mut unread) = (Vec::new(), bytes.len());
    for section in file.sections() {
        if matches!(
            section.kind(),
            SectionKind::Text | SectionKind::ReadOnlyData | SectionKind::ReadOnlyString
        ) {
            let data = section.data().map_err(text)?;
            unread = unread.checked_sub(data.len()).ok_or("its sections overlap")?;
            if section.align() > PAGE {
                return Err(format!("a section is aligned to {} bytes", section.align()));
            }
            image.resize(image.len().next_multiple_of(section.align().max(1) as usize), 0);
            starts.push((section.index(), image.len()));
            image.extend(data);
        }
    }
    let length = image.len();
    let within = |start: usize, offset: u64| {
        start
            .checked_add(offset as usize)
            .filter(|&at| at <= length)
            .ok_or("it points past its end")
    };
    // Each symbol's offset in the image, and whether it is that of a stub.
    let locate = |index: SymbolIndex| {
        let symbol = file.symbol_by_index(index).map_err(text)?;
        let name = symbol.name_bytes().map_err(text)?;
        let inside = starts.iter().find(|(section, _)| Some(*section) == symbol.section_index());
        let outside = || externals.iter().position(|(known, _)| known.to_bytes() == name);
        let found = inside.map(|&(_, start)| within(start, symbol.address())).transpose()?;
        found
            .map(|at| (at, false))
            .or_else(|| Some((outside()? * STUB_SIZE, true)))
            .ok_or(format!("it needs {}", name.escape_ascii()))
    };
    for &(index, start) in &starts {
        for (offset, relocation) in file.section_by_index(index).map_err(text)?.relocations() {
            let unknown = || format!("it has an unknown relocation, {:?}", relocation.flags());
            let RelocationTarget::Symbol(symbol) = relocation.target() else {
                return Err(unknown());
            };
            let target = match (relocation.kind(), relocation.size(), locate(symbol)?) {
                (RelocationKind::Relative | RelocationKind::PltRelative, 32, (target, _)) => target,
                (RelocationKind::GotRelative, 32, (stub, true)) => stub + STUB_JUMP.len(),
                _ => return Err(unknown()),
            };
            let place = within(start, offset)?;
            let distance =
                i32::try_from(relocation.addend().saturating_add(target as i64 - place as i64))
                    .map_err(|_| unknown())?;
            *image.get_mut(place..).and_then(<[u8]>::first_chunk_mut).ok_or_else(unknown)? =
                distance.to_le_bytes();
        }
    }
    let entry = file.symbol_by_name(ENTRY_NAME).ok_or("it has no entry point")?;
    let (entry, _) = locate(entry.index())?;
    let refused = |error: std::io::Error| format!("the system gives no executable memory: {error}");
    let mut pages = MmapMut::map_anon(image.len()).map_err(refused)?;
    pages.copy_from_slice(&image);
    let pages = pages.make_exec().map_err(refused)?;
    Ok((pages.as_ptr().expose_provenance() + entry, pages))
}
