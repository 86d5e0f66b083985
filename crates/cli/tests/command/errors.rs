//! What bad input is told.

use crate::Folder;

#[test]
fn faults_in_a_formula_are_pointed_at() {
    snapshot!(
        Folder::new()
            .transcript(&[
                "fit example:birthwt 'low ~ age + smoek'",
                "fit example:birthwt 'low ~ age + (lwt'",
                "fit example:birthwt 'low ~ age + '",
                "fit example:birthwt 'low ~ lgo(age)'",
                "fit example:birthwt 'low ~ log(ptl)'",
                "fit example:birthwt 'low ~ age' --where 'raec == 1'",
                "fit example:birthwt 'low ~ age' --constraint 'aeg >= 0'",
                "fit example:birthwt 'low ~ âge\u{1b} + lwt'",
            ])
            .replacen('\u{1b}', "<ESC>", 1)
    );
}

#[test]
fn faults_in_the_data_are_named() {
    let folder = Folder::new().with("ragged.csv", "x,y\n1,2\n3\n4,5\n").with("empty.csv", "");
    snapshot!(folder.transcript(&[
        "fit ragged.csv 'y ~ x'",
        "fit empty.csv 'y ~ x'",
        "fit example:brithwt 'low ~ age'",
        "fit example:birthwt 'age ~ lwt' --family binomial",
        "fit example:birthwt 'low ~ age' --where 'age > 100'",
        "predict ragged.csv example:birthwt",
    ]));
}

#[test]
fn faults_in_the_flags_are_named() {
    snapshot!(Folder::new().transcript(&[
        "fti",
        "fit example:birthwt low ~ age",
        "fit 'low ~ age' example:birthwt",
        "fit example:birthwt 'low ~ age' --famly binomial",
        "fit example:birthwt 'low ~ age' --link probbit",
        "fit example:birthwt 'low ~ age' --level 95",
        "fit example:birthwt 'low ~ age' --memory 512",
        "fit example:birthwt 'low ~ age' --start age",
        "fit example:birthwt 'low ~ age' --resamples 50",
        "fit example:birthwt 'low ~ age' --exponentiate",
        "fit example:birthwt 'low ~ age' --save -",
        "fit example:birthwt 'low ~ age' -o table.parquet",
    ]));
}

#[test]
fn a_file_that_cannot_be_read_or_written_is_status_1() {
    for line in
        ["fit absent.csv 'y ~ x'", "test absent.json --terms", "examples -o absent/list.csv"]
    {
        let run = Folder::new().run(line);
        assert!(
            run.status == 1 && run.err.contains("absent") && run.out.is_empty(),
            "{line}: {}",
            run.err
        );
    }
}
