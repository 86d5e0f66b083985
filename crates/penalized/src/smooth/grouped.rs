//! Rows with random effects, which are put at their mode and eliminated by a sparse factorisation.
//!
//! With effects b of covariance G = ΛΛ', write W = Z'WZ for their information, B = X'WZ for that
//! which they share with the coefficients, and C = Λ inverse(Λ'WΛ + I) Λ'. The coefficients are
//! then left with the information X'WX - BCB', and the mode moves by (I - CW) dG s, s being its score.

use std::sync::{Arc, Mutex, OnceLock};

use loglik_likelihood::{Likelihood, Predictors, RowBlock};
use loglik_linalg::{Matrix, added, axpy, dot};
use loglik_mixed::effects::{Covariances, CrossProducts, Effects, Entry, Factorisation, Grouping};
use loglik_mixed::generalised::Joint;
use loglik_optim::{Order, Sums};

use super::rows::{Curvature, Pairs, Rows, Variances, Volume, add_slope};

/// The coordinates are the regression's, and then the entries of Λ in multiples of `unit`.
pub(super) struct Grouped<'a> {
    likelihood: Likelihood<'a>,
    effects: &'a Effects,
    covariances: &'a Covariances,
    joint: Joint<'a>,
    pub(super) unit: f64,
    /// The last mode, which the volume asks for again.
    latest: Mutex<Option<Arc<Mode>>>,
}

/// The effects at their mode.
pub(super) struct Mode {
    coordinates: Vec<f64>,
    pub(super) factors: Vec<Matrix>,
    pub(super) effects: Vec<f64>,
    /// The regression's predictors, with the effects in the offset.
    pub(super) predictors: Predictors,
    score: Vec<f64>,
    value: f64,
    /// W and B, from the observed second derivatives.
    observed: OnceLock<(CrossProducts, Matrix)>,
}

impl<'a> Grouped<'a> {
    pub(super) fn new(
        likelihood: Likelihood<'a>,
        effects: &'a Effects,
        covariances: &'a Covariances,
        unit: f64,
    ) -> Self {
        let (joint, latest) = (Joint::new(likelihood, effects), Mutex::default());
        Self { likelihood, effects, covariances, joint, unit, latest }
    }

    fn width(&self) -> usize {
        self.likelihood.predictors.dimension()
    }

    /// The coordinates of the first predictor.
    pub(super) fn mean_width(&self) -> usize {
        self.likelihood.predictors.coordinates(0).len()
    }

    /// The entries of Λ.
    fn working(&self, coordinates: &[f64]) -> Vec<f64> {
        coordinates[self.width()..].iter().map(|entry| entry * self.unit).collect()
    }

    pub(super) fn mode(&self, coordinates: &[f64]) -> Option<Arc<Mode>> {
        let mut latest = self.latest.lock().ok()?;
        if latest.as_ref().is_none_or(|mode| mode.coordinates != coordinates) {
            *latest = self.find_mode(coordinates).map(Arc::new);
        }
        latest.clone()
    }

    fn find_mode(&self, coordinates: &[f64]) -> Option<Mode> {
        let factors = self.covariances.factors(&self.working(coordinates));
        let (effects, score, value) =
            self.joint.at_mode(&coordinates[..self.width()], &factors, |mode| {
                (mode.effects.to_vec(), mode.score.to_vec(), mode.value)
            })?;
        let predictors = self.likelihood.predictors.shifted(&self.effects.times(&effects));
        let (coordinates, observed) = (coordinates.to_vec(), OnceLock::new());
        Some(Mode { coordinates, factors, effects, predictors, score, value, observed })
    }

    fn given<'b>(&'b self, mode: &'b Mode) -> Likelihood<'b> {
        self.likelihood.with(self.likelihood.family, &mode.predictors)
    }

    /// Each effect that a row has, with its multiplier.
    fn entries(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        self.effects.groupings().iter().enumerate().flat_map(move |(index, grouping)| {
            let first =
                self.effects.range(index).start + grouping.codes[row] as usize * grouping.width();
            (0..grouping.width()).map(move |column| (first + column, grouping.value(column, row)))
        })
    }

