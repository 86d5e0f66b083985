//! Families made from another: censored, with a zero part, or with a latent scale.

mod censored;
mod latent_scale;
mod zeros;

pub(crate) use self::{censored::Censored, latent_scale::LatentScale, zeros::Zeros};
