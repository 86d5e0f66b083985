//! Writing a file so that it is either wholly new or untouched.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

/// The future contents of a file. Until [`commit`](Self::commit) they have no name, so an error, a
/// full disk or an interrupt leaves an earlier file whole.
///
/// ```
/// use std::io::Write;
///
/// let folder = tempfile::tempdir()?;
/// let path = folder.path().join("result.txt");
/// let mut file = loglik::Replacement::begin(&path)?;
/// file.write_all(b"done")?;
/// assert!(!path.exists());
/// file.commit()?;
/// assert_eq!(std::fs::read(&path)?, b"done");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Replacement {
    contents: File,
    /// Absent for a device or a pipe, which is written directly.
    target: Option<PathBuf>,
}

impl Replacement {
    /// Begins a file at `path`, failing at once if it could not be written there. A symbolic link
    /// is followed.
    pub fn begin(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let target = match fs::metadata(path) {
            Ok(earlier) => {
                // Opening refuses a folder and a protected file, which renaming would not respect.
                let contents = OpenOptions::new().write(true).open(path)?;
                if !earlier.is_file() {
                    return Ok(Self { contents, target: None });
                }
                fs::canonicalize(path)?
            }
            Err(_) => std::path::absolute(path)?,
        };
        Ok(Self { contents: tempfile::tempfile_in(folder(&target))?, target: Some(target) })
    }

    /// Puts the contents in place, with the permissions of the file that they replace.
    pub fn commit(mut self) -> io::Result<()> {
        let Some(target) = self.target else { return Ok(()) };
        let create = |path: &Path| File::create_new(path);
        let mut named =
            tempfile::Builder::new().prefix(".loglik").make_in(folder(&target), create)?;
        if let Ok(earlier) = fs::metadata(&target) {
            named.as_file().set_permissions(earlier.permissions())?;
        }
        self.contents.rewind()?;
        io::copy(&mut self.contents, named.as_file_mut())?;
        named.as_file().sync_all()?;
        named.persist(&target)?;
        Ok(())
    }
}

fn folder(target: &Path) -> &Path {
    target.parent().unwrap_or(target)
}

impl Write for Replacement {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.contents.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.contents.flush()
    }
}
