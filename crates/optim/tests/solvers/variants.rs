//! Penalties with their own step, estimating equations, and roots.

use loglik_linalg::Matrix;
use loglik_optim::{
    Constraint, Equations, Objective, Options, Order, Status, Step, Sums, Update, find_root,
    find_root_from, maximise, maximise_penalised, solve_equations,
};

use crate::problems::{Logit, assert_close};

struct Lasso(f64);

impl Step for Lasso {
    fn penalty(&self, theta: &[f64]) -> f64 {
        self.0 * theta.iter().map(|x| x.abs()).sum::<f64>()
    }

    fn propose(&mut self, theta: &[f64], sums: &Sums) -> Vec<f64> {
        let (information, mut target) = (sums.information.as_ref().unwrap(), theta.to_vec());
        for j in (0..theta.len()).cycle().take(400) {
            let moved = (0..theta.len()).map(|k| information[(j, k)] * (target[k] - theta[k]));
            let pull = sums.gradient[j] - moved.sum::<f64>() + information[(j, j)] * target[j];
            target[j] = (pull.abs() - self.0).max(0.0).copysign(pull) / information[(j, j)];
        }
        target
    }
}

#[test]
fn a_lasso_ends_with_exact_zeros_and_balanced_slopes() {
    let logit = Logit::drawn(300, &[3.0, 1e-3, 2.0], 1);
    let solution =
        maximise_penalised(&logit, &mut Lasso(4.0), &[5.0; 4], &Options::default()).unwrap();
    assert_eq!((solution.status, solution.theta[2]), (Status::Converged, 0.0));
    let sums = logit.evaluate(&solution.theta, Order::Gradient);
    assert_close(&[sums.gradient[1], sums.gradient[3]], &[4.0, 4.0], 1e-8);
    assert_close(&[solution.value], &[sums.value - Lasso(4.0).penalty(&solution.theta)], 1e-12);
}

/// A logit that understates its curvature in one coefficient, so that plain steps swing about the maximum.
struct Misjudged(Logit);

impl Objective for Misjudged {
    fn dimension(&self) -> usize {
        self.0.dimension()
    }

    fn evaluate(&self, theta: &[f64], order: Order) -> Sums {
        let mut sums = self.0.evaluate(theta, order);
        sums.information.iter_mut().for_each(|information| information[(1, 1)] *= 0.6);
        sums
    }
}

#[test]
fn an_approximate_information_is_corrected_near_the_maximum() {
    let objective = Misjudged(Logit::drawn(300, &[1.0, 1.0], 1));
    let exact = maximise(&objective.0, &[0.0; 3], &Options::default()).unwrap();
    let [plain, corrected] = [false, true].map(|approximate| {
        maximise(&objective, &[0.0; 3], &Options { approximate, ..Options::default() }).unwrap()
    });
    assert_close(&corrected.theta, &exact.theta, 1e-6);
    assert!(corrected.converged() && 2 * corrected.iterations < plain.iterations);
}

#[test]
fn a_rough_climb_keeps_its_value_and_still_tells_divergence() {
    let (logit, rough) = (Logit::drawn(300, &[1.0, 1.0], 1), Options::default().roughly(1e-4));
    let [exact, found] =
        [&Options::default(), &rough].map(|options| maximise(&logit, &[0.0; 3], options).unwrap());
    assert!(found.converged() && found.iterations < exact.iterations);
    assert!((found.value - exact.value).abs() < 1e-6);
    let rows = [(0.0, 1.0), (0.0, 0.0), (1.0, 0.0), (1.0, 0.0)];
    let separated = Logit::new(rows.map(|(x, y)| (vec![1.0, x], y)).to_vec());
    for start in [0.0, -15.0] {
        assert_eq!(maximise(&separated, &[0.0, start], &rough).unwrap().status, Status::Diverging);
    }
}

struct Scores<'a>(&'a Logit);

impl Equations for Scores<'_> {
    fn dimension(&self) -> usize {
        self.0.dimension()
    }

    fn update(&self, theta: &[f64]) -> Option<Update> {
        let Sums { gradient, information, .. } = self.0.evaluate(theta, Order::Hessian);
        Some(Update::Scoring { score: gradient, sensitivity: information? })
    }
}

#[test]
fn score_equations_give_the_maximum_from_near_and_far() {
    let logit = Logit::drawn(200, &[1.0, 1e4], 2);
    for constraints in [vec![], vec![Constraint::bound(3, 1, -1.0, 0.2)]] {
        let options = Options { constraints, ..Options::default() };
        let maximum = maximise(&logit, &[0.0; 3], &options).unwrap();
        for start in [0.0, 3.0, -8.0] {
            let solution =
                solve_equations(&mut Scores(&logit), &[start, 0.0, 0.0], &options).unwrap();
            assert_eq!((solution.status, &solution.active), (Status::Converged, &maximum.active));
            assert_close(&solution.theta, &maximum.theta, 1e-8);
        }
    }
    let separated = Logit::new(vec![(vec![1.0], 1.0); 4]);
    let solution = solve_equations(&mut Scores(&separated), &[0.0], &Options::default()).unwrap();
    assert_eq!(solution.status, Status::Diverging);
}

/// theta = 0.1 + 0.95 nuisance, where the nuisance is the last theta: slow to reach 2.
struct Slow {
    nuisance: f64,
    accelerate: bool,
}

impl Equations for Slow {
    fn dimension(&self) -> usize {
        1
    }

    fn refresh(&mut self, theta: &[f64]) -> bool {
        self.nuisance = theta[0];
        true
    }

    fn update(&self, theta: &[f64]) -> Option<Update> {
        let score = vec![0.1 + 0.95 * self.nuisance - theta[0]];
        Some(Update::Scoring { score, sensitivity: Matrix::identity(1) })
    }

    fn accelerate(&self) -> bool {
        self.accelerate
    }
}

#[test]
fn extrapolation_shortens_a_slow_alternation() {
    let options = Options { max_iterations: 1000, ..Options::default() };
    let [quick, slow] = [true, false].map(|accelerate| {
        solve_equations(&mut Slow { nuisance: 0.0, accelerate }, &[0.0], &options).unwrap()
    });
    assert_close(&[quick.theta[0], slow.theta[0]], &[2.0, 2.0], 1e-5);
    assert!(quick.converged() && quick.iterations < 6 && slow.iterations > 100);
}

#[test]
fn roots_are_found_in_few_calls_or_not_claimed() {
    let mut calls = 0;
    let cubic = |x: f64| {
        calls += 1;
        x.powi(3) - 2.0
    };
    assert_close(&[find_root(cubic, 0.0, 10.0, 0.0).unwrap()], &[2f64.cbrt()], 1e-15);
    assert!(calls < 20);
    assert_close(&[find_root(f64::ln, 0.0, 1e9, 1e-12).unwrap()], &[1.0], 1e-11);
    assert_eq!(find_root(|x| x * x + 1.0, -1.0, 1.0, 1e-9), None);
    assert_close(
        &[find_root_from(|x| x.ln() + 3.0, 1.0, -5.0, 50, 1e-13).unwrap()],
        &[(-3f64).exp()],
        1e-10,
    );
    assert_eq!(find_root_from(f64::exp, 0.0, -1.0, 8, 1e-9), None);
}
