//! Pairwise and difference composite likelihoods.
