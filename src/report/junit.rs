//! JUnit XML, which CI systems show as a list of tests.

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::outline::{Case, Outline, Tone};

pub fn render(outline: &Outline) -> String {
    let mut suite = TestSuite::new(&*outline.title);
    suite.add_properties(outline.facts.iter().map(|(label, value)| (&**label, &**value)));
    // The list must never look better than the exit code.
    let explained = outline.cases.iter().any(|case| case.tone == outline.tone);
    let verdict = (!explained).then(|| Case {
        name: "verdict".into(),
        tone: outline.tone,
        message: format!("{}: {}", outline.verdict, outline.headline).into(),
        output: None,
    });
    suite.add_test_cases(outline.cases.iter().chain(&verdict).map(|case| test_case(outline, case)));
    if !outline.warnings.is_empty() {
        let line = |(code, message): &(_, _)| format!("warning: {message} [{code}]\n");
        suite.set_system_err(outline.warnings.iter().map(line).collect::<String>());
    }
    let mut report = Report::new("mcpvolley");
    report.add_test_suite(suite);
    report.to_string().expect("a string takes any XML")
}

fn test_case(outline: &Outline, case: &Case) -> TestCase {
    let mut status = match case.tone {
        Tone::Plain | Tone::Good => TestCaseStatus::success(),
        Tone::Muted => TestCaseStatus::skipped(),
        Tone::Doubtful => TestCaseStatus::non_success(NonSuccessKind::Error),
        Tone::Bad => TestCaseStatus::non_success(NonSuccessKind::Failure),
    };
    let output = format!("{}\n{}", case.message, case.output.as_deref().unwrap_or_default());
    status.set_message(&*case.message).set_description(output.trim());
    let mut test = TestCase::new(&*case.name, status);
    test.set_classname(format!("mcpvolley {}", outline.title));
    if matches!(case.tone, Tone::Plain | Tone::Good) && !output.trim().is_empty() {
        test.set_system_out(output.trim());
    }
    test
}
