//! The groups, times and sites of a table's rows.

use loglik_blocks::{Buffer, Lists};
use loglik_linalg::Matrix;
use loglik_table::{Factor, Table};

use crate::{Dependence, Error, Kind, Structure};

/// An unstructured correlation then has 780 parameters.
const MOST_UNSTRUCTURED_TIMES: usize = 40;
const MOST_VARIANCES: usize = 200;
/// The matrices of one field then take 3 GB.
const MOST_SITES: usize = 8_000;
/// The sign of rho^gap means nothing once a typical gap is this many steps.
const MOST_SIGNED_STEPS: f64 = 100.0;

/// Which rows may be correlated, and where each lies.
///
/// A row's *site* is its time under `ar1`, the index of its time under `unstructured`, and its
/// coordinates in space. Otherwise it is empty.
#[derive(Clone, Debug)]
pub struct Layout {
    dependence: Dependence,
    codes: Buffer<u32>,
    groups: Lists<u32>,
    times: Option<Factor>,
    sites: Matrix,
}

impl Layout {
    /// Reads rows that have every column of the structure, in any order.
    pub fn read(dependence: &Dependence, table: &Table) -> Result<Self, Error> {
        dependence.check()?;
        let group = dependence.group.as_deref().map(|name| labels(table, name)).transpose()?;
        let times = read_times(dependence, table)?;
        let sites = read_sites(dependence, table, times.as_ref())?;
        let (count, codes) = match &group {
            Some(group) => (group.levels.len(), group.codes.clone()),
            None => (1, vec![0; table.rows()].into()),
        };
        let layout = Self::sorted(dependence.clone(), (count, codes), times, sites);
        layout.refuse_repeated_times(table, group.as_ref())?;
        Ok(layout)
    }

    fn sorted(
        dependence: Dependence,
        (count, codes): (usize, Buffer<u32>),
        times: Option<Factor>,
        sites: Matrix,
    ) -> Self {
        let mut groups = Lists::rows_by_code(count, &codes);
        for group in 0..count {
            let rows = groups.get_mut(group);
            if dependence.corr.is_temporal() {
                rows.sort_by(|&a, &b| sites[(0, a as usize)].total_cmp(&sites[(0, b as usize)]));
            } else if let Some(times) = &times {
                rows.sort_by_key(|&row| times.codes[row as usize]);
            }
        }
        Self { dependence, codes, groups, times, sites }
    }

    /// The layout of these `rows`, which may repeat, in `count` new groups given by their `codes`.
    pub fn regrouped(&self, rows: &[u32], count: usize, codes: Buffer<u32>) -> Self {
        let times = self
            .times
            .as_ref()
            .map(|times| Factor::new(times.codes.select(rows), times.levels.clone()));
        Self::sorted(self.dependence.clone(), (count, codes), times, self.sites(rows))
    }

    /// The options that it was read with.
    pub fn dependence(&self) -> &Dependence {
        &self.dependence
    }

    /// Each row's group.
    pub fn codes(&self) -> &Buffer<u32> {
        &self.codes
    }

    /// Each group's rows, in the order of their times.
    pub fn groups(&self) -> &Lists<u32> {
        &self.groups
    }

    /// The times as labels, where each has its own parameters: if unstructured or heteroskedastic.
    pub fn times(&self) -> Option<&Factor> {
        self.times.as_ref()
    }

    /// One row's site.
    #[inline]
    pub fn site(&self, row: usize) -> &[f64] {
        self.sites.column(row)
    }

    /// The sites of these rows, one in each column.
    pub fn sites(&self, rows: &[u32]) -> Matrix {
        Matrix::from_fn(self.sites.rows(), rows.len(), |i, j| self.sites[(i, rows[j] as usize)])
    }

    /// The rows of the largest group.
    pub fn largest_group(&self) -> usize {
        self.groups.iter().map(<[u32]>::len).max().unwrap_or(0)
    }

    /// The gaps in time between consecutive rows of each group; none unless under `ar1`.
    pub fn gaps(&self) -> impl Iterator<Item = f64> {
        let pairs = (self.dependence.corr == Kind::Ar1).then(|| self.consecutive());
        pairs.into_iter().flatten().map(|(a, b)| self.site(b)[0] - self.site(a)[0])
    }

    /// Each row with the next one of its group.
    fn consecutive(&self) -> impl Iterator<Item = (usize, usize)> {
        let pairs = self.groups.iter().flat_map(|rows| rows.windows(2));
        pairs.map(|pair| (pair[0] as usize, pair[1] as usize))
    }

    /// The structure that a likelihood fits to these rows.
    pub fn structure(&self) -> Structure {
        match self.dependence.corr {
            Kind::Independence => Structure::Independence,
            Kind::Exchangeable => Structure::Exchangeable { largest: self.largest_group().max(2) },
            Kind::Ar1 => self.autoregression(),
            Kind::Unstructured => Structure::Unstructured {
                times: self.times().map_or(0, |times| times.levels.len()),
            },
            Kind::Exponential | Kind::Matern => Structure::Spatial {
                smoothness: self.dependence.smoothness().unwrap_or_default(),
                extent: self.extent(),
            },
        }
    }

