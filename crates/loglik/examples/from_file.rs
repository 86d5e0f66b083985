//! Fits a mixed model to a file: a path, `-` for standard input, or a bundled example.
#![allow(clippy::print_stdout)]

fn main() -> loglik::Result<()> {
    let spec = loglik::Spec::new("Reaction ~ Days + (Days | Subject)");
    let model = spec.fit_file("example:sleepstudy")?;
    println!("{model}");

    // lme4 gives a REML criterion of 1743.628.
    assert!(model.fit.criterion.loglik().is_some_and(|value| (value + 871.814).abs() < 1e-3));
    Ok(())
}

#[test]
fn runs() -> loglik::Result<()> {
    main()
}
