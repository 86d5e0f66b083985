//! The random terms of a formula: learnt from the data, replayed on new rows, and reported.

use loglik_blocks::{BLOCK_ROWS, Buffer, blocks};
use loglik_families::Transform;
use loglik_formula::{DesignSpec, Encoded, Expr, InputKind, RandomTerm};
use loglik_likelihood::{Code, Error, Estimand, Fit, Parameter, Result, listed};
use loglik_linalg::{Basis, Block, Conditioned, Design, Matrix};
use loglik_table::{Selection, Table};
use serde::{Deserialize, Serialize};

use super::covariances::{Covariances, LOG_ZERO, PERFECT, Term};
use super::design::{Effects, Grouping};

/// One term then has 465 parameters.
const MOST_CORRELATED: usize = 30;
const MOST_IN_A_GROUP: usize = 200;

/// What was learnt about a formula's random terms. It holds no rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RandomTerms {
    /// The terms' covariances and their coordinates.
    pub covariances: Covariances,
    pub(super) factors: Vec<Factor>,
}

/// One grouping factor, with the designs of the terms that it groups.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Factor {
    pub(super) parts: Vec<Expr>,
    pub(super) groups: loglik_formula::Grouping,
    designs: Vec<(DesignSpec, Basis)>,
}

impl RandomTerms {
    /// Learns one or more terms from rows that miss nothing.
    pub(crate) fn learn(terms: &[RandomTerm], table: &Table) -> Result<(Self, Effects)> {
        let mut learnt = Self { covariances: Covariances::default(), factors: Vec::new() };
        let mut groupings: Vec<Grouping> = Vec::new();
        for term in terms {
            let known = learnt
                .factors
                .iter()
                .position(|factor| factor.groups.label() == term.group_label());
            if known.is_none() {
                let (groups, codes) = loglik_formula::Grouping::learn(&term.group, table)?;
                refuse_one_level(&groups)?;
                groupings.push(Grouping { codes, levels: groups.count(), columns: Vec::new() });
                learnt.factors.push(Factor {
                    parts: term.group.clone(),
                    groups,
                    designs: Vec::new(),
                });
            }
            let index = known.unwrap_or(groupings.len() - 1);
            learnt.add(term, table, index, &mut groupings[index])?;
        }
        Ok((learnt, Effects::new(groupings)?))
    }

    fn add(
        &mut self,
        term: &RandomTerm,
        table: &Table,
        index: usize,
        grouping: &mut Grouping,
    ) -> Result<()> {
        let (spec, encoded) = DesignSpec::learn(&term.terms, table)?;
        let (group, names, first) = (term.group_label(), spec.names(), grouping.width());
        check_columns(term, &encoded, first)?;
        let basis = standardise(term, &encoded.design, names)?;
        let mut to_original = Matrix::zeros(names.len(), names.len());
        for (row, weights) in basis.coefficients().into_iter().enumerate() {
            weights
                .into_iter()
                .flatten()
                .for_each(|(column, weight)| to_original[(row, column)] = weight);
        }
        let whole = Term { group, grouping: index, first, names: names.to_vec(), to_original };
        if term.correlated {
            self.covariances.terms.push(whole);
        } else {
            self.covariances.terms.extend(basis.columns().enumerate().map(|(working, column)| {
                Term {
                    first: first + working,
                    names: vec![names[column].clone()],
                    to_original: whole.to_original.select(&[column], &[working]),
                    ..whole.clone()
                }
            }));
        }
        grouping.columns.extend(written_out(&encoded.design, &basis));
        self.factors[index].designs.push((spec, basis));
        Ok(())
    }

    /// The name of a grouping factor.
    pub(crate) fn name(&self, grouping: usize) -> String {
        self.factors[grouping].groups.label()
    }

    /// The columns that the terms read.
    pub(crate) fn columns(&self) -> Selection {
        let mut selection = Selection::default();
        for factor in &self.factors {
            selection.columns.extend(factor.groups.columns().into_iter().map(String::from));
            selection
                .labels
                .extend(factor.parts.iter().filter_map(Expr::as_name).map(String::from));
            for input in factor.designs.iter().flat_map(|(spec, _)| spec.inputs()) {
                selection.columns.push(input.name.clone());
                let is_label = input.levels.is_some() && input.kind != InputKind::Logical;
                selection.labels.extend(is_label.then(|| input.name.clone()));
            }
        }
        selection
    }

