//! Every family with every link and wrapper that it takes, each at a typical point.

use std::sync::Arc;

use loglik_families::{
    Censoring, Derivatives, Family, FamilySpec, Kind, Role, Rows, Support, Weights, ZeroPart,
};

pub(crate) struct Case {
    pub(crate) label: String,
    pub(crate) family: Arc<dyn Family>,
    pub(crate) eta: Vec<f64>,
    pub(crate) weight: f64,
}

fn specs(kind: Kind) -> Vec<FamilySpec> {
    let plain = FamilySpec { levels: 4, ..FamilySpec::new(kind) };
    let mut all: Vec<_> = kind.links().iter().map(|&link| plain.clone().with_link(link)).collect();
    let (low, high) =
        if matches!(kind, Kind::Poisson | Kind::Negbin) { (1.0, 4.0) } else { (0.2, 0.8) };
    let limits = [(Some(low), None), (None, Some(high)), (Some(low), Some(high))];
    let limits = limits.map(|(below, above)| Censoring::Limits { below, above });
    all.extend(limits.map(|censoring| FamilySpec { censoring, ..plain.clone() }));
    all.push(FamilySpec { power: Some(1.3), ..plain.clone() });
    for zero in [None, Some(ZeroPart::Inflated), Some(ZeroPart::Hurdle)] {
        // Only a latent scale changes the family; any other is a predictor already.
        let latent = matches!(kind, Kind::Binomial | Kind::Ordinal);
        all.extend(latent.then(|| FamilySpec { zero, scale: true, ..plain.clone() }));
        all.extend(zero.map(|_| FamilySpec { zero, ..plain.clone() }));
    }
    all
}

impl Case {
    pub(crate) fn new(label: String, family: Arc<dyn Family>) -> Self {
        let properties = family.properties();
        let mean = if properties.support == Support::Count { 2.5 } else { 0.4 };
        let typical =
            |predictor: &loglik_families::Predictor| match (predictor.role, predictor.name) {
                (Role::Mean, _) => family.link().apply(mean),
                (Role::Level(k), _) => 0.7 - 0.5 * k as f64,
                (Role::Threshold(k), _) => 0.9 * k as f64 - 1.0,
                (_, "df") => 2.5,
                (_, "shape" | "theta") => 0.8,
                (_, "phi") if properties.name == "beta" => 2.0,
                (_, "sigma") => -1.6,
                _ => -0.6,
            };
        let eta = family.predictors().iter().map(typical).collect();
        let weight = if properties.weights == Weights::Trials { 6.0 } else { 1.5 };
        Self { label, family, eta, weight }
    }

    /// Runs `work` with the predictors repeated for `rows` rows.
    pub(crate) fn block<T>(eta: &[f64], rows: usize, work: impl FnOnce(&[&[f64]]) -> T) -> T {
        let columns: Vec<Vec<f64>> = eta.iter().map(|&eta| vec![eta; rows]).collect();
        work(&columns.iter().map(Vec::as_slice).collect::<Vec<_>>())
    }

    pub(crate) fn evaluate(&self, y: &[f64], eta: &[f64], order: usize) -> Derivatives {
        let (mut out, weight) = (Derivatives::default(), vec![self.weight; y.len()]);
        let rows = Rows { y, upper: None, weight: Some(&weight) };
        Self::block(eta, y.len(), |eta| self.family.evaluate(rows, eta, order, &mut out));
        out
    }

    pub(crate) fn mean(&self, eta: &[f64], order: usize) -> Derivatives {
        let mut out = Derivatives::default();
        Self::block(eta, 1, |eta| self.family.mean(eta, Some(&[self.weight]), order, &mut out));
        out
    }

    pub(crate) fn variance(&self) -> f64 {
        let mut out = [0.0];
        Self::block(&self.eta, 1, |eta| self.family.variance(eta, Some(&[self.weight]), &mut out));
        out[0]
    }

    /// Responses from both tails and the middle.
    pub(crate) fn responses(&self) -> Vec<f64> {
        let quantile = |p| self.family.quantile(p, &self.eta, self.weight);
        let given = [0.02, 0.3, 0.7, 0.98].into_iter().map(quantile).collect::<Option<_>>();
        let least = if self.family.properties().support == Support::Positive { 0.01 } else { 0.0 };
        given.unwrap_or(vec![least, 0.25, 1.0])
    }

    /// What the weight multiplies the log-density by.
    pub(crate) fn multiplier(&self) -> f64 {
        if self.family.properties().weights == Weights::Multiplier { self.weight } else { 1.0 }
    }
}

pub(crate) fn likelihoods() -> Vec<Case> {
    let specs = Kind::ALL.into_iter().flat_map(specs);
    specs.filter_map(|spec| Some(Case::new(format!("{spec:?}"), spec.build().ok()?))).collect()
}

pub(crate) fn quasi() -> Vec<Case> {
    let powers =
        [0.5, 2.5].map(|power| FamilySpec { power: Some(power), ..FamilySpec::new(Kind::Tweedie) });
    let specs = Kind::ALL.into_iter().flat_map(specs).chain(powers);
    specs
        .filter_map(|spec| Some(Case::new(format!("quasi {spec:?}"), spec.build_quasi().ok()?)))
        .collect()
}

pub(crate) fn all() -> impl Iterator<Item = Case> {
    likelihoods().into_iter().chain(quasi())
}

#[track_caller]
pub(crate) fn assert_close(found: f64, expected: f64, tolerance: f64, label: impl std::fmt::Debug) {
    let close = (found - expected).abs() <= tolerance * (1.0 + expected.abs());
    assert!(close || found == expected, "{found} is not {expected}: {label:?}");
}

/// Checks each derivative of `function` against central differences of the one below it.
pub(crate) fn assert_derivatives(
    label: &str,
    eta: &[f64],
    function: impl Fn(&[f64], usize) -> Derivatives,
) {
    const STEP: f64 = 2e-6;
    let exact = function(eta, 3);
    let mut lower = vec![vec![]];
    lower.extend((0..eta.len()).flat_map(|k| (0..=k).map(move |l| vec![k, l]).chain([vec![k]])));
    for order in 0..3 {
        let found = function(eta, order);
        for indices in lower.iter().filter(|indices| indices.len() <= order) {
            let pairs = found.get(indices).iter().zip(exact.get(indices));
            pairs.for_each(|(&a, &b)| assert_close(a, b, 1e-11, (label, order, indices)));
        }
    }
    for k in 0..eta.len() {
        let [below, above] = [-STEP, STEP].map(|step| {
            let mut moved = eta.to_vec();
            moved[k] += step;
            function(&moved, 2)
        });
        for indices in &lower {
            let higher = [indices.as_slice(), &[k]].concat();
            for row in 0..exact.rows() {
                assert!(exact.value()[row].is_finite(), "{label}: row {row}");
                let slope = (above.get(indices)[row] - below.get(indices)[row]) / (2.0 * STEP);
                assert_close(exact.get(&higher)[row], slope, 1e-6, (label, &higher, row));
            }
        }
    }
}
