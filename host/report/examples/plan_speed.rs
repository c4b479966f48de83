//! Times the plan display: `cargo run --release -p cofferdam-report --example plan_speed`.

#[expect(dead_code, reason = "only the plan builders are needed here")]
#[path = "../tests/report/fixture.rs"]
mod fixture;

use cofferdam_model::Action;
use cofferdam_report::PlanView;

fn main() {
    for count in [10_000, 100_000] {
        let create = |number| {
            let inputs = format!(r#"{{"path": "/items", "body": {{"name": "item-{number}", "size": 3}}}}"#);
            fixture::step(&format!("rest_object.item[{number}]"), Action::Create, "", &inputs)
        };
        let plan = fixture::plan_of((0..count).map(create).collect());
        let started = std::time::Instant::now();
        let text = cofferdam_report::plan(&plan, &PlanView::default());
        println!("{count} creates: {} bytes in {:.1?}", text.len(), started.elapsed());
    }
}
