//! The user's variance function, compiled as a custom likelihood is.

use std::cell::RefCell;
use std::sync::Arc;

use loglik_formula::Expr;

use super::compiler::{Program, Registers};
use super::language;
use crate::Result;

/// The most means that go through the program together: the nodes of one rule of quadrature.
const RUN: usize = 16;

thread_local! {
    /// The registers of the program that this thread ran last. A quadrature calls it millions of
    /// times on a few means each, so a call must take no memory.
    static LAST: RefCell<Option<(Arc<Program>, Registers)>> = const { RefCell::new(None) };
}

/// `variance`, an expression in `mu`, as a function that replaces each mean in a slice by its value.
pub(crate) fn compile_variance(
    variance: &Expr,
) -> Result<impl Fn(&mut [f64]) + Send + Sync + use<>> {
    let (graph, output) = language::function_of(variance, "mu")?;
    let program = Arc::new(Program::new(&graph, &[output]));
    Ok(move |means: &mut [f64]| {
        LAST.with_borrow_mut(|last| {
            let registers = match last {
                Some((other, registers)) if Arc::ptr_eq(other, &program) => registers,
                _ => &mut last.insert((program.clone(), program.registers(&[], RUN))).1,
            };
            means.chunks_mut(RUN).for_each(|run| program.replace(registers, run));
        });
    })
}

#[cfg(test)]
mod tests {
    use loglik_table::Table;

    use super::*;

    #[test]
    fn a_variance_agrees_with_its_column_however_calls_alternate() {
        let means: Vec<f64> = (1..40).map(|i| 0.1 * f64::from(i)).collect();
        let table = Table::new([("mu", means.clone().into())]).unwrap();
        let cases = [
            "mu + mu^2 / 2 + sqrt(mu) * log(1 + mu)^1.5",
            "mu",
            "2 * pi",
            "1 + trunc(2 - mu)^2 + plogis(mu) + qlogis(mu / 5)^2 + tanh(mu)",
            "ifelse(mu > 1, mu^3, pmax(mu, 0.5))",
        ]
        .map(|text| Expr::parse(text).unwrap())
        .map(|expr| (compile_variance(&expr).unwrap(), expr.evaluate(&table).unwrap()));
        for (variance, column) in cases.iter().chain(&cases) {
            for count in [1, 39, 4] {
                let mut values = means[..count].to_vec();
                variance(&mut values);
                for (got, want) in values.iter().zip(column.numbers().unwrap().values().iter()) {
                    assert!((got - want).abs() <= 1e-14 * want, "{got} is not {want}");
                }
            }
        }
    }

    #[test]
    fn a_variance_depends_on_its_own_mean_alone() {
        for (text, part) in [("mu + x", "`x`"), ("mu / mean(mu)", "mean(mu)"), ("ln(mu)", "ln")] {
            let refusal = compile_variance(&Expr::parse(text).unwrap()).err().unwrap().to_string();
            assert!(refusal.contains(part), "{refusal}");
        }
    }
}
