use raddle::scheduler::{Config, Job, Report, Strategy};
use raddle::{Buffer, Device, Kernel, Launch, Module, Scheduler, source};
use raddle_reference::Reference;
pub use raddle_scheduling::programs::{module, shuffled};
use raddle_scheduling::{Disguise, Disguised};

pub const AMD_GPU: Disguise = Disguise { vendor: "Advanced Micro Devices, Inc.", ..Disguise::GPU };

pub fn compile(text: &str) -> Vec<u8> {
    source::compile_text("kernels.cl", text, &source::Options::default()).unwrap()
}

/// A scheduler of interpreters named `a:0`, `b:0` and so on.
pub struct Rig {
    pub scheduler: Scheduler,
    pub members: Vec<Disguised>,
    module: Module,
}

impl Rig {
    pub fn new(disguises: &[Disguise]) -> Self {
        Self::configured(disguises, &Config::default())
    }

    pub fn configured(disguises: &[Disguise], config: &Config) -> Self {
        let wear = |(it, name): (&Disguise, char)| it.clone().wear::<Reference>(&name.to_string());
        let members: Vec<_> = disguises.iter().zip('a'..).map(wear).collect();
        let devices: Vec<_> = members.iter().map(|it| it.device.clone()).collect();
        let scheduler = Scheduler::new(&devices, config).unwrap();
        Self { module: module(scheduler.device()), scheduler, members }
    }

    pub fn under(self, strategy: Strategy) -> Self {
        self.scheduler.set_strategy(strategy);
        self
    }

    pub fn device(&self, index: usize) -> &Device {
        &self.members[index].device
    }

    pub fn kernel(&self, name: &str) -> Kernel {
        self.module.kernel(name).unwrap()
    }

    pub fn buffer(&self, elements: impl IntoIterator<Item = u32>) -> Buffer<u32> {
        Buffer::from_slice(self.scheduler.device(), &Vec::from_iter(elements)).unwrap()
    }

    /// `y = 3y + x`.
    pub fn axpy(&self, y: &Buffer<u32>, x: &Buffer<u32>) -> Launch {
        self.kernel("axpy").launch(y.len()).local(16).arg(y).arg(x).arg(1u32)
    }

    /// Sets the even elements.
    pub fn evens(&self, out: &Buffer<u32>) -> Job {
        Job::launch(&self.kernel("evens").launch(out.len() / 2).local(4).arg(out).arg(7u32))
            .unwrap()
    }

    pub fn try_run(&self, job: &Job) -> raddle::scheduler::Result<Report> {
        let submitted = self.scheduler.submit(job)?;
        submitted.wait()?;
        Ok(submitted.reports().remove(0))
    }

    #[track_caller]
    pub fn run(&self, launch: &Launch) -> Report {
        self.try_run(&Job::launch(launch).unwrap()).unwrap()
    }

    #[track_caller]
    pub fn refusal(&self, job: &Job) -> String {
        self.try_run(job).unwrap_err().to_string()
    }

    pub fn launches(&self) -> Vec<u64> {
        self.members.iter().map(Disguised::launches).collect()
    }
}

/// The devices that ran some of a launch, as in `a b`.
pub fn workers(report: &Report) -> String {
    let working = report.shares.iter().filter(|share| share.groups > 0);
    working.map(|share| share.device.target()).collect::<Vec<_>>().join(" ")
}

pub fn moved(report: &Report) -> u64 {
    report.shares.iter().map(|share| share.bytes_in + share.bytes_out).sum()
}

#[track_caller]
pub fn assert_says(text: impl ToString, phrases: &[&str]) {
    let text = text.to_string();
    assert!(
        phrases.iter().all(|phrase| text.contains(phrase)),
        "{text:?} lacks one of {phrases:?}"
    );
}
