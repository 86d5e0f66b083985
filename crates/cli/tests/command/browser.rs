//! The page in a real browser: `cargo test -p loglik-cli -- --ignored`, with Chromium on the `PATH`.

use std::process::Command;

use crate::{Folder, hostile_data};

const NAMES: [&str; 3] = ["chromium", "chromium-browser", "google-chrome"];
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --dump-dom";

/// Measures the page in a frame of each width, and leaves the findings as the only text.
const PROBE: &str = r#"<script>
addEventListener("load", () => {
  const findings = [...document.querySelectorAll("iframe")].map(frame => {
    const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
    const box = element => element.getBoundingClientRect(), plots = all("svg").map(box);
    const inside = (a, b) => a.left > b.left - 1 && a.right < b.right + 1 && a.top > b.top - 1 && a.bottom < b.bottom + 1;
    return {
      scripts: page.scripts.length,
      fetched: frame.contentWindow.performance.getEntriesByType("resource").length,
      named: ["td", "svg text"].every(kind => all(kind).some(one => one.textContent.includes("\x3cscript\x3e"))),
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      clipped: all("svg text").filter(text => !inside(box(text), box(text.closest("svg"))))
        .map(text => text.textContent.trim()).filter(Boolean),
      plots: plots.length,
      narrowest: Math.min(...plots.map(plot => plot.width)),
      columns: new Set(plots.map(plot => Math.round(plot.left))).size,
    };
  });
  document.documentElement.innerHTML = "<pre>" + JSON.stringify(findings) + "</pre>";
});
</script>"#;

fn browser(folder: &Folder) -> Command {
    let folders: Vec<_> =
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    let mut paths =
        NAMES.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    let mut command =
        Command::new(paths.find(|path| path.is_file()).expect("Chromium is on the PATH"));
    command
        .args(FLAGS.split_whitespace())
        .arg(format!("--user-data-dir={}", folder.path("profile").display()));
    // Chromium refuses to start its sandbox as root, who then owns the folder that was just made.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&folder.path(".").metadata().unwrap()) == 0 {
        command.arg("--no-sandbox");
    }
    command
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_fits_wide_and_narrow_screens_and_runs_nothing() {
    let folder = Folder::new().with("data.csv", &hostile_data());
    folder.output("fit data.csv 'y ~ g + `<script>`' --save model.json");
    let page =
        folder.output("report model.json data.csv").replace('&', "&amp;").replace('"', "&quot;");
    let frames =
        [1400, 360].map(|width| format!(r#"<iframe width="{width}" srcdoc="{page}"></iframe>"#));
    let folder =
        folder.with("probe.html", &format!("<meta charset=utf-8>{PROBE}{}", frames.concat()));

    let output = browser(&folder)
        .arg(format!("file://{}", folder.path("probe.html").display()))
        .output()
        .unwrap();
    let dom = String::from_utf8(output.stdout).unwrap();
    let findings = dom
        .split_once("<pre>")
        .and_then(|(_, rest)| rest.split_once("</pre>"))
        .expect("the probe ran");
    let findings: [serde_json::Value; 2] = serde_json::from_str(findings.0).unwrap();
    for (found, columns) in findings.iter().zip([3, 1]) {
        assert!(["scripts", "fetched", "overflow"].iter().all(|&key| found[key] == 0), "{found}");
        assert_eq!(found["clipped"], serde_json::json!([]));
        assert!(found["named"] == true && found["columns"] == columns, "{found}");
        assert!(
            found["plots"].as_u64() > Some(7) && found["narrowest"].as_f64() > Some(300.0),
            "{found}"
        );
    }
}
