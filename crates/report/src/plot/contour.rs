//! The level curves of a surface, by marching squares.

use std::collections::BTreeMap;

use super::Point;

/// The cells on a side of the grid.
const CELLS: usize = 80;

type Node = (usize, usize);
/// A side of a cell, by its two nodes, the lesser first.
type Side = (Node, Node);

pub(super) fn contours(
    x: Point,
    y: Point,
    levels: &[f64],
    surface: impl Fn(f64, f64) -> f64,
) -> Vec<Vec<Point>> {
    let along = |(low, high): Point, step: usize| low + (high - low) * step as f64 / CELLS as f64;
    let place = |(i, j): Node| (along(x, i), along(y, j));
    let column = |i| (0..=CELLS).map(|j| surface(along(x, i), along(y, j))).collect();
    let heights: Vec<Vec<f64>> = (0..=CELLS).map(column).collect();
    let height = |(i, j): Node| heights[i][j];

    let mut lines = Vec::new();
    for &level in levels {
        let crossing = |(from, to): Side| {
            let share = (level - height(from)) / (height(to) - height(from));
            let (from, to) = (place(from), place(to));
            (from.0 + share * (to.0 - from.0), from.1 + share * (to.1 - from.1))
        };
        let chains = chains(links(|node| height(node) - level));
        lines.extend(chains.into_iter().map(|chain| chain.into_iter().map(crossing).collect()));
    }
    lines
}

/// For each side at which the curve enters a cell, the side at which it leaves. Going round every
/// cell the same way makes one cell's exit the next one's entry.
fn links(excess: impl Fn(Node) -> f64) -> BTreeMap<Side, Side> {
    let mut links = BTreeMap::new();
    for (i, j) in (0..CELLS).flat_map(|i| (0..CELLS).map(move |j| (i, j))) {
        let corners = [(i, j), (i + 1, j), (i + 1, j + 1), (i, j + 1)];
        if !corners.iter().all(|&corner| excess(corner).is_finite()) {
            continue;
        }
        let corner = |k: usize| corners[k % 4];
        let above = |k| excess(corner(k)) > 0.0;
        let side = |k| (corner(k).min(corner(k + 1)), corner(k).max(corner(k + 1)));
        for entry in (0..4).filter(|&k| !above(k) && above(k + 1)) {
            links.extend(
                (entry + 1..entry + 4)
                    .find(|&k| !above(k + 1))
                    .map(|exit| (side(entry), side(exit))),
            );
        }
    }
    links
}

fn chains(mut links: BTreeMap<Side, Side>) -> Vec<Vec<Side>> {
    let mut chains = Vec::new();
    while let Some((first, second)) = links.pop_first() {
        let mut chain = vec![first, second];
        while let Some(next) = chain.last().and_then(|side| links.remove(side)) {
            chain.push(next);
        }
        chains.push(chain);
    }
    chains
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bowl_has_one_closed_circle() {
        let lines = contours((-2.0, 2.0), (-2.0, 2.0), &[1.1], |x, y| x * x + y * y);
        let [circle] = &lines[..] else { panic!("{} lines", lines.len()) };
        assert_eq!(circle.first(), circle.last());
        assert!(circle.iter().all(|(x, y)| (x * x + y * y - 1.1).abs() < 1e-3));
    }
}
