//! The correlation matrix R of one group, as an operator.

use std::borrow::Cow;

use loglik_linalg::{Matrix, dot};

use crate::Structure;
use crate::closed::{Chain, Exchangeable};
use crate::dense::Dense;

/// The correlation matrix R = LL' of one group.
///
/// Each operation acts on every column of a matrix, in the group's rows from the `first` on, so
/// that several groups may be stacked.
#[derive(Clone, Debug)]
pub struct Correlation {
    rows: usize,
    form: Form,
}

#[derive(Clone, Debug)]
enum Form {
    Identity,
    Exchangeable(Exchangeable),
    Chain(Chain),
    Dense(Dense),
}

#[derive(Clone, Copy)]
pub(crate) enum Operation {
    Times,
    Solve,
    Colour,
    Whiten,
}

impl Structure {
    /// The correlation of a group with these [sites](crate::Layout::sites), which are in the order
    /// of their times; `None` if it is not positive definite.
    pub fn correlation(&self, parameters: &[f64], sites: &Matrix) -> Option<Correlation> {
        let rows = sites.columns();
        let form = match self {
            Self::Independence => Form::Identity,
            Self::Exchangeable { .. } => {
                Form::Exchangeable(Exchangeable::new(parameters[0], rows)?)
            }
            Self::Ar1 { .. } | Self::Decay { .. } => {
                let pairs = (1..rows)
                    .map(|row| self.pair(parameters, sites.column(row - 1), sites.column(row)));
                Form::Chain(Chain::new(pairs.map(|pair| (pair.value, pair.first[0])))?)
            }
            Self::Unstructured { .. } | Self::Spatial { .. } => {
                Form::Dense(Dense::new(self, parameters, sites)?)
            }
        };
        Some(Correlation { rows, form })
    }
}

impl Correlation {
    /// The number of the group's rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// log det R.
    pub fn log_determinant(&self) -> f64 {
        match &self.form {
            Form::Identity => 0.0,
            Form::Exchangeable(form) => form.log_determinant(),
            Form::Chain(form) => form.log_determinant(),
            Form::Dense(form) => form.log_determinant(),
        }
    }

    /// Multiplies by R.
    pub fn times(&self, values: &mut Matrix, first: usize) {
        self.apply(Operation::Times, values, first);
    }

    /// Multiplies by inverse(R).
    pub fn solve(&self, values: &mut Matrix, first: usize) {
        self.apply(Operation::Solve, values, first);
    }

    /// Multiplies by L, which gives independent values the correlation R.
    pub fn colour(&self, values: &mut Matrix, first: usize) {
        self.apply(Operation::Colour, values, first);
    }

    /// Multiplies by inverse(L), which makes values of the correlation R independent.
    pub fn whiten(&self, values: &mut Matrix, first: usize) {
        self.apply(Operation::Whiten, values, first);
    }

    /// Writes each parameter's derivative of R, times `values`, over the zeros in `out`, which holds
    /// a matrix like `values` for each parameter in turn.
    pub fn derivatives_times(&self, values: &Matrix, first: usize, out: &mut [f64]) {
        match &self.form {
            Form::Identity => {}
            Form::Dense(form) => {
                form.derivatives_times(&self.own_rows(values, first), (first, values.rows()), out)
            }
            _ => (0..values.columns()).for_each(|j| {
                let rows = first..first + self.rows;
                self.derivative_times(
                    &values.column(j)[rows.clone()],
                    &mut out[j * values.rows()..][rows],
                );
            }),
        }
    }

    /// Adds the gradient of `count` log det R - trace(U'RU), where U is `values`.
    ///
    /// With U = inverse(R) E, that is the gradient of `count` log det R + trace(E' inverse(R) E).
    pub fn add_gradient(&self, count: f64, values: &Matrix, first: usize, out: &mut [f64]) {
        let slope = match &self.form {
            Form::Identity => return,
            Form::Dense(form) => {
                return form.add_gradient(count, &self.own_rows(values, first), out);
            }
            Form::Exchangeable(form) => form.log_determinant_slope(),
            Form::Chain(form) => form.log_determinant_slope(),
        };
        let mut changed = vec![0.0; self.rows];
        out[0] += count * slope;
        for j in 0..values.columns() {
            let own = &values.column(j)[first..first + self.rows];
            self.derivative_times(own, &mut changed);
            out[0] -= dot(own, &changed);
        }
    }

    fn derivative_times(&self, values: &[f64], out: &mut [f64]) {
        match &self.form {
            Form::Chain(form) => form.derivative_times(values, out),
            _ => Exchangeable::derivative_times(values, out),
        }
    }

    fn apply(&self, operation: Operation, values: &mut Matrix, first: usize) {
        let (rows, columns) = (first..first + self.rows, 0..values.columns());
        match &self.form {
            Form::Identity => {}
            Form::Exchangeable(form) => {
                columns.for_each(|j| form.apply(operation, &mut values.column_mut(j)[rows.clone()]))
            }
            Form::Chain(form) => {
                columns.for_each(|j| form.apply(operation, &mut values.column_mut(j)[rows.clone()]))
            }
            Form::Dense(form) if values.rows() == self.rows => form.apply(operation, values),
            Form::Dense(form) => {
                let mut own = self.own_rows(values, first).into_owned();
                form.apply(operation, &mut own);
                values.set_block(first, 0, &own);
            }
        }
    }

    fn own_rows<'a>(&self, values: &'a Matrix, first: usize) -> Cow<'a, Matrix> {
        if values.rows() == self.rows {
            return Cow::Borrowed(values);
        }
        Cow::Owned(Matrix::from_fn(self.rows, values.columns(), |i, j| values[(first + i, j)]))
    }
}
