//! Cofferdam lays files out as OpenTofu does.

use cofferdam_model::SourceFile;

use crate::harness::Running;
use crate::server::program;

#[test]
fn messy_files_come_out_as_from_tofu_fmt() {
    for sample in include_str!("../../host/lang/tests/lang/messy.txt").split("---\n") {
        let mut tofu = program("opentofu=1.11.5", "tofu");
        tofu.args(["fmt", "-"]).env("CHECKPOINT_DISABLE", "1");
        let theirs = Running::start(&mut tofu, sample).finish().succeeded().stdout;
        let ours = cofferdam_lang::format(&SourceFile::new("sample", sample)).unwrap();
        assert_ne!(ours, sample, "the sample is not messy");
        assert!(ours == theirs, "--- ours\n{ours}--- OpenTofu's\n{theirs}");
    }
}
