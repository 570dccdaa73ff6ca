//! What `raddle check` adds to a run: the mistakes that the reference device saw.

use std::sync::mpsc::{Receiver, channel};

use raddle::Finding;
use serde_json::json;

use crate::outcome::{Failure, Result, print, print_json};

pub struct Findings(Receiver<Finding>);

impl Findings {
    pub fn listen() -> Self {
        let (sender, receiver) = channel();
        raddle::audit(move |finding| _ = sender.send(finding));
        Self(receiver)
    }

    /// Prints them, and fails if there are any. One may be the cause of `ending`.
    pub fn report(&self, ending: Result<()>, json: bool) -> Result<()> {
        let all: Vec<_> = self.0.try_iter().collect();
        if all.is_empty() {
            ending?;
        }
        if json {
            print_json(&json!({ "findings": all.iter().map(as_json).collect::<Vec<_>>() }))?;
        } else if all.is_empty() {
            print("no mistake found\n")?;
        } else {
            print(&all.iter().map(|finding| format!("{finding}\n")).collect::<String>())?;
        }
        match all.len() {
            0 => Ok(()),
            1 => Err(Failure::Work("the kernel has a mistake".into())),
            count => Err(Failure::Work(format!("the kernel has {count} mistakes"))),
        }
    }
}

fn as_json(finding: &Finding) -> serde_json::Value {
    let (file, line) = finding.line().unzip();
    json!({
        "kind": finding.kind(),
        "work_item": finding.work_item(),
        "file": file,
        "line": line,
        "count": finding.count(),
        "message": finding.to_string(),
    })
}
