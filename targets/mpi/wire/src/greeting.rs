//! The first words on a link, by which ranks of different versions refuse each other.
//!
//! Their form never changes. Each server sends two lines of text: its version and its machine.
//! Rank 0 answers with its own, and with a third line if it refuses the job.

use std::fmt;
use std::time::Duration;

use raddle_mux::{Error, ErrorKind, Result};

use crate::library::not_joined;
use crate::requests::{Channel, Tag};
use crate::{CONTROLLER, Rank};

/// What all the ranks of a job must have in common.
pub const VERSION: &str = concat!("Raddle ", env!("CARGO_PKG_VERSION"), " with wire format 1");

/// A rank and its machine. It shows as `rank 3 on node7`.
#[derive(Clone, Debug)]
pub struct Identity {
    /// The rank.
    pub rank: Rank,
    /// What MPI calls its machine.
    pub machine: String,
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rank {} on {}", self.rank, self.machine)
    }
}

struct Greeting {
    identity: Identity,
    version: String,
    refusal: Option<String>,
}

/// Gives this rank, and those whom it has heard from in order of rank.
pub(crate) fn exchange(
    channel: &mut Channel,
    patience: Option<Duration>,
) -> Result<(Identity, Vec<Identity>)> {
    let machine =
        mpi::environment::processor_name().unwrap_or_else(|_| "a nameless machine".into());
    let (words, ours) = (format!("{VERSION}\n{machine}"), Identity { rank: channel.rank, machine });
    let mismatch = |Greeting { identity, version, .. }: &Greeting| {
        (version != VERSION).then(|| {
            format!(
                "{identity} runs {version}, but {ours} runs {VERSION}; run one release on all ranks"
            )
        })
    };
    let (heard, refusal) = if channel.rank == CONTROLLER {
        let mut heard: Vec<_> = (1..channel.ranks).map(|_| hear(channel, patience)).collect();
        heard.sort_by_key(|greeting| greeting.identity.rank);
        let refusal = heard.iter().find_map(mismatch);
        let words = refusal.iter().fold(words, |words, refusal| words + "\n" + refusal);
        (1..channel.ranks).for_each(|server| say(channel, server, &words, patience));
        (heard, refusal)
    } else {
        say(channel, CONTROLLER, &words, patience);
        let answer = hear(channel, patience);
        let refusal = mismatch(&answer).or_else(|| answer.refusal.clone());
        (vec![answer], refusal)
    };
    match refusal {
        Some(refusal) => Err(Error::new(ErrorKind::Configuration, refusal)),
        None => Ok((ours, heard.into_iter().map(|greeting| greeting.identity).collect())),
    }
}

fn say(channel: &mut Channel, to: Rank, words: &str, patience: Option<Duration>) {
    // SAFETY: the request is waited for.
    let mut request = unsafe { channel.send(to, Tag::Greeting, words.as_ptr(), words.len()) };
    channel.wait(patience, not_joined, |channel| channel.has_ended(&mut request).then_some(()));
}

fn hear(channel: &mut Channel, patience: Option<Duration>) -> Greeting {
    // SAFETY: the request is waited for.
    let mut arrival =
        channel.wait(patience, not_joined, |it| unsafe { it.accept(Some(Tag::Greeting)) });
    channel.wait(patience, not_joined, |it| it.has_ended(&mut arrival.request).then_some(()));
    let text = String::from_utf8_lossy(&arrival.bytes);
    let mut lines = text.lines().map(str::to_owned);
    let version = lines.next().unwrap_or_else(|| "something else".into());
    let machine = lines.next().unwrap_or_else(|| "an unknown machine".into());
    Greeting { identity: Identity { rank: arrival.from, machine }, version, refusal: lines.next() }
}
