//! The special functions, against the standard library and mpmath.

use std::f64::consts::{FRAC_2_PI, LN_2};

use loglik_distributions::{Real, Standard};
use num_dual::Dual3_64;

use crate::assert_close;

#[test]
fn exponentials_and_logarithms_agree_with_the_standard_library() {
    let sizes =
        (-2200..2200).map(|i| 1.379f64.powi(i)).chain((1..3000).map(|i| 0.2513 * f64::from(i)));
    let specials = [0.0, 1.0, 5e-324, 1e-310, f64::MAX, f64::INFINITY, f64::NAN];
    for x in sizes.chain(specials).flat_map(|x| [x, -x]) {
        let pairs = [
            (Real::exp(x), x.exp()),
            (Real::exp_m1(x), x.exp_m1()),
            (Real::ln(x), x.ln()),
            (Real::ln_1p(x), x.ln_1p()),
            (Real::atan(x), x.atan()),
            (x.ln_1m_exp(), if x < -1.0 { (-x.exp()).ln_1p() } else { (-x.exp_m1()).ln() }),
        ];
        for (function, (found, expected)) in pairs.into_iter().enumerate() {
            let same = found.is_nan() && expected.is_nan() || (found - expected).abs() < 1e-322;
            if !same {
                assert_close(found, expected, 7e-16, (function, x));
            }
        }
    }
}

#[test]
fn ln_gamma_and_three_derivatives() {
    let expected = [
        (
            1e-30,
            [
                69.07755278982137,
                -9.999999999999999e+29,
                9.999999999999998e+59,
                -1.9999999999999995e+90,
            ],
        ),
        (0.02, [3.900804516098376, -50.54478931045618, 2501.598118191868, -250002.27905420522]),
        (0.9, [0.06637623973474295, -0.7549269499470513, 1.9225399594772035, -3.20179704379472]),
        (
            1.4616,
            [-0.12148629003589732, -3.110625123034165e-05, 0.9677007114650835, -0.8855761967999034],
        ),
        (3.5, [1.2009736023470743, 1.103156640645243, 0.3303577561002349, -0.1082040516417274]),
        (7.99, [8.50501160608848, 2.014309222046224, 0.13331424565985758, -0.017746655198676027]),
        (8.0, [8.525161361065415, 2.01564147795561, 0.1331370146940314, -0.017699569195767775]),
        (
            41.0,
            [110.32063971475739, 3.701327374034843, 0.024690103841291028, -0.0006095702718352986],
        ),
        (
            1000000000000000.0,
            [
                3.3538776394910668e+16,
                34.538776394910684,
                1.0000000000000005e-15,
                -1.000000000000001e-30,
            ],
        ),
    ];
    for (x, jet) in expected {
        let found = Dual3_64::from(x).derivative().ln_gamma();
        for (found, expected) in
            [found.re, found.v1, found.v2, found.v3].into_iter().zip::<[f64; 4]>(jet)
        {
            // Both ln Γ and digamma cross zero near 1.5, where only absolute accuracy is possible.
            let size =
                if (0.5..2.5).contains(&x) { expected.abs().max(1.0) } else { expected.abs() };
            assert!((found - expected).abs() < 5e-14 * size, "{found} is not {expected} at {x}");
        }
    }
}

#[test]
fn the_normal_log_tail_and_three_derivatives() {
    let expected = [
        (-1000000.0, [-500000000014.73444, 1000000.000001, -0.999999999999, 1.999999999976e-18]),
        (
            -38.0,
            [-726.5572160188201, 38.02627946657587, -0.9993103402465338, 3.614816327127331e-05],
        ),
        (-4.0, [-10.360101486527292, 4.225607144489471, -0.9533271616025774, 0.017856339307658425]),
        (-0.3, [-0.9621028181688507, 0.9981659688584833, -0.6968855107296497, 0.18398317992442131]),
        (0.0, [-LN_2, 0.7978845608028654, -FRAC_2_PI, 0.21801361414499015]),
        (1.0, [-0.17275377902344988, 0.2875999709391784, -0.3703137142233946, 0.2957181701822712]),
        (
            9.0,
            [
                -1.1285884059538405e-19,
                1.0279773571668915e-18,
                -9.251796214502023e-18,
                8.223818857335131e-17,
            ],
        ),
    ];
    for (z, jet) in expected {
        let found = Standard::Normal.log_tails(Dual3_64::from(z).derivative()).lower;
        for (found, expected) in [found.re, found.v1, found.v2].into_iter().zip(jet) {
            assert_close(found, expected, 2e-14, z);
        }
        assert!((found.v3 - jet[3]).abs() < 1e-15, "{} is not {} at {z}", found.v3, jet[3]);
    }
}
