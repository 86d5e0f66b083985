//! The bivariate normal against mpmath's integral of one variable's density times the other's
//! conditional probability, and its derivatives against differences.

use loglik_distributions::{BivariateNormal, Expansion};

use crate::assert_close;

const OPEN: f64 = f64::INFINITY;

/// The lower limits, the upper limits, the correlation and the log-probability.
const CASES: [([f64; 2], [f64; 2], f64, f64); 20] = [
    ([-OPEN, -OPEN], [0.3, -1.2], 0.5, -2.266768087659422),
    ([-OPEN, -OPEN], [1.5, 2.5], -0.84, -0.07581990839800451),
    ([-OPEN, -OPEN], [-2.0, -2.5], 0.85, -5.367619202167417),
    ([-OPEN, -OPEN], [2.0, -2.0], 0.85, -3.7831843336822177),
    ([-OPEN, -OPEN], [-0.4, -0.3], 0.86, -1.2661308774587325),
    ([-OPEN, -OPEN], [-1.0, -1.001], 0.999999, -1.8428520194716844),
    ([-OPEN, -OPEN], [1.0, -0.5], -0.97, -1.8941635127850456),
    ([-OPEN, -OPEN], [-3.0, -3.0], 0.1, -12.224701210583255),
    ([-OPEN, -OPEN], [-2.0, -2.0], -0.7, -18.73452930078331),
    ([-OPEN, -OPEN], [-8.0, -9.0], 0.6, -50.76166903409734),
    ([-OPEN, -OPEN], [-30.0, 5.0], 0.9, -454.3212439563432),
    ([-OPEN, -OPEN], [-40.0, -40.0], -0.5, -3210.4586098131413),
    ([-OPEN, -OPEN], [-1.0, -1.0], -0.999, -1012.5473311454803),
    ([-OPEN, -OPEN], [-12.0, -12.0], 0.9999, -75.48118715095755),
    ([-0.5, 0.2], [1.0, 0.9], 0.4, -1.9778071734326872),
    ([0.5, -OPEN], [OPEN, -0.3], 0.93, -7.039561239365816),
    ([6.0, 7.0], [6.5, OPEN], 0.3, -38.017207890545215),
    ([-3.0, 2.0], [-2.5, 2.2], 0.8, -31.673557357163123),
    ([0.1, 0.2], [0.101, 0.202], -0.6, -14.79548925557764),
    ([20.0, -21.0], [21.0, -20.0], -0.95, -210.54322358885418),
];

fn at([h, k, rho, a, b]: [f64; 5]) -> Expansion<5> {
    BivariateNormal { rho }.log_probability([a, b], [h, k])
}

#[test]
fn log_probabilities_keep_their_digits_in_the_tails() {
    for case @ (low, high, rho, expected) in CASES {
        assert_close(
            BivariateNormal { rho }.log_probability(low, high).value,
            expected,
            2e-12,
            case,
        );
        let mirrored =
            BivariateNormal { rho: -rho }.log_probability([-high[1], low[0]], [-low[1], high[0]]);
        assert_close(mirrored.value, expected, 2e-12, case);
    }
}

#[test]
fn an_orthant_is_a_rectangle() {
    for case @ (_, [h, k], rho, _) in CASES.into_iter().filter(|case| case.0 == [-OPEN; 2]) {
        let (orthant, rectangle) =
            (BivariateNormal { rho }.log_cdf(h, k), at([h, k, rho, -OPEN, -OPEN]));
        assert_close(orthant.value, rectangle.value, 1e-13, case);
        for a in 0..3 {
            assert_close(orthant.first[a], rectangle.first[a], 1e-12, case);
            (0..3).for_each(|b| {
                assert_close(orthant.second[a][b], rectangle.second[a][b], 1e-9, case)
            });
        }
    }
}

#[test]
fn derivatives_match_differences() {
    for case @ ([a, b], [h, k], rho, _) in CASES {
        let (point, exact) = ([h, k, rho, a, b], at([h, k, rho, a, b]));
        let root = |i: usize| exact.second[i][i].abs().sqrt() + 1.0;
        for i in (0..5).filter(|&i| point[i].is_finite()) {
            let step = if i == 2 {
                1e-4 * (1.0 - rho.abs())
            } else {
                1e-3 * (1.0 / root(i)).min((1.0 - rho.abs()).sqrt())
            };
            let [above, below] = [step, -step].map(|step| {
                let mut moved = point;
                moved[i] += step;
                at(moved)
            });
            let slope = (above.value - below.value) / (2.0 * step);
            assert!((slope - exact.first[i]).abs() < 1e-5 * (slope.abs() + 1.0), "{i} of {case:?}");
            for j in 0..5 {
                let bend = (above.first[j] - below.first[j]) / (2.0 * step);
                let error = (bend - exact.second[i][j]).abs();
                assert!(error < 1e-4 * root(i) * root(j), "{i}, {j} of {case:?}");
            }
        }
    }
}

#[test]
fn the_cells_of_a_table_sum_to_one() {
    let cuts = [-OPEN, -4.5, -1.0, 0.3, 2.0, 5.0, OPEN];
    for rho in [-0.999, -0.86, -0.85, -0.3, 0.0, 0.6, 0.85, 0.86, 0.999_999_9] {
        let cells = cuts
            .windows(2)
            .flat_map(|x| cuts.windows(2).map(move |y| [x[1], y[1] + 0.2, rho, x[0], y[0] + 0.2]));
        assert_close(cells.map(|cell| at(cell).value.exp()).sum(), 1.0, 1e-14, rho);
    }
    assert!(BivariateNormal { rho: 1.0 }.log_cdf(0.0, 1.0).value.is_nan());
    assert_eq!(at([0.0, 1.0, 0.5, 0.0, 0.0]).value, -OPEN);
}
