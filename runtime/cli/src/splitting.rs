//! What `inspect` says of the bytes that a kernel touches, and of whether a launch can be split.

use raddle::Kernel;
use raddle::reflect::{ParameterKind, Signature};
use raddle_kernel::access::{Given, Independence, Obstacle, Strided, Summary, Usage};
use raddle_kernel::launch::Grid;
use serde_json::{Value, json};

use crate::outcome::{Result, shape, wrong};
use crate::program::{self, Sizes};

/// What each buffer is taken to hold, so that no range is cut short.
const ENDLESS: u64 = 1 << 62;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Also show what a launch of so many work-items touches, and along which axes it splits
    #[arg(long, value_name = "X[,Y[,Z]]")]
    global: Option<Sizes>,
    /// The value of an argument in that launch, by its name or index; may be repeated
    #[arg(long, value_name = "NAME=VALUE", requires = "global")]
    value: Vec<String>,
}

pub struct Splitting {
    obstacle: Option<Obstacle>,
    /// Of each argument.
    usage: Vec<Usage>,
    launch: Option<Launch>,
}

struct Launch {
    global: Vec<usize>,
    local: Vec<u32>,
    /// For each argument, from the first byte to past the last that may be read, and written.
    spans: Vec<[Option<[u64; 2]>; 2]>,
    /// For each axis, the worst verdict and an argument that has it; `None` if it has one group.
    axes: Vec<Option<(Independence, usize)>>,
}

impl Options {
    /// Fails if a value suits none of `kernels`.
    pub fn check(&self, kernels: &[Kernel]) -> Result<()> {
        for setting in &self.value {
            let (name, _) = setting
                .split_once('=')
                .ok_or_else(|| wrong!("--value takes NAME=VALUE, not `{setting}`"))?;
            if kernels.iter().all(|kernel| position(kernel.signature(), name).is_none()) {
                return Err(wrong!("--value {setting}: no argument `{name}` is passed by value"));
            }
        }
        Ok(())
    }

    fn bind(
        &self,
        global: &[usize],
        summary: &Summary,
        kernel: &Kernel,
        local: Option<&Sizes>,
    ) -> Result<Launch> {
        let signature = kernel.signature();
        let mut values = vec![Vec::new(); signature.parameters.len()];
        for (name, text) in self.value.iter().filter_map(|setting| setting.split_once('=')) {
            if let Some(at) = position(signature, name) {
                let bytes = crate::value::encode(&signature.parameters[at].data, text);
                values[at] = bytes.map_err(|failure| failure.within(format!("--value {name}")))?;
            }
        }
        let given = signature.parameters.iter().zip(&values).map(|(parameter, bytes)| {
            match parameter.kind {
                ParameterKind::Value => Given::Value(bytes),
                _ => Given::Memory(ENDLESS),
            }
        });
        let launch = kernel.launch(global);
        let local = match local {
            Some(Sizes(local)) => launch.local(&local[..]),
            None => launch,
        }
        .local_size()?;
        let sizes = [0, 1, 2].map(|d| global.get(d).map_or(1, |&size| size as u64));
        let (dimensions, none) = (global.len() as u32, [0; 3]);
        let grid = Grid {
            dimensions,
            global: signature.grid_for(sizes),
            local,
            offset: none,
            first_group: none,
            group_count: none,
        };
        let (ranges, groups) = (summary.bind(&grid, &given.collect::<Vec<_>>()), grid.groups());
        let span = |boxes: &[Strided]| {
            let spans = boxes.iter().map(|each| [each.span().start, each.span().end]);
            spans.reduce(|[start, end], [from, to]| [start.min(from), end.max(to)])
        };
        let spans = (0..values.len()).map(|argument| {
            let all = ranges.footprint(none, groups, argument);
            [span(&all.may_read), span(&all.may_write)]
        });
        let verdict = |axis: usize| {
            let worst = (0..values.len())
                .map(|argument| (ranges.independence(axis, argument), argument))
                .max();
            (groups[axis] > 1).then(|| worst.unwrap_or((Independence::Disjoint, 0)))
        };
        let axes = (0..global.len()).map(verdict).collect();
        Ok(Launch {
            global: global.into(),
            local: local[..global.len()].into(),
            spans: spans.collect(),
            axes,
        })
    }
}

