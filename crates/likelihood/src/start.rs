//! Starting values: from the fit without covariates, or from the user.

use loglik_families::Summary;
use loglik_formula::Expr;
use loglik_linalg::{Block, Cholesky, Conditioned, Pass, added};
use loglik_optim::{Constraint, Objective, Order, project};

use crate::{Error, Estimand, Fit, Likelihood, Result, find_coefficient};

impl Likelihood<'_> {
    /// A point near the fit without covariates, at which the likelihood is finite if one is easily found.
    pub fn start(&self) -> Vec<f64> {
        let constants = self.family.start(&self.summary());
        let Some(offset) = self.predictors.offset(0) else { return self.nearest(&constants, 0.0) };
        // The offset's mean is the natural shift, but a bounded link needs every row in range.
        let (low, mean, high) = spread(offset);
        let candidates = [mean, low, high].map(|shift| self.nearest(&constants, shift));
        let inside = |theta: &&Vec<f64>| self.evaluate(theta, Order::Value).value.is_finite();
        let unbounded = self.family.domain() == (f64::NEG_INFINITY, f64::INFINITY);
        candidates.iter().find(|theta| unbounded || inside(theta)).unwrap_or(&candidates[0]).clone()
    }

    /// The [`start`](Self::start) of the middle half of the responses. From there a family with heavy
    /// tails can take a cluster of the others for outliers, however much leverage they have.
    pub(crate) fn central_start(&self) -> Vec<f64> {
        let (y, mut sorted) = (self.response.y, self.response.y.to_vec());
        let [low, high] = [1, 3]
            .map(|quarter| *sorted.select_nth_unstable_by(quarter * y.len() / 4, f64::total_cmp).1);
        let times = |row: usize| {
            f64::from((low..=high).contains(&y[row])) * self.frequency.map_or(1.0, |all| all[row])
        };
        let central = Vec::from_iter((0..y.len()).map(times));
        Likelihood::new(self.family, self.predictors, self.response, Some(&central)).start()
    }

    fn summary(&self) -> Summary {
        let add = |summary: &mut Summary, rows: std::ops::Range<usize>| {
            let frequency = self.frequency.map(|all| &all[rows.clone()]);
            let block = self.family.summarise(self.response.slice(rows), frequency);
            *summary = std::mem::take(summary).merge(block);
        };
        Pass::over(self.response.len()).fold(Summary::default, add, Summary::merge)
    }

    /// The coordinates that bring each predictor nearest to its constant.
    fn nearest(&self, constants: &[f64], first_offset: f64) -> Vec<f64> {
        let mut theta = Vec::with_capacity(self.dimension());
        for (k, (constant, predictor)) in constants.iter().zip(self.family.predictors()).enumerate()
        {
            let offset = self
                .predictors
                .offset(k)
                .map_or(0.0, |all| if k == 0 { first_offset } else { spread(all).1 });
            let design = self.predictors.design(k);
            if predictor.intercept {
                theta
                    .extend(unit_coordinates(design).iter().map(|unit| unit * (constant - offset)));
            } else {
                theta.resize(theta.len() + design.width(), 0.0);
            }
        }
        theta
    }
}

impl Fit {
    /// Moves `start` as little as it can to give the named coefficients and parameters these values.
    pub fn start_at(&self, start: &[f64], values: &[(String, f64)]) -> Result<Vec<f64>> {
        let mut wanted = Vec::new();
        for (name, value) in values {
            let estimand = self.estimand_named(name)?;
            let form = estimand.transform.predictor(*value) - estimand.constant;
            if !form.is_finite() {
                let message = format!("--start {name}={value} is outside that parameter's range");
                return Err(Error::Refused(message));
            }
            if estimand.weights.iter().all(|&(index, _)| index < start.len()) {
                wanted.push(Constraint::equality(estimand.dense_weights(start.len()), form));
            }
        }
        project(start, &wanted)
            .map_err(|_| Error::Refused("--start gives one coefficient two values".into()))
    }

    fn estimand_named(&self, name: &str) -> Result<&Estimand> {
        if let Some(parameter) = self.parameters.iter().find(|own| own.label() == name) {
            return Ok(&parameter.estimand);
        }
        let place = find_coefficient(&Expr::column(name), self)?;
        Ok(&self.coefficients[place].estimand)
    }
}

/// Explains a start at which some row is impossible.
pub fn no_start(error: loglik_optim::Error) -> Error {
    match error {
        loglik_optim::Error::StartOutsideDomain { .. } => Error::Data(
            "the starting values put the mean of some row outside its range; give --start, add an intercept, or \
             use the family's default link"
                .into(),
        ),
        other => other.into(),
    }
}

/// The coordinates whose predictor is nearest to 1 in every row.
fn unit_coordinates(design: &Conditioned) -> Vec<f64> {
    let mut unit = vec![0.0; design.width()];
    if let Some(intercept) = design.intercept() {
        unit[intercept] = 1.0;
        return unit;
    }
    let ones = [1.0; loglik_blocks::BLOCK_ROWS];
    let (totals, _) = Pass::over(design.rows()).costing(design.row_cost(), design.width()).fold(
        || (unit.clone(), Block::default()),
        |(totals, block), rows| {
            design.load(rows, block);
            block.add_transposed_times(&ones[..block.rows()], totals);
        },
        |(left, block), (right, _)| (added(left, right), block),
    );
    Cholesky::new(&design.gram()).map_or(unit, |factor| factor.solve(&totals))
}

/// The least value, the mean and the greatest.
fn spread(values: &[f64]) -> (f64, f64, f64) {
    let join = |a: (f64, f64, f64), b: (f64, f64, f64)| (a.0.min(b.0), a.1 + b.1, a.2.max(b.2));
    let add = |so_far: &mut (f64, f64, f64), rows| {
        let block: &[f64] = &values[rows];
        *so_far = block.iter().fold(*so_far, |so_far, &value| join(so_far, (value, value, value)));
    };
    let (low, total, high) =
        Pass::over(values.len()).fold(|| (f64::INFINITY, 0.0, f64::NEG_INFINITY), add, join);
    (low, total / values.len() as f64, high)
}
