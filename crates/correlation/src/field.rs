//! A sparse square root of a field's correlation, in time and memory linear in its sites.
//!
//! From coarse to fine, each site of the smooth part of the field is regressed on its nearest
//! earlier sites. Source: Vecchia (1988), JRSS B 50, ordered as Guinness (2018), Technometrics 60,
//! advises.

use std::ops::Range;

use loglik_blocks::fill;
use loglik_linalg::{Cholesky, Matrix, dot};

use crate::Structure;
use crate::tree::{Node, Tree};

const NEIGHBOURS: usize = 20;
/// Keeps the regressions regular where sites coincide, or the field is very smooth.
const JITTER: f64 = 1e-12;

#[inline(always)]
fn add_scaled<const L: usize>(out: &mut [f64; L], factor: f64, values: [f64; L]) {
    for lane in 0..L {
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

/// The correlation of the sites of independent fields. It is exact for up to 21 sites, and
/// otherwise close. `L` vectors go through it together, as one array for each site.
pub struct SparseField {
    conditionals: Vec<Conditional>,
    /// The nugget's share of the variance.
    nugget: f64,
}

impl SparseField {
    /// For a spatial `structure` at its two parameters. The `groups` divide the columns of `sites`.
    pub fn new(
        structure: &Structure,
        [range, nugget]: [f64; 2],
        sites: &Matrix,
        groups: &[Range<usize>],
    ) -> Self {
        let smooth = |a: u32, b: u32| {
            structure.pair(&[range, 0.0], sites.column(a as usize), sites.column(b as usize)).value
        };
        let mut conditionals = vec![Conditional::default(); sites.columns()];
        for rows in groups {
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

    /// Independent draws with variance 1, made from standard `normal` ones.
    pub fn draw<const L: usize>(&self, mut normal: impl FnMut() -> f64) -> Vec<[f64; L]> {
        let mut normals = || std::array::from_fn(|_| normal());
        let mut field: Vec<[f64; L]> = self.conditionals.iter().map(|_| normals()).collect();
        self.colour(&mut field);
        field.iter_mut().for_each(|site| add_scaled(site, self.nugget.sqrt(), normals()));
        field
    }

    /// The correlation matrix times `vectors`.
    pub fn times<const L: usize>(&self, vectors: &[[f64; L]]) -> Vec<[f64; L]> {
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
    fn colour<const L: usize>(&self, field: &mut [[f64; L]]) {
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
