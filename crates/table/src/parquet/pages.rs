//! The pages of a column: read from a file that threads share, and freed from zstd in pure Rust.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use parquet::basic::Compression;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use ruzstd::decoding::StreamingDecoder;

/// Writers keep pages to a megabyte or so; the format allows no more than this.
const LARGEST_PAGE: u64 = i32::MAX as u64;

/// A file with a position for each reader. Clones of a plain `File` would share one.
#[derive(Clone)]
pub(super) struct SharedFile {
    file: Arc<Mutex<File>>,
    size: u64,
    position: u64,
}

impl SharedFile {
    pub(super) fn new(file: File) -> Self {
        Self { size: file.len(), file: Arc::new(Mutex::new(file)), position: 0 }
    }

    fn at(&self, position: u64) -> Self {
        Self { position, ..self.clone() }
    }
}

impl Read for SharedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.position))?;
        let count = file.read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Length for SharedFile {
    fn len(&self) -> u64 {
        self.size
    }
}

impl ChunkReader for SharedFile {
    type T = BufReader<Self>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        Ok(BufReader::new(self.at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        if start.saturating_add(length as u64) > self.size {
            return Err(ParquetError::EOF("a page runs past the end of the file".into()));
        }
        let mut bytes = vec![0; length];
        self.at(start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

pub(super) fn open(
    file: &Arc<SharedFile>,
    chunk: &ColumnChunkMetaData,
    rows: usize,
) -> Result<Box<dyn PageReader>> {
    let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
    if start < 0 || chunk.compressed_size() < 0 {
        return Err(ParquetError::General("a column has a negative offset or size".into()));
    }
    if !matches!(chunk.compression(), Compression::ZSTD(_)) {
        return Ok(Box::new(SerializedPageReader::new(file.clone(), chunk, rows, None)?));
    }
    // The library's own zstd needs a C compiler, so it is asked for the pages as they are stored.
    let stored = chunk.clone().into_builder().set_compression(Compression::UNCOMPRESSED).build()?;
    Ok(Box::new(ZstdPages(SerializedPageReader::new(file.clone(), &stored, rows, None)?)))
}

struct ZstdPages(SerializedPageReader<SharedFile>);

impl PageReader for ZstdPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let mut page = self.0.get_next_page()?;
        match &mut page {
            None | Some(Page::DataPageV2 { is_compressed: false, .. }) => {}
            Some(Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. }) => {
                *buf = decompress(buf, 0)?
            }
            Some(Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. }) => {
                *buf =
                    decompress(buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize)?;
            }
        }
        Ok(page)
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.0.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.0.skip_next_page()
    }
}

impl Iterator for ZstdPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.get_next_page().transpose()
    }
}

/// Decompresses all of `page` but its first `plain` bytes.
fn decompress(page: &[u8], plain: usize) -> Result<Bytes> {
    let (levels, mut frames) = page.split_at(plain.min(page.len()));
    let mut bytes = levels.to_vec();
    while !frames.is_empty() {
        let frame = StreamingDecoder::new(&mut frames)
            .map_err(|cause| ParquetError::External(cause.into()))?;
        frame.take(LARGEST_PAGE.saturating_sub(bytes.len() as u64)).read_to_end(&mut bytes)?;
    }
    Ok(bytes.into())
}
