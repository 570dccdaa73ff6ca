//! `raddle doctor`: tries each thing that Raddle can use, and says how to get what is missing.

use std::path::Path;

use raddle::scheduler::Config;
use raddle::{Buffer, Module, source};
use raddle_kernel::cache::Cache;
use serde_json::json;

use crate::driver;
use crate::outcome::{Failure, Result, print, print_json};

/// What was found, or what is wrong and what to do.
type Verdict = std::result::Result<String, String>;

const KERNEL: &str = "kernel void k(global int *x) { x[get_global_id(0)] += 1; }";

pub fn examine(json: bool) -> Result<()> {
    let registry = raddle::registry();
    let mut all = vec![
        ("compiler".to_owned(), compiler()),
        ("OpenCL C".into(), opencl_c()),
        ("GLSL".into(), glsl()),
        ("cache".into(), cache()),
        ("config".into(), Config::load().map(|_| "it is valid, or absent".into()).map_err(text)),
        ("OpenCL driver".into(), driver::registration()),
    ];
    all.extend(registry.targets().map(|name| (format!("target {name}"), target(name))));
    all.extend(registry.skipped().iter().map(|problem| ("library".into(), Err(text(problem)))));
    if json {
        let entry = |(name, verdict): &(String, Verdict)| {
            let (Ok(detail) | Err(detail)) = verdict;
            json!({ "name": name, "found": verdict.is_ok(), "detail": detail })
        };
        print_json(&json!({ "parts": all.iter().map(entry).collect::<Vec<_>>() }))?;
    } else {
        let line = |(name, verdict): &(String, Verdict)| match verdict {
            Ok(detail) => format!("found    {name}: {detail}\n"),
            Err(problem) => format!("missing  {name}: {problem}\n"),
        };
        print(&all.iter().map(line).collect::<String>())?;
    }
    // All else is optional.
    match all[0].1 {
        Ok(_) => Ok(()),
        Err(_) => Err(Failure::Work("the host cannot compile kernels".into())),
    }
}

fn text(error: impl ToString) -> String {
    error.to_string()
}

fn compiler() -> Verdict {
    raddle::device("host").and_then(|host| host.compiler()).map_err(text)
}

fn opencl_c() -> Verdict {
    let device = if compiler().is_ok() { "host" } else { "reference" };
    let run = || -> raddle::Result<Vec<i32>> {
        let device = raddle::device(device)?;
        let x = Buffer::from_slice(&device, &[1, 2])?;
        Module::from_source(&device, KERNEL)?.kernel("k")?.launch(2).arg(&x).run()?.wait()?;
        x.to_vec()
    };
    match run().map_err(text)?[..] {
        [2, 3] => Ok(format!("a kernel compiles, and runs on {device}")),
        _ => Err(format!("a kernel gives a wrong result on {device}, which is a fault in Raddle")),
    }
}

fn glsl() -> Verdict {
    let file = tempfile::NamedTempFile::new().map_err(text)?;
    std::fs::write(&file, "#version 450\nvoid main() {}\n").map_err(text)?;
    source::compile_glsl(file.path(), &source::Options::default()).map_err(text)?;
    Ok("a shader compiles".into())
}

fn cache() -> Verdict {
    let cure = "kernels are compiled in each run; set RADDLE_CACHE_DIR to a folder of your own";
    let cache =
        Cache::from_environment("host").ok_or(format!("there is no home folder, so {cure}"))?;
    let folder = cache.folder().parent().unwrap_or(Path::new("")).display();
    match cache.probe() {
        Ok(()) => Ok(folder.to_string()),
        Err(error) => Err(format!("{folder} cannot be written ({error}), so {cure}")),
    }
}

fn target(name: &str) -> Verdict {
    raddle::device(name).map_err(text)?;
    let devices = raddle::registry().devices_of(name);
    Ok(devices.iter().map(|device| device.info().name.to_string()).collect::<Vec<_>>().join(", "))
}
