//! Streaming decompression, one piece at a time, as a few bytes can stand for gigabytes.

use std::io::{self, Write};

use brotli_decompressor::{BrotliDecompressStream, BrotliResult, BrotliState, StandardAlloc};
use bytes::{Buf, BytesMut};
use flate2::write::{MultiGzDecoder, ZlibDecoder};
use zstd::stream::raw::{DParameter, InBuffer, Operation, OutBuffer};

use super::{Encoding, Error};

/// RFC 9659 limits the window of the `zstd` coding to 8 MB.
const ZSTD_WINDOW_LOG: u32 = 23;
/// About as much as one read of an uncompressed reply gives.
const PIECE_BYTES: usize = 256 << 10;
const STEP_BYTES: usize = 16 << 10;

pub struct Inflater {
    decoder: Decoder,
    compressed: BytesMut,
    has_more: bool,
}

enum Decoder {
    Gzip(MultiGzDecoder<Vec<u8>>),
    Deflate(ZlibDecoder<Vec<u8>>),
    Brotli(Box<BrotliState<StandardAlloc, StandardAlloc, StandardAlloc>>),
    Zstd(zstd::stream::raw::Decoder<'static>),
}

impl Inflater {
    pub fn new(encoding: Encoding) -> Result<Option<Box<Self>>, Error> {
        let decoder = match encoding {
            Encoding::Identity => return Ok(None),
            Encoding::Unknown => return Err(Error::UnknownEncoding),
            Encoding::Gzip => Decoder::Gzip(MultiGzDecoder::new(Vec::new())),
            Encoding::Deflate => Decoder::Deflate(ZlibDecoder::new(Vec::new())),
            // The strict decoder keeps to RFC 7932, whose window is 16 MiB. The other allows 1 GiB.
            Encoding::Brotli => {
                let heap = StandardAlloc::default();
                Decoder::Brotli(Box::new(BrotliState::new_strict(heap, heap, heap)))
            }
            Encoding::Zstd => {
                let mut decoder = zstd::stream::raw::Decoder::new().map_err(failed)?;
                decoder.set_parameter(DParameter::WindowLogMax(ZSTD_WINDOW_LOG)).map_err(failed)?;
                Decoder::Zstd(decoder)
            }
        };
        Ok(Some(Box::new(Self { decoder, compressed: BytesMut::new(), has_more: false })))
    }

    pub fn push(&mut self, compressed: &[u8]) {
        self.compressed.extend_from_slice(compressed);
        self.has_more |= !compressed.is_empty();
    }

    /// Whether [`Self::next_piece`] may give more without further input.
    pub fn has_more(&self) -> bool {
        self.has_more
    }

    pub fn next_piece(&mut self) -> Result<Vec<u8>, Error> {
        let mut plain = Vec::new();
        while self.has_more && plain.len() < PIECE_BYTES {
            let before = plain.len();
            let taken = self.decoder.step(&self.compressed, &mut plain).map_err(failed)?;
            self.compressed.advance(taken);
            self.has_more = taken > 0 || plain.len() > before;
        }
        if !self.has_more && !self.compressed.is_empty() {
            return Err(Error::Compression("more bytes follow its end".to_owned()));
        }
        Ok(plain)
    }
}

impl Decoder {
    /// Appends a bounded amount to `plain`, and returns how many bytes of `input` that took.
    fn step(&mut self, input: &[u8], plain: &mut Vec<u8>) -> io::Result<usize> {
        // One write to these decoders fills their own small buffer at most.
        let write = |decoder: &mut dyn Write| match input {
            [] => decoder.flush().map(|()| 0),
            input => decoder.write(input),
        };
        match self {
            Self::Gzip(decoder) => write(decoder).inspect(|_| plain.append(decoder.get_mut())),
            Self::Deflate(decoder) => write(decoder).inspect(|_| plain.append(decoder.get_mut())),
            Self::Brotli(state) => {
                let (mut taken, mut end) = (0, plain.len());
                plain.resize(end + STEP_BYTES, 0);
                let result = BrotliDecompressStream(
                    &mut input.len(),
                    &mut taken,
                    input,
                    &mut { STEP_BYTES },
                    &mut end,
                    plain,
                    &mut 0,
                    state,
                );
                plain.truncate(end);
                match result {
                    BrotliResult::ResultFailure => Err(io::Error::other("corrupt brotli stream")),
                    _ => Ok(taken),
                }
            }
            Self::Zstd(decoder) => {
                plain.reserve(STEP_BYTES);
                let (mut input, end) = (InBuffer::around(input), plain.len());
                decoder.run(&mut input, &mut OutBuffer::around_pos(plain, end))?;
                Ok(input.pos())
            }
        }
    }
}

fn failed(error: io::Error) -> Error {
    Error::Compression(error.to_string())
}

#[cfg(test)]
mod tests {
    use flate2::{
        Compression,
        write::{GzEncoder, ZlibEncoder},
    };

    use super::*;

    /// What an encoder has written once it is flushed, with its stream still open.
    fn flushed(encoding: Encoding, plain: &[u8]) -> Vec<u8> {
        macro_rules! through {
            ($encoder:expr) => {{
                let mut encoder = $encoder;
                encoder.write_all(plain).and_then(|()| encoder.flush()).unwrap();
                encoder.get_ref().clone()
            }};
        }
        match encoding {
            Encoding::Gzip => through!(GzEncoder::new(Vec::new(), Compression::fast())),
            Encoding::Deflate => through!(ZlibEncoder::new(Vec::new(), Compression::fast())),
            Encoding::Zstd => through!(zstd::Encoder::new(Vec::new(), 1).unwrap()),
            // Brotli: a window of 64 KiB, and one stored meta-block with five nibbles of length.
            _ => {
                let header = 1 << 2 | (plain.len() as u32 - 1) << 4 | 1 << 24;
                [&header.to_le_bytes(), plain].concat()
            }
        }
    }

    #[test]
    fn all_that_was_flushed_comes_out_in_small_pieces() {
        let plain: Vec<u8> = (0..1_000_000_u32).map(|n| (n / 1000) as u8).collect();
        for encoding in [Encoding::Gzip, Encoding::Deflate, Encoding::Brotli, Encoding::Zstd] {
            let compressed = flushed(encoding, &plain);
            for step in [97, compressed.len()] {
                let (mut inflater, mut seen) = (Inflater::new(encoding).unwrap().unwrap(), vec![]);
                for input in compressed.chunks(step) {
                    inflater.push(input);
                    while inflater.has_more() {
                        let piece = inflater.next_piece().unwrap();
                        assert!(piece.len() <= 2 * PIECE_BYTES, "{encoding:?}");
                        seen.extend(piece);
                    }
                }
                assert!(seen == plain, "{encoding:?} in steps of {step}");
            }
        }
    }
}
