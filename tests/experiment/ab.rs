use crate::{
    servers::{interrupt_at, timed},
    support::command::{BINARY, Workspace, mcpvolley},
};

const QUICK: &str = "ab --tool echo --calls 40 --concurrency 40 --repeat 8 --json";

#[test]
fn a_slower_server_is_a_regression_and_each_side_goes_first_in_half_the_pairs() {
    let (base, new) = (timed(1, 0), timed(600, 0));
    let result = mcpvolley(&format!("{QUICK} --base {} --new {}", base.url(), new.url())).result(1);
    assert!(result["verdict"] == "regressed" && result["method"] == "paired");
    let pairs = result["pairs"].as_array().unwrap();
    assert_eq!(pairs.iter().filter(|pair| pair["new_ran_first"] == true).count(), 4);
    // One more block warmed each side up.
    assert_eq!((base.counts().ok, result["base"]["totals"]["ok"].as_u64()), (360, Some(320)));
}

#[test]
fn a_quicker_command_is_an_improvement_unless_it_misses_a_threshold() {
    let [base, new] = ["600ms", "2ms"].map(|time| {
        let command = shell_words::join([BINARY, "serve", "--stdio", "--service-time", time]);
        shell_words::quote(&command).into_owned()
    });
    // A pass needs 1,000 calls a side.
    let (here, many) = (Workspace::new(), QUICK.replace("40", "125"));
    let result = here
        .run(&format!("{many} --threshold p50<1ms --out r.json --base {base} --new {new}"))
        .result(1);
    assert_eq!(result["verdict"], "improved");
    assert!(here.run("report r.json").stdout.contains("did not meet p50<1ms"));
}

#[test]
fn ctrl_c_keeps_whole_pairs() {
    let server = timed(1, 0);
    let line = format!("ab --tool echo --rate 50 --json --base {0} --new {0}", server.url());
    let result = interrupt_at(&Workspace::new(), &line, "pair  1 of 20").result(130);
    let pairs = result["pairs"].as_array().unwrap().len();
    assert!(
        ["base", "new"].iter().all(|side| result[side]["totals"]["ok"] == 50 * pairs),
        "{pairs}"
    );
}

#[test]
fn the_side_that_cannot_be_used_is_named() {
    let server = timed(1, 0);
    let ran = mcpvolley(&format!("{QUICK} --base {} --new ./absent", server.url()));
    assert!(ran.refusal().starts_with("error: --new: "), "{ran:?}");
    let ran = mcpvolley(&format!("{QUICK} --base {0} --new {0} --url {0}", server.url()));
    assert!(ran.refusal().contains("--base and --new alone"));
}
