//! A correlation structure as part of a fit: its place in `theta`, its parameters, and its draws.

use loglik_correlation::{Dependence, Layout, Range, SparseField, Structure};
use loglik_families::Transform;
use loglik_linalg::Matrix;
use loglik_table::{Factor, Selection, Table};
use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use crate::{
    Code, Divergence, Error, Estimand, Fit, Grouping, Parameter, ResidualCorrelation, Result,
    listed,
};

/// Larger fields are drawn from a sparse factor, since the dense one costs the cube of the sites.
const MOST_EXACT_SITES: usize = 2_000;

/// The errors' correlation, and their variance at each time if it varies.
///
/// A solver moves *free* coordinates: those of the structure's [ranges](Structure::ranges), then
/// each later time's log standard deviation relative to the first. `theta` holds as many
/// [reported](Self::reported) ones.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Correlated {
    dependence: Dependence,
    structure: Structure,
    times: Vec<String>,
    varying: bool,
    sigma: Option<usize>,
    offset: usize,
}

impl Correlated {
    /// The `structure` of a layout, with a variance for each time if `varying`. Its coordinates begin
    /// at `offset` in `theta`, and the family's log sigma, if it has one, is at `sigma`.
    pub fn new(
        layout: &Layout,
        structure: Structure,
        varying: bool,
        sigma: Option<usize>,
        offset: usize,
    ) -> Self {
        let times = layout.times().map(|times| times.levels.to_vec()).unwrap_or_default();
        Self {
            dependence: layout.dependence().clone(),
            structure,
            varying: varying && !times.is_empty(),
            times,
            sigma,
            offset,
        }
    }

    /// Whether the parts agree in size with each other and with `theta`, as they may not in an edited file.
    pub fn suits(&self, theta: &[f64]) -> bool {
        !matches!(self.structure, Structure::Unstructured { times } if times != self.times.len())
            && self.free(theta).is_ok()
    }

    /// The structure.
    pub fn structure(&self) -> &Structure {
        &self.structure
    }

    /// The number of coordinates.
    pub fn dimension(&self) -> usize {
        self.structure.dimension()
            + if self.varying { self.times.len().saturating_sub(1) } else { 0 }
    }

    /// The structure's own parameters, and each time's relative standard deviation if those vary.
    pub fn natural(&self, free: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let (own, logs) = free.split_at(self.structure.dimension());
        let parameters =
            self.structure.ranges().into_iter().zip(own).map(|(range, &x)| range.natural(x)[0]);
        let scales =
            self.varying.then_some(1.0).into_iter().chain(logs.iter().map(|log| log.exp()));
        (parameters.collect(), scales.collect())
    }

    /// What `theta` holds for sigma and for the structure, given the log of a row's whole standard
    /// deviation at the first time. In space, sigma leaves out the nugget.
    pub fn reported(&self, free: &[f64], log_deviation: f64) -> (f64, Vec<f64>) {
        let (parameters, _) = self.natural(free);
        let own = match self.structure {
            Structure::Spatial { .. } => {
                let nugget = 2.0 * log_deviation - softplus(-free[1]);
                return (log_deviation - 0.5 * softplus(free[1]), vec![parameters[0].ln(), nugget]);
            }
            Structure::Decay { step, .. } => vec![step.ln() - free[0]],
            Structure::Ar1 { step } => vec![signed_power(parameters[0], step.recip()).atanh()],
            _ => parameters.iter().map(|rho| rho.atanh()).collect(),
        };
        let deviations = free[own.len()..].iter().map(|log| log + log_deviation);
        (log_deviation, own.into_iter().chain(deviations).collect())
    }

    /// The inverse of [`reported`](Self::reported): the log of the whole standard deviation, and the
    /// free coordinates, which are moved within their bounds.
    pub fn free(&self, theta: &[f64]) -> Result<(f64, Vec<f64>)> {
        let reported = theta
            .get(self.offset..)
            .and_then(|rest| rest.get(..self.dimension()))
            .ok_or_else(damaged)?;
        let log_sigma =
            self.sigma.map(|index| theta.get(index).copied().ok_or_else(damaged)).transpose()?;
        let (mut log_deviation, (own, logs)) =
            (log_sigma.unwrap_or(0.0), reported.split_at(self.structure.dimension()));
        let parameters = match self.structure {
            Structure::Spatial { .. } => {
                log_deviation += log_sigma.map_or(0.0, |log| 0.5 * softplus(own[1] - 2.0 * log));
                vec![own[0].exp(), (own[1] - 2.0 * log_deviation).exp()]
            }
            Structure::Decay { step, .. } => vec![step * (-own[0]).exp()],
            Structure::Ar1 { step } => vec![signed_power(own[0].tanh(), step)],
            _ => own.iter().map(|z| z.tanh()).collect(),
        };
        let free = self
            .structure
            .ranges()
            .into_iter()
            .zip(parameters)
            .map(|(range, value)| range.coordinate(value));
        Ok((log_deviation, free.chain(logs.iter().map(|log| log - log_deviation)).collect()))
    }

