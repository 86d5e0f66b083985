//! Moment estimates of the dispersion and the working correlation, from Pearson residuals.
//!
//! A correlation is the sum of e_i e_j over its m pairs, divided by (m - p) times the dispersion,
//! as SAS's GENMOD documents it.

use std::ops::Range;

use loglik_blocks::fold;
use loglik_correlation::{Layout, Structure};
use loglik_families::Transform;
use loglik_likelihood::{Error, Estimand, Parameter, Result};

/// Gaps in time that differ by less than this share are the same.
const SAME_GAP: f64 = 1e-8;

/// A working correlation over the groups of a layout.
pub(crate) struct Working {
    pub(crate) layout: Layout,
    pub(crate) structure: Structure,
    /// The least correlation: a negative rho has no fractional powers.
    least: f64,
}

/// The dispersion, and the parameters of a working correlation.
#[derive(Clone, Debug, Default)]
pub(crate) struct Nuisance {
    pub(crate) dispersion: f64,
    pub(crate) correlations: Vec<f64>,
}

/// A sum of products, and how many there are.
type Moment = (f64, f64);

impl Working {
    pub(crate) fn new(layout: Layout) -> Self {
        let (structure, signed) = match layout.structure() {
            Structure::Ar1 { .. } | Structure::Decay { .. } => {
                let step = layout.gaps().fold(f64::INFINITY, f64::min);
                let is_whole = |gap: f64| (gap / step - (gap / step).round()).abs() < SAME_GAP;
                (Structure::Ar1 { step }, layout.gaps().all(is_whole))
            }
            other => (other, true),
        };
        Self { layout, structure, least: if signed { f64::NEG_INFINITY } else { 0.0 } }
    }

    /// Refuses a correlation that has no more pairs than there are `coefficients`.
    pub(crate) fn check_pairs(&self, coefficients: usize) -> Result<()> {
        let moments = self.moments(&vec![0.0; self.layout.codes().len()], None);
        let scarce = |&place: &usize| {
            moments[place + 1].1 > 0.0 && moments[place + 1].1 <= coefficients as f64
        };
        let Some(place) = (0..self.structure.dimension()).find(scarce) else { return Ok(()) };
        Err(Error::Data(format!(
            "{} rests on {} pairs of rows, and needs more than the model's {coefficients} coefficients; use --corr \
             exchangeable or independence",
            self.parameters(0)[place].label(),
            moments[place + 1].1
        )))
    }

    /// The estimates from `residuals`, each group counting as often as its rows' `frequency` says.
    pub(crate) fn estimate(
        &self,
        residuals: &[f64],
        frequency: Option<&[f64]>,
        coefficients: usize,
    ) -> Nuisance {
        let mean = |&(sum, count): &Moment| {
            if count > coefficients as f64 { sum / (count - coefficients as f64) } else { 0.0 }
        };
        let moments = self.moments(residuals, frequency);
        let dispersion = mean(&moments[0]);
        Nuisance {
            dispersion,
            correlations: moments[1..]
                .iter()
                .map(|moment| (mean(moment) / dispersion).max(self.least))
                .collect(),
        }
    }

    /// The squares of the residuals, then their products for each correlation.
    fn moments(&self, residuals: &[f64], frequency: Option<&[f64]>) -> Vec<Moment> {
        let groups = self.layout.groups();
        let leaf = |range: Range<usize>| {
            let mut moments = vec![(0.0, 0.0); 1 + self.structure.dimension()];
            for rows in range.map(|group| groups.get(group)).filter(|rows| !rows.is_empty()) {
                let times = frequency.map_or(1.0, |all| all[rows[0] as usize]);
                self.each_product(rows, residuals, |place, sum, count| {
                    moments[place] =
                        (moments[place].0 + times * sum, moments[place].1 + times * count);
                });
            }
            moments
        };
        let merge = |left: Vec<Moment>, right: Vec<Moment>| {
            left.iter().zip(right).map(|(a, b)| (a.0 + b.0, a.1 + b.1)).collect()
        };
        fold(groups.count(), (groups.count() / 16).max(4096), leaf, merge)
    }

    fn each_product(&self, rows: &[u32], residuals: &[f64], mut add: impl FnMut(usize, f64, f64)) {
        let (at, size) = (|row: u32| residuals[row as usize], rows.len() as f64);
        let site = |row: u32| self.layout.site(row as usize);
        let squares: f64 = rows.iter().map(|&row| at(row).powi(2)).sum();
        add(0, squares, size);
        match self.structure {
            Structure::Exchangeable { .. } => {
                let total: f64 = rows.iter().map(|&row| at(row)).sum();
                add(1, 0.5 * (total * total - squares), 0.5 * size * (size - 1.0));
            }
            Structure::Ar1 { step } => {
                let nearest = rows
                    .windows(2)
                    .filter(|pair| site(pair[1])[0] - site(pair[0])[0] <= step * (1.0 + SAME_GAP));
                nearest.for_each(|pair| add(1, at(pair[0]) * at(pair[1]), 1.0));
            }
            Structure::Unstructured { .. } => {
                let any = vec![0.0; self.structure.dimension()];
                for (position, &later) in rows.iter().enumerate() {
                    for &earlier in &rows[..position] {
                        add(
                            1 + self.structure.pair(&any, site(earlier), site(later)).index,
                            at(earlier) * at(later),
                            1.0,
                        );
                    }
                }
            }
            Structure::Independence | Structure::Decay { .. } | Structure::Spatial { .. } => {}
        }
    }

    /// The correlations as they are reported: under `ar1`, for one unit of time.
    pub(crate) fn reported(&self, nuisance: &Nuisance) -> Vec<f64> {
        let step = if let Structure::Ar1 { step } = self.structure { step } else { 1.0 };
        nuisance
            .correlations
            .iter()
            .map(|rho| rho.abs().powf(step.recip()).copysign(*rho))
            .collect()
    }

    /// The [reported](Self::reported) correlations, which stand in `theta` from `first` on.
    pub(crate) fn parameters(&self, first: usize) -> Vec<Parameter> {
        let rho = |place: usize| {
            Parameter::new("rho", Estimand::coordinate(first + place, Transform::Identity))
        };
        let mut parameters: Vec<Parameter> = (0..self.structure.dimension()).map(rho).collect();
        let time = |place: usize| Some(self.layout.times()?.levels[place].clone());
        for (parameter, (earlier, later)) in
            parameters.iter_mut().zip(self.structure.pairs_of_times())
        {
            (parameter.term, parameter.with) = (time(earlier), time(later));
        }
        parameters
    }
}
