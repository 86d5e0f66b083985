//! Output files and pipes: nothing is lost, whatever goes wrong.

use std::io::Write;
use std::process::Stdio;

use crate::Folder;

const DATA: &str = "x,g,y\n1,a,2\n2,b,3\n3,a,5\n4,b,4\n";

fn fitted() -> Folder {
    let folder = Folder::new().with("data.csv", DATA);
    folder.output("fit data.csv 'y ~ x + g' --save model.json");
    folder
}

#[test]
fn no_input_is_overwritten() {
    let folder = fitted();
    let model = folder.read("model.json");
    for line in [
        "fit data.csv 'y ~ x' --save ./data.csv",
        "fit data.csv 'y ~ x' -o data.csv",
        "fit data.csv 'y ~ x' --save both.json -o both.json",
        "predict model.json data.csv -o data.csv",
        "residuals model.json data.csv -o model.json",
        "test model.json --terms --kind lr --data data.csv -o data.csv",
    ] {
        let run = folder.run(line);
        assert!(run.status == 2 && run.err.contains("would overwrite"), "{line}: {}", run.err);
    }
    assert_eq!((folder.read("data.csv"), folder.read("model.json")), (DATA.into(), model));
}

#[cfg(target_os = "linux")]
#[test]
fn nor_through_a_link_or_standard_input() {
    let folder = fitted();
    std::os::unix::fs::symlink("data.csv", folder.path("link.csv")).unwrap();
    assert_eq!(folder.run("predict model.json data.csv -o link.csv").status, 2);
    let redirected = std::fs::File::open(folder.path("data.csv")).unwrap();
    let output =
        folder.command("predict model.json - -o data.csv").stdin(redirected).output().unwrap();
    assert_eq!((output.status.code(), folder.read("data.csv")), (Some(2), DATA.into()));
}

#[test]
fn a_refusal_leaves_the_earlier_file() {
    let folder = fitted().with("out.csv", "earlier").with("new.csv", "x,g\n1,unseen\n");
    let before = folder.list(".");
    assert_eq!(folder.run("predict model.json new.csv -o out.csv").status, 2);
    assert_eq!((folder.read("out.csv"), folder.list(".")), ("earlier".into(), before));
}

#[cfg(unix)]
#[test]
fn an_interrupt_leaves_the_earlier_file_and_no_other() {
    let folder = fitted().with("out.csv", "earlier");
    let before = folder.list(".");
    let mut child =
        folder.command("predict model.json - -o out.csv").stdin(Stdio::piped()).spawn().unwrap();
    // More than a pipe holds, so the output is open by the time that this returns.
    let rows = format!("x,g\n{}", "1,a\n".repeat(100_000));
    child.stdin.as_mut().unwrap().write_all(rows.as_bytes()).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!((folder.read("out.csv"), folder.list(".")), ("earlier".into(), before));
}

#[cfg(unix)]
#[test]
fn a_disk_without_room_leaves_the_earlier_file() {
    let folder = fitted().with("out.csv", "earlier");
    let limited = "trap '' XFSZ; ulimit -f 1; exec \"$0\" simulate model.json data.csv --draws 200 -o out.csv";
    let mut shell = std::process::Command::new("sh");
    let output = shell
        .args(["-c", limited, env!("CARGO_BIN_EXE_loglik")])
        .current_dir(folder.path("."))
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write out.csv"));
    assert_eq!((output.status.code(), folder.read("out.csv")), (Some(1), "earlier".into()));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = fitted();
    for line in [
        "simulate model.json data.csv --draws 9000",
        "fit data.csv 'y ~ x'",
        "completions zsh",
        "--help",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.command(line).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{line}");
    }
}

#[test]
fn a_file_has_the_format_of_its_name() {
    let folder = fitted();
    for name in ["out.csv", "out.parquet"] {
        folder.output(&format!("predict model.json data.csv --keep x,g -o {name} --format json"));
        let again = folder.json(&format!("fit {name} 'estimate ~ x'"));
        assert!((again["coefficients"][1]["estimate"].as_f64().unwrap() - 0.8).abs() < 1e-12);
    }
    assert_eq!(folder.output("fit data.csv 'y ~ x' -o table.tex"), "");
    assert!(folder.read("table.tex").contains(r"\toprule"));
}

#[test]
fn a_saved_model_reads_other_files_with_its_own_missing_values() {
    let folder = Folder::new().with("a.csv", "y,x\n1,1\n2,3\n5,-99\n4,4\n");
    folder.output("fit a.csv y~x --na=-99 --save m.json");
    assert!(folder.json("predict m.json a.csv")["predictions"][2]["estimate"].is_null());
    assert!(folder.json("predict m.json a.csv --na NA")["predictions"][2]["estimate"].is_f64());
}

#[test]
fn a_group_in_another_spelling_is_not_a_new_group() {
    let rows = "y,g\n1,001\n2,001\n5,002\n7,002\n11,003\n12,003\n";
    let folder = Folder::new().with("a.csv", rows).with("b.csv", "g\n9\n2\n");
    folder.output("fit a.csv y~(1|g) --save m.json");
    let refusal = folder.run("predict m.json b.csv");
    assert!(refusal.status == 2 && refusal.err.contains("`2` in row 2"), "{}", refusal.err);
    folder.output("predict m.json b.csv --text g");
}
