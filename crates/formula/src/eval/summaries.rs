//! Summaries of a column, which skip missing values and are kept for new rows.
//!
//! Quantiles are type 7 of Hyndman and Fan (1996), The American Statistician 50, 361-365.

use super::Evaluator;
use super::value::{Value, Vector, sum};
use crate::arguments::{Call, flag};
use crate::error::Result;

pub(super) fn count(x: &[f64]) -> f64 {
    sum(x, |_| 1.0)
}

pub(super) fn mean(x: &[f64]) -> f64 {
    let n = count(x);
    let rough = sum(x, |x| x) / n;
    rough + sum(x, |x| x - rough) / n
}

/// The sum of squares about `centre`, over one less than the count.
pub(super) fn mean_square(x: &[f64], centre: f64) -> f64 {
    sum(x, |x| (x - centre) * (x - centre)) / (count(x) - 1.0)
}

pub(super) fn variance(x: &[f64]) -> f64 {
    mean_square(x, mean(x))
}

pub(super) fn median(x: &[f64]) -> f64 {
    quantiles(x.iter().copied().filter(|x| !x.is_nan()).collect(), &[0.5])[0]
}

/// The least and the greatest value.
pub(crate) fn range(x: &[f64]) -> [f64; 2] {
    x.iter().fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], &x| [low.min(x), high.max(x)])
}

/// The quantiles of `x` at `probabilities` in [0, 1]; NaN if `x` is empty.
pub(crate) fn quantiles(mut x: Vec<f64>, probabilities: &[f64]) -> Vec<f64> {
    x.sort_unstable_by(f64::total_cmp);
    probabilities.iter().map(|&p| sorted_quantile(&x, p)).collect()
}

pub(crate) fn sorted_quantile(sorted: &[f64], probability: f64) -> f64 {
    let position = probability * sorted.len().saturating_sub(1) as f64;
    match (sorted.get(position.floor() as usize), sorted.get(position.ceil() as usize)) {
        (Some(&below), Some(&above)) if below == above => below,
        (Some(below), Some(above)) => (1.0 - position.fract()) * below + position.fract() * above,
        _ => f64::NAN,
    }
}

impl Evaluator<'_> {
    pub(super) fn summary(&mut self, call: Call, statistic: fn(&[f64]) -> f64) -> Result<Value> {
        let (operands, [named, skip_missing]) = call.variadic(["x", "na.rm"])?;
        flag(skip_missing, true)?;
        if operands.len() + usize::from(named.is_some()) > 1 {
            let advice = "for the least or greatest in each row use pmin() or pmax()";
            return Err(call
                .expr
                .misuse(format!("{}() takes one column; {advice}", call.function)));
        }
        let x = self.sample(call.required(named.or(operands.first().copied()), "x")?)?;
        let learnt = self.recall_numbers(call.expr, 1, || Ok(vec![statistic(&x.values)]))?;
        Ok(Vector::constants(learnt).into())
    }

    pub(super) fn quantile(&mut self, call: Call) -> Result<Value> {
        let [x, probs, skip_missing] = call.bind(["x", "probs", "na.rm"])?;
        flag(skip_missing, true)?;
        let x = self.sample(call.required(x, "x")?)?;
        let quartiles = vec![0.0, 0.25, 0.5, 0.75, 1.0];
        let probabilities = probs.map_or(Ok(quartiles), |probs| self.constants(probs))?;
        if probabilities.iter().any(|p| !(0.0..=1.0).contains(p)) {
            return Err(call.expr.misuse("`probs` should lie between 0 and 1"));
        }
        let present = x.values.iter().copied().filter(|x| !x.is_nan());
        let learn = || Ok(quantiles(present.collect(), &probabilities));
        Ok(Vector::constants(self.recall_numbers(call.expr, probabilities.len(), learn)?).into())
    }

    fn sample(&mut self, expr: &crate::Expr) -> Result<Vector> {
        let x = self.vector(expr)?;
        if self.is_learning() && !x.constant {
            self.check_values(expr, &x.values, false)?;
        }
        Ok(x)
    }
}
