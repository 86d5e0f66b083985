//! What a fitted model remembers of its rows, so that it can tell them from others.

use std::sync::{Arc, OnceLock};

use foldhash::HashSet;
use loglik_inference::Fingerprint;
use loglik_likelihood::{Formulas, Frame, Model};
use loglik_table::{Selection, Table};

use crate::{Error, Result};

/// The columns that a fit read.
#[derive(Clone, Debug)]
pub(crate) enum Read {
    Listed(Selection),
    By(Arc<Formulas>),
}

/// The columns that a fit read, and the fingerprint of its rows. Most fits never need either, so
/// both are worked out when they are first asked for.
#[derive(Clone, Debug)]
pub(crate) struct UsedRows {
    /// What a fresh fit read, and its rows, which share their columns.
    fresh: Option<(Read, Frame)>,
    selection: OnceLock<Selection>,
    fingerprint: OnceLock<Fingerprint>,
}

impl UsedRows {
    pub(crate) fn fresh(read: Read, frame: Frame) -> Self {
        Self {
            fresh: Some((read, frame)),
            selection: OnceLock::new(),
            fingerprint: OnceLock::new(),
        }
    }

    pub(crate) fn saved(selection: Selection, fingerprint: Fingerprint) -> Self {
        Self { fresh: None, selection: selection.into(), fingerprint: fingerprint.into() }
    }

    pub(crate) fn selection(&self) -> Result<&Selection> {
        if let (None, Some((read, frame))) = (self.selection.get(), &self.fresh) {
            let selection = match read {
                Read::Listed(selection) => selection.clone(),
                Read::By(formulas) => formulas.selection(frame.table.names())?,
            };
            return Ok(self.selection.get_or_init(|| distinct(selection)));
        }
        self.selection.get().ok_or_else(no_record)
    }

    pub(crate) fn fingerprint(&self, model: &dyn Model) -> Result<&Fingerprint> {
        if let (None, Some((_, frame))) = (self.fingerprint.get(), &self.fresh) {
            let fingerprint = self.fingerprint_of(frame, model)?;
            return Ok(self.fingerprint.get_or_init(|| fingerprint));
        }
        self.fingerprint.get().ok_or_else(no_record)
    }

    /// How the rows of `frame` differ from those that were fitted; none if they are the same.
    pub(crate) fn difference(&self, frame: &Frame, model: &dyn Model) -> Result<Option<String>> {
        if let Some(absent) = self.names()?.find(|name| !frame.table.has_column(name)) {
            return Ok(Some(format!("they lack `{absent}`")));
        }
        Ok(self.fingerprint(model)?.difference(&self.fingerprint_of(frame, model)?))
    }

    /// Only the columns that the fit read, so that a dot in a formula stands for what it did.
    pub(crate) fn narrow(&self, table: &Table) -> Result<Table> {
        self.names()?.try_for_each(|name| table.column(name).map(|_| ()))?;
        let used: HashSet<&str> = self.names()?.map(String::as_str).collect();
        Ok(table.keeping(|name| used.contains(name)))
    }

    fn names(&self) -> Result<impl Iterator<Item = &String>> {
        self.selection().map(|Selection { columns, labels }| columns.iter().chain(labels))
    }

    fn fingerprint_of(&self, frame: &Frame, model: &dyn Model) -> Result<Fingerprint> {
        Ok(Fingerprint::of(frame, &self.names()?.cloned().collect::<Vec<_>>(), model)?)
    }
}

fn no_record() -> Error {
    Error::refused("the model has no record of its rows")
}

fn distinct(Selection { mut columns, mut labels }: Selection) -> Selection {
    let mut seen = HashSet::default();
    let is_new: Vec<bool> = labels.iter().chain(&columns).map(|name| seen.insert(name)).collect();
    let mut is_new = is_new.into_iter();
    labels.retain(|_| is_new.next() == Some(true));
    columns.retain(|_| is_new.next() == Some(true));
    Selection { columns, labels }
}