fn position(signature: &Signature, name: &str) -> Option<usize> {
    program::position(signature, name, |kind| kind == ParameterKind::Value)
}

impl Splitting {
    pub fn new(
        summary: &Summary,
        kernel: &Kernel,
        options: &Options,
        local: Option<&Sizes>,
    ) -> Result<Self> {
        let launch = options
            .global
            .as_ref()
            .map(|Sizes(global)| options.bind(global, summary, kernel, local));
        let usage =
            (0..kernel.signature().parameters.len()).map(|argument| summary.usage(argument));
        Ok(Self {
            obstacle: summary.obstacle(),
            usage: usage.collect(),
            launch: launch.transpose()?,
        })
    }

    pub fn text(&self) -> String {
        let mut text = match (self.obstacle, &self.launch) {
            (Some(obstacle), _) => format!("  splitting: never, since {obstacle}\n"),
            (None, None) => {
                "  splitting: nothing forbids it; give --global to see a launch's ranges\n".into()
            }
            (None, Some(launch)) => format!(
                "  splitting {} work-items in groups of {}:\n",
                shape(&launch.global),
                shape(&launch.local)
            ),
        };
        let axes =
            self.launch.iter().filter(|_| self.obstacle.is_none()).flat_map(|launch| &launch.axes);
        for (axis, verdict) in ["x", "y", "z"].iter().zip(axes) {
            let verdict = match verdict {
                None => "no, there is one group".into(),
                Some((Independence::Disjoint, _)) => "by proved ranges".into(),
                Some((Independence::WritesUnproved, argument)) => {
                    format!("by merging the changed bytes of argument {argument}")
                }
                Some((_, argument)) => {
                    format!("no, one part might read what another writes in argument {argument}")
                }
            };
            text += &format!("    along {axis}: {verdict}\n");
        }
        for (argument, usage) in self.usage.iter().enumerate() {
            let uses = [("reads", usage.reads), ("writes", usage.writes)].into_iter().enumerate();
            let uses: Vec<_> = uses
                .filter(|(_, (_, is_used))| *is_used)
                .map(|(way, (verb, _))| {
                    let bytes = match self.launch.as_ref().map(|launch| launch.spans[argument][way])
                    {
                        None => "it".into(),
                        Some(None) => "none of it".into(),
                        Some(Some([start, end])) if end - start < 1 << 32 => {
                            format!("bytes {start}..{end}")
                        }
                        Some(Some([start, _])) => format!("bytes {start}.."),
                    };
                    format!("{verb} {bytes}")
                })
                .collect();
            if !uses.is_empty() {
                text += &format!("    argument {argument}: {}\n", uses.join(", "));
            }
        }
        text
    }

    pub fn json(&self) -> Value {
        let argument = |(argument, usage): (usize, &Usage)| {
            let [read, written] =
                self.launch.as_ref().map_or([None; 2], |launch| launch.spans[argument]);
            json!({ "reads": usage.reads, "writes": usage.writes, "bytes_read": read, "bytes_written": written })
        };
        let axis = |verdict: &Option<(Independence, usize)>| match verdict {
            None => "one_group",
            Some((Independence::Disjoint, _)) => "disjoint",
            Some((Independence::WritesUnproved, _)) => "writes_unproved",
            Some(_) => "reads_others_writes",
        };
        json!({
            "obstacle": self.obstacle.map(|obstacle| obstacle.to_string()),
            "arguments": self.usage.iter().enumerate().map(argument).collect::<Vec<_>>(),
            "axes": self.launch.as_ref().map(|launch| launch.axes.iter().map(axis).collect::<Vec<_>>()),
        })
    }
}
