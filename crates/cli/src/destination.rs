//! Where results go: standard output, or a file that is replaced whole or not at all.

use std::fs;
use std::io::{self, IsTerminal, Stdout, Write};
use std::path::{Path, PathBuf};

use loglik::Replacement;
use loglik::report::printable;

use crate::Result;
use crate::failure::Failure;
use crate::flags::Global;

/// The files that a verb reads, which nothing may replace.
#[derive(Clone, Debug, Default)]
pub(crate) struct Inputs(Vec<(&'static str, PathBuf)>);

impl Inputs {
    /// Adds a data file. Standard input may have been redirected from one.
    pub(crate) fn data(mut self, location: &str) -> Self {
        self.0
            .push(("the data file", if location == "-" { "/dev/stdin" } else { location }.into()));
        self
    }

    /// Adds another output of the same verb.
    fn output(mut self, path: Option<&Path>) -> Self {
        self.0.extend(path.map(|path| ("the output of -o", path.into())));
        self
    }

    pub(crate) fn model(mut self, path: &Path) -> Self {
        self.0.push(("the saved model", path.into()));
        self
    }

    /// Refuses the `path` given to `flag` if, by whatever links, it is one of the inputs.
    fn protect(&self, flag: &str, path: &Path) -> Result {
        let Some(target) = resolved(path) else { return Ok(()) };
        match self.0.iter().find(|(_, input)| resolved(input).as_ref() == Some(&target)) {
            Some((what, _)) => Err(Failure::Usage(format!(
                "{flag} {} would overwrite {what}; choose another name",
                path.display()
            ))),
            None => Ok(()),
        }
    }
}

/// A file's one true name, even if it is still to be made; none for a device or a pipe.
fn resolved(path: &Path) -> Option<PathBuf> {
    match fs::canonicalize(path) {
        Ok(real) => real.is_file().then_some(real),
        Err(_) => {
            let path = std::path::absolute(path).ok()?;
            Some(fs::canonicalize(path.parent()?).ok()?.join(path.file_name()?))
        }
    }
}

/// Whether `path` stands for standard output.
pub(crate) fn is_standard(path: &Path) -> bool {
    ["-", "/dev/stdout"].map(Path::new).contains(&path)
}

/// An open output.
pub(crate) enum Destination {
    Standard(Stdout),
    /// Standard output on a screen, where even CSV may hold no control character.
    Terminal(Stdout),
    File(Replacement, PathBuf),
}

impl Destination {
    pub(crate) fn standard() -> Self {
        let stream = io::stdout();
        if stream.is_terminal() { Self::Terminal(stream) } else { Self::Standard(stream) }
    }

    /// Opened before the work, so that a bad path costs no wait.
    pub(crate) fn file(flag: &str, path: &Path, inputs: &Inputs) -> Result<Self> {
        inputs.protect(flag, path)?;
        let file =
            Replacement::begin(path).map_err(|cause| Failure::writing(path.display(), cause))?;
        Ok(Self::File(file, path.into()))
    }

    /// The file of `--save`, if there is one.
    pub(crate) fn for_model(
        path: Option<&Path>,
        inputs: Inputs,
        global: &Global,
    ) -> Result<Option<Self>> {
        if path.is_some_and(is_standard) {
            return Err(Failure::Usage(
                "--save needs a file, since the table goes to standard output".into(),
            ));
        }
        let taken = inputs.output(global.file());
        path.map(|path| Self::file("--save", path, &taken)).transpose()
    }

    pub(crate) fn name(&self) -> String {
        match self {
            Self::Standard(_) | Self::Terminal(_) => "to standard output".into(),
            Self::File(_, path) => path.display().to_string(),
        }
    }

    /// Writes the whole contents. A reader that has seen enough is no failure.
    pub(crate) fn put(mut self, contents: impl AsRef<[u8]>) -> Result {
        match self.write_all(contents.as_ref()) {
            Ok(()) => self.close(),
            Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            Err(cause) => Err(Failure::writing(self.name(), cause)),
        }
    }

    pub(crate) fn close(self) -> Result {
        let name = self.name();
        match self {
            Self::Standard(mut stream) | Self::Terminal(mut stream) => stream.flush(),
            Self::File(file, _) => file.commit(),
        }
        .map_err(|cause| Failure::writing(name, cause))
    }
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Standard(stream) => stream.write(bytes),
            Self::Terminal(stream) => {
                let text = String::from_utf8_lossy(bytes);
                let lines: Vec<_> = text.split('\n').map(printable).collect();
                stream.write_all(lines.join("\n").as_bytes()).map(|()| bytes.len())
            }
            Self::File(file, _) => file.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Standard(stream) | Self::Terminal(stream) => stream.flush(),
            Self::File(file, _) => file.flush(),
        }
    }
}
