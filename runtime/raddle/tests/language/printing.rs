//! `printf`. It writes to the process's own output, so the test runs itself as a child.

use std::process::Command;

use crate::harness::{ALL, check};

const IN_CHILD: &str = "LANGUAGE_TEST_CHILD";

#[test]
fn each_work_item_that_reaches_printf_prints_one_whole_line() {
    let source = r#"
        kernel void k(global int *out, float half_more) {
            int i = get_global_id(0);
            if (i % 4 == 1)
                out[i] = 1 + printf("> %d %5.2f %s %c %#lx %v3hld %.1v2hlf %v2hhu%%\n", -i, i + half_more,
                    i > 4 ? "late" : "early", 'a' + i, 1L << 40, (int3)(i, 2, 3), (float2)(half_more, i),
                    (uchar2)(200, i));
        }"#;
    if std::env::var_os(IN_CHILD).is_some() {
        return check(source, ALL, |subject| {
            let found: Vec<i32> = subject.launch("k", [7], [7]).value(0.5f32).results(7);
            assert_eq!(found, [0, 1, 0, 0, 0, 1, 0]);
        });
    }
    let name = "printing::each_work_item_that_reaches_printf_prints_one_whole_line";
    let mut child = Command::new(std::env::current_exe().unwrap());
    let child = child.args([name, "--exact", "--nocapture"]).env(IN_CHILD, "1").output().unwrap();
    let output = String::from_utf8(child.stdout).unwrap();
    assert!(child.status.success(), "{output}{}", String::from_utf8_lossy(&child.stderr));
    let runs: Vec<&str> = output.split("\non ").skip(1).collect();
    assert!(runs.len() >= ALL.len(), "{output}");
    for run in runs {
        let mut lines: Vec<&str> = run.lines().filter(|line| line.starts_with('>')).collect();
        lines.sort_unstable();
        let expected = [
            "> -1  1.50 early b 0x10000000000 1,2,3 0.5,1.0 200,1%",
            "> -5  5.50 late f 0x10000000000 5,2,3 0.5,5.0 200,5%",
        ];
        assert_eq!(lines, expected, "{run}");
    }
}
