//! Wald, likelihood-ratio and score tests of equations and of a formula's terms.

mod equations;
mod refitted;
mod restrictions;
mod terms;
mod types;
mod wald;

use loglik_likelihood::{Estimator, Result, wald::joint_p};

use equations::Equations;
pub use types::{Hypothesis, TermsType, Test, TestKind, Tests};

use crate::Inference;

impl Inference<'_> {
    /// Tests a hypothesis from the estimate and its covariance alone.
    pub fn wald_test(&self, hypothesis: &Hypothesis) -> Result<Tests> {
        let covariance = self.covariance("a test")?;
        let mut notes = Vec::new();
        let tests = match hypothesis {
            Hypothesis::Joint(texts) => {
                let equations = Equations::parse(self, texts, &mut notes)?;
                vec![wald::of_equations(self, covariance, &equations)?]
            }
            Hypothesis::Terms(kind) => {
                let test = |term: &_| Ok(wald::of_term(self, covariance, term));
                terms::test_each(self, *kind, test, &mut notes)?
            }
        };
        Ok(Tests { kind: TestKind::Wald, tests, notes })
    }

    /// Tests a hypothesis in any way. `estimator` holds the rows of this very fit.
    pub fn test(
        &self,
        hypothesis: &Hypothesis,
        kind: TestKind,
        estimator: &dyn Estimator,
    ) -> Result<Tests> {
        if kind == TestKind::Wald {
            return self.wald_test(hypothesis);
        }
        let refitting = self.refitting(estimator, &format!("--kind {kind}"), "use --kind wald")?;
        let (tester, mut notes) = (refitted::Tester { refitting, kind }, Vec::new());
        let tests = match hypothesis {
            Hypothesis::Joint(texts) => {
                let equations = Equations::parse(self, texts, &mut notes)?;
                // The Wald test refuses equations that repeat each other, and estimates a single one.
                let wald = wald::of_equations(self, self.covariance("a test")?, &equations)?;
                vec![Test { difference: wald.difference, ..tester.of_equations(&equations)? }]
            }
            Hypothesis::Terms(kind) => {
                tester.check_coefficients()?;
                terms::test_each(self, *kind, |term| tester.of_term(term), &mut notes)?
            }
        };
        Ok(Tests { kind, tests, notes })
    }
}

impl Test {
    /// The test of a statistic on the chi-squared scale, as F if a denominator's `df` is given.
    pub(crate) fn new(term: String, chi_squared: f64, df: f64, denominator: Option<f64>) -> Self {
        let (chi_squared, denominator) =
            (chi_squared.max(0.0), denominator.filter(|x| x.is_finite()));
        let p_value = joint_p(chi_squared, df, denominator);
        let statistic = if denominator.is_some() { chi_squared / df } else { chi_squared };
        Self {
            term,
            statistic: Some(statistic).filter(|x| x.is_finite()),
            df,
            df_denominator: denominator,
            p_value: Some(p_value).filter(|x| x.is_finite()),
            difference: None,
        }
    }
}
