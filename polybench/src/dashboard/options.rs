//! The options of a site, which `dashboard` and `nightly` share.

use crate::compare::Floor;
use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Args)]
pub struct SiteOptions {
    /// The folder of the site
    #[arg(short, long = "site", value_name = "SITE_DIR", default_value = "site")]
    pub out: PathBuf,
    #[command(flatten)]
    pub floor: Floor,
    /// Link commits to this repository on GitHub, GitLab or the like
    #[arg(long, value_name = "URL", value_parser = web_address)]
    pub repository: Option<String>,
    /// Warn when the last run began longer ago than this
    #[arg(long, value_name = "HOURS", default_value_t = 48)]
    pub stale_after: u32,
}

impl SiteOptions {
    pub fn stale_age(&self) -> Duration {
        Duration::from_secs(u64::from(self.stale_after) * 3600)
    }
}

fn web_address(text: &str) -> Result<String, &'static str> {
    let is_web = ["https://", "http://"].iter().any(|scheme| text.starts_with(scheme));
    let address = text.trim_end_matches('/').trim_end_matches(".git");
    is_web.then(|| address.to_owned()).ok_or("expected an address that starts with https://")
}
