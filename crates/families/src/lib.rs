//! Response distributions and links as log-likelihoods of linear predictors.