    /// W and B, as observed.
    pub(super) fn observed<'m>(&self, mode: &'m Mode) -> &'m (CrossProducts, Matrix) {
        mode.observed.get_or_init(|| self.products(mode, Curvature::Observed))
    }

    fn products(&self, mode: &Mode, curvature: Curvature) -> (CrossProducts, Matrix) {
        let (likelihood, mut weights) = (self.given(mode), Vec::new());
        let evaluate = |block: &mut RowBlock<'_>| {
            curvature.evaluate(&likelihood, block);
            block.derivatives.repeat(block.frequency);
            weights.extend(block.derivatives.second(0, 0).iter().map(|second| -second));
        };
        let shared = Joint::new(likelihood, self.effects)
            .shared_information(&mode.coordinates[..self.width()], evaluate);
        (self.effects.cross_products(Some(&weights)), shared)
    }

    /// The derivative of its grouping's G in one coordinate.
    fn change(&self, mode: &Mode, entry: Entry) -> Matrix {
        let factor = &mode.factors[entry.grouping];
        let half = |i: usize, j: usize| {
            if i == entry.row { self.unit * factor[(j, entry.column)] } else { 0.0 }
        };
        Matrix::from_fn(factor.rows(), factor.rows(), |i, j| half(i, j) + half(j, i))
    }

    /// The gradient and the Hessian of half the sum of trace(AG) over the groupings' `matrices` A.
    fn differentiate(&self, mode: &Mode, matrices: &[Matrix]) -> (Vec<f64>, Matrix) {
        let entries: Vec<Entry> = self.covariances.entries().collect();
        let first = |&entry: &Entry| {
            0.5 * dot(matrices[entry.grouping].as_slice(), self.change(mode, entry).as_slice())
        };
        let second = |j: usize, k: usize| match (entries[j], entries[k]) {
            (a, b) if (a.grouping, a.column) == (b.grouping, b.column) => {
                self.unit * self.unit * matrices[a.grouping][(a.row, b.row)]
            }
            _ => 0.0,
        };
        (entries.iter().map(first).collect(), Matrix::from_fn(entries.len(), entries.len(), second))
    }

    /// For each coordinate of Λ, a row of W dG s, and a row of the mode's derivative.
    fn movements(
        &self,
        mode: &Mode,
        products: &CrossProducts,
        factorisation: &Factorisation<'_>,
    ) -> (Matrix, Matrix) {
        let push = |entry: Entry| {
            let mut changes: Vec<Matrix> =
                mode.factors.iter().map(|own| Matrix::zeros(own.rows(), own.rows())).collect();
            changes[entry.grouping] = self.change(mode, entry);
            self.effects.transform(&changes, &mode.score)
        };
        let pushes: Vec<Vec<f64>> = self.covariances.entries().map(push).collect();
        let mut moves = Matrix::from_columns(self.effects.size(), &pushes).transpose();
        let weighted = products.times(self.effects, &moves);
        moves.add_scaled(-1.0, &factorisation.covariance_times(weighted.clone()));
        (weighted, moves)
    }

    /// The information in all coordinates, from the regression's `own` with the effects known.
    fn eliminate(
        &self,
        mode: &Mode,
        mut own: Matrix,
        (products, shared): &(CrossProducts, Matrix),
    ) -> Option<Matrix> {
        let factorisation = Factorisation::new(self.effects, products, &mode.factors)?;
        own.add_scaled(
            -1.0,
            &factorisation.covariance_times(shared.clone()).product_transposed(shared),
        );
        let (weighted, moves) = self.movements(mode, products, &factorisation);
        let mut random = weighted.product_transposed(&moves);
        random.add_scaled(-1.0, &self.by_scores(mode).1);
        let mut whole = Matrix::zeros(mode.coordinates.len(), mode.coordinates.len());
        whole.set_block(0, 0, &own);
        whole.set_block(self.width(), 0, &moves.product_transposed(shared));
        whole.set_block(self.width(), self.width(), &random);
        whole.mirror_lower();
        Some(whole)
    }

    /// The derivatives in Λ of the value at the mode, at fixed scores.
    fn by_scores(&self, mode: &Mode) -> (Vec<f64>, Matrix) {
        self.differentiate(mode, &self.effects.outer_sums(&mode.score, &mode.score))
    }

    /// The volume's gradient through the weights: in the regression's coordinates, then in the effects.
    fn slope_by_weights(&self, mode: &Mode, theta: &[f64], posterior: &Posterior<'_>) -> Vec<f64> {
        let likelihood = self.given(mode);
        let variances = Variances::new(&likelihood, posterior.covariance);
        let add = |slope: &mut Vec<f64>, mut block: RowBlock<'_>| {
            let mut of_block = variances.of(&block);
            self.add_variances(&block, posterior, &mut of_block);
            let pulls = add_slope(&likelihood, &mut block, &of_block, slope);
            self.effects.add_transposed_times(&pulls, block.rows, &mut slope[self.width()..]);
        };
        likelihood.fold(theta, true, || vec![0.0; self.width() + self.effects.size()], add, added)
    }

    /// Adds what the effects do to the posterior covariances of a block's predictors.
    fn add_variances(
        &self,
        block: &RowBlock<'_>,
        posterior: &Posterior<'_>,
        variances: &mut Pairs<Vec<f64>>,
    ) {
        let Posterior { gain, spread, own_spread, row_variances, .. } = posterior;
        let mut entries = Vec::new();
        for (own, row) in block.rows.clone().enumerate() {
            entries.clear();
            entries.extend(self.entries(row));
            let mut variance = row_variances[row];
            for (i, &(a, z)) in entries.iter().enumerate() {
                let others =
                    entries[..i].iter().map(|&(b, y)| y * dot(gain.column(a), spread.column(b)));
                variance += z * (z * own_spread[a] + 2.0 * others.sum::<f64>());
            }
            for ((k, _), variances) in variances.iter_mut().filter(|((_, l), _)| *l == 0) {
                let (design, start) =
                    (block.loaded.block(*k), self.likelihood.predictors.coordinates(*k).start);
                let shared: f64 = entries
                    .iter()
                    .map(|&(a, z)| z * design.row_times(own, &spread.column(a)[start..]))
                    .sum();
                variances[own] += if *k == 0 { variance - 2.0 * shared } else { -shared };
            }
        }
    }

    /// For each grouping, the sum over its groups of their blocks of M'VM.
    fn diagonal_blocks(&self, matrix: &Matrix, covariance: &Matrix) -> Vec<Matrix> {
        let spread = covariance.product(matrix);
        let block = |(index, grouping): (usize, &Grouping)| {
            let firsts = || self.effects.range(index).step_by(grouping.width());
            let entry = |a, b| {
                firsts().map(|first| dot(matrix.column(first + a), spread.column(first + b))).sum()
            };
            Matrix::from_fn(grouping.width(), grouping.width(), entry)
        };
        self.effects.groupings().iter().enumerate().map(block).collect()
    }

    /// The derivatives of the volume in Λ at fixed weights, where d log det is trace(T dG) for each
    /// grouping's `slopes` T. The Hessian takes all groups to be alike.
    fn slope_by_factors(&self, mode: &Mode, slopes: &[Matrix]) -> (Vec<f64>, Matrix) {
        let (gradient, hessian) = self.differentiate(mode, slopes);
        let turned = |entry: Entry| {
            (entry.grouping, slopes[entry.grouping].product(&self.change(mode, entry)))
        };
        let turned: Vec<(usize, Matrix)> = self.covariances.entries().map(turned).collect();
        let entry = |j: usize, k: usize| match (&turned[j], &turned[k]) {
            ((g, a), (h, b)) if g == h => {
                0.5 * a.product(b).trace() / self.effects.groupings()[*g].levels as f64
            }
            _ => 0.0,
        };
        let hessian =
            Matrix::from_fn(turned.len(), turned.len(), |j, k| entry(j, k) - hessian[(j, k)]);
        (gradient.iter().map(|slope| -slope).collect(), hessian)
    }
}

