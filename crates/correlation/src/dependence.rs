//! The user's choice of a correlation structure, and of the columns that it uses.

use std::fmt;
use std::str::FromStr;

use loglik_table::Selection;
use serde::{Deserialize, Serialize};

use crate::{Error, Smoothness};

/// The name of a structure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// No correlation.
    #[default]
    Independence,
    /// One correlation for any two rows of a group.
    Exchangeable,
    /// rho^|s - t| at the times s and t.
    Ar1,
    /// A correlation for each pair of times.
    Unstructured,
    /// Exponential decay with distance, and a nugget.
    Exponential,
    /// Matérn's decay with distance, and a nugget.
    Matern,
}

impl Kind {
    /// Every structure.
    pub const ALL: &[Self] = &[
        Self::Independence,
        Self::Exchangeable,
        Self::Ar1,
        Self::Unstructured,
        Self::Exponential,
        Self::Matern,
    ];

    /// The name that users type.
    pub fn name(self) -> &'static str {
        match self {
            Self::Independence => "independence",
            Self::Exchangeable => "exchangeable",
            Self::Ar1 => "ar1",
            Self::Unstructured => "unstructured",
            Self::Exponential => "exponential",
            Self::Matern => "matern",
        }
    }

    /// Whether the correlation depends on coordinates.
    pub fn is_spatial(self) -> bool {
        matches!(self, Self::Exponential | Self::Matern)
    }

    /// Whether the correlation depends on times.
    pub(crate) fn is_temporal(self) -> bool {
        matches!(self, Self::Ar1 | Self::Unstructured)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for Kind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::ALL.iter().find(|kind| kind.name().eq_ignore_ascii_case(name));
        let names = || Self::ALL.iter().map(|kind| kind.name()).collect::<Vec<_>>().join(", ");
        found.copied().ok_or_else(|| Error::Options(format!("`{name}` is not one of {}", names())))
    }
}

/// How the rows of a model are correlated about their means.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dependence {
    /// The structure.
    pub corr: Kind,
    /// The column of independent groups. Without it, all rows are one series or one field.
    pub group: Option<String>,
    /// The column of times.
    pub time: Option<String>,
    /// The columns of one to three Euclidean coordinates.
    pub coords: Vec<String>,
    /// Matérn's smoothness: 0.5, 1.5 (the default) or 2.5.
    pub smoothness: Option<f64>,
    /// Whether each time has its own variance.
    pub heteroskedastic: bool,
    /// The distance beyond which a composite likelihood leaves a pair of sites out.
    pub cutoff: Option<f64>,
}

impl Dependence {
    /// A structure within the groups of a column.
    pub fn within(corr: Kind, group: impl Into<String>) -> Self {
        Self { corr, group: Some(group.into()), ..Self::default() }
    }

    /// A structure over the sites of one field.
    pub fn over(corr: Kind, coords: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { corr, coords: coords.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// The same with a column of times.
    #[must_use]
    pub fn at(self, time: impl Into<String>) -> Self {
        Self { time: Some(time.into()), ..self }
    }

    /// The columns that the structure uses.
    pub fn columns(&self) -> Selection {
        let columns = self.group.iter().chain(&self.time).chain(&self.coords).cloned().collect();
        Selection { columns, labels: self.group.iter().cloned().collect() }
    }

    /// Refuses options that do not go together.
    pub fn check(&self) -> Result<(), Error> {
        let (corr, spatial) = (self.corr, self.corr.is_spatial());
        let grouped = matches!(corr, Kind::Exchangeable | Kind::Unstructured);
        let fault = if grouped && self.group.is_none() {
            format!(
                "--corr {corr} needs --group COLUMN, the groups within which rows are correlated"
            )
        } else if corr.is_temporal() && self.time.is_none() {
            format!("--corr {corr} needs --time COLUMN, since rows may come in any order")
        } else if spatial && !(1..=3).contains(&self.coords.len()) {
            format!("--corr {corr} needs --coords with one to three columns, such as --coords x,y")
        } else if spatial && (self.time.is_some() || self.heteroskedastic) {
            format!(
                "--corr {corr} has no times: drop --time and --heteroskedastic, or use --corr ar1"
            )
        } else if !spatial && !self.coords.is_empty() {
            format!(
                "--coords is for --corr exponential or matern; --corr {corr} takes --group and --time"
            )
        } else if self.heteroskedastic && self.time.is_none() {
            "--heteroskedastic gives each time its own variance, and needs --time COLUMN".into()
        } else if corr != Kind::Matern && self.smoothness.is_some() {
            "--smoothness is for --corr matern".into()
        } else if !spatial && self.cutoff.is_some() {
            "--cutoff is a distance, for --corr exponential or matern".into()
        } else if !self.cutoff.is_none_or(|cutoff| cutoff > 0.0) {
            "--cutoff must be a positive distance".into()
        } else {
            return self.smoothness().map(|_| ());
        };
        Err(Error::Options(fault))
    }

    pub(crate) fn smoothness(&self) -> Result<Smoothness, Error> {
        match self.smoothness.unwrap_or(if self.corr == Kind::Matern { 1.5 } else { 0.5 }) {
            0.5 => Ok(Smoothness::Half),
            1.5 => Ok(Smoothness::ThreeHalves),
            2.5 => Ok(Smoothness::FiveHalves),
            other => {
                Err(Error::Options(format!("--smoothness is {other}, and must be 0.5, 1.5 or 2.5")))
            }
        }
    }
}
