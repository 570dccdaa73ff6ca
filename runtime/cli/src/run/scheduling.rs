//! The part of `run` that is about a scheduler: its options, its files, and how it shared the work.

use std::path::PathBuf;

use raddle::Scheduler;
use raddle::scheduler::{Report, Share, Statistics, Strategy};
use serde_json::{Value, json};

use super::touches::Touches;
use crate::data::Output;
use crate::duration::time;
use crate::outcome::{Failure, Result, bytes, wrong};

#[derive(clap::Args)]
pub struct Scheduling {
    /// How to share the launch among the devices, by name or number [default: the config's]
    #[arg(long, value_name = "S")]
    pub strategy: Option<Strategy>,
    /// State the bytes of a buffer from one work-item's to the next, where the analysis cannot tell; may be repeated
    #[arg(long, value_name = "NAME=X[,Y[,Z]][+MARGIN]")]
    pub touches: Vec<Touches>,
    /// Write a timeline that Perfetto opens
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Write the scheduler's statistics
    #[arg(long, value_name = "FILE")]
    statistics: Option<PathBuf>,
    /// Their format [default: json for FILE.json, prometheus for FILE.prom, or else text]
    #[arg(long, value_name = "FORMAT", requires = "statistics", ignore_case = true)]
    statistics_format: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Prometheus,
}

/// The files that tell of the scheduler's work.
pub struct Records {
    trace: Option<Output>,
    statistics: Option<(Output, Format)>,
}

impl Scheduling {
    pub fn is_wanted(&self) -> bool {
        self.strategy.is_some()
            || !self.touches.is_empty()
            || self.trace.is_some()
            || self.statistics.is_some()
    }

    /// `is_taken` says whether a result of the launch goes to a file.
    pub fn records(&self, is_taken: impl Fn(&Output) -> bool) -> Result<Records> {
        let [trace, statistics] = [&self.trace, &self.statistics]
            .map(|path| path.as_deref().map(Output::anywhere).transpose());
        let (trace, statistics) = (trace?, statistics?);
        let twice = trace
            .as_ref()
            .filter(|trace| statistics.as_ref().is_some_and(|it| it.collides_with(trace)));
        if let Some(output) =
            twice.or(trace.iter().chain(&statistics).find(|output| is_taken(output)))
        {
            return Err(wrong!(
                "two things go to {}; give each its own file",
                output.path().display()
            ));
        }
        let with_format = |output: Output| {
            let ending = output.path().extension().unwrap_or_default().to_ascii_lowercase();
            let usual = match ending.to_str() {
                Some("json") => Format::Json,
                Some("prom") => Format::Prometheus,
                _ => Format::Text,
            };
            (output, self.statistics_format.unwrap_or(usual))
        };
        Ok(Records { trace, statistics: statistics.map(with_format) })
    }
}

impl Records {
    pub fn begin(&self, scheduler: &Scheduler) {
        if self.trace.is_some() {
            scheduler.start_trace();
        }
    }

    pub fn save(&self, scheduler: &Scheduler) -> Result<()> {
        if let (Some(output), Some(trace)) = (&self.trace, scheduler.take_trace()) {
            let mut text = Vec::new();
            trace.write(&mut text).map_err(|error| Failure::Work(error.to_string()))?;
            output.save_text(&String::from_utf8_lossy(&text))?;
        }
        self.statistics.iter().try_for_each(|(output, format)| {
            let statistics = scheduler.statistics();
            output.save_text(&match format {
                Format::Text => format!("{statistics}\n"),
                Format::Json => statistics.to_json() + "\n",
                Format::Prometheus => statistics.to_prometheus(),
            })
        })
    }
}

/// How the last launch was run, and what all of them came to.
pub struct Sharing {
    pub last: Report,
    pub statistics: Statistics,
}

impl Sharing {
    fn fraction(&self, share: &Share) -> f64 {
        let groups: u64 = self.last.shares.iter().map(|share| share.groups).sum();
        share.groups as f64 / groups.max(1) as f64
    }

    /// With the results that were fetched afterwards.
    fn moved(&self) -> u64 {
        self.statistics.devices.iter().map(|device| device.bytes_in + device.bytes_out).sum()
    }

    pub fn text(&self) -> String {
        let Report { strategy, plan, shares, unsplit, is_merged, .. } = &self.last;
        let plan =
            if plan == strategy { String::new() } else { format!(", by the plan of {plan}") };
        let verdict = match unsplit {
            Some(reason) => format!("not split: {reason}"),
            None if *is_merged => "split, and its results merged".into(),
            None => "split".into(),
        };
        let mut text = format!("strategy {strategy}{plan}; {verdict}\n");
        for share in shares {
            text += &format!(
                "  {}: {:.0}%, {} work-groups in {}; {} moved in, {} out\n",
                share.device,
                100.0 * self.fraction(share),
                share.groups,
                time(share.busy),
                bytes(share.bytes_in),
                bytes(share.bytes_out)
            );
        }
        text + &format!("moved {} in all\n", bytes(self.moved()))
    }

    pub fn json(&self) -> Value {
        let Report { strategy, plan, shares, unsplit, is_merged, .. } = &self.last;
        let share = |share: &Share| {
            json!({
                "device": share.device.to_string(),
                "share": self.fraction(share),
                "groups": share.groups,
                "parts": share.parts,
                "busy_seconds": share.busy.as_secs_f64(),
                "bytes_in": share.bytes_in,
                "bytes_out": share.bytes_out,
            })
        };
        json!({
            "strategy": strategy.name(),
            "plan": plan.name(),
            "shares": shares.iter().map(share).collect::<Vec<_>>(),
            "unsplit": unsplit.map(|reason| json!({ "name": reason.name(), "reason": reason.to_string() })),
            "merged": is_merged,
            "bytes_moved": self.moved(),
        })
    }
}
