//! Coordinate descent on the rows themselves, for more variables than X'WX could usefully hold.

use loglik_families::Derivatives;
use loglik_likelihood::{Likelihood, Loaded};
use loglik_linalg::{Matrix, axpy, dot};

/// A sweep that gains less than this share of what the first gained is the last.
const SETTLED: f64 = 1e-3;

/// A curvature as the square root W^(1/2) X of each predictor's own block.
pub(super) struct Sweeps {
    roots: Vec<Matrix>,
    diagonal: Vec<f64>,
    /// Further curvature in each variable alone.
    damping: Vec<f64>,
}

impl Sweeps {
    pub(super) fn new(likelihood: &Likelihood<'_>, theta: &[f64], damping: &[f64]) -> Self {
        let (mut loaded, mut derivatives) = (Loaded::default(), Derivatives::default());
        likelihood.predictors.load(0..likelihood.response.len(), theta, &mut loaded);
        likelihood.family.scoring(likelihood.response, &loaded.eta(), &mut derivatives);
        let root = |k: usize| {
            let times = |row: usize| likelihood.frequency.map_or(1.0, |all| all[row]);
            let weights: Vec<f64> = derivatives
                .second(k, k)
                .iter()
                .enumerate()
                .map(|(row, second)| (-second * times(row)).sqrt())
                .collect();
            let mut root = loaded.block(k).to_matrix();
            (0..root.columns()).for_each(|j| {
                root.column_mut(j).iter_mut().zip(&weights).for_each(|(x, w)| *x *= w)
            });
            root
        };
        let roots: Vec<Matrix> = (0..likelihood.predictors.count()).map(root).collect();
        let diagonal = roots
            .iter()
            .flat_map(|root| (0..root.columns()).map(|j| dot(root.column(j), root.column(j))))
            .collect();
        Self { roots, diagonal, damping: damping.to_vec() }
    }

    /// An x that all but maximises g'd - d'(H + ridge)d / 2 - sum(bounds |x|), where d = x - theta.
    pub(super) fn solve(
        &self,
        theta: &[f64],
        gradient: &[f64],
        bounds: &[f64],
        ridge: &[f64],
    ) -> Vec<f64> {
        let mut x = theta.to_vec();
        let mut images: Vec<Vec<f64>> =
            self.roots.iter().map(|root| vec![0.0; root.rows()]).collect();
        let columns = || {
            self.roots
                .iter()
                .enumerate()
                .flat_map(|(k, root)| (0..root.columns()).map(move |j| (k, root.column(j))))
        };
        let mut first_gain = None;
        for _ in 0..1000 {
            let mut gain = 0.0;
            for (j, (k, column)) in columns().enumerate() {
                let own = ridge[j] + self.damping[j];
                let curvature = (self.diagonal[j] + own).max(f64::MIN_POSITIVE);
                let pull = curvature * x[j] + gradient[j]
                    - dot(column, &images[k])
                    - own * (x[j] - theta[j]);
                let target = (pull.abs() - bounds[j]).max(0.0).copysign(pull) / curvature;
                if target != x[j] {
                    axpy(target - x[j], column, &mut images[k]);
                    gain += curvature * (target - x[j]).powi(2);
                    x[j] = target;
                }
            }
            if gain <= SETTLED * *first_gain.get_or_insert(gain) {
                break;
            }
        }
        x
    }
}