    /// Adds the number of groups and the structure's parameters to `fit`, which lists any sigma
    /// already. Those whose `free` coordinate is on its bound are a boundary.
    pub fn report(&self, layout: &Layout, free: &[f64], fit: &mut Fit) {
        if let Some(name) = self.dependence.group.clone() {
            fit.sample.groupings.retain(|other| other.name != name);
            fit.sample.groupings.push(Grouping { name, groups: layout.groups().count() });
        }
        let mut parameters = self.parameters();
        let mut at_edge = Vec::new();
        for (index, (range, &x)) in self.structure.ranges().into_iter().zip(free).enumerate() {
            if x <= range.bounds().0 || x >= range.bounds().1 {
                at_edge.extend(self.put_on_edge(range, x > 0.0, &mut parameters[index], fit));
            }
        }
        // Only the ratio of sigma^2 to the range stays finite as the range grows.
        let endless = parameters
            .first()
            .is_some_and(|range| range.name == "range" && range.diverges == Some(Divergence::Up));
        for sigma in fit.parameters.iter_mut().filter(|found| endless && found.name == "sigma") {
            (sigma.on_bound, sigma.diverges) = (true, Some(Divergence::Up));
            at_edge.push(sigma.label());
        }
        if !at_edge.is_empty() {
            let message = format!(
                "The likelihood is highest with {} on the edge of the possible values, where there is no standard error.{}",
                listed(&at_edge),
                self.advice(free)
            );
            fit.diagnose(Code::Boundary, message, at_edge);
        }
        let (own, deviations) = parameters.split_at(self.structure.dimension());
        let after_sigma = fit
            .parameters
            .iter()
            .position(|found| found.name == "sigma")
            .map_or(0, |place| place + 1);
        if self.varying && after_sigma > 0 {
            fit.parameters[after_sigma - 1].term = self.times.first().cloned();
        }
        fit.parameters.splice(after_sigma..after_sigma, deviations.iter().chain(own).cloned());
    }

    fn parameters(&self) -> Vec<Parameter> {
        let named = |name: &str, index: usize, transform| {
            Parameter::new(name, Estimand::coordinate(self.offset + index, transform))
        };
        let time = |index: usize| self.times.get(index).cloned();
        let mut parameters = match self.structure {
            Structure::Independence => Vec::new(),
            Structure::Spatial { .. } => {
                vec![named("range", 0, Transform::Log), named("nugget", 1, Transform::Log)]
            }
            Structure::Decay { .. } => vec![named("rho", 0, Transform::Decay)],
            Structure::Ar1 { .. } | Structure::Exchangeable { .. } => {
                vec![named("rho", 0, Transform::Fisher)]
            }
            Structure::Unstructured { .. } => (self.structure.pairs_of_times().enumerate())
                .map(|(index, (a, b))| Parameter {
                    term: time(a),
                    with: time(b),
                    ..named("rho", index, Transform::Fisher)
                })
                .collect(),
        };
        let deviation = |(index, later)| Parameter {
            term: time(later),
            ..named("sigma", index, Transform::Log)
        };
        parameters.extend((parameters.len()..self.dimension()).zip(1..).map(deviation));
        parameters
    }

    /// Marks the parameter whose coordinate is at one end of `range`, and names it.
    fn put_on_edge(
        &self,
        range: Range,
        upper: bool,
        parameter: &mut Parameter,
        fit: &mut Fit,
    ) -> Option<String> {
        // A nugget that is the whole variance leaves none to sigma.
        let all_nugget = parameter.name == "nugget" && upper;
        let parameter = if all_nugget {
            fit.parameters.iter_mut().find(|found| found.name == "sigma")?
        } else {
            parameter
        };
        parameter.on_bound = true;
        parameter.diverges = match range {
            Range::Between(low, _) if !upper && low > -1.0 && low < 0.0 => None,
            _ if all_nugget || upper == matches!(range, Range::Rate(_)) => Some(Divergence::Down),
            _ => Some(Divergence::Up),
        };
        Some(parameter.label())
    }