    /// Refuses rows that say nothing about the structure's parameters.
    pub fn check_pairs(&self) -> Result<(), Error> {
        let corr = self.dependence.corr;
        if corr != Kind::Independence && self.largest_group() < 2 {
            let group = self.dependence.group.as_deref().unwrap_or("the data");
            let way_out = "name a --group that rows share, or drop --corr";
            return Err(Error::NoPairs(format!(
                "no group of `{group}` has two rows to correlate: {way_out}"
            )));
        }
        if corr.is_spatial() && !self.extent().is_normal() {
            let (coords, way_out) = (self.dependence.coords.join(","), "use --corr exchangeable");
            return Err(Error::NoPairs(format!(
                "--coords {coords} gives no usable distance between two rows of a field: {way_out}"
            )));
        }
        Ok(())
    }

    /// Refuses a field that is too large for [`Structure::correlation`].
    pub fn check_size(&self) -> Result<(), Error> {
        let count = self.largest_group();
        if self.dependence.corr.is_spatial() && count > MOST_SITES {
            return Err(Error::TooManySites { count, limit: MOST_SITES });
        }
        Ok(())
    }

    /// The diagonal of the largest box round a group's sites.
    fn extent(&self) -> f64 {
        let side = |rows: &[u32], axis: usize| {
            let values = rows.iter().map(|&row| self.sites[(axis, row as usize)]);
            values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min)
        };
        let diagonal = |rows| {
            (0..self.sites.rows()).fold(0.0, |length: f64, axis| length.hypot(side(rows, axis)))
        };
        self.groups.iter().filter(|rows| !rows.is_empty()).map(diagonal).fold(0.0, f64::max)
    }

    /// rho^gap can be negative only where the gaps are whole numbers, and some are odd.
    fn autoregression(&self) -> Structure {
        let mut gaps: Vec<f64> = self.gaps().collect();
        if gaps.is_empty() {
            return Structure::Ar1 { step: 1.0 };
        }
        let middle = gaps.len() / 2;
        let typical = *gaps.select_nth_unstable_by(middle, f64::total_cmp).1;
        let whole = gaps.iter().all(|gap| gap.fract() == 0.0);
        let step =
            if whole { gaps.iter().fold(0.0, |step, &gap| common_divisor(gap, step)) } else { 0.0 };
        let signed = step % 2.0 == 1.0 && typical <= MOST_SIGNED_STEPS * step;
        let shortest = gaps.into_iter().fold(typical, f64::min);
        if signed { Structure::Ar1 { step } } else { Structure::Decay { step: typical, shortest } }
    }

    fn refuse_repeated_times(&self, table: &Table, group: Option<&Factor>) -> Result<(), Error> {
        let Some(column) =
            self.dependence.time.as_ref().filter(|_| self.dependence.corr.is_temporal())
        else {
            return Ok(());
        };
        let Some((first, second)) = self.consecutive().find(|&(a, b)| self.site(a) == self.site(b))
        else {
            return Ok(());
        };
        let group =
            match self.dependence.group.as_ref().zip(group.and_then(|group| group.label(first))) {
                Some((name, label)) => format!("the group `{name}` = {label}"),
                None => "the one series that all rows make without --group".into(),
            };
        let time = table.column(column)?.label(first).unwrap_or_default().into_owned();
        let rows = (table.row_number(first), table.row_number(second));
        Err(Error::RepeatedTime { column: column.clone(), time, group, rows })
    }
}

fn common_divisor(a: f64, b: f64) -> f64 {
    if b == 0.0 { a } else { common_divisor(b, a % b) }
}

fn read_times(dependence: &Dependence, table: &Table) -> Result<Option<Factor>, Error> {
    let (name, option, limit) = match &dependence.time {
        Some(name) if dependence.corr == Kind::Unstructured => {
            (name, "--corr unstructured", MOST_UNSTRUCTURED_TIMES)
        }
        Some(name) if dependence.heteroskedastic => (name, "--heteroskedastic", MOST_VARIANCES),
        _ => return Ok(None),
    };
    let times = labels(table, name)?;
    if times.levels.len() > limit {
        return Err(Error::TooManyTimes {
            column: name.clone(),
            count: times.levels.len(),
            option,
            limit,
        });
    }
    Ok(Some(times))
}

fn read_sites(
    dependence: &Dependence,
    table: &Table,
    times: Option<&Factor>,
) -> Result<Matrix, Error> {
    let columns = match (dependence.corr, &dependence.time, times) {
        (Kind::Ar1, Some(name), _) => {
            let need =
                "--corr ar1 needs a numeric time: number the times, or use --corr unstructured";
            vec![numbers(table, name, need)?]
        }
        (Kind::Unstructured, _, Some(times)) => {
            vec![times.codes.iter().map(|&code| f64::from(code)).collect()]
        }
        _ => {
            let need = "--coords needs numbers: name columns of coordinates";
            let columns = dependence.coords.iter().map(|name| numbers(table, name, need));
            columns.collect::<Result<_, _>>()?
        }
    };
    Ok(Matrix::from_fn(columns.len(), table.rows(), |i, row| columns[i][row]))
}

fn labels(table: &Table, name: &str) -> Result<Factor, Error> {
    let factor = table.factor(name)?;
    match factor.codes.iter().position(|&code| code == Factor::MISSING) {
        Some(row) => Err(Error::Unusable { column: name.into(), row: table.row_number(row) }),
        None => Ok(factor),
    }
}

fn numbers(table: &Table, name: &str, need: &'static str) -> Result<Buffer<f64>, Error> {
    let numbers = table.column(name)?.numbers();
    let values = numbers.ok_or_else(|| Error::NotNumeric { column: name.into(), need })?.values();
    // Differences of larger values could overflow.
    match values.iter().position(|value| !(2.0 * value).is_finite()) {
        Some(row) => Err(Error::Unusable { column: name.into(), row: table.row_number(row) }),
        None => Ok(values.clone()),
    }
}
