//! Dense matrices, factorisations, and the products of a design with coded columns.