    fn advice(&self, free: &[f64]) -> &'static str {
        let ends = |index: usize| self.structure.ranges()[index].bounds();
        match self.structure {
            Structure::Spatial { .. } if free[1] >= ends(1).1 || free[0] <= ends(0).0 => {
                " The data show no correlation between sites; a model without --corr fits as well."
            }
            Structure::Spatial { .. } if free[0] >= ends(0).1 => {
                " The field does not level off within the data, so the intercept's error means little; \
                 a trend in the coordinates may be missing from the formula."
            }
            Structure::Decay { .. } if free[0] > 0.0 => {
                " At these gaps in time rho^gap cannot be negative; to allow that, number the times 1, 2, 3."
            }
            _ => "",
        }
    }

    /// Each row's place among the fitted times; `MISSING` where its time is.
    fn occasions(&self, table: &Table) -> Result<Vec<u32>> {
        let name = self.dependence.time.as_deref().ok_or_else(damaged)?;
        let seen = table.factor(name)?;
        let place = |label: &String| {
            let unseen = || {
                Error::Data(format!(
                    "`{name}` = {label} is not among the fitted times, {}",
                    listed(&self.times)
                ))
            };
            self.times
                .iter()
                .position(|time| time == label)
                .map(|place| place as u32)
                .ok_or_else(unseen)
        };
        let places = seen.levels.iter().map(place).collect::<Result<Vec<u32>>>()?;
        Ok(seen
            .codes
            .iter()
            .map(|&code| *places.get(code as usize).unwrap_or(&Factor::MISSING))
            .collect())
    }

    /// One group's errors. None if its correlation is impossible.
    fn draw_group(
        &self,
        parameters: &[f64],
        sites: &Matrix,
        rng: &mut dyn Rng,
    ) -> Option<Vec<f64>> {
        let (rows, mut normal) = (0..sites.columns(), || rng.sample(rand_distr::StandardNormal));
        if matches!(self.structure, Structure::Spatial { .. }) && rows.len() > MOST_EXACT_SITES {
            let field =
                SparseField::new(&self.structure, *parameters.first_chunk()?, sites, &[rows]);
            return Some(field.draw::<1>(normal).into_flattened());
        }
        let mut errors = Matrix::from_fn(rows.len(), 1, |_, _| normal());
        self.structure.correlation(parameters, sites)?.colour(&mut errors, 0);
        Some(errors.as_slice().to_vec())
    }

    /// Whether the structure is the one that the options name, as it may not be in an edited file.
    fn describes(&self, layout: &Layout) -> bool {
        let is_serial =
            |structure| matches!(structure, Structure::Ar1 { .. } | Structure::Decay { .. });
        std::mem::discriminant(&self.structure) == std::mem::discriminant(&layout.structure())
            || is_serial(self.structure) && is_serial(layout.structure())
    }
}

impl ResidualCorrelation for Correlated {
    fn columns(&self) -> Selection {
        self.dependence.columns()
    }

    fn relative_variance(&self, theta: &[f64], table: &Table) -> Result<Vec<f64>> {
        let (log_deviation, free) = self.free(theta)?;
        if !self.varying {
            let log_sigma = self.sigma.map_or(0.0, |index| theta[index]);
            return Ok(vec![(2.0 * (log_deviation - log_sigma)).exp(); table.rows()]);
        }
        let (_, scales) = self.natural(&free);
        let variance =
            |&place: &u32| scales.get(place as usize).map_or(f64::NAN, |scale| scale * scale);
        Ok(self.occasions(table)?.iter().map(variance).collect())
    }

    fn draw(&self, theta: &[f64], table: &Table, rng: &mut dyn Rng) -> Result<Vec<f64>> {
        let needed = self.columns().columns;
        let needed = needed.iter().map(|name| table.column(name)).collect::<Result<Vec<_>, _>>()?;
        let is_complete = |row: &u32| needed.iter().all(|column| !column.is_missing(*row as usize));
        let complete: Vec<u32> = (0..table.rows() as u32).filter(is_complete).collect();
        let (mut out, table) = (vec![f64::NAN; table.rows()], table.select(&complete));
        let layout = Some(Layout::read(&self.dependence, &table)?)
            .filter(|layout| self.describes(layout))
            .ok_or_else(damaged)?;
        let (parameters, _) = self.natural(&self.free(theta)?.1);
        let unstructured = matches!(self.structure, Structure::Unstructured { .. });
        let occasions = unstructured.then(|| self.occasions(&table)).transpose()?;
        for rows in layout.groups().iter() {
            let sites = match &occasions {
                Some(places) => {
                    Matrix::from_fn(1, rows.len(), |_, j| f64::from(places[rows[j] as usize]))
                }
                None => layout.sites(rows),
            };
            let errors = self
                .draw_group(&parameters, &sites, rng)
                .ok_or_else(|| impossible(&table, rows))?;
            rows.iter()
                .zip(errors)
                .for_each(|(&row, error)| out[complete[row as usize] as usize] = error);
        }
        Ok(out)
    }
}

fn softplus(x: f64) -> f64 {
    loglik_distributions::Real::ln_add_exp(x, 0.0)
}

fn signed_power(base: f64, exponent: f64) -> f64 {
    base.abs().powf(exponent).copysign(base)
}

fn damaged() -> Error {
    Error::Data("the model's correlation structure is damaged: fit it and save it again".into())
}

fn impossible(table: &Table, rows: &[u32]) -> Error {
    let row = rows.first().map_or(0, |&row| table.row_number(row as usize));
    Error::Data(format!(
        "the fitted correlations are impossible for the group of row {row}: use groups no larger than the fitted \
         ones, at times like theirs"
    ))
}
