//! Counts that move when the lists may have changed. They are kept by project, so that a reader learns nothing of
//! the projects that it may not see.

use foldhash::HashMap;
use runtower_model::{Project, Timestamp};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Version {
    pub runs: u64,
    pub approvals: u64,
}

#[derive(Debug)]
pub struct Versions {
    /// Of changes that may be to any project.
    common: Version,
    by_project: HashMap<Project, Version>,
    all: Version,
}

impl Versions {
    /// A page that outlives a restart must not mistake the new counts for the old.
    pub fn starting_at(now: Timestamp) -> Self {
        let first = Version { runs: now.unix_ms() * 1000, approvals: now.unix_ms() * 1000 };
        Self { common: first, by_project: HashMap::default(), all: first }
    }

    pub fn note(&mut self, project: Option<&Project>, has_approvals: bool) {
        let step = Version { runs: 1, approvals: has_approvals.into() };
        let own = project.map_or(&mut self.common, |project| self.by_project.entry(project.clone()).or_default());
        (*own, self.all) = (own.plus(step), self.all.plus(step));
    }

    pub fn of(&self, visible: Option<&[Project]>) -> Version {
        let Some(projects) = visible else { return self.all };
        projects.iter().filter_map(|project| self.by_project.get(project).copied()).fold(self.common, Version::plus)
    }
}

impl Version {
    fn plus(self, other: Self) -> Self {
        Self { runs: self.runs + other.runs, approvals: self.approvals + other.approvals }
    }
}
