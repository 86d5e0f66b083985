//! Expectations over one row's response, by summation or quadrature, for any family.
//!
//! A continuous part is mapped to the whole line and taken by the trapezoid rule after a sinh
//! substitution, which suits light and heavy tails alike (Takahasi and Mori 1974).

use loglik_blocks::map_distinct;
use loglik_distributions::Tails;

use crate::{Derivatives, Family, Rows, Support, Weights, derivatives::each_index, engine::chain};

const STEP: f64 = 1.0 / 16.0;
const STEPS: i32 = 88;
/// The steps at which a side may end, if the logarithm of the probability there is below [`LN_SPENT`].
const PROBES: [i32; 7] = [40, 48, 56, 64, 80, 96, 128];
const LN_SPENT: f64 = -120.0;

/// The logarithm of the probability that a sum leaves out at each end.
const LN_NEGLECTED: f64 = -32.0;

/// So few outcomes are quicker to list than to search for the likely ones.
const FEW_TRIALS: f64 = 32.0;

/// Responses, each with the width or the number of values that it stands for.
type Nodes = Vec<(f64, f64)>;

/// Responses and their probabilities.
pub(crate) fn outcomes<F: Family + ?Sized>(
    family: &F,
    eta: &[f64],
    weight: f64,
) -> Option<(Vec<f64>, Vec<f64>)> {
    let properties = family.properties();
    let ((low, high), (below, above)) = (properties.support.range(), properties.censoring.limits());
    let own_weight = match properties.weights {
        Weights::Multiplier => 1.0,
        Weights::Trials => trials(Support::Proportion, weight),
        Weights::Precision => weight,
    };
    let mut values = Derivatives::default();
    let nodes = match properties.support.levels() {
        Some(levels) => (0..levels).map(|level| (level as f64, 1.0)).collect(),
        None if properties.support.is_discrete() => whole_numbers(family, eta, weight)?,
        None => continuum(family, (low.max(below), high.min(above)), (eta, weight), |y| {
            evaluate_at(family, &[y], eta, own_weight, 0, &mut values);
            values.value()[0]
        })?,
    };
    let (y, widths): (Vec<f64>, Vec<f64>) = nodes.into_iter().unzip();
    evaluate_at(family, &y, eta, own_weight, 0, &mut values);
    let masses = values.value().iter().zip(widths).map(|(value, width)| value.exp() * width);
    let (y, mut masses): (Vec<f64>, Vec<f64>) =
        y.into_iter().zip(masses).filter(|m| m.1 > 0.0).unzip();
    let total: f64 = masses.iter().sum();
    masses.iter_mut().for_each(|mass| *mass /= total);
    Some((y, masses))
}

/// How many steps of a discrete response make 1.
pub(crate) fn trials(support: Support, weight: f64) -> f64 {
    if support == Support::Proportion && weight.fract() == 0.0 { weight } else { 1.0 }
}

/// Evaluates several responses at one row's predictors.
pub(crate) fn evaluate_at<F: Family + ?Sized>(
    family: &F,
    y: &[f64],
    eta: &[f64],
    weight: f64,
    order: usize,
    out: &mut Derivatives,
) {
    let repeated: Vec<Vec<f64>> = eta.iter().map(|&eta| vec![eta; y.len()]).collect();
    let eta: Vec<&[f64]> = repeated.iter().map(Vec::as_slice).collect();
    let weights = (weight != 1.0).then(|| vec![weight; y.len()]);
    family.evaluate(Rows { y, upper: None, weight: weights.as_deref() }, &eta, order, out);
}

/// Every likely value; where there are thousands, three from each short run.
fn whole_numbers<F: Family + ?Sized>(family: &F, eta: &[f64], weight: f64) -> Option<Nodes> {
    let trials = trials(family.properties().support, weight);
    if family.properties().support == Support::Proportion && trials <= FEW_TRIALS {
        return Some((0..=trials as u32).map(|count| (f64::from(count) / trials, 1.0)).collect());
    }
    let at = |tails| Some((family.quantile_at(tails, eta, weight)? * trials - 1e-6).ceil());
    // The least value is always taken, since a zero part can put it far from the rest.
    let below = family.properties().censoring.limits().0.max(0.0);
    let (least, at_least) = (below.floor(), family.tails(below, eta, weight)?);
    let beyond = Tails::from_ln_lower(LN_NEGLECTED + at_least.upper);
    let first = if at_least.lower < LN_NEGLECTED { at(beyond)? } else { least };
    let (last, mut next) = (at(beyond.swapped())?.min(1e15), first.max(least + 1.0));
    let longest = (last - next) / 250.0;
    let mut nodes = vec![(least, 1.0)];
    while next <= last {
        let half = (0.5 * longest.min(next / 50.0).min(last - next - 1.0)).floor().max(0.0);
        nodes.extend(run(next + half, half).map(|(count, weight)| (count / trials, weight)));
        next += 2.0 * half + 1.0;
    }
    Some(nodes)
}

/// A rule for the sum over the whole numbers within `half` of `middle`: exact for cubics, with the
/// nodes nearest to Gauss's.
fn run(middle: f64, half: f64) -> impl Iterator<Item = (f64, f64)> {
    let length = 2.0 * half + 1.0;
    let offset = (0.15f64.sqrt() * length).round().max(1.0);
    let side = length * half * (half + 1.0) / (6.0 * offset * offset);
    let nodes = [(middle - offset, side), (middle, length - 2.0 * side), (middle + offset, side)];
    nodes.into_iter().filter(|node| node.1 > 0.0)
}

