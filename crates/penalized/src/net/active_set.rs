//! Maximises a quadratic less a weighted L1 norm exactly, by adding and dropping variables.
//!
//! Unlike coordinate descent, its cost does not grow with the correlation of the columns.
//! Source: Osborne, Presnell and Turlach (2000), IMA Journal of Numerical Analysis 20.

use loglik_linalg::{Cholesky, GrowingCholesky, Matrix, axpy, dot};

/// A dependent column keeps this share of its curvature, so that it displaces another.
const LEAST_PIVOT: f64 = 1e-11;

/// A curvature, factored on the variables that are not zero.
pub(super) struct ActiveSet {
    curvature: Matrix,
    factor: GrowingCholesky,
    active: Vec<usize>,
    is_active: Vec<bool>,
}

impl ActiveSet {
    pub(super) fn new(curvature: Matrix) -> Self {
        let is_active = vec![false; curvature.rows()];
        Self { curvature, factor: GrowingCholesky::default(), active: Vec::new(), is_active }
    }

    /// The x that maximises g'd - d'Hd / 2 - sum(bounds |x|), where d = x - theta.
    pub(super) fn solve(&mut self, theta: &[f64], gradient: &[f64], bounds: &[f64]) -> Vec<f64> {
        let mut x = theta.to_vec();
        let mut signs: Vec<f64> = theta.iter().map(|value| value.signum()).collect();
        let wanted = |j: usize| theta[j] != 0.0 || bounds[j] == 0.0;
        (0..self.active.len()).rev().for_each(|place| self.drop_unless(place, wanted));
        self.add_all((0..theta.len()).filter(|&j| wanted(j)).collect());
        // What is left of the gradient, once the penalty has taken its share.
        let mut excess: Vec<f64> =
            (0..x.len()).map(|j| gradient[j] - bounds[j] * signs[j]).collect();
        for _ in 0..100 + 4 * x.len() {
            if self.advance(&mut x, &mut excess, &signs, bounds) {
                continue;
            }
            let moved: Vec<f64> = x.iter().zip(theta).map(|(x, theta)| x - theta).collect();
            let before = self.active.len();
            for j in 0..x.len() {
                if self.is_active[j] {
                    continue;
                }
                let slope = gradient[j] - dot(self.curvature.column(j), &moved);
                if slope.abs() > bounds[j] * (1.0 + 1e-9) {
                    signs[j] = slope.signum();
                    excess[j] = slope - bounds[j] * signs[j];
                    self.add(j);
                }
            }
            if self.active.len() == before {
                break;
            }
        }
        x
    }

    /// Steps towards the maximum for the present signs, and says whether a variable reached zero first.
    fn advance(
        &mut self,
        x: &mut [f64],
        excess: &mut [f64],
        signs: &[f64],
        bounds: &[f64],
    ) -> bool {
        let mut step: Vec<f64> = self.active.iter().map(|&j| excess[j]).collect();
        self.factor.forward(&mut step);
        self.factor.backward(&mut step);
        let reach = |place: usize| {
            let j = self.active[place];
            if bounds[j] > 0.0 && step[place] * signs[j] < 0.0 {
                -x[j] / step[place]
            } else {
                f64::INFINITY
            }
        };
        let reaches: Vec<f64> = (0..step.len()).map(reach).collect();
        let length = reaches.iter().fold(1.0, |length: f64, &reach| length.min(reach)).max(0.0);
        for (&j, change) in self.active.iter().zip(&step) {
            x[j] += length * change;
            excess[j] *= 1.0 - length;
        }
        let blocked = reaches.iter().rposition(|&reach| reach <= length);
        if let Some(place) = blocked {
            x[self.active[place]] = 0.0;
            self.drop_unless(place, |_| false);
        }
        blocked.is_some()
    }

    /// A first factorisation is quicker in one piece, unless some column is dependent.
    fn add_all(&mut self, variables: Vec<usize>) {
        let whole = self
            .active
            .is_empty()
            .then(|| Cholesky::new(&self.curvature.select(&variables, &variables)));
        let is_sound = |lower: &Matrix| {
            (0..variables.len()).all(|k| {
                lower[(k, k)].powi(2) > LEAST_PIVOT * self.curvature[(variables[k], variables[k])]
            })
        };
        match whole.flatten().filter(|whole| is_sound(whole.lower())) {
            Some(whole) => {
                let upper = whole.lower().transpose();
                (0..variables.len())
                    .for_each(|k| self.factor.push(upper.column(k)[..k].to_vec(), upper[(k, k)]));
                variables.iter().for_each(|&j| self.is_active[j] = true);
                self.active = variables;
            }
            None => variables.into_iter().for_each(|j| self.add(j)),
        }
    }

    fn add(&mut self, j: usize) {
        if std::mem::replace(&mut self.is_active[j], true) {
            return;
        }
        let entries = self.curvature.column(j);
        let mut column: Vec<f64> = self.active.iter().map(|&i| entries[i]).collect();
        self.factor.forward(&mut column);
        let own = (entries[j] - dot(&column, &column)).max(LEAST_PIVOT * entries[j]).max(1e-100);
        self.factor.push(column, own.sqrt());
        self.active.push(j);
    }

    fn drop_unless(&mut self, place: usize, keep: impl Fn(usize) -> bool) {
        if !keep(self.active[place]) {
            self.is_active[self.active.remove(place)] = false;
            self.factor.remove(place);
        }
    }

    /// The same curvature with more on its diagonal.
    pub(super) fn stiffened(mut self, extra: &[f64]) -> Self {
        let mut diagonal = self.curvature.diagonal();
        axpy(1.0, extra, &mut diagonal);
        diagonal.into_iter().enumerate().for_each(|(j, entry)| self.curvature[(j, j)] = entry);
        Self::new(self.curvature)
    }
}
