//! Safeguarded Newton and BFGS solvers with constraints and several starts.
