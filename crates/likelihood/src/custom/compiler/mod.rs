//! Turns an expression into straight-line code that gives it and its exact derivatives for a block
//! of rows.

mod calculus;
mod functions;
mod graph;
mod logarithms;
mod program;
mod summand;

pub(super) use functions::Function;
pub(super) use graph::{Degree, Graph, Node, Op, Step};
pub(super) use program::{Program, Registers};
pub(super) use summand::Summand;
