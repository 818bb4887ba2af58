//! Streaming decompression that stops at the message limit.

use std::io::{self, Write};

use flate2::write::{MultiGzDecoder, ZlibDecoder};

use super::{Encoding, Error, MAX_MESSAGE_BYTES};

/// RFC 9659 limits the window of the `zstd` coding to 8 MB.
const ZSTD_WINDOW_LOG: u32 = 23;

pub enum Inflater {
    Gzip(MultiGzDecoder<Output>),
    Deflate(ZlibDecoder<Output>),
    Brotli(Box<brotli_decompressor::DecompressorWriter<Output>>),
    Zstd(zstd::stream::write::Decoder<'static, Output>),
}

impl Inflater {
    pub fn new(encoding: Encoding) -> Result<Option<Box<Self>>, Error> {
        let output = Output::default();
        Ok(Some(Box::new(match encoding {
            Encoding::Identity => return Ok(None),
            Encoding::Unknown => return Err(Error::UnknownEncoding),
            Encoding::Gzip => Self::Gzip(MultiGzDecoder::new(output)),
            Encoding::Deflate => Self::Deflate(ZlibDecoder::new(output)),
            Encoding::Brotli => {
                Self::Brotli(Box::new(brotli_decompressor::DecompressorWriter::new(output, 4096)))
            }
            Encoding::Zstd => {
                let mut decoder = zstd::stream::write::Decoder::new(output).map_err(failed)?;
                decoder.window_log_max(ZSTD_WINDOW_LOG).map_err(failed)?;
                Self::Zstd(decoder)
            }
        })))
    }

    /// All that `compressed` adds to the plain text.
    pub fn inflate(&mut self, compressed: &[u8]) -> Result<Vec<u8>, Error> {
        let feed =
            |decoder: &mut dyn Write| decoder.write_all(compressed).and_then(|()| decoder.flush());
        let (fed, output) = match self {
            Self::Gzip(decoder) => (feed(decoder), decoder.get_mut()),
            Self::Deflate(decoder) => (feed(decoder), decoder.get_mut()),
            Self::Brotli(decoder) => (feed(decoder), decoder.get_mut()),
            Self::Zstd(decoder) => (feed(decoder), decoder.get_mut()),
        };
        fed.map(|()| std::mem::take(&mut output.0)).map_err(failed)
    }
}

fn failed(error: io::Error) -> Error {
    error.downcast().unwrap_or_else(|error| Error::Compression(error.to_string()))
}

#[derive(Default)]
pub struct Output(Vec<u8>);

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_MESSAGE_BYTES {
            return Err(io::Error::other(Error::MessageTooLarge));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
