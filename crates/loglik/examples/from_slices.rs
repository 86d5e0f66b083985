//! Fits a Poisson regression to borrowed slices, with no file and no formula.
#![allow(clippy::print_stdout)]

fn main() -> loglik::Result<()> {
    let (count, treated) = ([2.0, 3.0, 1.0, 7.0, 5.0, 6.0], [0.0, 0.0, 0.0, 1.0, 1.0, 1.0]);
    let spec = loglik::Spec::default().family(loglik::Kind::Poisson);
    let model = spec.fit_slices(("count", &count), &[("treated", &treated)])?;
    println!("{model}");

    // The rate ratio is that of the groups' totals, 18 to 6.
    let effect = model.fit.coefficient("treated").and_then(|effect| effect.summary.estimate);
    assert!(effect.is_some_and(|effect| (effect.exp() - 3.0).abs() < 1e-6));
    Ok(())
}

#[test]
fn runs() -> loglik::Result<()> {
    main()
}
