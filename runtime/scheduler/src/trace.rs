//! A timeline of parts and transfers.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use serde_json::json;

/// About 60 MB of spans.
const MOST_SPANS: usize = 1 << 20;

/// What each device did and when, from [`Scheduler::start_trace`](crate::Scheduler::start_trace)
/// on. It holds the first million spans.
#[derive(Clone, Debug)]
pub struct Trace {
    /// The name of each member.
    names: Vec<String>,
    spans: Vec<Span>,
    left_out: u64,
}

#[derive(Clone, Debug)]
struct Span {
    member: usize,
    seconds: Range<f64>,
    activity: Activity,
}

#[derive(Clone, Debug)]
pub(crate) enum Activity {
    Part { kernel: Arc<str>, groups: u64 },
    Transfer { is_upload: bool, bytes: u64 },
    Other(&'static str),
}

impl Trace {
    pub(crate) fn new(names: Vec<String>) -> Self {
        Self { names, spans: Vec::new(), left_out: 0 }
    }

    pub(crate) fn add(&mut self, member: usize, seconds: Range<f64>, activity: Activity) {
        if self.spans.len() < MOST_SPANS {
            self.spans.push(Span { member, seconds, activity });
        } else {
            self.left_out += 1;
        }
    }

    /// Writes it as JSON in the Trace Event format, which Perfetto opens. Each device is a process
    /// with one track for its commands and one for its transfers.
    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        let names = self.names.iter().enumerate().flat_map(|(member, name)| {
            [
                ("process_name", 0, &**name),
                ("thread_name", 0, "commands"),
                ("thread_name", 1, "transfers"),
            ]
            .map(|(what, track, name)| {
                let (pid, tid) = ids(member, track);
                json!({"ph": "M", "name": what, "pid": pid, "tid": tid, "args": {"name": name}})
            })
        });
        let spans = self.spans.iter().map(|Span { member, seconds, activity }| {
            let (name, track, args) = match activity {
                Activity::Part { kernel, groups } => (&**kernel, 0, json!({"groups": groups})),
                Activity::Transfer { is_upload, bytes } => {
                    (if *is_upload { "in" } else { "out" }, 1, json!({"bytes": bytes}))
                }
                Activity::Other(name) => (*name, 0, json!({})),
            };
            let [start, end] = [seconds.start, seconds.end].map(|at| (at * 1e9).round());
            let ((pid, tid), ts, dur) = (ids(*member, track), start / 1e3, (end - start) / 1e3);
            json!({"ph": "X", "name": name, "pid": pid, "tid": tid, "ts": ts, "dur": dur, "args": args})
        });
        write!(out, "{{\"spansLeftOut\":{},\"traceEvents\":[", self.left_out)?;
        for (index, event) in names.chain(spans).enumerate() {
            write!(out, "{}\n{event}", if index == 0 { "" } else { "," })?;
        }
        writeln!(out, "\n]}}")?;
        out.flush()
    }
}

/// A process id and a thread id. Viewers take both to be unique in the file, and not 0.
fn ids(member: usize, track: usize) -> (usize, usize) {
    (2 * member + 1, 2 * member + 1 + track)
}
