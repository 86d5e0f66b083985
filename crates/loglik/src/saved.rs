//! Saved models: one JSON object with a format number, in which floats read back exactly.
//!
//! Every later release must open every earlier format. A new field needs a default; any other
//! change needs a new number.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;

use loglik_inference::{Fingerprint, check_consistency};
use loglik_likelihood::Fit;
use loglik_table::Selection;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::used_rows::UsedRows;
use crate::{Error, Fitted, Replacement, Result, Spec, Structure};

/// The newest format, and the one that is written.
const FORMAT: u64 = 1;
const NOT_A_MODEL: &str = "is not a saved model; make one with `fit --save`";
const AGAIN: &str = "fit the model and save it again";

#[derive(Serialize, Deserialize)]
struct Saved<'a> {
    loglik_model: u64,
    written_by: Cow<'a, str>,
    spec: Cow<'a, Spec>,
    structure: Cow<'a, Structure>,
    fit: Cow<'a, Fit>,
    columns: Cow<'a, [String]>,
    labels: Cow<'a, [String]>,
    fingerprint: Cow<'a, Fingerprint>,
}

/// What is read first, to learn whether the rest can be.
#[derive(Deserialize)]
struct Header {
    loglik_model: Option<u64>,
    written_by: Option<String>,
    /// Present in what `--format json` prints.
    coefficients: Option<IgnoredAny>,
}

impl Fitted {
    /// Saves the model. An earlier file of that name is replaced at once or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, saved) = (path.as_ref(), self.saved()?);
        let write = || {
            let mut file = Replacement::begin(path)?;
            saved.write(&mut file)?;
            file.commit()
        };
        write().map_err(|source| Error::Io {
            action: "write",
            path: path.display().to_string(),
            source,
        })
    }

    /// The text that [`save`](Self::save) writes.
    pub fn to_json(&self) -> Result<Vec<u8>> {
        let mut json = Vec::new();
        let written = self.saved()?.write(&mut json);
        written.map_err(|source| Error::Io {
            action: "write",
            path: "the model".into(),
            source,
        })?;
        Ok(json)
    }

    /// Opens a saved model, refusing one that is cut short, contradicts itself or is too new.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        let read = || {
            let (mut file, mut json) = (BufReader::new(File::open(path.as_ref())?), Vec::new());
            // A data file given by mistake may be huge, and its first bytes tell.
            match without_mark(file.fill_buf()?).trim_ascii_start() {
                [b'{', ..] | [] => file.read_to_end(&mut json).map(|_| Some(json)),
                _ => Ok(None),
            }
        };
        let json =
            read().map_err(|source| Error::Io { action: "read", path: name.clone(), source })?;
        let parsed = json.ok_or_else(|| NOT_A_MODEL.to_owned()).and_then(|json| parse(&json));
        parsed.map_err(|fault| Error::Saved { name: format!("`{name}`"), fault })
    }

    /// Opens the text of a saved model, as [`load`](Self::load) does a file.
    pub fn from_json(json: &[u8]) -> Result<Self> {
        parse(json).map_err(|fault| Error::Saved { name: "the text".into(), fault })
    }

    fn saved(&self) -> Result<Saved<'_>> {
        Ok(Saved {
            loglik_model: FORMAT,
            written_by: env!("CARGO_PKG_VERSION").into(),
            spec: Cow::Borrowed(&self.spec),
            structure: Cow::Borrowed(&self.structure),
            fit: Cow::Borrowed(&self.fit),
            columns: self.rows.selection()?.columns.as_slice().into(),
            labels: self.rows.selection()?.labels.as_slice().into(),
            fingerprint: Cow::Borrowed(self.rows.fingerprint(self.structure.model())?),
        })
    }
}

impl Saved<'_> {
    fn write(&self, out: impl Write) -> io::Result<()> {
        let mut out = BufWriter::new(out);
        serde_json::to_writer(&mut out, self)?;
        out.write_all(b"\n")?;
        out.flush()
    }
}

/// Some editors put a byte-order mark first.
fn without_mark(json: &[u8]) -> &[u8] {
    json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json)
}

/// The model, or what is wrong with the text, as the rest of a sentence.
fn parse(json: &[u8]) -> Result<Fitted, String> {
    let json = without_mark(json);
    let damaged = |fault: &dyn std::fmt::Display| format!("is damaged ({fault}); {AGAIN}");
    // A file that ends within a number is a fault of syntax to the parser.
    let unfinished = json.last().is_some_and(|last| b".-+e".contains(last));
    let unreadable = |error: serde_json::Error| match error.is_eof() || unfinished {
        true => format!("is cut short; {AGAIN}"),
        false => damaged(&error),
    };
    let header: Header = serde_json::from_slice(json).map_err(unreadable)?;
    match header.loglik_model {
        Some(FORMAT) => {}
        Some(newer) if newer > FORMAT => {
            let writer =
                header.written_by.map_or("a newer loglik".into(), |x| format!("loglik {x}"));
            return Err(format!(
                "was saved by {writer} in format {newer}, and this release reads format {FORMAT}; upgrade, or {AGAIN}"
            ));
        }
        _ if header.coefficients.is_some() => {
            return Err(format!("is a fit's printed output, and {NOT_A_MODEL}"));
        }
        _ => return Err(NOT_A_MODEL.into()),
    }
    let saved: Saved = serde_json::from_slice(json).map_err(unreadable)?;
    check_consistency(&saved.fit, saved.structure.model()).map_err(|fault| damaged(&fault))?;
    let selection = Selection { columns: saved.columns.into(), labels: saved.labels.into() };
    Ok(Fitted {
        spec: saved.spec.into_owned(),
        structure: saved.structure.into_owned(),
        fit: saved.fit.into_owned(),
        rows: UsedRows::saved(selection, saved.fingerprint.into_owned()),
    })
}
