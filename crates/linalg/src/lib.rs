//! Dense matrices, factorisations, and the products of a design with coded columns.
//!
//! A [`Design`] holds a model's columns as they come. A [`Basis`] learns which of them are
//! independent, and well-conditioned coordinates for those. [`Conditioned`] joins the two, and
//! replays the rows as [`Block`]s that offer Xv, X'v and X'WX.
//!
//! ```
//! use loglik_linalg::{Basis, Columns, Conditioned, Design};
//!
//! let dense = |column, values: [f64; 4]| Columns::Dense { column, values: values.to_vec().into() };
//! let columns = vec![
//!     Columns::Intercept { column: 0 },
//!     dense(1, [1.0, 2.0, 3.0, 5.0]),
//!     dense(2, [2.0, 4.0, 6.0, 10.0]),
//! ];
//! let design = Design { rows: 4, width: 3, columns };
//! let basis = Basis::learn(&design);
//! assert_eq!(basis.aliases()[0].column, 2);
//! assert_eq!(Conditioned::new(&design, &basis).gram().rows(), 2);
//! ```

mod band;
mod basis;
mod block;
mod cholesky;
mod conditioned;
mod design;
mod factorisations;
mod growing;
mod matrix;
mod pass;
mod products;
mod rank;
mod vector;

pub use band::BAND;
pub use basis::{Alias, Basis};
pub use block::Block;
pub use cholesky::Cholesky;
pub use conditioned::Conditioned;
pub use design::{Columns, Design};
pub use factorisations::{Qr, Svd, SymmetricEigen};
pub use growing::GrowingCholesky;
pub use matrix::Matrix;
pub use pass::Pass;
pub use products::Products;
pub use vector::{added, axpy, dot, sum};
