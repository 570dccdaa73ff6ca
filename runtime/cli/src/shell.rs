//! `raddle completions` and `raddle manual`, which are made from the options themselves.

use std::io;

use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;

use crate::outcome::{Failure, Result, print};

pub fn completions(mut command: Command, shell: Shell) -> Result<()> {
    let mut text = Vec::new();
    clap_complete::generate(shell, &mut command, "raddle", &mut text);
    print(&String::from_utf8_lossy(&text))
}

/// One page for `man`, with a section for each subcommand.
pub fn manual(command: Command) -> Result<()> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let write = || -> io::Result<String> {
        let mut start = Vec::new();
        let page = Man::new(command.clone());
        page.render_title(&mut start)?;
        page.render_name_section(&mut start)?;
        page.render_synopsis_section(&mut start)?;
        let mut text = String::from_utf8_lossy(&start).into_owned();
        let nested = command.get_subcommands().flat_map(Command::get_subcommands);
        for each in command.get_subcommands().chain(nested) {
            let (page, mut section) = (Man::new(each.clone()), Vec::new());
            page.render_description_section(&mut section)?;
            page.render_synopsis_section(&mut section)?;
            page.render_options_section(&mut section)?;
            if each.get_after_help().is_some() {
                page.render_extra_section(&mut section)?;
            }
            text +=
                &format!(".SH \"{}\"\n", each.get_bin_name().unwrap_or_default().to_uppercase());
            for line in String::from_utf8_lossy(&section).lines() {
                text += if line.starts_with(".SH") { ".PP" } else { line };
                text += "\n";
            }
        }
        Ok(text)
    };
    print(&write().map_err(|error| Failure::Work(error.to_string()))?)
}
