//! The results, as Markdown.

use std::time::Duration;

use crate::cycle::Run;
use crate::tool::ToolName;

const HEADER: &str = "\
| Workload | Objects | Phase | Tool | Time | Time ÷ Cofferdam's | Peak memory | Requests | Runs |
| --- | ---: | --- | --- | ---: | ---: | ---: | ---: | ---: |
";

const METHOD: &str = "\
Time is the median wall time from start to exit, with a warm compile cache and output going to a file.
Peak memory is the highest of any run. It is the resident high-water mark of the tool plus those of its
live provider processes, read from /proc every 20 ms, and never less than the kernel's exact figure for
the largest single process (which is all that is counted where there is no /proc).
The server counts the requests. The bare client sends Cofferdam's requests and does nothing else.
";

/// Every run of one tool on one stack.
pub struct Case {
    pub workload: &'static str,
    pub size: usize,
    pub tool: ToolName,
    pub runs: Vec<Run>,
}

impl Case {
    pub fn median_time(&self, phase: usize) -> Duration {
        let mut times: Vec<_> = self.runs.iter().map(|run| run[phase].cost.time).collect();
        times.sort();
        (times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2
    }

    pub fn peak_bytes(&self, phase: usize) -> Option<u64> {
        self.runs.iter().filter_map(|run| run[phase].cost.peak_bytes).max()
    }

    fn row(&self, phase: usize, ours: Option<&Case>) -> String {
        let Self { workload, size, tool, runs } = self;
        let time = self.median_time(phase);
        let ratio = ours.map(|ours| format!("{:.2}", time.div_duration_f64(ours.median_time(phase))));
        format!(
            "| {workload} | {size} | {} | {tool} | {time:.2?} | {} | {} | {} | {} |\n",
            runs[0][phase].phase,
            ratio.as_deref().unwrap_or("-"),
            megabytes(self.peak_bytes(phase)),
            runs[0][phase].requests,
            runs.len(),
        )
    }
}

pub fn megabytes(bytes: Option<u64>) -> String {
    bytes.map_or_else(|| "-".to_owned(), |bytes| format!("{:.0} MB", bytes as f64 / 1e6))
}

/// Puts the tools next to each other for each phase. Cases of the same stack must be adjacent.
pub fn render(cases: &[Case], parallelism: usize) -> String {
    let mut text = HEADER.to_owned();
    for rivals in cases.chunk_by(|a, b| (a.workload, a.size) == (b.workload, b.size)) {
        let ours = rivals.iter().find(|case| case.tool == ToolName::Cofferdam);
        for phase in 0..rivals[0].runs[0].len() {
            text.extend(rivals.iter().map(|case| case.row(phase, ours)));
        }
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    format!("{text}\nParallelism {parallelism}, on {cores} cores shared with the API on loopback.\n{METHOD}")
}
