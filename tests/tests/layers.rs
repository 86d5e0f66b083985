//! Holds the crates to the layers that docs/architecture.md lists.
#![allow(clippy::unwrap_used)]

use std::fs::read_to_string;
use std::path::Path;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// Each crate of the manual's table, from the bottom up, with the libraries that only it may name.
fn layers() -> Vec<(String, Vec<String>)> {
    let page = read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let table = page.split("## ").find(|section| section.starts_with("Crates")).unwrap();
    let layer = |line: &str| {
        let cells: Vec<&str> = line.split('|').map(str::trim).collect();
        let libraries = cells[3].split(", ").filter(|name| !name.is_empty()).map(String::from);
        (cells[1].trim_matches('`').to_owned(), libraries.collect())
    };
    table.lines().filter(|line| line.starts_with("| `")).map(layer).collect()
}

/// The crates and libraries that a crate needs outside its tests.
fn dependencies(name: &str) -> Vec<String> {
    let manifest =
        read_to_string(Path::new(ROOT).join("crates").join(name).join("Cargo.toml")).unwrap();
    let lines = manifest.lines().skip_while(|line| *line != "[dependencies]").skip(1);
    let lines = lines.take_while(|line| !line.starts_with('['));
    lines
        .filter_map(|line| line.split(['.', ' ']).next())
        .map(|name| name.trim_start_matches("loglik-").to_owned())
        .collect()
}

#[test]
fn each_crate_depends_only_on_lower_ones_and_keeps_its_libraries_to_itself() {
    let layers = layers();
    assert_eq!(layers.len(), std::fs::read_dir(Path::new(ROOT).join("crates")).unwrap().count());
    for (place, (name, _)) in layers.iter().enumerate() {
        for needed in dependencies(name) {
            assert!(
                layers[place..].iter().all(|(higher, _)| *higher != needed),
                "{name} needs {needed}"
            );
            let owner = layers.iter().find(|(_, libraries)| libraries.contains(&needed));
            assert!(owner.is_none_or(|(owner, _)| owner == name), "{name} names {needed}");
        }
    }
}

#[test]
fn what_follows_a_fit_names_no_method() {
    for needed in ["inference", "report"].into_iter().flat_map(dependencies) {
        assert!(
            !["mixed", "quasi", "composite", "pseudo", "penalized"].contains(&needed.as_str()),
            "{needed}"
        );
    }
}
