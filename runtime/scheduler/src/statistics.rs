//! What a scheduler has done so far, as text, JSON and Prometheus metrics.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use raddle_core::Device;
use serde_json::{Map, Value, json};

/// What a scheduler has done since it was made. It shows as a table.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Statistics {
    /// Launches that succeeded.
    pub launches: u64,
    /// Those that several devices shared.
    pub split: u64,
    /// Those whose results were merged.
    pub merged: u64,
    /// Launches that failed or were cancelled.
    pub failed: u64,
    /// The launches that one device ran, by [`Reason::name`](crate::Reason::name).
    pub unsplit: BTreeMap<&'static str, u64>,
    /// One for each device, in the scheduler's order.
    pub devices: Vec<DeviceStatistics>,
}

/// What one device has done.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceStatistics {
    /// The device.
    pub device: Device,
    /// The parts of launches that it ran.
    pub parts: u64,
    /// The work-groups in those.
    pub groups: u64,
    /// The seconds that they took.
    pub busy_seconds: f64,
    /// The bytes that were moved to it.
    pub bytes_in: u64,
    /// Those of them that came straight from another device.
    pub bytes_direct: u64,
    /// The bytes that were moved from it to the host.
    pub bytes_out: u64,
    /// How often data was put out of it to make room.
    pub evictions: u64,
}

/// A name, what it counts, and how to read it.
type Counter<T> = (&'static str, &'static str, fn(&T) -> Value);

const TOTALS: [Counter<Statistics>; 4] = [
    ("launches", "Launches that succeeded", |all| all.launches.into()),
    ("split", "Launches that several devices shared", |all| all.split.into()),
    ("merged", "Launches whose results were merged", |all| all.merged.into()),
    ("failed", "Launches that failed or were cancelled", |all| all.failed.into()),
];

const BY_DEVICE: [Counter<DeviceStatistics>; 7] = [
    ("parts", "Parts of launches that a device ran", |one| one.parts.into()),
    ("groups", "Work-groups that a device ran", |one| one.groups.into()),
    ("busy_seconds", "Time that a device ran kernels", |one| {
        ((one.busy_seconds * 1e6).round() / 1e6).into()
    }),
    ("bytes_in", "Bytes moved to a device", |one| one.bytes_in.into()),
    ("bytes_direct", "Bytes moved to a device straight from another", |one| {
        one.bytes_direct.into()
    }),
    ("bytes_out", "Bytes moved from a device to the host", |one| one.bytes_out.into()),
    ("evictions", "Times that data was put out of a device", |one| one.evictions.into()),
];

impl DeviceStatistics {
    pub(crate) fn new(device: Device) -> Self {
        let (parts, groups, busy_seconds, evictions) = Default::default();
        let (bytes_in, bytes_direct, bytes_out) = Default::default();
        Self { device, parts, groups, busy_seconds, bytes_in, bytes_direct, bytes_out, evictions }
    }
}

impl Statistics {
    /// One JSON object, whose keys are the names of the fields.
    pub fn to_json(&self) -> String {
        fn fields<T>(counters: &[Counter<T>], of: &T) -> Map<String, Value> {
            counters.iter().map(|(name, _, read)| (name.to_string(), read(of))).collect()
        }
        let device = |one: &DeviceStatistics| {
            let mut object = fields(&BY_DEVICE, one);
            object.insert("device".into(), one.device.to_string().into());
            object.insert("name".into(), one.device.info().name.as_str().into());
            Value::from(object)
        };
        let mut object = fields(&TOTALS, self);
        object.insert("unsplit".into(), json!(self.unsplit));
        object.insert("devices".into(), self.devices.iter().map(device).collect());
        Value::from(object).to_string()
    }

    /// Counters in Prometheus's text format, each named `raddle_FIELD_total`.
    pub fn to_prometheus(&self) -> String {
        let mut text = String::new();
        let mut family = |name: &str, help: &str, samples: Vec<(String, Value)>| {
            let name = format!("raddle_{name}_total");
            let _ = writeln!(text, "# HELP {name} {help}\n# TYPE {name} counter");
            for (labels, value) in samples {
                let _ = writeln!(text, "{name}{labels} {value}");
            }
        };
        for (name, help, read) in TOTALS {
            family(name, help, vec![(String::new(), read(self))]);
        }
        let by_reason =
            |(reason, &n): (&&str, &u64)| (format!("{{reason=\"{reason}\"}}"), n.into());
        family(
            "unsplit",
            "Launches that one device ran",
            self.unsplit.iter().map(by_reason).collect(),
        );
        for (name, help, read) in BY_DEVICE {
            let sample = |one: &DeviceStatistics| {
                let (device, name) =
                    (one.device.to_string(), label(one.device.info().name.as_str()));
                (format!("{{device=\"{}\",name=\"{name}\"}}", label(&device)), read(one))
            };
            family(name, help, self.devices.iter().map(sample).collect());
        }
        text
    }
}

fn label(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n")
}

impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let totals = TOTALS.map(|(name, _, read)| format!("{name} {}", read(self)));
        writeln!(f, "{}", totals.join(", "))?;
        for (reason, count) in &self.unsplit {
            writeln!(f, "not split ({reason}) {count}")?;
        }
        write!(f, "{:12}", "device")?;
        BY_DEVICE.iter().try_for_each(|(name, ..)| write!(f, " {name:>12}"))?;
        for one in &self.devices {
            write!(f, "\n{:12}", one.device)?;
            BY_DEVICE
                .iter()
                .try_for_each(|(.., read)| write!(f, " {:>12}", read(one).to_string()))?;
        }
        Ok(())
    }
}
