//! No hypothesis, constraint, variance or written likelihood causes a panic.
//!
//! The cases are seeded. To fuzz, raise `PROPTEST_CASES` and vary `PROPTEST_RNG_SEED`.

use std::sync::LazyLock;

use loglik::inference::{Hypothesis, TestKind};
use loglik::likelihood::CustomSpec;
use loglik::{Fitted, Kind, Method, Spec, Table};
use proptest::prelude::*;

use crate::{example, with};

static CARS: LazyLock<Table> =
    LazyLock::new(|| example("mtcars").select(&[0, 2, 4, 6, 14, 17, 19, 24, 27, 30]));
static MODEL: LazyLock<Fitted> = LazyLock::new(|| spec().method(Method::Ml).fit(&CARS).unwrap());

fn spec() -> Spec {
    Spec::new("mpg ~ wt + factor(am)").family(Kind::Gamma)
}

fn expression(names: &'static [&str]) -> impl Strategy<Value = String> {
    let constants = prop::sample::select(
        &["0", "1", "2", "0.5", "1e308", "1e-320", "Inf", "NA", "TRUE", "'a'"][..],
    );
    let leaf = prop_oneof![3 => prop::sample::select(names), 2 => constants].prop_map(String::from);
    leaf.prop_recursive(4, 12, 2, |inner| {
        let operator = prop::sample::select(
            &["+", "-", "*", "/", "^", "+", "*", "<", "==", "&", ":", "%%", ","][..],
        );
        let function = prop::sample::select(
            &["", "", "-", "log", "exp", "sqrt", "abs", "pnorm", "lgamma", "dnorm", "c"][..],
        );
        prop_oneof![
            (inner.clone(), operator, inner.clone())
                .prop_map(|(a, operator, b)| format!("{a} {operator} {b}")),
            (function, inner).prop_map(|(function, a)| format!("{function}({a})")),
        ]
    })
}

fn relation() -> impl Strategy<Value = String> {
    let side = || expression(&["wt", "`factor(am)[1]`", "`(Intercept)`", "shape"]);
    (side(), prop::sample::select(&["=", "=", ">=", "<="][..]), side())
        .prop_map(|(a, sign, b)| format!("{a} {sign} {b}"))
}

/// A result may be a refusal, but never a fault of the system's.
fn is_handled<T>(result: loglik::Result<T>) -> bool {
    result.err().is_none_or(|error| !error.is_io() && !error.to_string().is_empty())
}

proptest! {
    #![proptest_config(loglik_tests::seeded(60))]

    #[test]
    fn any_hypothesis_or_constraint(relations in prop::collection::vec(relation(), 1..3)) {
        for kind in [TestKind::Wald, TestKind::Lr, TestKind::Score] {
            prop_assert!(is_handled(MODEL.test(&Hypothesis::Joint(relations.clone()), kind, Some(&CARS))));
        }
        prop_assert!(is_handled(with(spec(), |spec| spec.settings.constraints = relations).fit(&CARS)));
    }

    #[test]
    fn any_written_likelihood(text in expression(&["a", "b", "wt", "mpg"]), is_mean: bool) {
        let expression = if is_mean { format!("mpg ~ normal(a + {text}, b)") } else { format!("a * b + {text}") };
        let mut spec = Spec::custom(CustomSpec::new(expression));
        (spec.settings.start, spec.settings.starts) = (vec![("a".into(), 1.0), ("b".into(), 2.0)], Some(2));
        prop_assert!(is_handled(spec.fit(&CARS).map(|model| model.to_string())));
    }

    #[test]
    fn any_variance(text in expression(&["mu"])) {
        let spec = with(spec().method(Method::Quasi), |spec| (spec.variance, spec.settings.starts) = (Some(text), Some(1)));
        prop_assert!(is_handled(spec.fit(&CARS).map(|model| model.to_string())));
    }
}
