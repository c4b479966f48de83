//! Times each format of a plan: `cargo run --release -p cofferdam-report --example plan_speed`.

#[expect(dead_code, reason = "only the plan builders are needed here")]
#[path = "../tests/report/fixture.rs"]
mod fixture;

use cofferdam_model::{Action, Plan};
use cofferdam_report::{PlanView, Stream};

type Render = fn(&Plan) -> String;

const FORMATS: [(&str, Render); 4] = [
    ("text", |plan| cofferdam_report::plan(plan, &PlanView::default())),
    ("JSON", cofferdam_report::plan_json),
    ("events", |plan| Stream::now().plan(plan)),
    ("Markdown", |plan| cofferdam_report::plan_markdown(plan, &PlanView::default(), 0)),
];

fn main() {
    for count in [10_000, 100_000] {
        let create = |number| {
            let inputs = format!(r#"{{"path": "/items", "body": {{"name": "item-{number}", "size": 3}}}}"#);
            fixture::step(&format!("rest_object.item[{number}]"), Action::Create, "", &inputs)
        };
        let plan = fixture::plan_of((0..count).map(create).collect());
        for (name, render) in FORMATS {
            let started = std::time::Instant::now();
            let text = render(&plan);
            println!("{count} creates as {name}: {} bytes in {:.1?}", text.len(), started.elapsed());
        }
    }
}
