//! The report's file, which any number of processes add to.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

type Object = Map<String, Value>;

/// The keys of a process's entry that tell it from the others. A number alone is used again, and survives `exec`.
const IDENTITY: [&str; 3] = ["pid", "program", "started"];
/// The report's own keys, which no count may take.
const RESERVED: [&str; 4] = ["mean_per_frame", "per_frame", "process", "processes"];

/// One process's part of the report.
pub struct Entry {
    /// Its identity and its totals.
    pub summary: Object,
    pub frames: Vec<Object>,
}

impl Entry {
    /// `started` is in microseconds since 1970.
    pub fn identified(mut self, pid: u32, program: &str, started: u64) -> Self {
        self.summary.extend(IDENTITY.map(String::from).into_iter().zip([json!(pid), json!(program), json!(started)]));
        self
    }

    fn is_same_process(&self, other: &Self) -> bool {
        IDENTITY.iter().all(|&key| self.summary.get(key) == other.summary.get(key))
    }
}

/// The report in `old`, with `entry` in place of what that process wrote before. Anything but a report is replaced.
pub fn merge(old: &[u8], entry: Entry) -> String {
    let mut entries = parse(old).unwrap_or_default();
    match entries.iter_mut().find(|known| known.is_same_process(&entry)) {
        Some(known) => *known = entry,
        None => entries.push(entry),
    }
    print(entries)
}

fn parse(text: &[u8]) -> Option<Vec<Entry>> {
    let mut report: Object = serde_json::from_slice(text).ok()?;
    let mut list = |key| serde_json::from_value::<Vec<Object>>(report.remove(key)?).ok();
    let mut entries: Vec<_> =
        list("processes")?.into_iter().map(|summary| Entry { summary, frames: Vec::new() }).collect();
    for frame in list("per_frame")? {
        entries.get_mut(frame.get("process")?.as_u64()? as usize)?.frames.push(frame);
    }
    Some(entries)
}

/// One line a total, a process and a frame.
fn print(entries: Vec<Entry>) -> String {
    let (mut totals, mut processes, mut frames) = (BTreeMap::<String, u64>::new(), Vec::new(), Vec::new());
    for (index, entry) in entries.into_iter().enumerate() {
        for (name, count) in &entry.summary {
            if !IDENTITY.contains(&name.as_str()) && !RESERVED.contains(&name.as_str()) {
                let total = totals.entry(name.clone()).or_default();
                *total = total.saturating_add(count.as_u64().unwrap_or(0));
            }
        }
        processes.push(format!("\n    {}", Value::from(entry.summary)));
        frames.extend(entry.frames.into_iter().map(|mut frame| {
            frame.insert("process".into(), index.into());
            format!("\n    {}", Value::from(frame))
        }));
    }
    let frame_count = totals.get("frames").map_or(1, |&count| count.max(1)) as f64;
    let counts = totals.iter().filter(|(name, _)| !["frames", "frames_with_round_trips"].contains(&name.as_str()));
    let mean = counts.map(|(name, &total)| (name.clone(), json!((total as f64 / frame_count * 1e3).round() / 1e3)));
    let mean = Value::from(mean.collect::<Object>());
    let totals: String = totals.iter().map(|(name, total)| format!("  {}: {total},\n", json!(name))).collect();
    let [processes, frames] = [processes, frames].map(|lines| format!("[{}\n  ]", lines.join(",")));
    format!("{{\n{totals}  \"mean_per_frame\": {mean},\n  \"processes\": {processes},\n  \"per_frame\": {frames}\n}}\n")
}
