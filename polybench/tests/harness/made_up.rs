//! Results files with seeded noise, for the commands that read them.

use crate::sandbox::Sandbox;
use serde_json::{Value, json};
use std::hash::{DefaultHasher, Hash, Hasher};

pub const KERNELS: [&str; 3] = ["gemm", "lu", "atax"];
const TOOLS: [(&str, u32, f64); 4] = [("clang", 1, 1.0), ("gcc", 1, 0.8), ("polyopt", 1, 0.25), ("polyopt", 2, 0.125)];

pub struct Run(pub Value);

/// From 0 to 1.
pub fn random(seed: impl Hash) -> f64 {
    let mut hasher = DefaultHasher::new();
    seed.hash(&mut hasher);
    hasher.finish() as f64 / u64::MAX as f64
}

impl Run {
    /// The run of a day in January 2020, at the commit `cDAY`. Its samples are spread over 2%.
    pub fn of_day(day: u32) -> Self {
        let row = |kernel, (tool, threads, seconds): (&str, u32, f64)| {
            let sample = |turn| seconds * (0.99 + 0.02 * random((day, kernel, tool, threads, turn)));
            json!({"kernel": kernel, "dataset": "large", "tool": tool, "threads": threads, "status": "ok",
                   "seconds": (0..10).map(sample).collect::<Vec<_>>(), "sizes": {"N": 100}, "compile_seconds": 0.5})
        };
        let rows: Vec<Value> = KERNELS.iter().flat_map(|kernel| TOOLS.map(|tool| row(kernel, tool))).collect();
        let peer = json!({"peer": true, "version": "1"});
        Self(json!({
            "schema": 1, "started": format!("2020-01-{day:02}T02:00:00Z"), "commit": format!("c{day}"),
            "machine": {"name": "box"}, "reference": "clang",
            "tools": {"clang": peer, "gcc": peer, "polyopt": {}}, "results": rows,
        }))
    }

    /// Changes the rows of a kernel and a tool on one thread. `*` stands for all.
    pub fn edit(mut self, kernel: &str, tool: &str, change: impl Fn(&mut Value)) -> Self {
        let rows = self.0["results"].as_array_mut().unwrap();
        let of_tool = |row: &Value| tool == "*" || (row["tool"] == tool && row["threads"] == 1);
        rows.iter_mut().filter(|row| (kernel == "*" || row["kernel"] == kernel) && of_tool(row)).for_each(change);
        rows.retain(|row| !row.is_null());
        self
    }

    pub fn scaled_by_turn(self, kernel: &str, tool: &str, factor: impl Fn(usize) -> f64) -> Self {
        self.edit(kernel, tool, |row| {
            for (turn, sample) in row["seconds"].as_array_mut().unwrap().iter_mut().enumerate() {
                *sample = json!(sample.as_f64().unwrap() * factor(turn));
            }
        })
    }

    pub fn scaled(self, kernel: &str, tool: &str, factor: f64) -> Self {
        self.scaled_by_turn(kernel, tool, |_| factor)
    }

    /// Each row's samples scatter in a way of their own.
    pub fn noisy(self, kernel: &str, tool: &str) -> Self {
        self.edit(kernel, tool, |row| {
            let seed = format!("{} {} {}", row["kernel"], row["tool"], row["threads"]);
            for (turn, sample) in row["seconds"].as_array_mut().unwrap().iter_mut().enumerate() {
                let spread = 1.3 + 2.0 * random((&seed, turn));
                *sample = json!(sample.as_f64().unwrap() * if turn % 2 == 0 { spread } else { 1.0 / spread });
            }
        })
    }

    /// Adds a tool that is as fast as `like`.
    pub fn with_tool(mut self, name: &str, like: &str, is_peer: bool) -> Self {
        let rows = self.0["results"].as_array_mut().unwrap();
        let originals = rows.iter().filter(|row| row["tool"] == like && row["threads"] == 1);
        let mut copies: Vec<Value> = originals.cloned().collect();
        copies.iter_mut().for_each(|row| row["tool"] = json!(name));
        rows.extend(copies);
        self.0["tools"][name] = json!({"peer": is_peer});
        self
    }

    /// As `bench KERNEL` would have made it.
    pub fn only(self, kernel: &str) -> Self {
        let others = KERNELS.into_iter().filter(|other| *other != kernel);
        others.fold(self, |run, other| run.without(other, "*")).with("settings", json!({"kernels": [kernel]}))
    }

    pub fn on_machine(self, name: &str) -> Self {
        self.with("machine", json!({"name": name}))
    }

    pub fn with_dataset(self, name: &str) -> Self {
        self.edit("*", "*", |row| row["dataset"] = json!(name))
    }

    pub fn with_status(self, kernel: &str, tool: &str, status: &str) -> Self {
        self.edit(kernel, tool, |row| (row["status"], row["seconds"]) = (json!(status), json!([])))
    }

    pub fn without(self, kernel: &str, tool: &str) -> Self {
        self.edit(kernel, tool, |row| *row = Value::Null)
    }

    pub fn with_samples(self, count: usize) -> Self {
        self.edit("*", "*", |row| row["seconds"].as_array_mut().unwrap().truncate(count))
    }

    pub fn with(mut self, field: &str, value: Value) -> Self {
        self.0[field] = value;
        self
    }

    pub fn save(&self, sandbox: &Sandbox, name: &str) {
        sandbox.write(name, self.0.to_string());
    }
}

/// A sandbox with these runs in `results`, as `1.json`, `2.json` and so on.
pub fn archive(runs: impl IntoIterator<Item = Run>) -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("results")).unwrap();
    runs.into_iter().zip(1..).for_each(|(run, number)| run.save(&sandbox, &format!("results/{number}.json")));
    sandbox
}

/// Builds `site`, and returns the words of its front page.
pub fn front_page(sandbox: &Sandbox) -> String {
    let outcome = sandbox.run("dashboard");
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
    words(&sandbox.read("site/index.html"))
}

/// A page without its tags.
pub fn words(html: &str) -> String {
    let texts = html.split('<').filter_map(|piece| Some(piece.split_once('>')?.1));
    texts.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}