/// The ends that have a probability of their own, and a rule for what lies between.
fn continuum<F: Family + ?Sized>(
    family: &F,
    (low, high): (f64, f64),
    (eta, weight): (&[f64], f64),
    mut ln_density: impl FnMut(f64) -> f64,
) -> Option<Nodes> {
    let (left, right) = (family.tails(low, eta, weight)?, family.tails_before(high, eta, weight)?);
    let ends = [(low, left.lower), (high, right.upper)];
    let mut nodes: Nodes =
        ends.iter().filter(|end| end.1.is_finite()).map(|e| (e.0, 1.0)).collect();
    let to_line = |y: f64| match (low.is_finite(), high.is_finite()) {
        (true, true) => ((y - low) / (high - y)).ln(),
        (true, false) => (y - low).ln(),
        (false, true) => -(high - y).ln(),
        (false, false) => y,
    };
    let from_line = |t: f64| match (low.is_finite(), high.is_finite()) {
        (true, true) => {
            (low + (high - low) / (1.0 + (-t).exp()), (high - low) / (2.0 + 2.0 * t.cosh()))
        }
        (true, false) => (low + t.exp(), t.exp()),
        (false, true) => (high - (-t).exp(), (-t).exp()),
        (false, false) => (t, 1.0),
    };
    let between = left.log_probability_up_to(right).exp();
    let quartile = |share: f64| {
        let lower = (left.lower.exp() + share * between).ln();
        let upper = (right.upper.exp() + (1.0 - share) * between).ln();
        family.quantile_at(Tails { lower, upper }, eta, weight).map(to_line)
    };
    let (first, third) = (quartile(0.25)?, quartile(0.75)?);
    let (centre, spread) = (0.5 * (first + third), 0.5 * (third - first));
    // On the whole line a tail may fall only as a power, so the rule goes further out.
    let steps = if low.is_finite() && high.is_finite() { STEPS } else { 3 * STEPS };
    // A density that is spread over many orders of magnitude may still end within one.
    let parts = if low.is_finite() || high.is_finite() {
        (spread / 2.0).clamp(1.0, 16.0).ceil()
    } else {
        1.0
    };
    let (stride, parts) = (STEP / parts, parts as i32);
    let node = |step: i32| {
        let t = stride * f64::from(step);
        let (y, slope) = from_line(centre + spread * t.sinh());
        (y > low && y < high).then(|| (y, stride * spread * t.cosh() * slope))
    };
    // Far out a density may be a long series, so each side ends where nothing is left.
    let [below, above] = [-1, 1].map(|side| {
        let is_spent = |step: &i32| {
            node(side * step * parts).is_none_or(|(y, width)| ln_density(y) + width.ln() < LN_SPENT)
        };
        PROBES.into_iter().find(is_spent).map_or(steps, |step| step.min(steps))
    });
    nodes.extend((-below * parts..=above * parts).filter_map(node));
    Some(nodes)
}

/// What `expect` makes of each row's possible responses: their derivatives up to `order`, and their
/// probabilities. It may read the `further` columns too. A weight that multiplies is left out.
pub fn over_outcomes<F: Family + ?Sized, T: Clone + Send>(
    family: &F,
    (eta, weight): (&[&[f64]], Option<&[f64]>),
    (order, further): (usize, &[&[f64]]),
    expect: impl Fn(usize, &Derivatives, &[f64]) -> T + Sync,
) -> Vec<Option<T>> {
    let weight = weight.filter(|_| family.properties().weights != Weights::Multiplier);
    map_distinct(eta[0].len(), &[eta, weight.as_slice(), further].concat(), |row| {
        let (eta, weight) =
            (Vec::from_iter(eta.iter().map(|eta| eta[row])), weight.map_or(1.0, |all| all[row]));
        let ((y, masses), mut derivatives) =
            (family.outcomes(&eta, weight)?, Derivatives::default());
        evaluate_at(family, &y, &eta, weight, order, &mut derivatives);
        Some(expect(row, &derivatives, &masses))
    })
}

/// The expected second derivatives, as minus the expected products of the scores.
pub(crate) fn expected<F: Family + ?Sized>(
    family: &F,
    rows: Rows,
    eta: &[&[f64]],
    out: &mut Derivatives,
) {
    let pairs = || (0..eta.len()).flat_map(|k| (0..=k).map(move |l| [k, l]));
    let of_rows = over_outcomes(family, (eta, rows.weight), (1, &[]), |_, scores, masses| {
        let expect = |[k, l]: [usize; 2]| {
            let products = masses.iter().zip(scores.first(k)).zip(scores.first(l));
            -products.map(|((p, a), b)| p * a * b).sum::<f64>()
        };
        Vec::from_iter(pairs().map(expect))
    });
    out.reset(rows.len(), eta.len(), 2);
    for (place, pair) in pairs().enumerate() {
        for (out, own) in out.get_mut(&pair).iter_mut().zip(&of_rows) {
            *out = own.as_ref().map_or(0.0, |own| own[place]);
        }
    }
    let multiplies = family.properties().weights == Weights::Multiplier;
    chain::multiply(out, rows.weight.filter(|_| multiplies));
}

/// Minus the products of each row's scores: an unbiased estimate of its expected second derivatives.
pub(crate) fn score_products<F: Family + ?Sized>(
    family: &F,
    rows: Rows,
    eta: &[&[f64]],
    out: &mut Derivatives,
) {
    let multiplies = family.properties().weights == Weights::Multiplier;
    out.with_spare(|out, scores| {
        let weight = rows.weight.filter(|_| !multiplies);
        family.evaluate(Rows { weight, ..rows }, eta, 1, scores);
        out.reset(rows.len(), eta.len(), 2);
        each_index(eta.len(), 2, |indices| {
            if let &[k, l] = indices {
                chain::add_product(out.get_mut(indices), -1.0, [scores.first(k), scores.first(l)]);
            }
        });
    });
    chain::multiply(out, rows.weight.filter(|_| multiplies));
}
