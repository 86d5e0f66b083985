//! Special functions, log-densities, log-tails, quantiles and draws over dual numbers.
