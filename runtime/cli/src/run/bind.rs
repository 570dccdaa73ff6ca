//! Matches the command line's arguments to a kernel's parameters, and holds their buffers.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use raddle::reflect::{DataType, Parameter, ParameterKind, Signature};
use raddle::{Argument, Block, Buffer, Device, Image, ImageKind, Recorder};

use super::argument::Form;
use super::assignment::{assign, place};
use crate::data::{ANY_TEXEL, Input, Layout, Output};
use crate::outcome::{Result, wrong};
use crate::program::is_uniform;
use crate::value;

const ANY_BYTES: DataType = DataType::Opaque { size: 0 };

pub struct Bindings {
    arguments: Vec<Argument>,
    buffers: Vec<FileBuffer>,
}

struct FileBuffer {
    /// The index of its argument.
    argument: usize,
    buffer: Buffer<u8>,
    /// What the kernel is given in the buffer's place, and is copied from and to it.
    image: Option<Image>,
    layout: Layout,
    input: Option<Input>,
    output: Option<Output>,
}

/// A result that is on disk.
pub struct Saved {
    pub path: PathBuf,
    pub layout: Layout,
    /// How its values were changed to fit the format.
    pub note: Option<String>,
}

impl Bindings {
    /// Opens the files and allocates the buffers, but reads no data yet.
    pub fn new(device: &Device, signature: &Signature, words: &[OsString]) -> Result<Self> {
        let mut bindings = Self { arguments: Vec::new(), buffers: Vec::new() };
        for (at, word) in assign(signature, words)?.iter().enumerate() {
            let argument = bindings
                .bind(device, &signature.parameters[at], word)
                .map_err(|failure| failure.within(place(signature, at)))?;
            bindings.arguments.push(argument);
        }
        Ok(bindings)
    }

    fn bind(&mut self, device: &Device, parameter: &Parameter, word: &OsStr) -> Result<Argument> {
        use ParameterKind::{Buffer as Pointer, Image as Texels, Local, Sampler, Value};
        let data = match (parameter.kind, &parameter.data) {
            (Texels(_), _) => &ANY_TEXEL,
            // A shader's block is no element of an array, so a record of any padding will do.
            (_, &DataType::Struct { size, .. }) if size == parameter.least_bytes => &ANY_BYTES,
            (_, data) => data,
        };
        let given = word.to_string_lossy();
        let given = given.trim();
        let (input, layout, result) = match (
            parameter.kind,
            Form::parse(word, parameter.binding.is_some())?,
        ) {
            (Value, Form::Numbers(text)) => {
                return Ok(Argument::bytes(&value::encode(data, text)?));
            }
            (Pointer(_), Form::Numbers(text)) if is_uniform(parameter) => {
                let block = Buffer::from_slice(device, &value::encode(&parameter.data, text)?)?;
                return Ok(block.region().with_element(None).into());
            }
            (Value, Form::In(path)) => {
                return Ok(Argument::bytes(&Input::open(path, data)?.value(data)?));
            }
            (Local, Form::Local(bytes)) => return Ok(Argument::local::<u8>(bytes)),
            (Pointer(_), Form::Null) => return Ok(Argument::null()),
            (Sampler, Form::Sampler(sampler)) => return Ok(sampler.into()),
            (Pointer(_) | Texels(_), Form::Out(path, layout)) => (None, layout, Some(path)),
            (Pointer(_) | Texels(_), form @ (Form::In(path) | Form::InOut(path, _))) => {
                let input = Input::open(path, data)?;
                let layout = input.layout().clone();
                (
                    Some(input),
                    layout,
                    if let Form::InOut(_, result) = form { Some(result) } else { None },
                )
            }
            (Pointer(_) | Texels(_), _) => {
                let what = if let Texels(_) = parameter.kind { "an image" } else { "a buffer" };
                return Err(wrong!(
                    "it is {what}, so give in=FILE, out=FILE:TYPE:SHAPE or inout=FILE:RESULT, not `{given}`"
                ));
            }
            (Sampler, _) => {
                return Err(wrong!(
                    "it is a sampler, so give one such as sampler=linear, not `{given}`"
                ));
            }
            (Local, _) => {
                return Err(wrong!("it is local memory, so give local=BYTES, not `{given}`"));
            }
            _ => return Err(wrong!("it is passed by value, so give a number, not `{given}`")),
        };
        let output = result.map(|path| Output::new(path, &layout)).transpose()?;
        if let Some(output) = &output {
            if self.writes_to(output) {
                return Err(wrong!(
                    "an earlier result goes to {} too; give each its own file",
                    output.path().display()
                ));
            }
            // Bytes that NumPy will not read need no type: a picture may be packed into integers.
            if input.is_none() && !output.takes_as_bytes(&layout) {
                layout.fits(data, "the output")?;
            }
        }
        // An image comes first, so that its limits are met before memory is taken.
        let image = match parameter.kind {
            Texels(ty) if ty.kind != ImageKind::D1Buffer => {
                let (format, size) = layout.as_image(ty)?;
                Some(Image::new(device, ty.kind, format, &size[..])?)
            }
            _ => None,
        };
        let buffer = Buffer::zeroed(device, layout.bytes())?;
        let argument = match (&image, parameter.kind) {
            (Some(image), _) => image.into(),
            (None, Texels(ty)) => {
                let (format, _) = layout.as_image(ty)?;
                (&Image::over(&buffer.block(buffer.len())?, ty.kind, format)?).into()
            }
            _ => buffer.region().with_element(None).into(),
        };
        self.buffers.push(FileBuffer {
            argument: self.arguments.len(),
            buffer,
            image,
            layout,
            input,
            output,
        });
        Ok(argument)
    }

