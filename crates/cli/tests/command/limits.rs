//! Each limit of the manual is met with a refusal, under a cap on memory and processor time.

use std::fmt::Write;
use std::process::Command;

use crate::Folder;

const ROWS: usize = 40_000;
/// Far less than any of these jobs would take; in kilobytes and seconds.
const CAPPED: &str = "ulimit -v 1500000; ulimit -t 30; exec \"$@\" --threads 2";

/// A column `fN` has N levels, and `tN` counts the rows within groups `gN` of N rows.
fn folder() -> Folder {
    let mut rows = "y,b,id,f40,f200,f600,h600,f17000,h17000,g300,t300,x,z\n".to_owned();
    for i in 0..ROWS {
        let [y, x, z] = [7919, 104_729, 1_299_709].map(|prime| i * prime % 40_009);
        let (factors, crossed) = ([40, 200, 600].map(|n| i % n), [y % 600, i % 17_000, x % 17_000]);
        let ([f40, f200, f600], [h600, f17000, h17000]) = (factors, crossed);
        write!(rows, "{y},{},i{i},a{f40},{f200},a{f600},a{h600},{f17000},{h17000},", y % 2)
            .unwrap();
        writeln!(rows, "{},{},{x},{z}", i / 300, i % 300).unwrap();
    }
    let names: Vec<String> = (0..130).map(|j| format!("n{j}")).collect();
    let row = |i: usize| Vec::from_iter((1..=130).map(|j| (i * j % 257 % 2).to_string())).join(",");
    let nodes: Vec<String> = [names.join(",")].into_iter().chain((1..200).map(row)).collect();
    Folder::new().with("rows.csv", &rows).with("nodes.csv", &nodes.join("\n"))
}

fn listed(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    Vec::from_iter((0..count).map(item)).join(separator)
}

#[track_caller]
fn assert_refused(folder: &Folder, line: &str, words: &str) {
    let plain = folder.command(line);
    let mut capped = Command::new("sh");
    capped.args(["-c", CAPPED, "sh"]).arg(plain.get_program()).args(plain.get_args());
    let output = capped.current_dir(folder.path(".")).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(2) && message.contains(words),
        "{line:.200}\n{message:.400}"
    );
}

#[test]
fn a_formula_past_a_limit_is_refused() {
    let folder = folder();
    let refused =
        |terms: &str, words| assert_refused(&folder, &format!("fit rows.csv 'y ~ {terms}'"), words);
    refused(&format!("{}x{}", "(".repeat(5000), ")".repeat(5000)), "nested more than 100");
    refused(&listed(300, "+", |k| format!("offset(x + {k})")), "at most 200 offsets");
    refused(&format!("({})^2", listed(170, "+", |k| format!("I(x + {k})"))), "computed columns");
    refused("f600 * h600", "past the limit of 100000");
    refused("poly(x, 1000000)", "from 1 to 25");
    refused("ordered(f200)", "more than 26 levels");
    refused("bs(x, df = 100000)", "to 1000");
    refused("s(x, k = 100000)", "to 1000");
    refused("cut(x, seq(0, 1, by = 1e-12))", "to 10000");
    refused("id", "as ids and dates do");
    assert_refused(&folder, "fit nodes.csv 'n0 ~ .^9'", "too many terms");
}

#[test]
fn a_model_past_a_limit_is_refused() {
    let folder = folder();
    let refused =
        |rest: &str, words| assert_refused(&folder, &format!("fit rows.csv {rest}"), words);
    refused("y~factor(f17000)", "the limit is 10000");
    refused("f200~x --family ordinal", "2 to 100 levels");
    refused("y~factor(f17000) --penalty ridge --lambda 1", "in play");
    refused("y~s(x,by=f600)", "the limit with smooths");
    refused("y~(f40|g300)", "30 correlated ones");
    refused("y~(1|f17000)+(1|h17000)", "the limit is 15000");
    refused("b~(x+z|g300) --family binomial --quadrature 100", "100000 nodes");
    refused("y~x --corr unstructured --group g300 --time t300", "at most 40");
    refused("y~x --corr ar1 --group g300 --time t300 --heteroskedastic", "at most 200");
    refused("y~1 --corr exponential --coords x,z", "past the limit of 8000");
    refused(
        "y~1 --corr exponential --coords x,z --method pairwise --cutoff 1e6",
        "100 million pairs",
    );
    refused("y~x --family student-t --starts 1000000000", "at most 10000");
    refused("y~x --ci bootstrap --resamples 1000000000", "from 10 to");
}

#[test]
fn a_network_a_likelihood_or_a_file_past_a_limit_is_refused() {
    let folder = folder().with("open.csv", &format!("y,x\n1,\"{}", "a".repeat(65 << 20)));
    let network = |nodes| {
        format!("fit nodes.csv cbind({})~1 --family ising", listed(nodes, ",", |j| format!("n{j}")))
    };
    assert_refused(&folder, &network(130), "the limit is 120");
    assert_refused(&folder, &format!("{} --method ml", network(30)), "the limit is 20 nodes");
    let (mean, start) =
        (listed(1200, "+", |k| format!("p{k}*x")), listed(1200, ",", |k| format!("p{k}=0")));
    let custom = format!("custom rows.csv y~normal({mean},1) --start {start}");
    assert_refused(&folder, &custom, "at most 1000 parameters");
    assert_refused(&folder, "fit open.csv y~x", "line 2");
}