    /// Adds the numbers of groups, the standard deviations and the correlations to `fit`, whose
    /// `theta` holds their [reported](Covariances::reported) coordinates from `offset` on.
    ///
    /// A covariance that has lost rank at the [settled](Covariances::settle) `working` coordinates is a boundary.
    pub fn report(&self, working: &[f64], offset: usize, fit: &mut Fit) {
        for factor in &self.factors {
            let grouping = loglik_likelihood::Grouping {
                name: factor.groups.label(),
                groups: factor.groups.count(),
            };
            fit.sample.groupings.retain(|other| other.name != grouping.name);
            fit.sample.groupings.push(grouping);
        }
        let mut offset = offset;
        for (term, own) in self.covariances.split(working) {
            let parameters = parameters(term, offset, &fit.theta[offset..], term.is_singular(own));
            let at_edge: Vec<String> =
                parameters.iter().filter(|found| found.on_bound).map(Parameter::label).collect();
            if !at_edge.is_empty() {
                let message = format!(
                    "The random effects of `{}` have a singular covariance at the maximum, with {} on the edge: the data \
                     show no variation in some direction. The fit is valid, and a simpler random term fits as well.",
                    term.group,
                    listed(&at_edge)
                );
                fit.diagnose(Code::Boundary, message, at_edge);
            }
            fit.parameters.extend(parameters);
            offset += term.dimension();
        }
    }

    /// Whether the parts agree in size, as they may not in a saved model that was edited.
    pub(super) fn is_consistent(&self) -> bool {
        let mut widths = vec![0; self.factors.len()];
        let follows = |term: &Term| {
            let square = (term.to_original.rows(), term.to_original.columns())
                == (term.width(), term.width());
            let next = widths
                .get_mut(term.grouping)
                .map(|width| std::mem::replace(width, *width + term.width()));
            square && term.width() > 0 && next == Some(term.first)
        };
        let suits = |(spec, basis): &(DesignSpec, Basis)| basis.suits(spec.names().len());
        self.covariances.terms.iter().all(follows)
            && self
                .factors
                .iter()
                .zip(widths)
                .all(|(factor, width)| width > 0 && factor.width() == width)
            && self.factors.iter().flat_map(|factor| &factor.designs).all(suits)
    }
}

impl Factor {
    pub(super) fn width(&self) -> usize {
        self.designs.iter().map(|(_, basis)| basis.width()).sum()
    }

    /// The standardised columns of new rows, with NaN in a row that cannot be used.
    pub(super) fn replay(&self, table: &Table) -> Result<Matrix> {
        let (mut rows, mut first) = (Matrix::zeros(self.width(), table.rows()), 0);
        for (spec, basis) in &self.designs {
            let encoded = spec.encode_with(table, loglik_formula::Unseen::Missing)?;
            for column in written_out(&encoded.design, basis) {
                (0..table.rows()).for_each(|row| {
                    rows[(first, row)] = column.as_ref().map_or(1.0, |values| values[row])
                });
                encoded.unusable.iter().for_each(|&row| rows[(first, row as usize)] = f64::NAN);
                first += 1;
            }
        }
        Ok(rows)
    }
}

fn refuse_one_level(groups: &loglik_formula::Grouping) -> Result<()> {
    if groups.count() > 1 {
        return Ok(());
    }
    Err(Error::Data(format!(
        "the grouping `{}` has only one level among the rows used, so its variance cannot be estimated: drop its \
         random term, or use rows from several groups",
        groups.label()
    )))
}

fn check_columns(term: &RandomTerm, encoded: &Encoded, earlier: usize) -> Result<()> {
    let (group, width) = (term.group_label(), encoded.design.width);
    if encoded.offset.is_some() || width == 0 {
        let way_out =
            "put any offset() among the fixed terms, and give the term a column that varies";
        return Err(Error::Refused(format!(
            "a random term of `{group}` has an offset or no column: {way_out}"
        )));
    }
    let limit = if term.correlated { MOST_CORRELATED } else { MOST_IN_A_GROUP };
    if width > limit || earlier + width > MOST_IN_A_GROUP {
        return Err(Error::Limit(format!(
            "each group of `{group}` would have {} random effects, and the limits are {MOST_CORRELATED} correlated ones \
             and {MOST_IN_A_GROUP} in all: for a factor f with many levels, write (1 | {group}:f)",
            earlier + width
        )));
    }
    Ok(())
}

