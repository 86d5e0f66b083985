//! Finds the bytes behind a location, and tells their format from how they begin.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::delimited::Delimited;
use crate::source::Format;
use crate::{Error, ReadOptions, Result, examples, nearest};

const MAGIC_BYTES: u64 = 8;
const GZIP: &[u8] = b"\x1f\x8b";
/// With the first byte of a page header or footer, so that a column named `PAR1` is not mistaken.
const PARQUET: &[u8] = b"PAR1\x15";
const ZIP: &[u8] = b"PK\x03\x04";

/// Formats that are often met and cannot be read: first bytes, name, and the way out.
const FOREIGN: [(&[u8], &str, &str); 12] = [
    (PARQUET, "a Parquet file", "build with the `parquet` feature"),
    (ZIP, "a workbook", "build with the `xlsx` feature"),
    (GZIP, "gzipped", "decompress it first"),
    (b"\xd0\xcf\x11\xe0", "an old or encrypted Excel workbook", "save it as xlsx or CSV"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd", "decompress it first"),
    (b"\xfd7zXZ", "compressed with xz", "decompress it first"),
    (b"BZh91AY", "compressed with bzip2", "decompress it first"),
    (b"ARROW1\0", "an Arrow file", "export it as Parquet or CSV"),
    (b"<stata_d", "a Stata file", "export it as CSV"),
    (b"$FL2", "an SPSS file", "export it as CSV"),
    (b"X\n\0\0", "an R object", "export it as CSV"),
    (b"RDX3\n", "an R workspace", "export the data as CSV"),
];

/// A stream of bytes that knows how far through its file it is, however it is wrapped.
pub(crate) struct Input {
    pub(crate) location: String,
    pub(crate) reader: Box<dyn Read + Send>,
    pub(crate) size: Option<u64>,
    pub(crate) consumed: Arc<AtomicU64>,
    /// The name of the compression that is being undone.
    compression: Option<&'static str>,
    /// The same bytes, for formats that seek.
    #[cfg_attr(not(any(feature = "parquet", feature = "xlsx")), expect(dead_code))]
    file: Option<File>,
}

struct Counted<R>(R, Arc<AtomicU64>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

impl Input {
    pub(crate) fn open(location: &str) -> Result<Self> {
        if location == "-" {
            return Ok(Self::new("standard input", io::stdin(), None));
        }
        if let Some(name) = location.strip_prefix("example:") {
            return Ok(Self::from_bytes(location, example(name)?));
        }
        let failed = |cause| Error::Io { location: location.into(), cause };
        let file = File::open(location).map_err(failed)?;
        let metadata = file.metadata().map_err(failed)?;
        let size = metadata.is_file().then_some(metadata.len());
        let seekable = size.and_then(|_| file.try_clone().ok());
        Ok(Self { file: seekable, ..Self::new(location, file, size) })
    }

    pub(crate) fn from_bytes(location: &str, bytes: impl AsRef<[u8]> + Send + 'static) -> Self {
        let size = bytes.as_ref().len() as u64;
        Self::new(location, Cursor::new(bytes), Some(size))
    }

    fn new(location: &str, reader: impl Read + Send + 'static, size: Option<u64>) -> Self {
        let consumed = Arc::new(AtomicU64::new(0));
        let reader = Box::new(Counted(reader, consumed.clone()));
        Self { location: location.into(), reader, size, consumed, compression: None, file: None }
    }

    pub(crate) fn failure(&self, cause: io::Error) -> Error {
        let location = self.location.clone();
        match self.compression {
            Some(format) if cause.raw_os_error().is_none() => {
                Error::Damaged { location, format, cause: cause.to_string() }
            }
            _ => Error::Io { location, cause },
        }
    }

    /// The first bytes, which are still read afterwards.
    pub(crate) fn peek(&mut self) -> Result<Vec<u8>> {
        let mut magic = Vec::new();
        let read = self.reader.by_ref().take(MAGIC_BYTES).read_to_end(&mut magic);
        read.map_err(|cause| self.failure(cause))?;
        self.wrap(|rest| Cursor::new(magic.clone()).chain(rest));
        Ok(magic)
    }

    pub(crate) fn wrap<R: Read + Send + 'static>(
        &mut self,
        wrap: impl FnOnce(Box<dyn Read + Send>) -> R,
    ) {
        self.reader = Box::new(wrap(std::mem::replace(&mut self.reader, Box::new(io::empty()))));
    }

    /// The bytes as a file: a temporary copy if they come from a pipe or were compressed.
    #[cfg(any(feature = "parquet", feature = "xlsx"))]
    pub(crate) fn into_file(mut self) -> Result<File> {
        if let Some(file) = self.file.take() {
            return Ok(file);
        }
        let mut copy = tempfile::tempfile().map_err(|cause| Error::Storage { cause })?;
        io::copy(&mut self.reader, &mut copy).map_err(|cause| self.failure(cause))?;
        Ok(copy)
    }

    pub(crate) fn into_format(mut self, options: &ReadOptions) -> Result<Box<dyn Format>> {
        #[cfg(feature = "gzip")]
        if self.peek()?.starts_with(GZIP) {
            self.wrap(flate2::read::MultiGzDecoder::new);
            (self.compression, self.file) = (Some("gzip"), None);
        }
        let magic = self.peek()?;
        #[cfg(feature = "parquet")]
        if magic.starts_with(PARQUET) {
            return Ok(Box::new(crate::parquet::Parquet::open(self, options)?));
        }
        #[cfg(feature = "xlsx")]
        if magic.starts_with(ZIP) {
            return Ok(Box::new(crate::workbook::open(self, options)?));
        }
        if let Some(&(_, format, advice)) = FOREIGN.iter().find(|known| magic.starts_with(known.0))
        {
            return Err(Error::Unsupported { location: self.location, format, advice });
        }
        Ok(Box::new(Delimited::open(self, options)?))
    }
}

fn example(name: &str) -> Result<&'static str> {
    let names = || examples().iter().map(|example| example.name);
    let found = examples().iter().find(|example| example.name == name);
    found.map(|example| example.csv).ok_or_else(|| Error::UnknownExample {
        name: name.into(),
        suggestion: nearest(name, names()).map(String::from),
        available: names().map(String::from).collect(),
    })
}
