//! Correlation structures within groups and in space.
//!
//! A [`Dependence`] says which structure is wanted, and a [`Layout`] reads its groups, times or
//! sites from rows in any order. A [`Structure`] then gives one [`Pair`]'s correlation with its
//! derivatives, or a whole group's [`Correlation`]. Exchangeable and AR(1) groups are inverted in
//! closed form, in time and memory linear in their rows.
//!
//! ```
//! use loglik_correlation::{Dependence, Kind, Layout};
//! use loglik_table::Table;
//!
//! let table = Table::from_csv("id,week\na,4\nb,1\na,1\na,2")?;
//! let dependence = Dependence::within(Kind::Ar1, "id").at("week");
//! let layout = Layout::read(&dependence, &table)?;
//! let structure = layout.structure();
//! assert_eq!(layout.groups().get(0), [2, 3, 0]);
//! assert_eq!(structure.pair(&[0.5], layout.site(2), layout.site(0)).value, 0.125);
//! let group = structure.correlation(&[0.5], &layout.sites(layout.groups().get(0))).unwrap();
//! assert!((group.log_determinant() - (0.75 * 0.9375_f64).ln()).abs() < 1e-15);
//! # Ok::<(), loglik_correlation::Error>(())
//! ```

mod closed;
mod dense;
mod dependence;
mod error;
mod field;
mod group;
mod layout;
mod range;
mod structure;
mod tree;

pub use dependence::{Dependence, Kind};
pub use error::Error;
pub use field::SparseField;
pub use group::Correlation;
pub use layout::Layout;
pub use range::Range;
pub use structure::{Pair, Smoothness, Structure, squared_distance};
pub use tree::{Tree, widest_axis};