    fn outputs(&self) -> impl Iterator<Item = (&Output, &FileBuffer)> {
        self.buffers.iter().filter_map(|bound| Some((bound.output.as_ref()?, bound)))
    }

    pub fn writes_to(&self, output: &Output) -> bool {
        self.outputs().any(|(ours, _)| ours.collides_with(output))
    }

    /// The bytes of the buffer that an argument is given.
    pub fn size_of(&self, argument: usize) -> Option<usize> {
        self.buffers.iter().find(|bound| bound.argument == argument).map(|bound| bound.buffer.len())
    }

    pub fn arguments(&self) -> Vec<Argument> {
        self.arguments.clone()
    }

    /// Reads the input files.
    pub fn load(&mut self) -> Result<()> {
        self.buffers
            .iter_mut()
            .filter(|bound| bound.input.is_some())
            .try_for_each(FileBuffer::reset)
    }

    /// Undoes what a launch has done to the results.
    pub fn reset(&mut self) -> Result<()> {
        self.buffers
            .iter_mut()
            .filter(|bound| bound.output.is_some())
            .try_for_each(FileBuffer::reset)
    }

    /// Writes every result in full before any takes the place of an older file.
    pub fn save(&self) -> Result<Vec<Saved>> {
        let mut drafts = Vec::new();
        for (output, FileBuffer { buffer, image, layout, .. }) in self.outputs() {
            if let Some(image) = image {
                copy(&image.block(), &rows(buffer, image)?)?;
            }
            let (draft, note) = buffer.map(|bytes| output.draft(layout, bytes))??;
            drafts.push((
                draft,
                Saved { path: output.path().to_owned(), layout: layout.clone(), note },
            ));
        }
        drafts.into_iter().map(|(draft, saved)| draft.commit().map(|()| saved)).collect()
    }
}

impl FileBuffer {
    fn reset(&mut self) -> Result<()> {
        match &mut self.input {
            Some(input) => self.buffer.map_mut(|bytes| input.read_into(bytes))??,
            None => self.buffer.map_mut(|bytes| bytes.fill(0))?,
        }
        self.image.iter().try_for_each(|image| copy(&rows(&self.buffer, image)?, &image.block()))
    }
}

/// `buffer`, in the shape of `image`.
fn rows(buffer: &Buffer<u8>, image: &Image) -> Result<Block> {
    let [width, height, depth] = image.size();
    Ok(buffer.block([width * image.format().size(), height, depth])?)
}

fn copy(source: &Block, destination: &Block) -> Result<()> {
    let mut recorder = Recorder::new(source.device());
    recorder.copy_block(source, destination)?;
    Ok(source.device().queue().submit(&recorder.finish(), &[], &[])?.wait()?)
}

impl Input {
    /// The file as a parameter that is passed by value.
    fn value(mut self, data: &DataType) -> Result<Vec<u8>> {
        let (size, wanted) = (self.layout().bytes(), data.size());
        if size as u64 != wanted {
            return Err(wrong!("it takes {wanted} bytes, but the file holds {size}"));
        }
        let mut bytes = vec![0; size];
        self.read_into(&mut bytes)?;
        Ok(bytes)
    }
}