/// Correlated effects may be mixed, and so centred; independent ones may only be scaled.
fn standardise(term: &RandomTerm, design: &Design, names: &[String]) -> Result<Basis> {
    let basis = Basis::learn(design);
    if let Some(alias) =
        basis.aliases().iter().find(|alias| term.correlated || alias.combination.is_empty())
    {
        return Err(Error::Data(format!(
            "in the random term of `{}`, `{}` is zero, constant or made up of the other columns: drop it from that term",
            term.group_label(),
            names[alias.column]
        )));
    }
    if term.correlated {
        return Ok(basis);
    }
    let (plain, mut scales) = (Basis::plain(design), vec![1.0; design.width]);
    for (column, values) in plain.columns().zip(written_out(design, &plain)) {
        let Some(values) = values else { continue };
        let size = values.iter().fold(0.0, |size: f64, value| size.max(value.abs()));
        scales[column] = size
            * (values.iter().map(|value| (value / size).powi(2)).sum::<f64>() / design.rows as f64)
                .sqrt();
    }
    Ok(Basis::standardised(design, &vec![0.0; design.width], &scales))
}

/// The working columns of a design, without a column that is all ones.
fn written_out(design: &Design, basis: &Basis) -> Vec<Option<Buffer<f64>>> {
    let (conditioned, identity) =
        (Conditioned::new(design, basis), Matrix::identity(basis.width()));
    let ones = basis
        .coefficients()
        .into_iter()
        .enumerate()
        .filter_map(|(column, weights)| Some((column, weights?)));
    let ones: Vec<_> = ones.collect();
    let is_ones = |working: usize| {
        let mut uses = ones
            .iter()
            .flat_map(|(column, weights)| weights.iter().map(move |entry| (*column, *entry)));
        uses.all(|(column, (index, weight))| {
            index != working || (Some(column) == design.intercept() && weight == 1.0)
        })
    };
    let column = |working: usize| {
        Buffer::build(design.rows, |start, run| {
            let mut block = Block::default();
            for (rows, out) in blocks(start..start + run.len()).zip(run.chunks_mut(BLOCK_ROWS)) {
                conditioned.load(rows, &mut block);
                block.add_times(identity.column(working), out);
            }
        })
    };
    (0..basis.width()).map(|working| (!is_ones(working)).then(|| column(working))).collect()
}

/// One term's standard deviations and correlations, whose coordinates `reported` begins with.
fn parameters(term: &Term, offset: usize, reported: &[f64], singular: bool) -> Vec<Parameter> {
    let vanished = |effect: usize| reported[effect] <= LOG_ZERO;
    let perfect = reported[term.width()..term.dimension()].iter().any(|z| z.abs() >= PERFECT);
    let parameter = |name: &str, index: usize, transform: Transform, effect: usize| Parameter {
        group: Some(term.group.clone()),
        term: Some(term.names[effect].clone()),
        ..Parameter::new(name, Estimand::coordinate(offset + index, transform))
    };
    let deviation = |effect| Parameter {
        on_bound: vanished(effect),
        ..parameter("sd", effect, Transform::Log, effect)
    };
    let correlation = |(index, (later, earlier)): (usize, (usize, usize))| {
        // Three effects can lose rank with no zero variance and no perfect correlation to show for it.
        let hidden = !perfect && !(0..term.width()).any(vanished);
        let at_edge =
            hidden || vanished(later) || vanished(earlier) || reported[index].abs() >= PERFECT;
        let with = Some(term.names[later].clone());
        Parameter {
            with,
            on_bound: singular && at_edge,
            ..parameter("cor", index, Transform::Fisher, earlier)
        }
    };
    (0..term.width())
        .map(deviation)
        .chain((term.width()..).zip(term.pairs()).map(correlation))
        .collect()
}
