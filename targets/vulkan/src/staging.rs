//! Transfers between a buffer and the host's memory, which a device cannot reach.
//!
//! The host copies a mapped buffer itself. Any other goes in chunks through mapped memory: the host
//! copies one while the device moves the one before.

use std::sync::Arc;

use ash::vk;
use raddle_mux::{MemoryKind, Result};

use crate::context::Context;
use crate::errand::Errand;
use crate::memory::Buffer;
use crate::rows::Rows;

const CHUNK_BYTES: u64 = 4 << 20;

pub struct HostCopy {
    pub context: Arc<Context>,
    pub buffer: Arc<Buffer>,
    /// What the offsets on the host's side count from.
    pub host: *mut u8,
    pub rows: Rows,
    /// Whether the bytes go to the host.
    pub reads: bool,
}

/// Bytes that lie together on both sides, and in a chunk.
#[derive(Clone, Copy)]
struct Piece {
    in_buffer: u64,
    in_host: u64,
    in_chunk: u64,
    size: u64,
}

impl HostCopy {
    fn pieces(&self) -> impl Iterator<Item = Piece> {
        self.rows.each().map(|vk::BufferCopy { src_offset, dst_offset, size }| {
            let (in_buffer, in_host) =
                if self.reads { (src_offset, dst_offset) } else { (dst_offset, src_offset) };
            Piece { in_buffer, in_host, in_chunk: 0, size }
        })
    }

    /// The pieces, cut to fill one chunk after another.
    fn chunks(&self) -> impl Iterator<Item = Vec<Piece>> {
        let (mut pieces, mut rest) = (self.pieces(), None);
        std::iter::from_fn(move || {
            let (mut chunk, mut in_chunk) = (Vec::new(), 0);
            while in_chunk < CHUNK_BYTES
                && let Some(piece) = rest.take().or_else(|| pieces.next())
            {
                let size = piece.size.min(CHUNK_BYTES - in_chunk);
                chunk.push(Piece { in_chunk, size, ..piece });
                in_chunk += size;
                let (in_buffer, in_host) = (piece.in_buffer + size, piece.in_host + size);
                rest = (size < piece.size).then(|| Piece {
                    in_buffer,
                    in_host,
                    size: piece.size - size,
                    ..piece
                });
            }
            Some(chunk).filter(|chunk| !chunk.is_empty())
        })
    }

    /// Copies a piece between the host's memory and `offset` in a buffer that is mapped.
    ///
    /// # Safety
    /// The piece lies within both, and nothing else writes either.
    unsafe fn by_host(&self, piece: &Piece, mapped: &Buffer, offset: u64) {
        let (host, mapped) = (
            self.host.wrapping_add(piece.in_host as usize),
            mapped.host.wrapping_add(offset as usize),
        );
        let (from, to) = if self.reads { (mapped, host) } else { (host, mapped) };
        // SAFETY: the caller vouches for both.
        unsafe { to.copy_from(from, piece.size as usize) }
    }

    /// # Safety
    /// The pieces lie within the buffer, and nothing else uses `chunk` until the errand has ended.
    unsafe fn by_device(&self, pieces: &[Piece], chunk: &Buffer) -> Result<Errand<'_>> {
        let region = |&Piece { in_buffer, in_chunk, size, .. }: &Piece| {
            let (src_offset, dst_offset) =
                if self.reads { (in_buffer, in_chunk) } else { (in_chunk, in_buffer) };
            vk::BufferCopy { src_offset, dst_offset, size }
        };
        let regions = Vec::from_iter(pieces.iter().map(region));
        let (from, to) =
            if self.reads { (self.buffer.raw, chunk.raw) } else { (chunk.raw, self.buffer.raw) };
        // SAFETY: the caller vouches for both buffers.
        unsafe {
            Errand::start(&self.context, |commands| {
                self.context.device.cmd_copy_buffer(commands, from, to, &regions)
            })
        }
    }
}

/// Two chunks of mapped memory, each made when it is first needed.
#[derive(Default)]
pub struct Staging([Option<Arc<Buffer>>; 2]);

impl Staging {
    /// Does the transfer to its end.
    ///
    /// # Safety
    /// Its rows are valid on both sides.
    pub unsafe fn copy(&mut self, copy: &HostCopy) -> Result<()> {
        if !copy.buffer.host.is_null() {
            // SAFETY: the caller vouches for the rows.
            copy.pieces()
                .for_each(|piece| unsafe { copy.by_host(&piece, &copy.buffer, piece.in_buffer) });
            return Ok(());
        }
        let exchange = |pieces: &[Piece], chunk: &Buffer| {
            // SAFETY: as above; and the chunk, which holds the pieces, is in no errand.
            pieces.iter().for_each(|piece| unsafe { copy.by_host(piece, chunk, piece.in_chunk) });
        };
        let mut begin = |pieces: Vec<Piece>, turn: usize| {
            let chunk = match &mut self.0[turn % 2] {
                Some(chunk) => chunk.clone(),
                none => none
                    .insert(Arc::new(Buffer::new(
                        &copy.context,
                        CHUNK_BYTES,
                        MemoryKind::HostVisible,
                    )?))
                    .clone(),
            };
            if !copy.reads {
                exchange(&pieces, &chunk);
            }
            // SAFETY: the errand of two turns ago has ended, and this one is waited for below.
            Ok((unsafe { copy.by_device(&pieces, &chunk) }?, pieces, chunk))
        };
        let end = |(errand, pieces, chunk): (Errand<'_>, Vec<Piece>, Arc<Buffer>)| {
            errand.wait().map(|()| {
                if copy.reads {
                    exchange(&pieces, &chunk)
                }
            })
        };
        let mut moving = None;
        for (turn, pieces) in copy.chunks().enumerate() {
            let next: Result<_> = begin(pieces, turn);
            // Waiting fails only if the device is lost, and then the next touches nothing either.
            moving.take().map_or(Ok(()), end)?;
            moving = Some(next?);
        }
        moving.map_or(Ok(()), end)
    }
}
