//! Whether a tool is installed, and in which version.

use super::recipe::Tool;
use super::template::{Placeholders, Template};
use crate::process;
use std::path::Path;
use std::time::Duration;

const PROBE_LIMIT: Duration = Duration::from_secs(60);

impl Tool {
    /// Why the tool cannot be used, with how to get it.
    pub fn obstacle(&self, programs: &Placeholders, scratch: &Path) -> Option<String> {
        let placeholders = programs.clone().with("here", &self.home);
        let commands = self.recipe.compile.iter().chain(&self.recipe.linker).map(|step| placeholders.command(step));
        let missing = commands.map(|command| command.get_program().to_owned()).find(|at| which::which(at).is_err());
        let meets = |requirement| {
            self.output_of(requirement, programs, scratch).is_some_and(|out| out.contains(&self.recipe.requires_output))
        };
        let reason = match (missing, &self.recipe.requires) {
            (Some(program), _) => {
                format!("`{}` was not found", Path::new(&program).file_name().unwrap_or_default().display())
            }
            (None, Some(requirement)) if !meets(requirement) => format!("{} is not installed", self.name),
            _ => return None,
        };
        Some(match &self.recipe.install {
            Some(how) => format!("{reason}; to get it: {how}"),
            None => reason,
        })
    }

    pub fn version(&self, programs: &Placeholders, scratch: &Path) -> Option<String> {
        let output = self.output_of(self.recipe.version.as_ref()?, programs, scratch)?;
        output.lines().map(str::trim).find(|line| !line.is_empty()).map(str::to_owned)
    }

    fn output_of(&self, template: &Template, programs: &Placeholders, scratch: &Path) -> Option<String> {
        let placeholders = programs.clone().with("here", &self.home).with("object", scratch.join("probe.o"));
        let finished =
            process::run(&mut placeholders.command(template), &scratch.join("probe"), PROBE_LIMIT, &[]).ok()?;
        finished.succeeded().then(|| process::start_of(&finished.stdout) + &process::start_of(&finished.stderr))
    }
}
