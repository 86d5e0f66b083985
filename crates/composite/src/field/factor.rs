//! A sparse square root of a field's correlation, in time and memory linear in its sites.
//!
//! From coarse to fine, each site of the smooth part of the field is regressed on its nearest
//! earlier sites. Source: Vecchia (1988), JRSS B 50, ordered as Guinness (2018), Technometrics 60,
//! advises.

use loglik_blocks::fill;
use loglik_correlation::Structure;
use loglik_linalg::{Cholesky, Matrix, dot};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::pairs::Pairs;
use crate::pairs::tree::{Node, Tree};

const NEIGHBOURS: usize = 20;
/// Keeps the regressions regular where sites coincide, or the field is very smooth.
const JITTER: f64 = 1e-12;

/// How many vectors go through the field together.
pub(super) const LANES: usize = 16;
/// One site's value in each of those vectors.
pub(super) type Lanes = [f64; LANES];

#[inline(always)]
pub(super) fn add_scaled(out: &mut Lanes, factor: f64, values: Lanes) {
    for lane in 0..LANES {
        out[lane] += factor * values[lane];
    }
}

/// One site given earlier ones. Unused places have a weight of zero.
#[derive(Clone, Default)]
struct Conditional {
    row: usize,
    neighbours: [u32; NEIGHBOURS],
    weights: [f64; NEIGHBOURS],
    deviation: f64,
}

/// The correlation of the rows of independent fields.
pub(super) struct Factor {
    conditionals: Vec<Conditional>,
    /// The nugget's share of the variance.
    nugget: f64,
}

impl Factor {
    pub(super) fn new(pairs: &Pairs, structure: &Structure, range: f64, nugget: f64) -> Self {
        let sites = &pairs.sites;
        let smooth = |a: u32, b: u32| {
            structure.pair(&[range, 0.0], sites.column(a as usize), sites.column(b as usize)).value
        };
        let mut conditionals = vec![Conditional::default(); pairs.rows()];
        for rows in &pairs.groups {
            let tree = Tree::new(sites, rows.clone());
            let mut nodes = tree.nodes().to_vec();
            nodes.sort_unstable_by_key(Node::rank);
            fill(&mut conditionals[rows.clone()], 256, |first, out| {
                for (node, out) in nodes[first..].iter().zip(out) {
                    *out = regress(node.row, &tree.nearest_earlier(node, NEIGHBOURS), smooth);
                }
            });
        }
        Self { conditionals, nugget }
    }

    /// Independent draws of the field, with variance 1.
    pub(super) fn draw(&self, rng: &mut impl Rng) -> Vec<Lanes> {
        let mut normals = || -> Lanes { std::array::from_fn(|_| rng.sample(StandardNormal)) };
        let mut field: Vec<Lanes> = self.conditionals.iter().map(|_| normals()).collect();
        self.colour(&mut field);
        field.iter_mut().for_each(|site| add_scaled(site, self.nugget.sqrt(), normals()));
        field
    }

    /// The correlation matrix times `vectors`.
    pub(super) fn times(&self, vectors: &[Lanes]) -> Vec<Lanes> {
        let mut out = vectors.to_vec();
        for own in self.conditionals.iter().rev() {
            let values = out[own.row];
            for (&other, &weight) in own.neighbours.iter().zip(&own.weights) {
                add_scaled(&mut out[other as usize], weight, values);
            }
            out[own.row] = values.map(|x| x * own.deviation * (1.0 - self.nugget).sqrt());
        }
        self.colour(&mut out);
        out.iter_mut().zip(vectors).for_each(|(out, &own)| add_scaled(out, self.nugget, own));
        out
    }

    /// Turns white noise into the smooth part of the field.
    fn colour(&self, field: &mut [Lanes]) {
        let smooth = (1.0 - self.nugget).sqrt();
        for own in &self.conditionals {
            let mut values = field[own.row].map(|x| x * own.deviation * smooth);
            for (&other, &weight) in own.neighbours.iter().zip(&own.weights) {
                add_scaled(&mut values, weight, field[other as usize]);
            }
            field[own.row] = values;
        }
    }
}

fn regress(row: u32, neighbours: &[u32], correlation: impl Fn(u32, u32) -> f64) -> Conditional {
    let size = neighbours.len();
    let mut among = Matrix::from_fn(size, size, |i, j| match i.cmp(&j) {
        std::cmp::Ordering::Greater => correlation(neighbours[i], neighbours[j]),
        _ => 1.0 + JITTER,
    });
    among.mirror_lower();
    let with: Vec<f64> = neighbours.iter().map(|&other| correlation(row, other)).collect();
    // Should rounding defeat the jitter, the nearest site alone is as good as all of them.
    let factor = (size > 0).then(|| Cholesky::new(&among)).flatten();
    let weights = factor.map_or_else(|| with[..size.min(1)].to_vec(), |factor| factor.solve(&with));
    let variance = 1.0 + JITTER - dot(&weights, &with[..weights.len()]);
    let mut out = Conditional {
        row: row as usize,
        deviation: variance.max(0.0).sqrt(),
        ..Conditional::default()
    };
    out.neighbours[..size].copy_from_slice(neighbours);
    out.weights[..weights.len()].copy_from_slice(&weights);
    out
}
