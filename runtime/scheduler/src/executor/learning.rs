//! The models of `ai_driven`, one for each make and size of device.

use crate::member::Member;
use crate::model::Counts;
use crate::profile::Models;

/// The least seconds between two writes of the profile.
const SAVE_EVERY: f64 = 5.0;
/// A write holds up a launch, so it waits until this many seconds of work have been learned from.
const WORTH_SAVING: f64 = 0.1;

pub(super) struct Learner {
    /// For each member, the name of its model.
    names: Vec<String>,
    models: Models,
    /// The seconds of work that it has learned from since the models were last asked for.
    news: Option<f64>,
    saved_at: Option<f64>,
}

impl Learner {
    pub fn new(members: &[Member]) -> Self {
        let names =
            members.iter().map(|member| format!("{}/{}", member.make, member.units())).collect();
        Self { names, models: Models::new(), news: None, saved_at: None }
    }

    pub fn adopt(&mut self, stored: &Models) {
        let ours = stored.iter().filter(|(name, _)| self.names.contains(name));
        self.models.extend(ours.map(|(name, model)| (name.clone(), model.clone())));
    }

    pub fn predict(&self, member: usize, counts: &Counts) -> Option<f64> {
        self.models.get(&self.names[member])?.predict(counts)
    }

    /// Whether to learn from a kernel's `nth` sample at one size. One that runs all the time must
    /// not crowd out the others.
    pub fn wants(&self, nth: usize) -> bool {
        nth.is_power_of_two()
    }

    /// Says whether it is time to save.
    pub fn learn(&mut self, member: usize, counts: &Counts, seconds: f64, now: f64) -> bool {
        self.models.entry(self.names[member].clone()).or_default().learn(counts, seconds);
        let news = *self.news.insert(self.news.unwrap_or(0.0) + seconds);
        self.saved_at.take_if(|at| now - *at > SAVE_EVERY);
        news >= WORTH_SAVING && self.saved_at.is_none() && self.saved_at.replace(now).is_none()
    }

    /// The models, if they have changed since they were last asked for.
    pub fn unsaved(&mut self) -> Option<Models> {
        self.news.take().map(|_| self.models.clone())
    }
}
