//! Matches the command line's arguments to a kernel's parameters, and holds their buffers.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use raddle::reflect::{DataType, Parameter, ParameterKind, Signature};
use raddle::{Argument, Buffer, Device};

use super::argument::Form;
use super::value;
use crate::data::{Input, Layout, Output};
use crate::outcome::{Result, wrong};
use crate::program::declaration;

pub struct Bindings {
    arguments: Vec<Argument>,
    buffers: Vec<FileBuffer>,
}

struct FileBuffer {
    buffer: Buffer<u8>,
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
        let Signature { name, parameters, .. } = signature;
        if words.len() != parameters.len() {
            let list: Vec<_> = parameters.iter().map(declaration).collect();
            let plural = if list.len() == 1 { "" } else { "s" };
            return Err(wrong!(
                "{name}({}) takes {} argument{plural}, not {}",
                list.join(", "),
                list.len(),
                words.len()
            ));
        }
        let mut bindings = Self { arguments: Vec::new(), buffers: Vec::new() };
        for (at, (parameter, word)) in parameters.iter().zip(words).enumerate() {
            let place = || format!("argument {at} of {name:?} ({})", declaration(parameter));
            let argument = bindings
                .bind(device, parameter, word)
                .map_err(|failure| failure.within(place()))?;
            bindings.arguments.push(argument);
        }
        Ok(bindings)
    }

    fn bind(&mut self, device: &Device, parameter: &Parameter, word: &OsStr) -> Result<Argument> {
        use ParameterKind::{Buffer as Pointer, Local, Value};
        let data = &parameter.data;
        let given = word.to_string_lossy();
        let given = given.trim();
        let (input, layout, result) = match (parameter.kind, Form::parse(word)?) {
            (Value, Form::Numbers(text)) => {
                return Ok(Argument::bytes(&value::encode(data, text)?));
            }
            (Value, Form::In(path)) => {
                return Ok(Argument::bytes(&Input::open(path, data)?.value(data)?));
            }
            (Local, Form::Local(bytes)) => return Ok(Argument::local::<u8>(bytes)),
            (Pointer(_), Form::Null) => return Ok(Argument::null()),
            (Pointer(_), Form::Out(path, layout)) => (None, layout, Some(path)),
            (Pointer(_), form @ (Form::In(path) | Form::InOut(path, _))) => {
                let input = Input::open(path, data)?;
                let layout = input.layout().clone();
                (
                    Some(input),
                    layout,
                    if let Form::InOut(_, result) = form { Some(result) } else { None },
                )
            }
            (Pointer(_), _) => {
                return Err(wrong!(
                    "it is a buffer, so give in=FILE, out=FILE:TYPE:SHAPE or inout=FILE:RESULT, not `{given}`"
                ));
            }
            (Local, _) => {
                return Err(wrong!("it is local memory, so give local=BYTES, not `{given}`"));
            }
            _ => return Err(wrong!("it is passed by value, so give a number, not `{given}`")),
        };
        let output = result.map(|path| Output::new(path, &layout)).transpose()?;
        if let Some(output) = &output {
            if self.outputs().any(|(earlier, _)| earlier.collides_with(output)) {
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
        let buffer = Buffer::zeroed(device, layout.bytes())?;
        let argument = buffer.region().with_element(None).into();
        self.buffers.push(FileBuffer { buffer, layout, input, output });
        Ok(argument)
    }

    fn outputs(&self) -> impl Iterator<Item = (&Output, &FileBuffer)> {
        self.buffers.iter().filter_map(|bound| Some((bound.output.as_ref()?, bound)))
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
        for (output, FileBuffer { buffer, layout, .. }) in self.outputs() {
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
            Some(input) => self.buffer.map_mut(|bytes| input.read_into(bytes))?,
            None => Ok(self.buffer.map_mut(|bytes| bytes.fill(0))?),
        }
    }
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