/// The pieces of the joint posterior covariance of the coefficients and the effects.
struct Posterior<'a> {
    /// V, that of the coefficients.
    covariance: &'a Matrix,
    /// BC.
    gain: Matrix,
    /// VBC, which is minus the covariance between the two.
    spread: Matrix,
    /// The diagonal of CB'VBC.
    own_spread: Vec<f64>,
    /// z'Cz for each row.
    row_variances: Vec<f64>,
}

impl Rows for Grouped<'_> {
    fn sums(&self, coordinates: &[f64], order: Order) -> Sums {
        let Some(mode) = self.mode(coordinates) else { return Sums::outside() };
        let Sums { mut gradient, information, .. } =
            self.given(&mode).sums(&coordinates[..self.width()], order);
        if order != Order::Value {
            gradient.extend(self.by_scores(&mode).0);
        }
        match information.map(|own| self.eliminate(&mode, own, self.observed(&mode))) {
            Some(None) => Sums::outside(),
            information => Sums { value: mode.value, gradient, information: information.flatten() },
        }
    }

    fn information(&self, coordinates: &[f64], curvature: Curvature) -> Option<Matrix> {
        let mode = self.mode(coordinates)?;
        let own = self.given(&mode).information(&coordinates[..self.width()], curvature)?;
        self.eliminate(&mode, own, &self.products(&mode, curvature))
    }

    fn volume(&self, coordinates: &[f64], covariance: &Matrix) -> Option<Volume> {
        let (mode, theta) = (self.mode(coordinates)?, &coordinates[..self.width()]);
        let (products, shared) = self.observed(&mode);
        let factorisation = Factorisation::new(self.effects, products, &mode.factors)?;
        let (inverse, leading) =
            (factorisation.selected_inverse(), Vec::from_iter(0..self.width()));
        let (covariance, gain) = (
            &covariance.select(&leading, &leading),
            factorisation.covariance_times(shared.clone()),
        );

        // G also moves the coefficients' information, through dC = (I - CW) dG (I - WC).
        let mut left = products.times(self.effects, &gain);
        left.add_scaled(-1.0, shared);
        let mut slopes = inverse.slopes().to_vec();
        for (slope, own) in slopes.iter_mut().zip(self.diagonal_blocks(&left, covariance)) {
            slope.add_scaled(-1.0, &own);
        }
        let (random_slope, random_hessian) = self.slope_by_factors(&mode, &slopes);

        let (spread, row_variances) = (covariance.product(&gain), inverse.row_variances());
        let own_spread =
            (0..gain.columns()).map(|a| dot(gain.column(a), spread.column(a))).collect();
        let posterior = Posterior { covariance, gain, spread, own_spread, row_variances };
        let mut slope = self.slope_by_weights(&mode, theta, &posterior);
        let by_effects = slope.split_off(self.width());
        axpy(-1.0, &posterior.gain.times(&by_effects), &mut slope);
        let (_, moves) = self.movements(&mode, products, &factorisation);
        slope.extend(added(moves.times(&by_effects), random_slope.clone()));
        let value = -0.5 * factorisation.log_determinant();
        Some(Volume { value, slope, random_slope, random_hessian })
    }
}
