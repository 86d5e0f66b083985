//! A k-d tree of sites. Source: Friedman, Bentley and Finkel (1977), ACM TOMS 3.

use std::ops::Range;

use loglik_linalg::Matrix;

/// A site, which is the median of its subtree along one axis.
#[derive(Clone, Copy)]
pub(crate) struct Node {
    point: [f64; 3],
    pub(crate) row: u32,
    axis: u8,
    /// The nodes down to any depth are spread evenly among the sites.
    depth: u8,
}

impl Node {
    /// Its place in an order that goes from a coarse sample of the sites to all of them.
    pub(crate) fn rank(&self) -> (u8, u32) {
        (self.depth, self.row)
    }
}

/// Sites of up to three coordinates, arranged to find those near a point.
pub struct Tree(
    /// The root of any subtree is the middle one of its nodes.
    Vec<Node>,
);

impl Tree {
    /// The tree of these columns of `sites`.
    pub fn new(sites: &Matrix, rows: Range<usize>) -> Self {
        let node =
            |row| Node { point: padded(sites.column(row)), row: row as u32, axis: 0, depth: 0 };
        let mut nodes: Vec<Node> = rows.map(node).collect();
        split(&mut nodes, 0);
        Self(nodes)
    }

    pub(crate) fn nodes(&self) -> &[Node] {
        &self.0
    }

    /// Visits the rows that are closer to `site` than `radius`.
    pub fn within(&self, site: &[f64], radius: f64, mut visit: impl FnMut(u32)) {
        let mut reach = radius * radius;
        search(&self.0, &padded(site), u8::MAX, &mut reach, &mut |node, _, _| visit(node.row));
    }

    /// The nearest `count` rows among those that rank before `node`.
    pub(crate) fn nearest_earlier(&self, node: &Node, count: usize) -> Vec<u32> {
        let mut found: Vec<(f64, u32)> = Vec::with_capacity(count + 1);
        let mut keep = |other: &Node, square: f64, reach: &mut f64| {
            if other.rank() < node.rank() {
                found.insert(found.partition_point(|known| known.0 <= square), (square, other.row));
                found.truncate(count);
                *reach = found.get(count - 1).map_or(*reach, |furthest| furthest.0);
            }
        };
        search(&self.0, &node.point, node.depth, &mut { f64::INFINITY }, &mut keep);
        found.iter().map(|&(_, row)| row).collect()
    }
}

/// The axis along which these sites are most spread out.
pub fn widest_axis<'a>(sites: impl Iterator<Item = &'a [f64]>) -> usize {
    let (mut low, mut high) = ([f64::MAX; 3], [f64::MIN; 3]);
    for point in sites.map(padded) {
        for axis in 0..3 {
            (low[axis], high[axis]) = (low[axis].min(point[axis]), high[axis].max(point[axis]));
        }
    }
    let side = |axis: usize| high[axis] - low[axis];
    (1..3).fold(0, |widest, axis| if side(axis) > side(widest) { axis } else { widest })
}

fn padded(site: &[f64]) -> [f64; 3] {
    std::array::from_fn(|axis| site.get(axis).copied().unwrap_or(0.0))
}

fn split(nodes: &mut [Node], depth: u8) {
    if nodes.is_empty() {
        return;
    }
    let axis = widest_axis(nodes.iter().map(|node| &node.point[..]));
    let (below, median, above) = nodes.select_nth_unstable_by(nodes.len() / 2, |a, b| {
        a.point[axis].total_cmp(&b.point[axis]).then(a.row.cmp(&b.row))
    });
    (median.axis, median.depth) = (axis as u8, depth);
    split(below, depth + 1);
    split(above, depth + 1);
}

/// Visits the nodes whose squared distance is below `reach`, which the visitor may shorten.
fn search(
    nodes: &[Node],
    point: &[f64; 3],
    deepest: u8,
    reach: &mut f64,
    visit: &mut impl FnMut(&Node, f64, &mut f64),
) {
    let middle = nodes.len() / 2;
    let Some(node) = nodes.get(middle).filter(|node| node.depth <= deepest) else { return };
    let gaps = [0, 1, 2].map(|axis| point[axis] - node.point[axis]);
    let (gap, below, above) =
        (gaps[usize::from(node.axis)], &nodes[..middle], &nodes[middle + 1..]);
    let (near, far) = if gap < 0.0 { (below, above) } else { (above, below) };
    search(near, point, deepest, reach, visit);
    if gap * gap < *reach {
        let square = gaps[0] * gaps[0] + gaps[1] * gaps[1] + gaps[2] * gaps[2];
        if square < *reach {
            visit(node, square, reach);
        }
        search(far, point, deepest, reach, visit);
    }
}
