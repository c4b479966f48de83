//! How time and memory grow with the size of a stack, as Markdown.

use crate::table::{Case, megabytes};

/// The larger stack has this many times the objects of the smaller.
pub const GROWTH: usize = 10;

/// Linear growth, with a fifth more for sorting and for caches that the larger stack outgrows.
const MAX_RATIO: f64 = 12.0;

/// Takes each workload's smaller case followed by its larger one.
pub fn render(cases: &[Case], small_size: usize) -> String {
    let large_size = small_size * GROWTH;
    let mut text = format!(
        "| Workload | Phase | Time, {small_size} | Time, {large_size} | Ratio \
         | Peak memory, {small_size} | Peak memory, {large_size} | Ratio |\n\
         | --- | --- | ---: | ---: | ---: | ---: | ---: | ---: |\n"
    );
    for [small, large] in cases.as_chunks().0 {
        text.extend((0..small.runs[0].len()).map(|phase| row(small, large, phase)));
    }
    format!("{text}\nA ratio above {MAX_RATIO} for {GROWTH} times the objects is marked.\n")
}

fn row(small: &Case, large: &Case, phase: usize) -> String {
    let (small_time, large_time) = (small.median_time(phase), large.median_time(phase));
    let (small_peak, large_peak) = (small.peak_bytes(phase), large.peak_bytes(phase));
    let memory_ratio = small_peak.zip(large_peak).map(|(small, large)| marked(large as f64 / small as f64));
    format!(
        "| {} | {} | {small_time:.2?} | {large_time:.2?} | {} | {} | {} | {} |\n",
        small.workload,
        small.runs[0][phase].phase,
        marked(large_time.div_duration_f64(small_time)),
        megabytes(small_peak),
        megabytes(large_peak),
        memory_ratio.as_deref().unwrap_or("-"),
    )
}

fn marked(ratio: f64) -> String {
    if ratio > MAX_RATIO { format!("**{ratio:.1} (over)**") } else { format!("{ratio:.1}") }
}
