//! Summaries of a column, which skip missing values and are kept for new rows.

use super::value::{Value, Vector};
use super::{Evaluator, Sample};
use crate::arguments::{Call, flag};
use crate::error::Result;

impl<'a> Evaluator<'a> {
    pub(super) fn summary(&mut self, call: Call, statistic: fn(Sample) -> f64) -> Result<Value> {
        let (operands, [named, skip_missing]) = call.variadic(["x", "na.rm"])?;
        flag(skip_missing, true)?;
        if operands.len() + usize::from(named.is_some()) > 1 {
            let advice = "for the least or greatest in each row use pmin() or pmax()";
            return Err(call
                .expr
                .misuse(format!("{}() takes one column; {advice}", call.function)));
        }
        let x = self.summarised(call.required(named.or(operands.first().copied()), "x")?)?;
        let sample = self.sample_of(&x);
        let learnt = self.recall_numbers(call.expr, 1, || Ok(vec![statistic(sample)]))?;
        Ok(Vector::constants(learnt).into())
    }

    pub(super) fn quantile(&mut self, call: Call) -> Result<Value> {
        let [x, probs, skip_missing] = call.bind(["x", "probs", "na.rm"])?;
        flag(skip_missing, true)?;
        let x = self.summarised(call.required(x, "x")?)?;
        let quartiles = vec![0.0, 0.25, 0.5, 0.75, 1.0];
        let probabilities = probs.map_or(Ok(quartiles), |probs| self.constants(probs))?;
        if probabilities.iter().any(|p| !(0.0..=1.0).contains(p)) {
            return Err(call.expr.misuse("`probs` should lie between 0 and 1"));
        }
        let sample = self.sample_of(&x);
        let learn = || Ok(sample.quantiles(&probabilities));
        Ok(Vector::constants(self.recall_numbers(call.expr, probabilities.len(), learn)?).into())
    }

    /// Constants belong to no row, and so have no frequency.
    fn sample_of<'x>(&self, x: &'x Vector) -> Sample<'x>
    where
        'a: 'x,
    {
        Sample::new(&x.values, self.table.frequency().filter(|_| !x.constant))
    }

    fn summarised(&mut self, expr: &crate::Expr) -> Result<Vector> {
        let x = self.vector(expr)?;
        if self.is_learning() && !x.constant {
            self.check_values(expr, &x.values, false)?;
        }
        Ok(x)
    }
}
